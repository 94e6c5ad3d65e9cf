package sim

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/scenarios"
)

// A gauge is what the logs ask of one counter in the current window, and at most.
type gauge struct {
	sum, most int64
	// until is when a calendar window ends.
	until limiter.Time
}

// A dipstick has the level of a bucket which had no other rule before it, until it is drained.
type dipstick struct {
	level   limiter.Level
	drained bool
}

// onCalendar reports whether a limit counts in nothing but calendar windows.
func onCalendar(l *reference.Limit) bool { return l.Calendar() && !l.Window.Sliding }

// measureDemand finds the peak of every pooled counter, and then numbers the counters
// from the busiest, so that those are the ones that the run follows.
func (p *plan) measureDemand(ctx context.Context) {
	all := make([][]gauge, len(p.logs.pools))
	byWindow := map[time.Duration][][]gauge{} // 0 stands for all calendar windows
	for id, pool := range p.logs.pools {
		if pool == nil || !pool.spent || pool.limit.Concurrent {
			continue
		}
		window := pool.limit.Per.Length
		if onCalendar(pool.limit) {
			window = 0
		}
		if byWindow[window] == nil {
			byWindow[window] = make([][]gauge, len(all))
		}
		all[id] = make([]gauge, pool.pooled)
		if byWindow[window][id] = all[id]; pool.limit.Bucket != nil {
			pool.dipsticks = make([]dipstick, pool.pooled)
		}
	}
	var passes sync.WaitGroup
	for window, gauges := range byWindow {
		passes.Go(func() { p.gauge(ctx, window, gauges) })
	}
	if passes.Wait(); ctx.Err() == nil {
		p.renumber(all)
	}
}

// A cursor steps through the requests of the logs.
type cursor struct {
	*plan
	arrivals *scenarios.Arrivals
	batch    []scenarios.Arrival
	buffer   [256]scenarios.Arrival
}

// peek returns nil at the end.
func (c *cursor) peek() *scenarios.Arrival {
	if len(c.batch) == 0 {
		if c.batch = c.buffer[:c.arrivals.Read(c.buffer[:])]; len(c.batch) == 0 {
			return nil
		}
		c.logs.resolve(c.batch)
	}
	return &c.batch[0]
}

// take adds the costs of the next request to the gauges, or with a sign of -1 removes them.
func (c *cursor) take(gauges [][]gauge, sign int64, start limiter.Time) {
	a := &c.batch[0]
	m := &c.kinds[a.Group][a.Kind]
	c.batch = c.batch[1:]
	for i := range m.ticket.Charges {
		charge := &m.ticket.Charges[i]
		if gauges[charge.Limit.ID] == nil || charge.Gate || m.counters[i].pooled == 0 {
			continue
		}
		pool, position := m.counters[i], c.logs.positions[a.Alias+i]
		g := &gauges[charge.Limit.ID][position]
		now, cost := start+limiter.Length(a.At), c.logs.cost(a.Alias+i, charge.Cost)
		if pool.dipsticks != nil && sign > 0 && !pool.dipsticks[position].drained {
			level, fits := charge.Limit.Bucket.Take(pool.dipsticks[position].level, now, cost)
			pool.dipsticks[position] = dipstick{level, !fits}
			pool.drained += int(bit(!fits))
		}
		if now >= g.until && onCalendar(charge.Limit) {
			_, began := charge.Limit.Window.Index(now)
			g.sum, g.until = 0, charge.Limit.Window.End(began)
		}
		g.sum += sign * cost
		g.most = max(g.most, g.sum)
	}
}

// gauge goes through the logs for the limits of one window, with a second cursor a
// window behind, so that it needs no memory for the requests in between.
func (p *plan) gauge(ctx context.Context, window time.Duration, gauges [][]gauge) {
	start := limiter.At(time.Time(p.scenario.Start))
	lead, tail := &cursor{plan: p, arrivals: p.scenario.Logged()}, &cursor{plan: p, arrivals: p.scenario.Logged()}
	for a := lead.peek(); a != nil && (len(lead.batch) > 1 || ctx.Err() == nil); a = lead.peek() {
		for window > 0 && tail.peek().At <= a.At-window {
			tail.take(gauges, -1, start)
		}
		lead.take(gauges, 1, start)
	}
}

// renumber orders each pool by falling demand, which it keeps.
func (p *plan) renumber(all [][]gauge) {
	moved := make([][]int32, len(all))
	for id, gauges := range all {
		if gauges == nil {
			continue
		}
		order, demand := make([]int32, len(gauges)), make([]int64, len(gauges))
		for i := range order {
			order[i], demand[i] = int32(i), gauges[i].most
		}
		all[id], p.logs.pools[id].dipsticks = nil, nil // There may be millions.
		slices.SortFunc(order, func(a, b int32) int { return cmp.Or(cmp.Compare(demand[b], demand[a]), cmp.Compare(a, b)) })
		moved[id] = make([]int32, len(order))
		for to, from := range order {
			moved[id][from] = int32(to)
		}
		slices.Sort(demand)
		slices.Reverse(demand)
		p.logs.pools[id].demand = demand
	}
	for group, bindings := range p.logs.bindings {
		for _, b := range bindings {
			for i, c := range p.kinds[group][b.kind].counters {
				if position := &p.logs.positions[int(b.first)+i]; c.demand != nil {
					*position = moved[c.limit.ID][*position]
				}
			}
		}
	}
}

// ceiling is the most that a counter which is not followed can admit in any span of one window.
func (p *plan) ceiling(c *counters) int64 {
	shifted := func(g *scenarios.Group) bool { return g.Log != nil && g.Client != nil }
	queues := func(r *policies.Rule) bool { return r.Queue }
	switch {
	case c.followed == c.count():
		return 0
	case c.demand == nil || c.limit.Per.Month || slices.ContainsFunc(p.scenario.Traffic, shifted) || slices.ContainsFunc(p.engine.Policy.Rules, queues):
		return math.MaxInt64
	case onCalendar(c.limit):
		return 2 * c.demand[c.followed]
	}
	return c.demand[c.followed]
}

// demands describes each limit that the logs spend, in the order of the rules.
func (p *plan) demands() (all []evidence.Demand) {
	for _, pool := range p.logs.pools {
		if pool != nil && pool.demand != nil {
			d := describeDemand(pool.limit, pool.demand)
			if d.Plan = p.plansOn(pool.limit); d.Burst > 0 {
				d.Drained = new(pool.drained)
			}
			all = append(all, d)
		}
	}
	return all
}

// describeDemand takes peaks in falling order, of which the first is above 0.
func describeDemand(l *reference.Limit, peaks []int64) evidence.Demand {
	above := func(n int64) int { return sort.Search(len(peaks), func(i int) bool { return peaks[i] <= n }) }
	peaks = peaks[:above(0)] // The others were only gated.
	percentile := func(percent int) int64 { return peaks[len(peaks)*(100-percent)/100] }
	limit := int64(l.Original.Limit)
	d := evidence.Demand{
		Rule: l.Rule.Name, By: append([]string{}, l.Rule.By...), Unit: cmp.Or(l.Rule.Cost.Attribute, "requests"),
		Window: evidence.FromDuration(l.Per.Length), Calendar: onCalendar(l), Limit: limit,
		Counters: len(peaks), Over: above(limit), P50: percentile(50), P90: percentile(90), P99: percentile(99), Max: peaks[0],
	}
	if l.Bucket != nil {
		d.Burst = l.Original.Capacity()
	}
	if l.Rule.Cost.Fixed > 1 {
		d.Unit = "units of cost"
	}
	const toDouble, doublings = 4, 41 // which take any limit below 1
	for step, last := -toDouble*doublings, int64(0); last < d.Max; step++ {
		to := int64(float64(max(limit, 1)) * math.Exp2(float64(step)/toDouble))
		if to > last && to >= peaks[len(peaks)-1] {
			d.Bins = append(d.Bins, evidence.Bin{From: last + 1, To: min(to, d.Max), Counters: above(last) - above(to)})
		}
		last = to
	}
	return d
}
