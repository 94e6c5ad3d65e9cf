package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
)

// maxFollowed is the most counters of one limit whose peak is found. It is no
// less than the most groups, so that each has one.
const maxFollowed = 1000

// A peak finds the most that one counter of a limit admitted in any span of one
// window. It goes by the true time, and sums over replicas: it is what the
// backend sees of one caller.
type peak struct {
	limit  *reference.Limit
	trails []trail
	// counters is how many there are, followed or not.
	counters int
	budget   *budget

	most        int64
	first, last time.Duration
	// usage has an item for each step of the timeline so far.
	usage []int64
}

// newPeaks returns a peak for each limit that the groups spend, by Limit.ID, and
// gives their counters the trails.
func newPeaks(e *reference.Engine, groups []*group) []*peak {
	byLimit, seen := make([][]*counters, len(e.Limits)), map[*counters]bool{}
	for _, g := range groups {
		for i, c := range g.counters {
			if spendsAllowance(&g.ticket.Charges[i]) && !seen[c] {
				byLimit[c.limit.ID], seen[c] = append(byLimit[c.limit.ID], c), true
			}
		}
	}
	peaks, shared := make([]*peak, len(e.Limits)), new(runBudget)
	for id, all := range byLimit {
		if all != nil {
			peaks[id] = &peak{limit: e.Limits[id], budget: shared, usage: []int64{0}}
			peaks[id].follow(all)
		}
	}
	return peaks
}

// follow shares the trails out evenly between groups, so that a small one is
// followed whole. The clients of a group are alike, so its first are a sample.
func (p *peak) follow(all []*counters) {
	for _, c := range all {
		p.counters += c.count
	}
	p.trails = make([]trail, min(p.counters, maxFollowed))
	slices.SortStableFunc(all, func(a, b *counters) int { return cmp.Compare(a.count, b.count) })
	free := p.trails
	for i, c := range all {
		share := min(c.count, len(free)/(len(all)-i))
		c.trails, free = free[:share], free[share:]
	}
}

func (p *peak) window() time.Duration { return p.limit.Per.Length }

func (p *peak) admit(t *trail, at time.Duration, cost int64) {
	t.forget(at - p.window())
	t.add(entry{at, cost}, p.window(), p.budget)
	step := &p.usage[len(p.usage)-1]
	if *step = max(*step, t.sum); t.sum > p.most {
		p.most, p.first, p.last = t.sum, t.entry(0).at, at
	}
}

func (p *peak) beginStep(at time.Duration) {
	var most int64
	for i := range p.trails {
		p.trails[i].forget(at - p.window())
		most = max(most, p.trails[i].sum)
	}
	p.usage = append(p.usage, most)
}

func (p *peak) sampled() bool { return p.counters > len(p.trails) }

// grain is 0 if every admission was timed exactly.
func (p *peak) grain() (grain time.Duration) {
	for i := range p.trails {
		grain = max(grain, p.trails[i].grain)
	}
	return grain
}

// allowed is what the rule states for one window.
func (p *peak) allowed() int64 {
	if p.limit.Bucket != nil {
		return p.limit.Capacity() + int64(p.limit.Limit)
	}
	return int64(p.limit.Limit)
}

// load is the peak as a share of what is allowed.
func (p *peak) load() float64 { return float64(p.most) / float64(max(p.allowed(), 1)) }

// within is the whole seconds that the peak touches, or the milliseconds if the
// window is short.
func (p *peak) within() time.Duration {
	unit := time.Second
	if p.window() < 10*time.Second {
		unit = time.Millisecond
	}
	return min(p.last.Truncate(unit)+unit-p.first.Truncate(unit), p.window())
}

func (p *peak) evidence() *evidence.Peak {
	return &evidence.Peak{
		Admitted: p.most, Within: evidence.FromDuration(p.within()), At: evidence.FromDuration(p.first),
		Window: evidence.FromDuration(p.window()), Limit: p.allowed(), Usage: p.usage,
	}
}
