package sim

import (
	"fmt"

	"github.com/limitrig/limitrig/reference/evidence"
)

// merge adds the tallies of all loops, in order, to that of the first.
func (r *run) merge() {
	r.tally = r.loops[0].tally
	reached := r.end
	if !r.stopped() {
		reached-- // The end is not part of the run.
	}
	for i, l := range r.loops {
		l.tally.advance(reached) // One that was stopped may lag.
		l.countPlain()
		if i > 0 {
			r.tally.add(l.tally)
		}
	}
}

// plainCost sums one of the charges over the plain admissions.
func (k *kind) plainCost(charge int) int64 {
	if k.plainCosts != nil {
		return k.plainCosts[charge]
	}
	return k.plain * k.ticket.Charges[charge].Cost
}

// countPlain adds to the rules the requests that spent all their charges.
func (l *loop) countPlain() {
	for i := range l.groups {
		for _, k := range l.groups[i].kinds {
			for j, c := range k.ticket.Charges {
				if spendsAllowance(&c) {
					rule := &l.tally.rules[c.Limit.RuleIndex]
					rule.Admitted, rule.Charged = rule.Admitted+k.plain, rule.Charged+k.plainCost(j)
				}
			}
		}
	}
}

func (t *tally) add(other *tally) {
	t.affected += other.affected
	for i, from := range other.rules {
		to := &t.rules[i]
		to.Admitted, to.Rejected, to.Unenforced = to.Admitted+from.Admitted, to.Rejected+from.Rejected, to.Unenforced+from.Unenforced
		to.Charged, to.Refunded = to.Charged+from.Charged, to.Refunded+from.Refunded
	}
	for i, p := range other.peaks {
		if p != nil {
			t.peaks[i].add(p)
		}
	}
	for i, step := range other.steps {
		t.steps[i].add(step)
	}
	for i, before := range other.before {
		t.before[i].add(before)
	}
}

// groups returns each group's share, and the calls of all.
func (r *run) groups() (shares []evidence.Share, all callTally) {
	for i, name := range r.scenario.GroupNames() {
		share, calls := evidence.Share{Name: name, Clients: r.scenario.Traffic[i].Clients, Uncounted: r.gaps[i]}, callTally{}
		for _, l := range r.loops {
			for _, c := range l.groups[i].clients {
				share.Hurt += int(min(c.rejected, 1))
			}
			calls.add(&l.groups[i].calls)
			for _, k := range l.groups[i].kinds {
				totals := k.outcomes.totals(k.extra)
				if share.Add(totals); k.simple {
					calls.add(&callTally{endings: [...]int64{succeeded: totals.Admitted, abandoned: totals.Rejected, failed: totals.Unauthorized}})
				}
			}
		}
		share.Calls = calls.evidence(share.Requests)
		shares = append(shares, share)
		all.add(&calls)
	}
	return shares, all
}

func (r *run) replicas() []evidence.Share {
	shares := make([]evidence.Share, r.scenario.AllReplicas())
	for i := range shares {
		shares[i].Name = fmt.Sprint("replica ", i)
		for _, l := range r.loops {
			replica := &l.deployment.replicas[i]
			shares[i].Add(replica.outcomes.totals(replica.extra))
		}
	}
	return shares
}
