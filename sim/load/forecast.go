package load

import (
	"context"
	"math"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim"
)

// A forecast is this shard's part of a load on a target that follows the policy.
// The peaks are those of the busiest second.
type forecast struct{ requests, peak, admitted, admittedPeak float64 }

// forecast returns nil where there is none to be had quickly.
func (p *Plan) forecast() *forecast {
	var f *forecast
	if p.Scenario != nil {
		f = p.forecastScenario()
	} else if p.Rate != Max {
		rate, length := float64(p.Rate), time.Duration(float64(p.Requests)*float64(p.Shard.Count)/float64(p.Rate)*float64(time.Second))
		f = &forecast{rate * length.Seconds(), rate, p.admittedIn(length), p.admittedIn(time.Second)}
	}
	if n := float64(p.Shard.Count); f != nil {
		f = &forecast{f.requests / n, f.peak / n, f.admitted / n, f.admittedPeak / n}
	}
	return f
}

// admittedIn is about how many requests of a rate are admitted in its first stretch.
func (p *Plan) admittedIn(length time.Duration) (admitted float64) {
	type counter struct {
		limit int
		name  string
	}
	each, costs := float64(p.Rate)*length.Seconds()/float64(len(p.given)), map[counter]float64{}
	tickets := make([]*reference.Ticket, len(p.given))
	for i, order := range p.given {
		tickets[i] = p.client.Fill(order).Ticket
		for _, c := range tickets[i].Charges {
			costs[counter{c.Limit.ID, c.Name}] += each * float64(c.Cost)
		}
	}
	copies := 1.0
	if p.Policy.Store.Scope != policies.Shared {
		copies = float64(max(p.Replicas, 1) * len(p.given) / len(p.client.Given()))
	}
	for _, t := range tickets {
		share := 1.0
		for _, c := range t.Charges {
			if c.Limit.Role == reference.Allowance && !c.Limit.Concurrent && !c.Gate && c.Cost > 0 {
				share = min(share, copies*allowance(c.Limit, length)/costs[counter{c.Limit.ID, c.Name}])
			}
		}
		admitted += each * share
	}
	return admitted
}

func allowance(l *reference.Limit, length time.Duration) float64 {
	if l.Per.Month {
		return float64(l.Limit)
	}
	periods := length.Seconds() / l.Per.Length.Seconds()
	if l.Bucket != nil {
		return float64(l.Capacity()) + periods*float64(l.Limit)
	}
	return math.Ceil(periods) * float64(l.Limit)
}

func (p *Plan) forecastScenario() *forecast {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	r, err := sim.Run(ctx, p.Scenario, p.Policy, sim.Options{SkipExpect: true, Brief: true})
	if err != nil || r.Partial {
		return nil
	}
	t := r.Timeline
	return &forecast{float64(r.Totals.Requests), busiest(t.Step, t.Admitted, t.Rejected, t.Other), float64(r.Totals.Admitted), busiest(t.Step, t.Admitted)}
}

// busiest is the highest rate of some series together, over a second or a longer step.
func busiest(step evidence.Micros, series ...[]int64) float64 {
	width, sum, most := int(max(evidence.Second/step, 1)), int64(0), int64(0)
	for i := range series[0] {
		for _, counts := range series {
			if sum += counts[i]; i >= width {
				sum -= counts[i-width]
			}
		}
		most = max(most, sum)
	}
	return float64(most) / max(step.Seconds(), 1)
}
