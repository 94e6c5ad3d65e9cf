package report

import (
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"github.com/limitrig/limitrig/reference/evidence"
)

func TestJUnitCases(t *testing.T) {
	for _, c := range []struct {
		name   string
		result *evidence.Result
		change func(*evidence.Result)
		// The counts of tests, failures, errors and skipped, and some text.
		want [4]int
		text string
	}{
		{"simulation", boundaryBurst(), nil, [4]int{1, 0, 0, 0}, "twice the limit"},
		{"pass", passingAttack(), nil, [4]int{4, 0, 0, 2}, `<skipped message="inconclusive: others may share`},
		{"fail", failingAttack(), nil, [4]int{4, 1, 0, 2}, `too low">header:Retry-After (per-key): A punctual retry`},
		{
			"inconclusive", passingAttack(), func(r *evidence.Result) { r.Verdict, r.Summary = evidence.Inconclusive, "Too weak." },
			[4]int{5, 0, 2, 1}, `<error message="Too weak.">`,
		},
		{
			"unreachable", &evidence.Result{Verdict: evidence.Inconclusive, Summary: "No answer."}, nil,
			[4]int{1, 0, 1, 0}, `<error message="No answer.">`,
		},
		{
			"fail without a failed check", passingAttack(), func(r *evidence.Result) { r.Verdict = evidence.Fail },
			[4]int{5, 1, 0, 2}, `name="run"`,
		},
		{
			"finding without a check", failingAttack(), func(r *evidence.Result) { r.Findings[0].Check = "other" },
			[4]int{5, 2, 0, 2}, "A punctual retry",
		},
		{"partial", passingAttack(), func(r *evidence.Result) { r.Partial = true }, [4]int{4, 0, 0, 2}, "stopped before its end"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.change != nil {
				c.change(c.result)
			}
			document := render(t, JUnit, c.result)
			wantAll(t, document, c.text)
			found := xmlElements(t, document)
			if got := [4]int{found["testcase"], found["failure"], found["error"], found["skipped"]}; got != c.want {
				t.Errorf("elements: got %v, want %v", got, c.want)
			}
			counts := fmt.Sprintf(`tests="%d" failures="%d" errors="%d" skipped="%d"`, c.want[0], c.want[1], c.want[2], c.want[3])
			if strings.Count(document, counts) != 2 {
				t.Errorf("want %s on the root and on the suite of:\n%s", counts, document)
			}
		})
	}
}

// xmlElements parses a document strictly, and counts its elements by name.
func xmlElements(t *testing.T, document string) map[string]int {
	t.Helper()
	type element struct {
		XMLName  xml.Name
		Children []element `xml:",any"`
	}
	queue := make([]element, 1)
	if err := xml.Unmarshal([]byte(document), &queue[0]); err != nil {
		t.Fatalf("%v in:\n%.2000s", err, document)
	}
	counts := map[string]int{}
	for ; len(queue) > 0; queue = append(queue[1:], queue[0].Children...) {
		counts[queue[0].XMLName.Local]++
	}
	return counts
}
