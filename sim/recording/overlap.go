package recording

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/gauge"
)

func (r *recorded) finish() time.Time {
	if r.rows.size == 0 {
		return r.Start
	}
	return r.Start.Add(r.rows.at(r.rows.size - 1).received.Duration())
}

func (r *recorded) during(other *recorded) bool {
	return other.Start.Before(r.finish()) && r.Start.Before(other.finish())
}

// overlapped reports that another history may have been going on during this one.
func (c *Checker) overlapped(own run) bool {
	return len(c.imported.files) > 0 || slices.ContainsFunc(c.runs, func(other run) bool {
		return !slices.ContainsFunc(own, func(r *recorded) bool { return r.Start.Equal(other[0].Start) && r.name == other[0].name }) && slices.ContainsFunc(own, other[0].during)
	})
}

// crowds gathers the runs of load that were on one target at one time, though they
// were not started as shards. Every other run is alone.
func crowds(runs []run) (all [][]run) {
	for _, r := range slices.SortedStableFunc(slices.Values(runs), func(a, b run) int { return a[0].Start.Compare(b[0].Start) }) {
		i := slices.IndexFunc(all, func(crowd []run) bool {
			return slices.ContainsFunc(crowd, func(other run) bool { return r[0].joins(other[0]) })
		})
		if i < 0 {
			i, all = len(all), append(all, nil)
		}
		all[i] = append(all[i], r)
	}
	return all
}

func (r *recorded) joins(other *recorded) bool {
	plain := func(r *recorded) bool {
		return r.Options.Load && r.Shards <= 1 && !slices.ContainsFunc(r.identities, func(id evidence.Identity) bool { return id.Minted != nil })
	}
	return plain(r) && plain(other) && r.during(other) && slices.Equal(r.hosts(), other.hosts()) && slices.Equal(r.Set, other.Set)
}

// hosts lists the replicas in the order of their numbers.
func (r *recorded) hosts() (hosts []string) {
	for _, target := range r.Targets {
		if fields := strings.Fields(target); len(fields) > 1 {
			if u, err := url.Parse(fields[1]); err == nil && !slices.Contains(hosts, u.Host) {
				hosts = append(hosts, u.Host)
			}
		}
	}
	return hosts
}

// asShards returns the runs of a crowd as one.
func asShards(crowd []run) (shards run) {
	for i, alone := range crowd {
		r, head := *alone[0], *alone[0].Head
		r.Head, head.Shard, head.Shards = &head, i, len(crowd)
		shards = append(shards, &r)
	}
	return shards
}

// oneCaller reports that the recordings are known to share their counters. A label
// stands for a secret, which may be another in the next recording.
func (shards run) oneCaller(p *policies.Policy) bool {
	for _, r := range shards {
		for _, id := range r.identities {
			for name, value := range id.Attributes {
				if value != evidence.ThisMachine && (countsBy(p, name) || name == policies.AttrKey && countsBy(p, policies.AttrOrganisation)) {
					return false
				}
			}
		}
	}
	return !slices.ContainsFunc(shards, func(r *recorded) bool { return r.Machine != shards[0].Machine }) || !countsBy(p, policies.AttrIP)
}

// judgeCrowd judges runs together. If their callers may differ, a finding stands only
// where one run shows it alone.
func (c *Checker) judgeCrowd(crowd []run) []*evidence.Result {
	shards := asShards(crowd)
	known := shards.oneCaller(shards[0].policy)
	var apart []*evidence.Result
	for i := 0; i < len(crowd) && !known; i++ {
		apart = append(apart, c.judgeRun(crowd[i]))
	}
	overlap := fmt.Sprintf("%d runs were on the target at once", len(crowd))
	together := c.judgeRun(shards)
	together.Notes = append(together.Notes, overlap+", and are judged as one; to divide a load, use --shard.")
	switch {
	case known || len(together.Findings) == 0:
		return []*evidence.Result{together}
	case slices.ContainsFunc(apart, func(r *evidence.Result) bool { return r.Verdict == evidence.Fail }),
		!slices.ContainsFunc(apart, func(r *evidence.Result) bool { return r.Verdict != evidence.Pass || r.Totals.Rejected == 0 }):
		apart[0].Notes = append(apart[0].Notes, overlap+"; to divide a load, use --shard.")
		return apart // One fails alone, or each spent a whole allowance of its own.
	}
	gauge.Withdraw(together, "But "+overlap+", and their callers may differ. If so, check each alone; if not, run them again with --shard.", everyFinding)
	return []*evidence.Result{together}
}
