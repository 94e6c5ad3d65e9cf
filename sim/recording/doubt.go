package recording

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/gauge"
)

// An inquiry judges a history whose callers are not fully known. If the likeliest
// account of them makes it legal, it is legal. If not, a finding stands only where
// no other account escapes it.
type inquiry struct {
	*callers
	history *evidence.History
	options conform.Options
	engine  *reference.Engine
	guessed map[string][]evidence.Identity
	matched map[situation]outlook
}

// A situation is what decides which rules an exchange may have met.
type situation struct {
	identity, method, path, attributes string
	kind                               conform.Kind
}

// An outlook has, for each guess at the caller, the charges that the request
// then faced, or impossible if it cannot then have had its response.
type outlook struct {
	charges []string
	// clear says that all guesses agree, and priced that they know its cost.
	clear, priced bool
}

func (c *callers) judge(h *evidence.History, options conform.Options) *evidence.Result {
	for _, who := range c.byLabel {
		h.Identities = append(h.Identities, who.Identity)
	}
	sifter := siftImported(c.Policy, h, options)
	result := c.inquire(h, options)
	sifter.Doubt(result)
	return result
}

func everyFinding(evidence.Finding) bool { return true }

func (c *callers) inquire(h *evidence.History, options conform.Options) *evidence.Result {
	likeliest := conform.Judge(c.Policy, h, options)
	if len(likeliest.Findings) == 0 {
		return likeliest
	}
	q := &inquiry{c, h, options, reference.New(c.Policy), map[string][]evidence.Identity{}, map[situation]outlook{}}
	certain, whole := q.certainPart()
	if whole {
		return likeliest
	}
	if who := c.byLabel[h.Exchanges[0].Identity]; !slices.ContainsFunc(h.Exchanges, func(x evidence.Exchange) bool { return x.Identity != who.Label }) {
		legal, proven := q.tryAll(who, h, likeliest)
		if legal != nil {
			legal.Notes = append(legal.Notes, "The caller is not fully known, and is taken to be one for whom the responses are right.")
			return legal
		}
		if proven != nil && !c.crowd(who) {
			return likeliest
		}
	}
	suspected := gauge.Withdraw(likeliest, unknownCallers, everyFinding)
	adopt(likeliest, conform.Judge(c.Policy, certain, options).Findings)
	adopt(likeliest, q.witnessed(suspected))
	return likeliest
}

const unknownCallers = "But the files do not show who sent each request, or what it cost, and that may explain it. " +
	"For one caller, pass --exclusive or its headers with -H; for plans, pass --identities."

// crowd reports that a caller's requests may be on different counters.
func (c *callers) crowd(who *caller) bool {
	return slices.ContainsFunc(who.varying, func(name string) bool {
		return name == policies.AttrKey || countsBy(c.Policy, name) || len(c.values(who, name)) > 0
	})
}

// certainPart keeps the exchanges that meet the same rules whoever sent them, and
// gives each of a crowd a caller of its own. whole says that nothing had to change.
func (q *inquiry) certainPart() (part *evidence.History, whole bool) {
	const mostStrangers = 100_000 // Each has counters of its own.
	part = &evidence.History{Start: q.history.Start, Identities: slices.Clone(q.history.Identities), Incomplete: true}
	part.Exchanges = make([]evidence.Exchange, 0, len(q.history.Exchanges))
	crowds, strangers := map[*caller]bool{}, 0
	for _, who := range q.byLabel {
		crowds[who] = q.crowd(who)
	}
	for _, x := range q.history.Exchanges {
		who := q.byLabel[x.Identity]
		if o := q.outlookOf(&x); !o.clear || !o.priced || crowds[who] && strangers == mostStrangers {
			continue
		}
		if crowds[who] {
			strangers++
			stranger := evidence.Identity{Label: fmt.Sprint("unknown-", strangers), Attributes: maps.Clone(who.Attributes)}
			for _, name := range who.varying {
				if stranger.Attributes[name] != "" || q.Policy.Attributes[name].Default != "" && countsBy(q.Policy, name) {
					stranger.Attributes[name] = stranger.Label
				}
			}
			part.Identities, x.Identity = append(part.Identities, stranger), stranger.Label
		}
		part.Exchanges = append(part.Exchanges, x)
	}
	return part, strangers == 0 && len(part.Exchanges) == len(q.history.Exchanges)
}

func (q *inquiry) guessesAt(who *caller) []evidence.Identity {
	if _, made := q.guessed[who.Label]; !made {
		q.guessed[who.Label] = q.guesses(who)
	}
	return q.guessed[who.Label]
}

func (q *inquiry) outlookOf(x *evidence.Exchange) outlook {
	s := situation{identity: x.Identity, method: x.Method, path: x.Path, kind: conform.Classify(q.Policy, x, false)}
	if x.Attributes != nil {
		s.attributes = fmt.Sprintf("%q", x.Attributes)
	}
	if s.kind == conform.Admitted && int64(x.Status) == q.Policy.Unauthorized.Status {
		s.kind = conform.Unauthorized
	}
	if o, known := q.matched[s]; known {
		return o
	}
	who := q.byLabel[x.Identity]
	o := outlook{clear: q.guessesAt(who) != nil, priced: true}
	for _, guess := range q.guessesAt(who) {
		ticket := q.engine.Match(conform.Request(x, &guess, q.Policy.Rule(q.options.Rule)))
		charges := impossible
		if possible(ticket, s.kind) {
			charges = describe(ticket)
			o.priced = o.priced && !slices.ContainsFunc(ticket.Charges, who.unpriced)
		}
		o.charges = append(o.charges, charges)
		o.clear = o.clear && (charges == impossible || charges == o.charges[0] || s.kind == conform.Unknown)
	}
	q.matched[s] = o
	return o
}

const impossible = "impossible"

func possible(t *reference.Ticket, kind conform.Kind) bool {
	return (kind != conform.Admitted || !t.Unauthorized) && (kind != conform.Rejected || len(t.Charges) > 0)
}

func describe(t *reference.Ticket) string {
	text := fmt.Append(nil, t.Unauthorized)
	for _, c := range t.Charges {
		text = fmt.Append(text, ";", c.Limit.ID, c.Cost, c.Gate)
	}
	return string(text)
}

// unpriced reports that what a charge came to rests on something unknown.
func (who *caller) unpriced(c reference.Charge) bool {
	r := c.Limit.Rule
	return r != nil && (slices.Contains(who.varying, r.Cost.Attribute) || slices.Contains(who.fixed, r.Cost.Attribute) ||
		r.Refund && slices.Contains(who.varying, policies.AttrIdempotencyKey))
}

func (q *inquiry) exchangesOf(who *caller) (own []evidence.Exchange) {
	for _, x := range q.history.Exchanges {
		if x.Identity == who.Label {
			own = append(own, x)
		}
	}
	return own
}

// tryAll judges one caller's history under each guess that could have had its
// responses. It returns a result without findings, or else those of the first guess
// if they are proven. likeliest is the result under that guess, if it is known.
func (q *inquiry) tryAll(who *caller, h *evidence.History, likeliest *evidence.Result) (legal *evidence.Result, proven []evidence.Finding) {
	guesses, priced := q.guessesAt(who), true
	accounts, met := make([]strings.Builder, len(guesses)), map[*string]bool{}
	for i := 0; i < len(h.Exchanges) && guesses != nil; i++ {
		if o := q.outlookOf(&h.Exchanges[i]); !met[&o.charges[0]] {
			met[&o.charges[0]], priced = true, priced && o.priced
			for g, charges := range o.charges {
				accounts[g].WriteString(charges + "|")
			}
		}
	}
	tried := map[string]bool{}
	for g, guess := range guesses {
		account, trial := accounts[g].String(), *h
		if tried[account] || strings.Contains(account, impossible) {
			continue
		}
		tried[account], trial.Identities = true, []evidence.Identity{guess}
		result := likeliest
		switch {
		case g == 0 && result != nil:
		case (proven != nil || !priced) && len(q.options.Ignore) == 0 && conform.Broken(q.Policy, &trial, q.options):
			continue // Naming the cause takes far longer, and it would not be shown.
		default:
			result = conform.Judge(q.Policy, &trial, q.options)
		}
		if len(result.Findings) == 0 {
			return result, nil
		}
		if proven == nil && priced {
			proven = result.Findings
		}
	}
	return nil, proven
}

// witnessed returns the findings that hold of a suspected caller whatever it is: on
// all its exchanges, or on single ones if it is a crowd.
func (q *inquiry) witnessed(suspected []evidence.Finding) (proven []evidence.Finding) {
	var witnesses []evidence.Exchange
	for _, f := range suspected {
		for _, x := range f.Evidence {
			witnesses = append(witnesses, q.history.Exchanges[x.Seq])
		}
	}
	heard := map[*caller]bool{}
	for _, x := range witnesses {
		who := q.byLabel[x.Identity]
		h := &evidence.History{Start: q.history.Start, Exchanges: []evidence.Exchange{x}, Incomplete: true}
		if heard[who] {
			continue
		} else if !q.crowd(who) {
			heard[who], h.Exchanges = true, q.exchangesOf(who)
		}
		_, findings := q.tryAll(who, h, nil)
		proven = append(proven, findings...)
	}
	return proven
}
