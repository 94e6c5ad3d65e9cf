package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
)

// A peak finds the most that one counter of a limit admitted in any span of one
// window, or had in progress at once. It goes by the true time, and sums over
// replicas: it is what the backend sees of one caller.
type peak struct {
	limit *reference.Limit
	// stated is the highest amount that the limit has had.
	stated policies.Amount
	trails [][]trail
	// followed of all counters have a trail, in this loop or another.
	followed, counters int
	// ceiling is the most that the peak of any other can be.
	ceiling int64
	budget  *budget
	// What is admitted from this time on stays in the window to the end of the run, so
	// it needs no entries of its own.
	lasting time.Duration

	most        int64
	first, last time.Duration
	// usage has an item for each step of the timeline so far.
	usage []int64
}

func (t *tally) peakOf(l *reference.Limit) *peak {
	if t.peaks[l.ID] == nil {
		t.peaks[l.ID] = &peak{limit: l, stated: l.Amount, budget: &t.budget, lasting: t.end - l.Per.Length, usage: make([]int64, 1, cap(t.steps))}
	}
	return t.peaks[l.ID]
}

// follow returns so many trails for the loop's part of some counters.
func (p *peak) follow(c *counters, trails int) []trail {
	p.followed, p.counters = p.followed+c.followed, p.counters+c.count()
	p.trails = append(p.trails, apart[trail](trails))
	return p.trails[len(p.trails)-1]
}

// window is 0 for a limit on requests in progress.
func (p *peak) window() time.Duration {
	if p.limit.Concurrent {
		return 0
	}
	return p.limit.Per.Length
}

func (p *peak) admit(t *trail, at time.Duration, cost int64) {
	window, step := p.window(), &p.usage[len(p.usage)-1]
	if window == 0 || t.newest >= p.lasting && t.length > 0 {
		t.sum += cost
	} else {
		t.add(entry{at, cost}, window, p.budget)
	}
	// Until the trail forgets, its sum is too high. That matters only if it would be a record.
	if t.sum <= *step && t.sum < p.most {
		return
	}
	t.forget(at - window)
	if *step = max(*step, t.sum); t.sum >= p.most {
		first := at
		if t.length > 0 {
			first = t.entry(0).at
		}
		p.consider(t.sum, first, at)
	}
}

// consider keeps the higher peak, or else the earlier, in whatever order they come.
func (p *peak) consider(sum int64, first, last time.Duration) {
	if sum > p.most || sum == p.most && (last < p.last || last == p.last && first < p.first) {
		p.most, p.first, p.last = sum, first, last
	}
}

func (p *peak) beginStep(at time.Duration) {
	var most int64
	for _, trails := range p.trails {
		for i := range trails {
			trails[i].forget(at - p.window())
			most = max(most, trails[i].sum)
		}
	}
	p.usage = append(p.usage, most)
}

// add takes in the same peak of another loop, which has come equally far.
func (p *peak) add(other *peak) {
	p.consider(other.most, other.first, other.last)
	p.trails = append(p.trails, other.trails...)
	for i, used := range other.usage {
		p.usage[i] = max(p.usage[i], used)
	}
}

// restate takes note that the limit was amended.
func (p *peak) restate() {
	if p.allowedBy(p.limit.Amount) > p.allowed() {
		p.stated = p.limit.Amount
	}
}

func (p *peak) sampled() bool { return p.ceiling > p.most }

// grain is 0 if every admission was timed exactly.
func (p *peak) grain() (grain time.Duration) {
	for _, trails := range p.trails {
		for i := range trails {
			grain = max(grain, trails[i].grain)
		}
	}
	return grain
}

// allowed is what the rule states for one window.
func (p *peak) allowed() int64 { return p.allowedBy(p.stated) }

func (p *peak) allowedBy(a policies.Amount) int64 { return p.limit.Peak(a).Limit }

// load is the peak as a share of what is allowed.
func (p *peak) load() float64 { return float64(p.most) / float64(max(p.allowed(), 1)) }

// nearest returns the peak that is nearest its own limit, or furthest over it.
func nearest(peaks []*peak) *peak {
	return slices.MaxFunc(peaks, func(a, b *peak) int { return cmp.Compare(a.load(), b.load()) })
}

// within is the whole seconds that the peak touches, or the milliseconds if the
// window is short.
func (p *peak) within() time.Duration {
	unit := time.Second
	if p.window() < 10*time.Second {
		unit = time.Millisecond
	}
	return min(p.last.Truncate(unit)+unit-p.first.Truncate(unit), p.window())
}
