package sim

import (
	"github.com/limitrig/limitrig/scenarios"
)

// A selection says at which rules a request counts now. A bucket that queues lets
// it through only when its turn comes.
type selection int

const (
	anyRule selection = iota
	unlessQueued
	ifQueued
)

// A watch is a charge that counts toward a peak.
type watch struct {
	*table
	cost          int64
	refund, queue bool
	// logs is nil unless the request is from one, and charge is its place in the ticket.
	logs   *logged
	charge int
}

// trail returns nil if the request's counter is not followed.
func (w *watch) trail(a *scenarios.Arrival, shift uint) *trail {
	if w.logs != nil {
		if position := int(w.logs.positions[a.Alias+w.charge]); position < w.followed {
			return &w.trails[position]
		}
		return nil
	}
	if w.position(a.Client, a.Alias) >= w.followed {
		return nil
	}
	return &w.trails[w.position(a.Client>>(shift&63), a.Alias)]
}

func (w *watch) costOf(a *scenarios.Arrival) int64 {
	if w.logs == nil {
		return w.cost
	}
	return w.logs.cost(a.Alias+w.charge, w.cost)
}

// raisePeaks counts an admitted request, unless it is to be refunded.
func (l *loop) raisePeaks(k *kind, a *scenarios.Arrival, replayed bool, rules selection) {
	for i := range k.watches {
		w := &k.watches[i]
		if w.refund && (replayed || k.Downstream == scenarios.Refuse) || rules != anyRule && w.queue != (rules == ifQueued) {
			continue
		}
		if t := w.trail(a, l.shift); t != nil {
			w.peak.admit(t, l.now, w.costOf(a))
		}
	}
}

// lowerPeaks counts the end of a request, under concurrency rules.
func (l *loop) lowerPeaks(k *kind, a *scenarios.Arrival) {
	for i := range k.watches {
		w := &k.watches[i]
		if t := w.trail(a, l.shift); t != nil && w.peak.limit.Concurrent {
			t.sum -= w.costOf(a)
		}
	}
}
