package discover

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/attack"
)

// pressFor is how long one caller takes all that it can, to meet any second limit.
const pressFor = 24 * evidence.Second

// mint returns a lane for a new caller, or for the given one if none can be made up.
func (r *run) mint() *lane {
	return &lane{caller: r.client.Mint(r.client.Supplied()[0], true, true), fresh: r.MintKey || r.MintIP}
}

// open makes the preflight and the first drain, and returns their lane, or nil if
// nothing was refused.
func (r *run) open() *lane {
	const tries = 3
	l := r.mint()
	r.refusal = http.StatusTooManyRequests
	var x *evidence.Exchange
	for try := 0; try < tries && (x == nil || x.Status == 0 || x.Status == http.StatusServiceUnavailable); try++ {
		if x != nil && x.Status != 0 { // It may be a rejection, if the counter was drained just before.
			r.sleepUntil(r.now() + micros(try)*evidence.Second)
		}
		w := r.wave(l, 1)
		if !r.live() {
			return nil
		}
		x = w.exchanges[0]
	}
	if err := attack.Unfit(r.client.Target(), x, r.classify(x)); err != nil {
		r.stop(err)
		return nil
	}
	if r.classify(x) == conform.Rejected {
		return l
	}
	r.usual = x.Status
	r.progress("draining the counter")
	if !r.findRefusal(l) {
		if r.live() {
			r.doubt("No limit was seen within the budget: %d requests were admitted in %s, and none refused. Raise --budget to look for a higher one.",
				r.totals.Admitted, r.now())
		}
		if trip := r.trip(); r.drainWidth() == maxWidth && trip >= 2*r.timed().slack {
			r.doubt("Answers take %s, so %d requests in flight cannot meet a limit above %.0f a second; for that, use a URL that answers sooner.",
				rough(trip), maxWidth, maxWidth/trip.Seconds())
		}
		return nil
	}
	if r.prompt() == 0 {
		r.largest, l.drains = r.totals.Admitted, []int64{r.totals.Admitted}
		return l
	}
	if r.largest, r.dragged = l.widest(), r.totals.Admitted; r.holds(l) {
		return nil
	}
	return l
}

// findRefusal sends ever faster until something is refused, with up to half the
// budget: a larger limit could not be drained twice.
func (r *run) findRefusal(l *lane) bool {
	const doubleEvery = 100 * millisecond
	most, doubled := int64(r.Budget+1)/2, r.now()
	for r.live() && r.sent() < most {
		exchanges := r.send(l.caller, min(r.drainWidth(), int(most-r.sent())))
		again := r.learnStatus(l, exchanges)
		if r.file(l, exchanges).refused+r.file(l, again).refused > 0 {
			return true
		}
		if r.now()-doubled >= doubleEvery {
			r.setWidth(2 * r.drainWidth())
			doubled = r.now()
		}
	}
	return false
}

// learnStatus takes an error status for the rejection if it keeps coming, as a
// passing failure does not. It returns the requests that it sent to see.
func (r *run) learnStatus(l *lane, exchanges []*evidence.Exchange) []*evidence.Exchange {
	i := slices.IndexFunc(exchanges, func(x *evidence.Exchange) bool {
		return x.Status >= http.StatusMultipleChoices && r.classify(x) == conform.Unknown
	})
	if i < 0 {
		return nil
	}
	again, same := r.send(l.caller, max(r.drainWidth(), 4)), 0
	for _, x := range again {
		if x.Status == exchanges[i].Status {
			same++
		}
	}
	if 2*same > len(again) {
		r.refusal = exchanges[i].Status
	}
	return again
}

// awaitRecovery polls a drained counter, at steps that grow with the wait, and
// reports whether it admitted again. It goes on for at least a second, which
// refutes much at little cost.
func (r *run) awaitRecovery(l *lane) bool {
	if !r.live() {
		return false
	}
	drained, spent := r.now(), l.admitted(r.now())
	r.progress("refused with status %d after %d admitted; waiting for the allowance to come back", r.refusal, spent)
	hint, recovered := statedWait(l), false
	for waited := micros(0); r.live(); waited = r.now() - drained {
		next := max(2*waited, 2*r.blur(), 16*millisecond)
		if waited > evidence.Second/2 {
			next = waited * 7 / 5
		}
		for _, rung := range []micros{hint, hint - evidence.Second} { // A stated wait is rounded up to the second.
			if waited < rung && rung < next*5/4 {
				next = rung
			}
		}
		r.sleepUntil(drained + next)
		if recovered = r.drain(l) > 0 || recovered; recovered && next > evidence.Second {
			break
		}
	}
	if recovered {
		return true
	}
	r.doubt("The target refused with status %d after %d requests, and admitted none in the %s since: a long window, a quota or a ban.",
		r.refusal, spent, r.now()-drained)
	if hint > 0 {
		r.doubt("Its Retry-After asked for %s.", hint)
	}
	return false
}

// statedWait is the Retry-After of the lane's last response, or 0. It is only a
// hint of when to look.
func statedWait(l *lane) micros {
	x := l.waves[len(l.waves)-1].exchanges[0]
	seconds, _ := strconv.ParseUint(http.Header(x.Header).Get("Retry-After"), 10, 31)
	return micros(seconds) * evidence.Second
}

// press takes all that the counter gives until an instant, and after that until
// enough is closed, if there is one. It backs off while it gets nothing, in case
// rejections count.
func (r *run) press(l *lane, until micros, enough <-chan struct{}) {
	most, gap := min(int64(r.Budget)/6, 40*r.largestDrain()+200), 50*millisecond
	defer r.land(l)
	for most += l.sent; l.sent < most && r.live(); {
		if r.spend(l, most-l.sent, false) > 0 {
			gap = max(gap*5/6, 20*millisecond)
		} else {
			gap = gap * 3 / 2
		}
		next := r.now() + gap
		if next > until && !r.outlasts(next, enough) {
			return
		}
		r.sleepUntil(next)
	}
}

// outlasts waits, and reports whether an instant comes before enough is closed.
func (r *run) outlasts(at micros, enough <-chan struct{}) bool {
	if enough == nil {
		return false
	}
	select {
	case <-enough:
		return false
	case <-r.ctx.Done():
		return false
	case <-time.After((at - r.now()).Duration()):
		return true
	}
}
