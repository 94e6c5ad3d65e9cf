package sim

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/scenarios"
)

// counters are those of one Limit with one name: one for each client of a group
// or each address that they forge, or a single one that clients share.
type counters struct {
	limit *reference.Limit
	name  string
	grid
	// group is the first that uses them, or the largest if each client has one, and shared says that two clients use one.
	group  *scenarios.Group
	shared bool
	// spent says that some request spends them. The peak follows the first few.
	spent    bool
	followed int
	// demand is the most that logs ask of each in a window, if that was measured.
	// Of buckets, so many are drained by that.
	demand  []int64
	drained int
	// dipsticks is by position, while the demand on a bucket is measured.
	dipsticks []dipstick
}

// A grid numbers counters by client and alias, or holds so many that logs name.
type grid struct{ perClient, perAlias, pooled int }

func (g grid) position(client, alias int) int { return client*g.perClient + alias*g.perAlias }

// size is how many counters so many clients have.
func (g grid) size(clients int) int { return max(clients*g.perClient, g.pooled, 1) }

func (c *counters) count() int { return c.size(c.group.Clients) }

type counterName struct {
	limit int
	name  string
}

// find returns the counters of a charge, and makes them if it is the first with
// its name.
func (p *plan) find(c *reference.Charge, group int) *counters {
	g, name := p.scenario.Traffic[group], counterName{c.Limit.ID, c.Name}
	found := p.named[name]
	if found == nil {
		found = &counters{limit: c.Limit, name: c.Name, group: g}
		if strings.Contains(c.Name, forgedMark) {
			found.grid = grid{perClient: g.Spoof, perAlias: 1}
		} else if strings.Contains(c.Name, ownMark(group)) || strings.Contains(c.Name, numberMark) {
			found.perClient = 1
		}
		p.named[name], p.counters[c.Limit.ID] = found, append(p.counters[c.Limit.ID], found)
	}
	found.shared = found.shared || found.group != g || found.perClient == 0 && g.Clients > 1
	if found.perClient > 0 && g.Clients > found.group.Clients {
		found.group = g
	}
	found.spent = found.spent || spendsAllowance(c)
	return found
}

func spendsAllowance(c *reference.Charge) bool { return c.Limit.Role == reference.Allowance && !c.Gate }

// maxFollowed is the most counters of one limit whose peak is found. It is no
// less than the most groups, so that each has one.
const maxFollowed = 1000

// maxPooled is the most that are followed besides, of those that logs name.
const maxPooled = 20_000

// chooseSample shares maxFollowed out evenly between groups, so that a small one
// is followed whole. The clients of a group are alike or the busiest come first,
// so its first are a sample.
func chooseSample(all []*counters) {
	spent := slices.DeleteFunc(slices.Clone(all), func(c *counters) bool { return !c.spent })
	slices.SortStableFunc(spent, func(a, b *counters) int { return cmp.Compare(a.count(), b.count()) })
	if i := slices.IndexFunc(spent, func(c *counters) bool { return c.pooled > 0 }); i >= 0 {
		spent[i].followed = min(spent[i].pooled, maxPooled)
		spent = slices.Delete(spent, i, i+1)
	}
	free := maxFollowed
	for i, c := range spent {
		c.followed = min(c.count(), free/(len(spent)-i))
		free -= c.followed
	}
}

// clientsFollowed is how many clients, from the first, meet a followed counter.
func (c *counters) clientsFollowed() int {
	if c.perClient == 0 {
		return min(c.followed, 1) * math.MaxInt32
	}
	return (c.followed + c.perClient - 1) / c.perClient
}
