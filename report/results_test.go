package report

import (
	"bytes"
	"io"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/limitrig/limitrig/reference/evidence"
)

type writer func(io.Writer, *evidence.Result) error

var writers = map[string]writer{"terminal": Terminal, "json": JSON, "junit": JUnit, "html": HTML, "svg": SVG, "csv": CSV, "markdown": Markdown}

func render(t testing.TB, write writer, r *evidence.Result) string {
	t.Helper()
	var b bytes.Buffer
	if err := write(&b, r); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// boundaryBurst admits a whole window's limit on either side of an edge.
func boundaryBurst() *evidence.Result {
	timeline := evidence.NewTimeline(2 * minute)
	timeline.Admitted[118], timeline.Admitted[120] = 60, 60
	timeline.Edges = []evidence.Micros{minute}
	usage := make([]int64, len(timeline.Admitted))
	for i := range usage {
		for _, n := range timeline.Admitted[max(0, i-119) : i+1] {
			usage[i] += n
		}
	}
	return &evidence.Result{
		Version: evidence.Version, Mode: evidence.Simulation, Seed: 1,
		Summary:    "One caller got 120 requests through in 2s, twice the limit of 60 per 1m.",
		PolicyName: "window", Scenario: "boundary-burst", Question: "How much gets through around a window edge?",
		Start: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), Duration: 2 * minute,
		Totals: evidence.Totals{Requests: 120, Admitted: 120},
		Rules: []evidence.Rule{
			{
				Name: "per-key", Limit: "60 per 1m, fixed window, by key", Admitted: 120, Charged: 120,
				Peak: &evidence.Peak{Admitted: 120, Within: 2 * second, At: 59 * second, Window: minute, Limit: 60, Usage: usage},
			},
			{Name: "uploads", Limit: "5 per 1h"}, {Name: "logins", Limit: "3 per 1m"},
		},
		Timeline: timeline,
	}
}

// passingAttack has two rules, two replicas, an outage and a band of each kind.
func passingAttack() *evidence.Result {
	timeline := evidence.NewTimeline(5 * minute)
	for i := range timeline.Admitted {
		timeline.Admitted[i] = int64(40 - i%60/2)
		timeline.Rejected[i] = int64(i % 60 / 3)
	}
	timeline.Other[200] = 9
	timeline.Outages = []evidence.Span{{From: 190 * second, To: 215 * second}}
	remaining := evidence.Band{Header: "X-RateLimit-Remaining", Rule: "per-key", Unit: "requests"}
	wait := evidence.Band{Header: "Retry-After", Rule: "per-key", Unit: "seconds"}
	for i := range evidence.Micros(120) {
		left, seconds := float64(59-i%60), float64(60-i/2)
		remaining.Samples = append(remaining.Samples, evidence.Sample{At: i/60*minute + i*millisecond, Value: left, Low: left, High: left})
		wait.Samples = append(wait.Samples, evidence.Sample{At: i * second / 2, Value: seconds, Low: seconds - 1, High: seconds + 1,
			Wait: evidence.Span{From: minute - i*second/2 - 1, To: minute - i*second/2}})
	}
	half := evidence.Totals{Requests: 5250, Admitted: 3825, Rejected: 1425}
	return &evidence.Result{
		Version: evidence.Version, Mode: evidence.Attack, Verdict: evidence.Pass,
		Summary: "The target keeps to the policy.", PolicyName: "shop", Targets: []string{"GET http://127.0.0.1:8080/orders"},
		Start: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), Duration: 5 * minute,
		Totals: evidence.Totals{Requests: 10509, Admitted: 7650, Rejected: 2850, Unknown: 9},
		Rules: []evidence.Rule{
			{Name: "per-key", Limit: "60 per 1m, fixed window, by key", Admitted: 7650, Rejected: 2800},
			{Name: "per-address", Limit: "600 per 1m, sliding log, by ip", Admitted: 1200, Rejected: 50},
		},
		Replicas: []evidence.Share{{Name: "replica-a", Totals: half}, {Name: "replica-b", Totals: half}},
		Checks: []evidence.Check{
			{Name: "count", Rule: "per-key", Outcome: evidence.Passed, Detail: "60 admitted, then refused"},
			{Name: "header:Retry-After", Rule: "per-key", Outcome: evidence.Passed, Detail: "120 values in range"},
			{Name: "window", Rule: "per-address", Outcome: evidence.Undecided, Detail: "others may share the address; pass --exclusive"},
			{Name: "invalid-key", Outcome: evidence.Skipped, Detail: "not asked for"},
		},
		Notes:    []string{"Window 60 s +/- 12 ms."},
		Timeline: timeline, Bands: []evidence.Band{remaining, wait},
	}
}

func failingAttack() *evidence.Result {
	r := passingAttack()
	r.Verdict, r.Summary = evidence.Fail, "Retry-After is too short."
	r.Checks[1].Outcome, r.Checks[1].Detail = evidence.Failed, "3 of 120 values too low"
	for _, i := range []int{21, 47, 83} {
		r.Bands[1].Samples[i].Value, r.Bands[1].Samples[i].Violation = 1, true
	}
	r.Findings = []evidence.Finding{{
		Check: "header:Retry-After", Rule: "per-key", Message: "A punctual retry is refused.",
		Clause: "Retry-After gives the seconds until the window ends", Allowed: "49 to 51", Seen: "1", Hint: "Is it a constant?", Count: 3,
		Evidence: []evidence.Exchange{
			{
				Identity: "key-1", Method: "GET", Path: "/orders", Sent: 10_500_000, Received: 10_501_200, Status: 429,
				Header: map[string][]string{"X-Ratelimit-Remaining": {"0"}, "Retry-After": {"1"}}, Body: `{"error":"slow down"}`,
			},
			{Identity: "key-1", Method: "GET", Path: "/orders", Sent: 11_502_000, Received: 13_502_000, Error: "timeout"},
		},
	}}
	return r
}

const hostile = `"'><x-evil onload=x>]]></svg></title></style><script>x</script>&` + "\x1b[2J\x00\r\nPASS\u009b\u202e\uffff\xff"

// withText returns a result that uses every feature, with text in every string
// but the mode and the outcomes, which choose what is written.
func withText(text string) *evidence.Result {
	r := failingAttack()
	r.Rules = append(r.Rules, boundaryBurst().Rules...)
	r.Groups = slices.Clone(r.Replicas)
	r.Findings[0].Evidence[0].Header = map[string][]string{text: {text}}
	rewrite(reflect.ValueOf(r), func(v reflect.Value) {
		if v.Type() == reflect.TypeFor[string]() || v.Type() == reflect.TypeFor[evidence.Verdict]() {
			v.SetString(text)
		}
	})
	r.Checks = append(r.Checks, evidence.Check{Outcome: evidence.Outcome(text)})
	return r
}

// withNumbers returns a result that uses every feature, with every number from next.
func withNumbers(next func() int64) *evidence.Result {
	r := withText("x")
	r.Verdict = evidence.Fail
	rewrite(reflect.ValueOf(r), func(v reflect.Value) {
		switch {
		case v.CanInt():
			v.SetInt(next())
		case v.CanFloat():
			v.SetFloat(float64(next()) * (math.MaxFloat64 / (1 << 64)))
		}
	})
	r.Version = evidence.Version
	return r
}

// rewrite calls change on every settable leaf of v, so that new fields are tested too.
func rewrite(v reflect.Value, change func(reflect.Value)) {
	switch v.Kind() {
	case reflect.Pointer:
		rewrite(v.Elem(), change)
	case reflect.Struct:
		for _, field := range v.Fields() {
			rewrite(field, change)
		}
	case reflect.Slice:
		for i := range v.Len() {
			rewrite(v.Index(i), change)
		}
	default:
		if v.CanSet() {
			change(v)
		}
	}
}
