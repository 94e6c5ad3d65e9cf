package discover

import "time"

// A run takes patience rounds without progress to accept a rough period, and
// longPatience to give up.
const patience, longPatience = 2, 6

// separate probes until one rule is left or no probe helps. It reports whether
// any rule still explains the evidence. Early on it leaves a bucket's rate rough,
// as pressing it will measure that best.
func (r *run) separate(early bool) bool {
	for before := r.field.doubt(); r.narrow(); before = r.field.doubt() {
		if r.stalled++; r.field.doubt() < 0.85*before {
			r.stalled = 0
		}
		if r.finished(early) {
			return true
		}
		began := r.now()
		scripts := r.nextScripts()
		if r.thought = r.now() - began; scripts == nil {
			return true
		}
		r.progress("%d requests sent; left: %s", r.sent(), r.field.outline())
		r.perform(scripts)
	}
	return false
}

func (r *run) finished(early bool) bool {
	switch f := r.field; {
	case !r.live(), r.stalled >= longPatience:
		return true
	case r.restNeeded() > 0:
		return false
	default:
		return f.sharp(r.blur()) || r.stalled >= patience && f.settled(true) || early && f.settled(false) && f.groups()[0].bucket()
	}
}

// narrow drops the rules that the evidence refutes. If that would be all of them
// it keeps those that it had, records why, and returns false.
func (r *run) narrow() bool {
	next := r.field
	if r.evidence(); next == nil || 2*r.assumed > 3*next.assumed && next.assumed > 0 { // It may have dropped the true rule.
		next = r.wholeField()
	}
	next = r.narrowed(next)
	for next.empty() && r.restUncovers() {
		next = r.narrowed(next)
	}
	if next.empty() && r.loosen() {
		next = r.narrowed(r.wholeField())
	}
	if next.empty() && next.options.Tolerance <= r.Tolerance {
		coarse := r.Options
		coarse.Tolerance = max(4*r.Tolerance, 8*time.Millisecond)
		if next = r.narrowed(newField(r.parent, coarse)); !next.empty() {
			r.note("The target keeps time loosely; give attack --tolerance %s.", coarse.Tolerance)
		}
	}
	if next.empty() {
		r.doubt("%s", r.contradiction(next.history))
		return false
	}
	r.field = next
	return true
}

func (r *run) wholeField() *field {
	steady := r.Options
	steady.Steady = true // Or else one stall would leave a sliding counter that nothing can refute.
	return newField(r.parent, steady)
}

func (r *run) narrowed(f *field) *field {
	next := f.clone()
	next.narrow(r.evidence(), r.reach())
	if next.assumed == 0 || r.assumed < next.assumed {
		next.assumed = r.assumed
	}
	return next
}

// restUncovers lets a supplied caller idle, and reports whether it then got more
// than ever before: its true capacity had been out of reach.
func (r *run) restUncovers() bool {
	rest := 2 * r.now()
	if r.field != nil {
		fam := r.field.alive()[0]
		rest = min(rest, 3*fam.with(fam.hull.capacity.lo, fam.hull.period.lo).fill())
	}
	before := r.largestDrain()
	if r.keying.minted || r.lanes[0].rested > rest*2/3 || (r.now()+rest).Duration() > r.MaxDuration {
		return false
	}
	r.sleepUntil(r.now() + rest)
	return r.drain(r.lanes[0]) > before
}
