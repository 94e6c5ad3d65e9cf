package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"

	"github.com/limitrig/limitrig/reference/evidence"
)

type junitFile struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases  []junitCase `xml:"testcase"`
	Output string      `xml:"system-out,omitempty"`
}

type junitCounts struct {
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
	Time     string `xml:"time,attr"`
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	Failure *junitReason `xml:"failure"`
	Error   *junitReason `xml:"error"`
	Skipped *junitReason `xml:"skipped"`
	Output  string       `xml:"system-out,omitempty"`
}

type junitReason struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes r as one test suite, with a test case for each check. A failed
// check is a failure that holds its findings. An inconclusive check is an error
// if the verdict is inconclusive too, and otherwise skipped.
//
// One more case, named "run", carries the verdict when the checks do not: it is
// an error for an inconclusive run, a failure for a failed run or a finding that
// no failed check accounts for, and a pass for any other run without checks.
func JUnit(w io.Writer, r *evidence.Result) error {
	cases := junitCases(r)
	counts := countCases(cases)
	// CI charts this as time spent testing, and a simulated month takes none.
	counts.Time = "0"
	if r.Mode != evidence.Simulation {
		counts.Time = fmt.Sprintf("%.3f", max(0, r.Duration.Seconds()))
	}
	output := block(summary(r), noteBlock(notes(r.Notes, maxRows)))
	document, err := xml.MarshalIndent(junitFile{junitCounts: counts, Suite: junitSuite{title(r), counts, cases, output}}, "", "  ")
	if err != nil {
		return fmt.Errorf("writing the result as JUnit: %w", err)
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, document)
	return err
}

func junitCases(r *evidence.Result) []junitCase {
	class := join(".", "limitrig", name(string(r.Mode)), name(r.PolicyName), name(r.Scenario))
	owned, stray := assignFindings(r)
	var cases []junitCase
	for i, check := range r.Checks {
		cases = append(cases, checkCase(class, check, owned[i], r.Verdict))
	}
	run := junitCase{Name: "run", Class: class}
	reason := &junitReason{summary(r), findingsText(stray)}
	if r.Mode == evidence.Lint && r.Verdict == evidence.Pass {
		stray = nil // Warnings, which their checks state.
	}
	switch {
	case r.Verdict == evidence.Inconclusive:
		run.Error = reason
	case len(stray) > 0 || r.Verdict == evidence.Fail && countCases(cases).Failures == 0:
		run.Failure = reason
	case len(cases) > 0:
		return cases
	default:
		run.Output = reason.Message
	}
	return append(cases, run)
}

// assignFindings gives each finding to the first failed check that it names, by
// the check's index, and returns those that name none.
func assignFindings(r *evidence.Result) (owned map[int][]evidence.Finding, stray []evidence.Finding) {
	type key struct{ check, rule string }
	failed := map[key]int{}
	for i, check := range slices.Backward(r.Checks) {
		if check.Outcome == evidence.Failed {
			failed[key{check.Name, check.Rule}] = i
		}
	}
	owned = map[int][]evidence.Finding{}
	for _, f := range r.Findings {
		if i, ok := failed[key{f.Check, f.Rule}]; ok {
			owned[i] = append(owned[i], f)
		} else {
			stray = append(stray, f)
		}
	}
	return owned, stray
}

func checkCase(class string, check evidence.Check, findings []evidence.Finding, verdict evidence.Verdict) junitCase {
	c := junitCase{Name: subject(check.Name, check.Rule), Class: class}
	detail := prose(check.Detail)
	labelled := &junitReason{Message: join(": ", name(string(check.Outcome)), detail)}
	switch {
	case check.Outcome == evidence.Passed:
		c.Output = detail
	case check.Outcome == evidence.Failed:
		c.Failure = &junitReason{cmp.Or(detail, "failed"), cmp.Or(findingsText(findings), detail)}
	case check.Outcome == evidence.Skipped:
		c.Skipped = &junitReason{Message: detail}
	case check.Outcome == evidence.Undecided && verdict != evidence.Inconclusive:
		c.Skipped = labelled
	default:
		c.Error = labelled
	}
	return c
}

func findingsText(findings []evidence.Finding) string {
	findings, rest := first(findings, maxRows, "finding")
	var texts []string
	for _, f := range findings {
		texts = append(texts, describeFinding(f, true).text())
	}
	return join("\n\n", append(texts, rest)...)
}

func countCases(cases []junitCase) junitCounts {
	counts := junitCounts{Tests: len(cases)}
	for _, c := range cases {
		switch {
		case c.Failure != nil:
			counts.Failures++
		case c.Error != nil:
			counts.Errors++
		case c.Skipped != nil:
			counts.Skipped++
		}
	}
	return counts
}
