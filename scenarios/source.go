package scenarios

import (
	"math"
	"math/rand/v2"
)

// A source yields one shape of traffic in time order, in microseconds. It is
// not used again once it has no more.
type source interface {
	next() (at int64, client int, ok bool)
}

// rounds has every client send in turn, once in each round. Round k is at
// k/rate rounded down: the remainder is carried, so nothing drifts.
type rounds struct {
	rate            Rate
	at, remainder   int64
	until, left     int64
	client, clients int
}

func newEven(g *Group) *rounds {
	return &rounds{rate: *g.Rate, at: micros(g.From), until: micros(g.Until), left: math.MaxInt64, clients: g.Clients}
}

func newBurst(g *Group, b Burst) *rounds {
	return &rounds{rate: Rate{b.Count, micros(b.Over)}, at: micros(b.At), until: micros(g.Until), left: b.Count, clients: g.Clients}
}

func (r *rounds) next() (at int64, client int, ok bool) {
	if r.client == r.clients {
		r.client, r.left = 0, r.left-1
		r.at, r.remainder = r.at+r.rate.micros/r.rate.count, r.remainder+r.rate.micros%r.rate.count
		if r.remainder >= r.rate.count {
			r.at, r.remainder = r.at+1, r.remainder-r.rate.count
		}
	}
	r.client++
	return r.at, r.client - 1, r.left > 0 && r.at < r.until
}

// poisson is the clients' independent streams merged into one: a single stream
// at their total rate, with each request from a client picked at random.
type poisson struct {
	random    *rand.Rand
	gap       float64
	at, until int64
	// fraction is the part of a microsecond past at. Kept apart, it is as precise
	// late in a long run as at the start.
	fraction float64
	clients  int
}

func newPoisson(g *Group, random *rand.Rand) *poisson {
	return &poisson{random: random, gap: g.Rate.gap() / float64(g.Clients), at: micros(g.From), until: micros(g.Until), clients: g.Clients}
}

func (p *poisson) next() (at int64, client int, ok bool) {
	// The conversion forbids a fused multiply-add, which only some processors use.
	p.fraction += float64(p.random.ExpFloat64() * p.gap)
	whole := int64(p.fraction)
	p.at, p.fraction = p.at+whole, p.fraction-float64(whole)
	return p.at, p.random.IntN(p.clients), p.at < p.until
}
