// Package discover infers the policy of an endpoint from its behaviour.
//
// It has no model of its own. Package conform refutes whole ranges of candidate
// rules, and the reference algorithms predict which probe best separates those
// that survive. Like package attack, through which it sends, it runs on the wall
// clock and under testing/synctest. docs/discover.md gives the method.
package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/attack"
)

type micros = evidence.Micros

const millisecond = evidence.Second / 1000

// Blank returns the policy that a discovery starts from: it says where a key and
// an address are sent, and its one rule stands for the unknown one. If keyHeader
// is empty, it is the header among those given that looks like a key.
func Blank(keyHeader, ipHeader string, given http.Header) (*policies.Policy, error) {
	keyHeader = cmp.Or(keyHeader, likelyKeyHeader(given))
	for flag, name := range map[string]string{"key-header": keyHeader, "ip-header": ipHeader} {
		if !httpguts.ValidHeaderFieldName(name) { // Not quoted, as it may be a whole header with its secret.
			return nil, fmt.Errorf("--%s: this is not the name of a header; write the name alone, such as X-API-Key, and give any value with -H", flag)
		}
	}
	var scheme string
	if strings.EqualFold(keyHeader, "Authorization") {
		scheme = "Bearer"
		if value := given.Get(keyHeader); value != "" {
			scheme = strings.TrimSpace(schemeWord.FindString(value))
		}
	}
	return parse(fmt.Sprintf("identify: {key: %s, ip: {header: %s}}\nrules: {name: %s, by: [key], algorithm: fixed-window, limit: 1, per: 1s}",
		keySource(keyHeader, scheme), scalar(ipHeader), ruleName))
}

var (
	keyLike    = regexp.MustCompile(`(?i)^authorization$|api-?key|token|^x-.*key$`)
	schemeWord = regexp.MustCompile(`^[A-Za-z]+ `)
)

func likelyKeyHeader(given http.Header) string {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if keyLike.MatchString(name) && !strings.Contains(name, "Idempotency") {
			return respell(name)
		}
	}
	return "X-API-Key"
}

func parse(text string) (*policies.Policy, error) {
	return policies.Parse(yamlfile.Source{File: "discovered.yaml", Data: []byte(text)})
}

// A Plan is a discovery that has sent nothing yet.
type Plan struct {
	attack.Config
	client *attack.Client
}

// NewPlan checks a configuration whose Policy is from Blank.
func NewPlan(config attack.Config) (*Plan, error) {
	if len(config.URLs) > 1 {
		return nil, errors.New("--url: discover studies one URL at a time; give only one")
	}
	client, err := attack.NewClient(config)
	if err != nil {
		return nil, err
	}
	return &Plan{client.Config(), client}, nil
}

// Remote reports whether the run would send anything to a host other than loopback.
func (p *Plan) Remote() bool { return p.client.Remote() }

// Describe writes the plan for a person to approve.
func (p *Plan) Describe(w io.Writer) {
	fmt.Fprintf(w, "Plan: at most %d requests, for at most %s, to %s\n", p.Budget, policies.Duration(p.MaxDuration), p.client.Target())
	if p.MintKey {
		fmt.Fprintf(w, "Made-up keys go in %s.\n", p.Policy.Identify.Key.Header)
	}
	if p.MintIP {
		fmt.Fprintf(w, "Made-up addresses go in %s.\n", p.Policy.Identify.IP.Header)
	}
	fmt.Fprintln(w, "The limit is not known yet: the run uses up whichever it meets, a daily quota too, for all who share that counter.")
}

// A run is a plan being carried out.
type run struct {
	*traffic
	// parent ends when the user interrupts.
	parent context.Context
	random *rand.Rand
	keying keying
	// lanes are the evidence. Unless callers are minted there is one.
	lanes []*lane
	// field holds the rules that the evidence leaves, or is nil before there is any.
	field *field
	// reached is the largest drain that the field has been told of, and likely the capacities.
	reached int64
	likely  []int64
	// contradicted says that the latest evidence refutes the whole field.
	contradicted bool
	// looks counts the close looks at a bucket's capacity.
	looks int
	// stalled counts the latest rounds that brought no progress.
	stalled int
	// thought is how long the latest round took to plan.
	thought micros
	// doubts make the result inconclusive, and notes do not.
	doubts, notes []string
}

// Run probes the target. When ctx ends it stops sending at once, and concludes
// from what it has. A plan is run once.
func (p *Plan) Run(ctx context.Context) *Result {
	start, finish := p.client.Open()
	r := &run{traffic: &traffic{Plan: p, start: start}, parent: ctx, random: rand.New(rand.NewPCG(1, 1))}
	ctx, cancel := context.WithTimeoutCause(ctx, p.MaxDuration, attack.OutOfTime(p.MaxDuration))
	defer cancel()
	r.ctx, r.stop = context.WithCancelCause(ctx)
	defer r.stop(nil)
	r.play()
	finish()
	return r.conclude()
}

func (r *run) play() {
	first := r.open()
	if first == nil {
		return
	}
	if r.findKeying(first); !r.live() {
		return
	}
	r.lanes = []*lane{first}
	if !r.keying.minted {
		if !r.awaitRecovery(first) || !r.separate(true) {
			return
		}
		if r.field.cycle() < pressFor/2 {
			r.progress("looking for a second limit")
			r.press(first, r.now()+pressFor, nil)
		}
		r.separate(false)
		return
	}
	// One caller takes all that it can meanwhile. It joins the evidence last, so
	// that a second limit does not hide the first.
	veteran, enough, done := r.mint(), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		r.press(veteran, r.now()+pressFor, enough)
	}()
	second := r.mint() // Rejections in the trials may have counted against the first.
	r.lanes = append(r.lanes, second)
	r.drain(second)
	found := r.awaitRecovery(second) && r.separate(true)
	if close(enough); !found {
		r.stop(errDone)
	} else if r.now() < pressFor {
		r.progress("looking for a second limit")
	}
	if <-done; found {
		r.lanes = append(r.lanes, veteran)
		r.separate(false)
	}
}

// errDone stops the sending of a run that has its answer.
var errDone = errors.New("done")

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
	if next == nil {
		steady := r.Options
		steady.Steady = true // Or else one stall would leave a sliding counter that nothing can refute.
		next = newField(r.parent, steady)
	}
	next = r.narrowed(next)
	for next.empty() && r.restUncovers() {
		next = r.narrowed(next)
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

func (r *run) narrowed(f *field) *field {
	next := f.clone()
	next.narrow(r.history(r.lanes, false), r.reach())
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

func (r *run) progress(format string, args ...any) {
	if r.Progress != nil {
		r.Progress(fmt.Sprintf(format, args...))
	}
}

func (r *run) doubt(format string, args ...any) {
	r.doubts = append(r.doubts, r.Scrub(fmt.Sprintf(format, args...)))
}

func (r *run) note(format string, args ...any) {
	r.notes = append(r.notes, r.Scrub(fmt.Sprintf(format, args...)))
}
