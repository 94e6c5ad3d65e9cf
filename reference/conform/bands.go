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
	// Of the values that fit, one in every stride is kept.
	stride, count int
	violated      bool
}

// sample adds a claim to its counter's band, as a count or as seconds to wait.
func (p *pass) sample(s *stake, header int, c wire.Claim, v view, holds bool) {
	if constant(c.Quantity) {
		return
	}
	b := p.bandOf(s, header, c.Quantity, holds)
	if b == nil {
		return
	}
	if b.count++; b.count%b.stride != 0 && (holds || b.violated) {
		return
	}
	value, allowed, scale := micros(c.Value), p.allowed(s, header, c.Quantity, v), 1.0
	if c.Quantity.Timed() {
		var now micros
		h := p.format.Headers[header]
		if b.Absolute {
			at := s.instant(s.wait(h, c.Quantity, v))
			offset, right := p.likelyOffset(s, header, c, at)
			allowed, now, holds = at.shift(offset), s.received+offset, holds && right
		}
		value, allowed, scale = value-now, span{h.Notation.Rounded(allowed.lo), h.Notation.Rounded(allowed.hi)}.shift(-now), float64(limiter.Second)
	}
	b.add(evidence.Sample{At: s.Received, Value: float64(value) / scale, Low: float64(allowed.lo) / scale, High: float64(allowed.hi) / scale, Violation: !holds})
}

// bandOf returns nil for a counter past the first few, unless it has the first violation.
func (p *pass) bandOf(s *stake, header int, q policies.Quantity, holds bool) *band {
	const most = 16
	h, all := p.format.Headers[header], &p.headers[header].bands
	for _, b := range *all {
		if b.counter == s.counter && b.quantity == q {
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
