package discover

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
)

// roundest returns the rule of a group that a person would most likely have
// written, among those that the checker does not refute. Numbers that the headers
// state count as round.
func (f *field) roundest(g *group, stated map[policies.Quantity][]int64) candidate {
	const mostTries = 60
	type option struct {
		amount policies.Amount
		cost   float64
	}
	var options []option
	capacities := g.hull.capacity
	for capacity := capacities.lo; capacity <= min(capacities.hi, capacities.lo+200); capacity++ {
		amounts := windowsIn(g.hull.period, capacity)
		if g.bucket() {
			amounts = ratesIn(g.hull.period, capacity)
		}
		for _, a := range amounts {
			options = append(options, option{a, awkwardness(a, stated)})
		}
	}
	slices.SortStableFunc(options, func(a, b option) int { return cmp.Compare(a.cost, b.cost) })
	for _, o := range options[:min(len(options), mostTries)] {
		for _, fam := range g.families {
			if c := (candidate{fam.shape, o.amount}); !f.refutesRule(c) {
				return c
			}
		}
	}
	// The middle of a hull may hold no survivor, but its edges do.
	edge := g.families[0].edges[0]
	return g.families[0].with(edge.capacity.lo, max(edge.period.hi, millisecond))
}

// windowsIn lists, for each size of step, its multiples nearest the middle of a range.
func windowsIn(periods interval[micros], limit int64) (amounts []policies.Amount) {
	for _, step := range []time.Duration{
		24 * time.Hour, time.Hour, time.Minute, 10 * time.Second, 5 * time.Second, time.Second,
		500 * time.Millisecond, 100 * time.Millisecond, 50 * time.Millisecond, 10 * time.Millisecond, time.Millisecond,
	} {
		below := periods.at(0.5).Duration().Truncate(step)
		for _, per := range []time.Duration{below, below + step} {
			a := policies.Amount{Limit: policies.Limit(limit), Per: policies.Period{Length: per}}
			if periods.lo.Duration() <= per && per <= periods.hi.Duration() && !slices.Contains(amounts, a) {
				amounts = append(amounts, a)
			}
		}
	}
	return amounts
}

// ratesIn lists ways to write a rate whose token takes a time within a range.
func ratesIn(tokens interval[micros], burst int64) (amounts []policies.Amount) {
	periods := []time.Duration{time.Hour, 24 * time.Hour}
	for per := time.Second; per <= 2*time.Minute; per += time.Second {
		periods = append(periods, per, per/10, per*60)
	}
	for _, per := range periods {
		fewest, most := int64(math.Ceil(per.Seconds()/tokens.hi.Seconds())), int64(per/tokens.lo.Duration())
		middle := (fewest + most) / 2
		for _, limit := range []int64{burst, middle, middle + 1, most / 5 * 5, most / 10 * 10, most / 50 * 50, most / 100 * 100, most / 1000 * 1000} {
			if fewest <= limit && limit <= most {
				amounts = append(amounts, policies.Amount{Limit: policies.Limit(limit), Per: policies.Period{Length: per}, Burst: burst})
			}
		}
	}
	slices.SortFunc(amounts, func(a, b policies.Amount) int {
		return cmp.Or(cmp.Compare(a.Per.Length, b.Per.Length), cmp.Compare(a.Limit, b.Limit))
	})
	return slices.Compact(amounts)
}

// awkwardness is about the bits that it takes to write an amount down.
func awkwardness(a policies.Amount, stated map[policies.Quantity][]int64) float64 {
	number := func(n int64) float64 {
		if slices.Contains(stated[policies.QLimit], n) {
			return -1
		}
		return digits(n)
	}
	cost := number(a.Capacity())
	if int64(a.Limit) != a.Capacity() {
		cost += 0.5 + number(int64(a.Limit))
	}
	switch per := a.Per.Length; {
	case per%time.Second != 0:
		return cost + 4 + digits(per.Milliseconds())
	case slices.Contains(stated[policies.QWindow], int64(per/time.Second)):
		return cost - 2
	case per == time.Second:
		return cost
	case per == time.Minute, per == time.Hour, per == 24*time.Hour:
		return cost + max(digits(int64(a.Limit))-2.4, 0) // 7 per 3s reads better than 140 per 1m.
	case per%time.Minute == 0:
		return cost + 2 + digits(int64(per/time.Minute))
	default:
		return cost + 1.5 + digits(int64(per/time.Second))
	}
}

// digits is small for 1, 5, 20 and 500, and large for 47 and 1,013.
func digits(n int64) (bits float64) {
	for ; n%10 == 0; n /= 10 {
		bits += 0.4
	}
	for ; n%5 == 0; n /= 5 {
		bits++
	}
	return bits + math.Log2(float64(n))
}

// outward writes the ends of a range to four figures, rounded away from each other.
func outward(lo, hi float64) string {
	write := func(value float64, round func(float64) float64) string {
		decimals := max(3-int(math.Floor(math.Log10(value))), 0)
		return strconv.FormatFloat(round(value*math.Pow10(decimals))/math.Pow10(decimals), 'f', decimals, 64)
	}
	return write(lo, math.Floor) + " to " + write(hi, math.Ceil)
}

func lengths(periods interval[micros]) string {
	return fmt.Sprint(outward(periods.lo.Seconds(), periods.hi.Seconds()), " s")
}

// rates writes the range of a token's time as one of rates.
func rates(tokens interval[micros]) string {
	if tokens.at(0.5) > evidence.Second*11/10 {
		return outward(60/tokens.hi.Seconds(), 60/tokens.lo.Seconds()) + " a minute"
	}
	return outward(1/tokens.hi.Seconds(), 1/tokens.lo.Seconds()) + " a second"
}
