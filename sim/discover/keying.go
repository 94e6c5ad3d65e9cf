package discover

import (
	"errors"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/sim/attack"
)

// A keying says what the counter is keyed on.
type keying struct {
	by []string
	// why says how that is known.
	why string
	// hop is that of the forwarding header which counts, if one does.
	hop string
	// minted says that each made-up caller has a counter of its own.
	minted bool
}

//nolint:revive,staticcheck // It is shown as a sentence.
var errShared = errors.New("Different callers share the counter, which may be one for everyone, so the run stopped. Pass --allow global to go on.")

// findKeying tries other callers against a drained one.
func (r *run) findKeying(drained *lane) {
	supplied := r.client.Supplied()
	switch {
	case r.MintKey || r.MintIP:
		r.keying = r.tryMinted(drained)
	case len(supplied) > 1:
		r.keying = r.trySupplied(drained, supplied)
	default:
		r.keying = r.untested("not tested: that takes --mint or --identities")
	}
	drained.fresh = r.keying.minted
}

func (r *run) untested(why string) keying {
	if r.client.Supplied()[0].Attributes[policies.AttrKey] != "" {
		return keying{by: []string{policies.AttrKey}, why: why}
	}
	return keying{by: []string{policies.AttrIP}, why: why}
}

// shared is the keying of a counter that no caller got away from.
func (r *run) shared(who string) keying {
	if r.Remote() && !slices.Contains(r.Allow, attack.AllowGlobal) {
		r.stop(errShared)
	}
	return keying{by: []string{policies.AttrIP}, why: who + " shared the counter; from one machine, [] for everyone together looks the same"}
}

func (r *run) tryMinted(drained *lane) keying {
	differs := func(key, ip bool) bool {
		return r.apart(drained, 2, func() attack.Caller { return r.client.Mint(drained.caller, key, ip) })
	}
	k := keying{minted: true}
	byKey, byIP := r.MintKey && differs(true, false), r.MintIP && differs(false, true)
	switch {
	case byKey && byIP:
		k.by, k.why = []string{policies.AttrKey, policies.AttrIP}, "a new key or a new address got a new counter"
	case byKey:
		k.by, k.why = []string{policies.AttrKey}, "a new key got a new counter"
	case byIP:
		k.by, k.why = []string{policies.AttrIP}, "a new address got a new counter"
	case r.MintKey && r.MintIP && differs(true, true):
		k.by, k.why = []string{policies.AttrKey}, "one of two limits"
		r.doubt("There is a second limit: only a caller with both a new key and a new address got a new allowance.")
	case !r.MintKey && r.client.Supplied()[0].Attributes[policies.AttrKey] != "":
		return r.untested("new addresses shared the counter; other keys were not tested")
	default:
		return r.shared("made-up callers")
	}
	if byIP {
		k.hop = r.findHop(drained)
	}
	return k
}

// findHop sends the drained address with another after it, and then before it.
func (r *run) findHop(drained *lane) string {
	for i, hop := range []string{"first", "last"} {
		moved := drained.caller
		moved.Hops = 1 - 2*i
		if r.apart(drained, r.votes(), func() attack.Caller { return moved }) {
			continue
		}
		if hop == "first" {
			r.note("The target counts by the first address in %s, which a caller can make up, and so escape the limit, "+
				"unless a proxy before the target replaces that header. Behind one proxy that adds to it, hop: last is the safe choice.", r.Policy.Identify.IP.Header)
		}
		return hop
	}
	r.note("The whole of %s is the counter's key, so a caller who adds an address to it gets a new allowance.", r.Policy.Identify.IP.Header)
	return "first"
}

// trySupplied tries one identity of the first's organisation, and one of another.
func (r *run) trySupplied(drained *lane, supplied []attack.Caller) keying {
	organisation := supplied[0].Attributes[policies.AttrOrganisation]
	try := func(kin bool) (tried, apart bool) {
		i := slices.IndexFunc(supplied[1:], func(c attack.Caller) bool {
			return kin == (organisation != "" && c.Attributes[policies.AttrOrganisation] == organisation)
		})
		return i >= 0, i >= 0 && r.apart(drained, r.votes(), func() attack.Caller { return supplied[1+i] })
	}
	kin, apart := try(true)
	if !apart {
		stranger, strangerApart := try(false)
		switch {
		case kin && (strangerApart || !stranger):
			return keying{by: []string{policies.AttrOrganisation}, why: "two keys of one organisation shared the counter"}
		case !strangerApart:
			return r.shared("the identities")
		}
	}
	k := r.untested("another identity had a counter of its own")
	if k.by[0] == policies.AttrIP && supplied[0].Attributes[policies.AttrIP] != supplied[1].Attributes[policies.AttrIP] {
		k.hop = "first"
	}
	return k
}

// votes is how many trials must agree, where the other caller is not new each time.
func (r *run) votes() int { return 1 + int(min(r.largestDrain()/3, 1)) }

// apart reports whether other callers are admitted while the drained one is not.
// A window may end during one trial, so it takes several that agree.
func (r *run) apart(drained *lane, votes int, other func() attack.Caller) bool {
	n := int(max(min(r.largestDrain()/3, int64(2+2*r.drainWidth()), maxWidth), 1))
	all := slices.Clone(drained.waves) // as they stand if the counter is shared
	const mostVoid = 6
	yes, no, void := 0, 0, 0
	for yes < votes && no < votes && r.live() {
		before := len(drained.waves)
		r.spend(drained, r.drainSize(), false)
		n := max(min(n, maxWidth-drained.open()), 1) // It would refill while it waited for room.
		theirs := &lane{caller: other()}
		r.fly(theirs, n)
		last := len(drained.waves) + len(drained.flights)
		r.fly(drained, n)
		r.land(theirs)
		if r.land(drained); !r.live() {
			break
		}
		switch {
		case theirs.waves[0].admitted > drained.waves[last].admitted+int64(n/3):
			yes++
		case r.prompt() == 0 || theirs.waves[0].refused > 0:
			no++
		default: // Both were admitted: slow answers kept the drain from emptying the counter.
			if void++; void == mostVoid {
				r.doubt("The counter could not be kept drained, so what it is keyed on is not known. Use a URL that answers sooner.")
				no = votes
			}
		}
		all = slices.Concat(all, drained.waves[before:last], theirs.waves, drained.waves[last:])
	}
	if yes < votes {
		drained.waves = all
	}
	return yes == votes
}
