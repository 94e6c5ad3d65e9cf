package evidence

import (
	"cmp"
	"slices"
	"time"
)

// Version is the version of the result and recording formats.
const Version = 1

// A Mode is the kind of run that made a Result.
type Mode string

// The kinds of run.
const (
	Simulation Mode = "sim"
	Attack     Mode = "attack"
	Lint       Mode = "lint"
)

// A Result is everything that a report shows. Its size does not grow with the
// length of the run. Any string in it may come from a user or a target.
type Result struct {
	Version int  `json:"version"`
	Mode    Mode `json:"mode"`
	// Verdict is empty for a simulation that expects nothing.
	Verdict Verdict `json:"verdict,omitempty"`
	// Summary is the answer, in a sentence or two.
	Summary string `json:"summary"`
	// Caveats are the ways in which simulated traffic may not be what was meant. The summary ends with them.
	Caveats []string `json:"caveats,omitempty"`
	// Partial says that the run was stopped before its end.
	Partial bool `json:"partial,omitempty"`

	// Best has the value that a search chose for each field. It is empty if none
	// meets the goals.
	Best   map[string]Value `json:"best,omitzero"`
	Tuning *Tuning          `json:"tuning,omitempty"`

	PolicyName string `json:"policy_name"`
	// Scenario, Question and Seed describe a simulation.
	Scenario string `json:"scenario,omitempty"`
	Question string `json:"question,omitempty"`
	Seed     uint64 `json:"seed,omitempty"`
	// Targets are the requests of an attack, as "METHOD URL" without secrets.
	Targets []string `json:"targets,omitempty"`
	// Start is the instant that every offset counts from.
	Start    time.Time `json:"start"`
	Duration Micros    `json:"duration_us"`

	Totals   Totals  `json:"totals"`
	Rules    []Rule  `json:"rules"`
	Groups   []Share `json:"groups,omitempty"` // traffic groups, or probes
	Replicas []Share `json:"replicas,omitempty"`
	Plans    []Share `json:"plans,omitempty"` // those that simulated traffic is on
	// Only a simulation has these four.
	Calls    *Calls    `json:"calls,omitempty"`
	Affected *Affected `json:"affected,omitempty"`
	Backend  *Backend  `json:"backend,omitempty"`
	Runs     *Runs     `json:"runs,omitempty"`
	// Load is set by an attack that sends load.
	Load *Load `json:"load,omitempty"`
	// Logs and Demand describe the logs that were replayed.
	Logs   []Log    `json:"logs,omitempty"`
	Demand []Demand `json:"demand,omitempty"`
	// Compared has a result for each of several policies on the same traffic. The
	// counts here are then those of the first.
	Compared []Result `json:"compared,omitempty"`

	Checks   []Check   `json:"checks"`
	Findings []Finding `json:"findings"`
	// Notes never change the verdict: assumptions met, warnings, resolution.
	Notes []string `json:"notes,omitempty"`

	Timeline Timeline `json:"timeline"`
	Bands    []Band   `json:"bands,omitempty"`
}

// Totals counts requests. Requests is the sum of Admitted, Rejected,
// Unauthorized and Unknown; the other fields count some of the admitted.
type Totals struct {
	Requests     int64 `json:"requests"`
	Admitted     int64 `json:"admitted"`
	Rejected     int64 `json:"rejected"`
	Unauthorized int64 `json:"unauthorized,omitempty"`
	Unknown      int64 `json:"unknown,omitempty"`
	// Unenforced were let through unchecked because the store was down.
	Unenforced int64 `json:"unenforced,omitempty"`
	// Refused were turned down by the backend after the limiter admitted them.
	Refused int64 `json:"refused_downstream,omitempty"`
	// Replayed repeated an idempotency key, so that nothing was done again.
	Replayed int64 `json:"replayed,omitempty"`
	// Delayed waited for their turn in a bucket that queues.
	Delayed int64 `json:"delayed,omitempty"`
	// Overloaded got 503 from a backend that had no room for them.
	Overloaded int64 `json:"overloaded,omitempty"`
}

// Add adds other to t.
func (t *Totals) Add(other Totals) {
	t.Requests += other.Requests
	t.Admitted += other.Admitted
	t.Rejected += other.Rejected
	t.Unauthorized += other.Unauthorized
	t.Unknown += other.Unknown
	t.Unenforced += other.Unenforced
	t.Refused += other.Refused
	t.Replayed += other.Replayed
	t.Delayed += other.Delayed
	t.Overloaded += other.Overloaded
}

// A Share is the part of the totals that fell to one group or replica.
type Share struct {
	Name string `json:"name"`
	Totals
	// These are set for a traffic group. Hurt of its Clients had a rejection.
	Calls   *Calls `json:"calls,omitempty"`
	Clients int    `json:"clients,omitempty"`
	Hurt    int    `json:"clients_rejected,omitempty"`
	// Uncounted lists the rules that match the group and can count none of its requests.
	Uncounted []Gap `json:"uncounted,omitempty"`
}

// A Gap is a rule that counts by attributes which some traffic lacks.
type Gap struct {
	Rule  string   `json:"rule"`
	Lacks []string `json:"lacks"`
}

// A Rule is what happened under one rule of the policy.
type Rule struct {
	Name string `json:"name"`
	// Limit is the rule in words: "60 per 1m, fixed window, by organisation".
	Limit string `json:"limit"`
	// Admitted counts the admitted requests that the rule counted, and Rejected
	// those that this rule refused.
	Admitted int64 `json:"admitted"`
	Rejected int64 `json:"rejected"`
	// Charged is the cost that stayed charged; Refunded was given back. Only a
	// simulation knows them.
	Charged  int64 `json:"charged,omitempty"`
	Refunded int64 `json:"refunded,omitempty"`
	// Unenforced counts the requests that passed it unchecked, with the store down.
	Unenforced int64 `json:"unenforced,omitempty"`
	Peak       *Peak `json:"peak,omitempty"`
	// Lacks lists what the rule needs and the traffic does not give.
	Lacks []string `json:"lacks,omitempty"`
	// Explanation is set by lint.
	Explanation *Explanation `json:"explanation,omitempty"`
}

// An Explanation is a rule in plain words.
type Explanation struct {
	Applies  string `json:"applies_to"`
	Charging string `json:"charging,omitempty"`
	// WorstCase is the most that one counter admits: "up to 120 in 2 s".
	WorstCase string `json:"worst_case"`
	// Others gives the amounts of other plans, and counts the overrides.
	Others string `json:"others,omitempty"`
}

// A Peak is the most that one counter admitted in any span of one window. Of a
// live target, it counts only the requests that were surely within one.
type Peak struct {
	Admitted int64 `json:"admitted"`
	// Within is how long that took, starting At.
	Within Micros `json:"within_us"`
	At     Micros `json:"at_us"`
	// Window is the span, and Limit what the rule states for it: for a bucket,
	// its burst and one period's refill. Window is 0 for a concurrency rule.
	Window Micros `json:"window_us"`
	Limit  int64  `json:"limit"`
	// Burst is the part of Limit that is a bucket's burst.
	Burst int64 `json:"burst,omitempty"`
	// Unit is what the rule counts, if not requests.
	Unit string `json:"unit,omitempty"`
	// Plan names the plans that have this limit, if others have another.
	Plan string `json:"plan,omitempty"`
	// Monthly says that the limit is for a calendar month, of which Window is the longest.
	Monthly bool `json:"monthly,omitempty"`
	// AcrossReset says that the peak is over the limit and a calendar window began within it.
	AcrossReset bool `json:"across_reset,omitempty"`
	// Sampled says that only some counters were followed.
	Sampled bool `json:"sampled,omitempty"`
	// Usage is, for each step of the timeline, the most that any one counter
	// had admitted in the window up to then. Of very many rules, only the fullest have it.
	Usage []int64 `json:"usage,omitempty"`
}

// Load is the peak as a share of the limit.
func (p *Peak) Load() float64 { return float64(p.Admitted) / float64(max(p.Limit, 1)) }

// Fullest lists the rules that have a peak, from the one furthest over its limit.
func Fullest(rules []Rule) []Rule {
	rules = slices.DeleteFunc(slices.Clone(rules), func(rule Rule) bool { return rule.Peak == nil })
	slices.SortStableFunc(rules, func(a, b Rule) int {
		return cmp.Or(cmp.Compare(b.Peak.Load(), a.Peak.Load()), cmp.Compare(b.Rejected, a.Rejected))
	})
	return rules
}

// A Band is a header's values on one counter, inside the range that the policy
// allowed for each.
type Band struct {
	Header string `json:"header"`
	Rule   string `json:"rule"`
	// Quantity is set if the header states several: "remaining", "reset".
	Quantity string `json:"quantity,omitempty"`
	// Absolute says that the header gave an instant, of which the values are the time left.
	Absolute bool `json:"absolute,omitempty"`
	// Unit labels the values: "seconds", "requests", or what else the rule counts.
	Unit    string   `json:"unit"`
	Samples []Sample `json:"samples"` // in time order, at most a few hundred
	// Seen is how many values the samples were chosen from.
	Seen int `json:"seen,omitempty"`
}

// A Sample is one value of a Band.
type Sample struct {
	At        Micros  `json:"at_us"`
	Value     float64 `json:"value"`
	Low       float64 `json:"low"`
	High      float64 `json:"high"`
	Violation bool    `json:"violation,omitempty"`
	// Wait bounds the true wait, before the rounding that Low and High allow for.
	Wait Span `json:"wait,omitzero"`
}
