package evidence

// A Verdict is the answer of a whole run.
type Verdict string

// The three verdicts.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
)

// An Outcome is how one check ended.
type Outcome string

// The four outcomes.
const (
	Passed    Outcome = "passed"
	Failed    Outcome = "failed"
	Undecided Outcome = "inconclusive"
	Skipped   Outcome = "skipped"
)

// A Check is one clause of a policy tried on a live target, or one expectation
// of a scenario.
type Check struct {
	// Name is stable: "count", "header:Retry-After", "admitted".
	Name    string  `json:"name"`
	Rule    string  `json:"rule,omitempty"`
	Outcome Outcome `json:"outcome"`
	// Detail gives what was measured, or the reason and the flag that would
	// enable the check.
	Detail string `json:"detail"`
}

// Disturbed is the detail of a check that another's failure leaves undecided.
const Disturbed = "cannot be judged until the failure is fixed"

// A Finding is one cause of violations, with the exchanges that prove it.
type Finding struct {
	// Check and Rule name the failed Check that it belongs to.
	Check string `json:"check"`
	Rule  string `json:"rule,omitempty"`
	// Message says what is wrong, in one sentence.
	Message string `json:"message"`
	// Clause is what the policy promises; Allowed and Seen describe one case.
	Clause  string `json:"clause"`
	Allowed string `json:"allowed"`
	Seen    string `json:"seen"`
	// Hint is a likely cause or a next step, when one is known.
	Hint string `json:"hint,omitempty"`
	// Count is how many exchanges showed it.
	Count    int        `json:"count"`
	Evidence []Exchange `json:"evidence"`
}
