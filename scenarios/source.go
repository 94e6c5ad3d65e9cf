package scenarios

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"time"
)

// A source yields one shape of traffic in time order, in microseconds. It is
// not used again once it has no more.
type source interface {
	next() (at int64, client int, ok bool)
}

// sources returns what the given clients of the group send of their own accord.
func (s *sender) sources(seed uint64, clients stride, start time.Time) (sources []source) {
	if clients.first >= s.Clients {
		return nil
	}
	turns := func(b beat) source {
		return &rounds{beat: b, stride: clients, client: s.Clients, clients: s.Clients, until: micros(s.Until)}
	}
	switch {
	case s.Log != nil:
		return []source{&rows{s.Log, s.Log.first}}
	case s.pauses():
		return []source{&staggered{s.Group, clients}}
	case s.Rate == nil:
	case s.Arrivals == Poisson:
		total := s.popularity(stride{0, 1}, nil)
		for i := clients.first; i < min(s.Clients, Partitions); i += clients.step {
			sources = append(sources, s.newPoisson(i, total, generator(seed, "traffic", s.Name, i), start))
		}
	case s.shaped():
		sources = append(sources, turns(&shapedBeat{curve: newCurve(s.Group, start)}))
	default:
		sources = append(sources, turns(&evenBeat{rate: *s.Rate, at: micros(s.From), left: math.MaxInt64}))
	}
	for _, b := range s.Bursts {
		sources = append(sources, turns(&evenBeat{rate: Rate{b.Count, micros(b.Over)}, at: micros(b.At), left: b.Count}))
	}
	return sources
}

// never is later than the end of any run.
const never = math.MaxInt64

// A beat yields the times of rounds, and then never.
type beat interface{ tick() int64 }

// rounds has every client send in turn, once on each beat.
type rounds struct {
	beat beat
	stride
	at, until       int64
	client, clients int
	_               apart
}

func (r *rounds) next() (at int64, client int, ok bool) {
	if r.client += r.step; r.client >= r.clients {
		r.client, r.at = r.first, r.beat.tick()
	}
	return r.at, r.client, r.at < r.until
}

// evenBeat puts round k at k/rate rounded down: the remainder is carried, so
// nothing drifts.
type evenBeat struct {
	rate                Rate
	at, remainder, left int64
	_                   apart
}

func (b *evenBeat) tick() (at int64) {
	if b.left--; b.left < 0 {
		return never
	}
	at = b.at
	b.at, b.remainder = b.at+b.rate.micros/b.rate.count, b.remainder+b.rate.micros%b.rate.count
	if b.remainder >= b.rate.count {
		b.at, b.remainder = b.at+1, b.remainder-b.rate.count
	}
	return at
}

// shapedBeat has a round as soon as the rate is above 0, and another whenever it
// has added up to one more request.
type shapedBeat struct {
	curve *curve
	step  float64
}

func (b *shapedBeat) tick() (at int64) {
	at, b.step = b.curve.advance(b.step), 1
	return at
}

// staggered starts clients that pause, spread evenly over one pause.
type staggered struct {
	group *Group
	stride
}

func (s *staggered) next() (at int64, client int, ok bool) {
	g := s.group
	client, s.first = s.first, s.first+s.step
	at = micros(g.From) + int64(float64(micros(g.Client.Pause))*float64(client)/float64(g.Clients))
	return at, client, client < g.Clients && at < micros(g.Until)
}

// poisson is the independent streams of a lane's clients merged into one: a
// single stream at their total rate, with each request from a client at random.
type poisson struct {
	// random draws from pcg.
	pcg    *rand.PCG
	random *rand.Rand
	// gap is the mean, in microseconds, or in one client's requests along a curve.
	gap       float64
	curve     *curve
	at, until int64
	// fraction is the part of a microsecond past at, in 32 bits. Kept apart, it is as
	// precise late in a long run as at the start.
	fraction       int64
	first, clients int
	// weights holds the running sum over the clients, if they differ.
	weights []float64
	_       apart
}

func (s *sender) newPoisson(lane int, total float64, pcg *rand.PCG, start time.Time) *poisson {
	p := &poisson{pcg: pcg, random: rand.New(pcg), at: micros(s.From), until: micros(s.Until), first: lane, clients: s.lanes[lane].clients}
	if s.Zipf > 0 {
		p.weights = make([]float64, p.clients)
	}
	p.gap = total / s.popularity(stride{lane, Partitions}, p.weights) / float64(s.Clients)
	if s.shaped() {
		p.curve = newCurve(s.Group, start)
	} else {
		p.gap *= s.Rate.gap()
	}
	return p
}

// popularity sums the weights of some clients, and notes each step in any sums.
func (g *Group) popularity(clients stride, sums []float64) (sum float64) {
	if g.Zipf == 0 {
		return float64((g.Clients - clients.first + clients.step - 1) / clients.step)
	}
	for i := clients.first; i < g.Clients; i += clients.step {
		if sum += math.Exp(-float64(g.Zipf) * math.Log(float64(i+1))); sums != nil {
			sums[i/clients.step] = sum
		}
	}
	return sum
}

func (p *poisson) next() (at int64, client int, ok bool) {
	// The conversion forbids a fused multiply-add, which only some processors use.
	switch gap := float64(p.random.ExpFloat64() * p.gap); {
	case p.curve != nil:
		p.at = p.curve.advance(gap)
	case gap < 1<<30: // The same as the next, in one conversion.
		sum := p.fraction + int64(gap*(1<<32))
		p.at, p.fraction = p.at+sum>>32, sum&(1<<32-1)
	case gap < never/2:
		whole := int64(gap)
		p.fraction += int64((gap - float64(whole)) * (1 << 32))
		p.at, p.fraction = p.at+whole+p.fraction>>32, p.fraction&(1<<32-1)
	default:
		return 0, 0, false
	}
	if p.weights != nil {
		client = pick(p.weights, p.random)
	} else {
		scaled, _ := bits.Mul64(p.pcg.Uint64(), uint64(p.clients)) // Uneven by under 1 in 10^13.
		client = int(scaled)
	}
	return p.at, p.first + client*Partitions, p.at < p.until
}
