package conform

import (
	"slices"

	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/wire"
)

// bands holds a header's values on a few counters, of which one is plotted.
type bands []*band

type band struct {
	evidence.Band
	counter *counter
	claim   wire.Claim // the first; the band follows its quantity
	// Of the values that fit, one in every stride is kept.
	stride, count int
	violated      bool
}

// sample adds a claim to its counter's band, as a count or as seconds to wait.
func (p *pass) sample(s *stake, header int, c wire.Claim, v view, holds bool) {
	const mostCounters, mostSamples = 16, 300
	h, tally := p.format.Headers[header], &p.headers[header]
	if constant(c.Quantity) || c.Quantity.Timed() && h.Notation.Unit.Absolute() {
		return
	}
	i := slices.IndexFunc(tally.bands, func(b *band) bool { return b.counter == s.counter })
	if i < 0 && len(tally.bands) < mostCounters {
		i, tally.bands = len(tally.bands), append(tally.bands, &band{counter: s.counter, claim: c, stride: 1})
	}
	if i < 0 || tally.bands[i].claim.Quantity != c.Quantity {
		return
	}
	b, allowed, scale := tally.bands[i], p.allowed(s, header, c.Quantity, v), 1.0
	if b.count++; b.count%b.stride != 0 && (holds || b.violated) {
		return
	}
	b.Header, b.Rule, b.Unit, b.violated = h.Name, s.rule().Name, "requests", b.violated || !holds
	if c.Quantity.Timed() {
		b.Unit, scale, allowed = "seconds", float64(limiter.Second), span{h.Notation.Rounded(allowed.lo), h.Notation.Rounded(allowed.hi)}
	}
	b.Samples = append(b.Samples, evidence.Sample{
		At: s.Received, Value: float64(c.Value) / scale, Low: float64(allowed.lo) / scale, High: float64(allowed.hi) / scale, Violation: !holds,
	})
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

// plotted returns, for each header, a band with a violation or else the longest. A header
// whose odd values were put down to some other cause has none, as it would mislead.
func (p *pass) plotted(findings []evidence.Finding) (plotted []evidence.Band) {
	for i, tally := range p.headers {
		var best *band
		for _, b := range tally.bands {
			if best == nil || b.violated && !best.violated || b.violated == best.violated && b.count > best.count {
				best = b
			}
		}
		blames := func(f evidence.Finding) bool { return f.Check == headerCheck(p.format.Headers[i]) }
		if best != nil && (!best.violated || slices.ContainsFunc(findings, blames)) {
			plotted = append(plotted, best.Band)
		}
	}
	return plotted
}
