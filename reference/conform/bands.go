package conform

import (
	"cmp"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/wire"
)

// bands holds a header's values on a few counters, of which one is plotted.
type bands []*band

type band struct {
	evidence.Band
	counter  *counter
	quantity policies.Quantity
	// Of the values that fit and are worth keeping, one in every stride is kept.
	stride, count int
	violated      bool
	// latest is the last value, and repeats how often it has come again.
	latest  int64
	repeats int
}

// sample adds a claim to its counter's band, as a count or as seconds to wait.
func (p *pass) sample(s *stake, header int, c wire.Claim, holds bool) {
	if constant(c.Quantity) {
		return
	}
	b := p.bandOf(s, header, c.Quantity, holds)
	if b == nil || !b.wants(c) && (holds || b.violated) {
		return
	}
	v := s.view(behaviour)
	if !holds && p.claimFits(s, header, c, v) { // It is the header's earlier values that rule it out.
		v = s.view(lensOf(header))
	}
	if c.Quantity.Timed() {
		b.add(p.waitSample(s, header, c, v, holds))
		return
	}
	allowed := p.allowed(s, header, c.Quantity, v)
	b.add(evidence.Sample{At: s.Received, Value: float64(c.Value), Low: float64(allowed.lo), High: float64(allowed.hi), Violation: !holds})
}

// wants passes over a count that stays as it is, or the refusals of a flood would
// crowd out the countdown.
func (b *band) wants(c wire.Claim) bool {
	const mostRepeats = 3
	if b.Seen, b.repeats = b.Seen+1, b.repeats+1; b.latest != c.Value || c.Quantity.Timed() {
		b.latest, b.repeats = c.Value, 0
	}
	if b.repeats > mostRepeats {
		return false
	}
	b.count++
	return b.count%b.stride == 0
}

// waitSample gives an instant as the time left until it.
func (p *pass) waitSample(s *stake, header int, c wire.Claim, v *view, holds bool) evidence.Sample {
	h := p.format.Headers[header]
	wait := s.wait(h, c.Quantity, v)
	allowed, now := wait, micros(0)
	if h.Notation.Unit.Absolute() {
		offset, right := p.likelyOffset(s, header, c, s.instant(wait))
		allowed, now, holds = s.instant(wait).shift(offset), s.received+offset, holds && right
	}
	seconds := func(t micros) float64 { return evidence.Micros(t - now).Seconds() }
	sample := evidence.Sample{
		At: s.Received, Value: seconds(micros(c.Value)), Violation: !holds,
		Low: seconds(h.Notation.Rounded(allowed.lo)), High: seconds(h.Notation.Rounded(allowed.hi)),
	}
	if h.Accuracy == policies.Exact {
		sample.Wait = evidence.Span{From: evidence.Micros(max(wait.lo, 0)), To: evidence.Micros(wait.hi)}
	}
	return sample
}

// bandOf returns nil for a counter past the first few, unless it has the first violation.
func (p *pass) bandOf(s *stake, header int, q policies.Quantity, holds bool) *band {
	const most = 16
	h, all := p.format.Headers[header], &p.headers[header].bands
	for _, b := range *all {
		// An outage puts a new counter in the place of the old.
		if (b.counter == s.counter || len(p.history.Outages) > 0 && b.counter.key == s.counter.key) && b.quantity == q {
			return b
		}
	}
	if len(*all) >= most && (holds || slices.ContainsFunc(*all, func(b *band) bool { return b.violated && b.quantity == q })) {
		return nil
	}
	b := &band{counter: s.counter, quantity: q, stride: 1}
	b.Header, b.Rule, b.Unit = h.Name, s.rule().Name, cmp.Or(s.rule().Cost.Attribute, "requests")
	if q.Timed() {
		b.Unit, b.Absolute = "seconds", h.Notation.Unit.Absolute()
	}
	if h.Value.Sole() == "" || h.Each.Source != "" {
		b.Quantity = string(q)
	}
	*all = append(*all, b)
	return b
}

// likelyOffset returns the clock of an absolute header less ours, given when the wait
// that it claims really ends. Of the clocks that fit it takes the nearest to ours. If
// none of those is right, it takes ours or Date's, so that the error shows.
func (p *pass) likelyOffset(s *stake, header int, c wire.Claim, at span) (offset micros, right bool) {
	stated, clocks := meant(p.format.Headers[header], c), p.clockOf(header, s).offset
	if fitting := clocks.meet(span{stated.lo - at.hi, stated.hi - at.lo}); !fitting.empty() {
		clocks = fitting
	}
	if right = p.keepsTime(clocks); !right {
		if clocks = p.dates.offset; !p.dates.seen {
			clocks = span{-far, far}
		}
	}
	return min(max(limiter.At(p.history.Start), clocks.lo), clocks.hi), right
}

func (b *band) add(sample evidence.Sample) {
	const mostSamples = 300
	b.Samples, b.violated = append(b.Samples, sample), b.violated || sample.Violation
	if len(b.Samples) > mostSamples {
		kept, first := b.Samples[:0], slices.IndexFunc(b.Samples, func(s evidence.Sample) bool { return s.Violation })
		for i, sample := range b.Samples {
			if i%2 == 0 || i == first {
				kept = append(kept, sample)
			}
		}
		b.Samples, b.stride = kept, 2*b.stride
	}
}

// plotted returns, for each header and quantity, a band with a violation or else the longest.
// A header whose odd values were put down to some other cause has none, as it would mislead.
func (p *pass) plotted(findings []evidence.Finding) (plotted []evidence.Band) {
	for i, tally := range p.headers {
		var best bands
		for _, b := range tally.bands {
			if j := slices.IndexFunc(best, func(other *band) bool { return other.quantity == b.quantity }); j < 0 {
				best = append(best, b)
			} else if b.violated && !best[j].violated || b.violated == best[j].violated && b.count > best[j].count {
				best[j] = b
			}
		}
		blamed := slices.ContainsFunc(findings, func(f evidence.Finding) bool { return f.Check == headerCheck(p.format.Headers[i]) })
		for _, b := range best {
			if !b.violated || blamed {
				plotted = append(plotted, b.Band)
			}
		}
	}
	return plotted
}
