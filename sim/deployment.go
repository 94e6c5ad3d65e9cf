package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/scenarios"
)

// A deployment is the replicas, their clocks, and the state of their stores.
type deployment struct {
	scenario *scenarios.Scenario
	engine   *reference.Engine
	stores   stores
	replicas []replica
	// tables is by Limit.ID.
	tables [][]*table
	// moments are those still to come, and faults the events of Redis in force.
	moments []scenarios.Moment
	faults  []*scenarios.Event

	start  limiter.Time
	spread limiter.Time
	// shared says that all replicas have one store, and linked that they reach
	// theirs through a link.
	shared, linked, trueClocks bool

	// now is the true time of the request in hand, and spent its wait for the store.
	now, spent time.Duration
	// writes are on their way, and held cannot go until an outage ends.
	writes queue[write]
	held   []write
	// landing and gates are scratch space.
	landing write
	gates   []reference.Charge
}

// A replica is one process, as events have left it.
type replica struct {
	reference.Replica
	number int
	// counters is its store, without a link. life counts the times that it was
	// emptied.
	counters reference.Store
	life     int

	offset time.Duration
	drift  scenarios.Drift
	// latency is that of one round trip, and cut says that none gets through.
	latency time.Duration
	cut     bool
	replicaTally
}

// newDeployment returns replicas with empty counters.
func newDeployment(s *scenarios.Scenario, e *reference.Engine, stores stores) *deployment {
	config, p := &s.Deployment, e.Policy
	d := &deployment{
		scenario: s, engine: e, stores: stores, replicas: apart[replica](s.AllReplicas()), tables: make([][]*table, len(e.Limits)),
		moments: s.Moments(), start: limiter.At(time.Time(s.Start)), spread: limiter.Length(s.Spread(p)),
		shared: config.Shared(p), trueClocks: s.ClocksTrue(),
	}
	d.linked = config.Store.Sync > 0 || d.shared && (config.Store.Latency > 0 || s.Outages() != nil)
	for i := range d.replicas {
		r := &d.replicas[i]
		r.number, r.offset, r.drift, r.OnFailure = i, time.Duration(config.Skew[i]), config.Drift[i], p.Store.OnFailure
		if mayFailLocal(s, p) {
			r.Local = e.NewLocal()
		}
	}
	d.empty()
	d.applyFaults()
	return d
}

// empty gives all replicas new counters, so that no real Redis is ever flushed.
func (d *deployment) empty() {
	var store reference.Store
	for i := range d.replicas {
		if store == nil || !d.shared {
			store = d.stores.open(d.spread)
		}
		d.connect(&d.replicas[i], store)
	}
}

func (d *deployment) connect(r *replica, store reference.Store) {
	if r.counters, r.Store, r.life = store, store, r.life+1; d.linked {
		r.Store = link{d, r}
	}
}

func (d *deployment) trueTime(at time.Duration) limiter.Time { return d.start + limiter.Length(at) }

// begin starts a replica's work on a request at the true time at, and returns the
// time that it goes by.
func (d *deployment) begin(r *replica, at time.Duration) limiter.Time {
	if d.now, d.spent = at, 0; !d.trueClocks {
		at += d.clockError(r)
	}
	return d.start + limiter.Time(at/time.Microsecond)
}

func (d *deployment) clockError(r *replica) time.Duration {
	if d.engine.Policy.Store.Clock == policies.StoreClock && (!d.shared || !d.unreachable(r)) { // A store that is down cannot tell the time.
		return 0
	}
	return r.offset + r.drift.Over(d.now)
}

func (d *deployment) unreachable(r *replica) bool {
	return r.cut || r.latency > time.Duration(d.engine.Policy.Store.Timeout)
}

// due is when the next event starts or ends.
func (d *deployment) due() time.Duration {
	if len(d.moments) == 0 {
		return never
	}
	return d.moments[0].At
}

// applyEvents applies those that are due. The balancer follows the replicas that
// come and go.
func (l *loop) applyEvents() {
	d := l.deployment
	for d.now = l.now; d.due() <= l.now; d.moments = d.moments[1:] {
		switch m := d.moments[0]; {
		case m.Event.Redis != "":
			d.fault(m)
		case m.Event.Restart != nil && !m.Ends:
			d.restart(m.Event.Restart)
		case m.Event.Jump != 0:
			d.jump(m.Event)
		case m.Event.Rule != "":
			l.amend(m.Event)
		}
	}
	l.review()
}

func (d *deployment) fault(m scenarios.Moment) {
	switch {
	case !d.shared && !d.linked: // The counters are on the replicas.
	case m.Event.Redis == scenarios.Flushed:
		d.empty()
	case m.Ends:
		d.faults = slices.DeleteFunc(d.faults, func(e *scenarios.Event) bool { return e == m.Event })
		d.applyFaults()
		d.releaseHeld()
	default:
		d.faults = append(d.faults, m.Event)
		d.applyFaults()
	}
}

func (d *deployment) applyFaults() {
	for i := range d.replicas {
		r := &d.replicas[i]
		var slow policies.Duration
		r.cut = false
		for _, e := range d.faults {
			if e.Touches(i) {
				r.cut, slow = r.cut || e.Redis == scenarios.Down, max(slow, e.Latency)
			}
		}
		r.latency = time.Duration(cmp.Or(slow, d.scenario.Deployment.Store.Latency))
	}
}

// restart loses what only the replicas' memory held. One that synchronises reads
// its counts back.
func (d *deployment) restart(numbers []int) {
	for _, i := range numbers {
		r := &d.replicas[i]
		if !d.shared && !d.linked {
			d.connect(r, d.stores.open(d.spread))
		}
		if r.Local != nil {
			r.Local = d.engine.NewLocal()
		}
	}
}

func (d *deployment) jump(e *scenarios.Event) {
	for i := range d.replicas {
		if e.Touches(i) {
			d.replicas[i].offset += time.Duration(e.Jump)
		}
	}
}
