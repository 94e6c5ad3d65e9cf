package evidence

import (
	"math"
	"strconv"
	"strings"
)

// A Log is the account of one file that was replayed.
type Log struct {
	Name   string `json:"name"`
	Format string `json:"format"`
	// Columns names the column that supplied the time, the client and each attribute.
	Columns map[string]string `json:"columns"`
	// Every line that is not blank is a request, is unreadable, or is skipped as a
	// title, header or comment.
	Requests   int `json:"requests"`
	Unreadable int `json:"unreadable"`
	Skipped    int `json:"skipped"`
	// Problems describes the first few unreadable lines.
	Problems []Problem `json:"problems,omitempty"`
}

// A Problem is a line of a log that could not be used.
type Problem struct {
	Line   int    `json:"line"`
	Reason string `json:"reason"`
	// Shape is the start of the line with each letter as x and each digit as 9.
	Shape string `json:"shape"`
}

// A Demand is the distribution, over the counters of one rule and amount, of the most
// that a log asked of each in one window, whether or not it was admitted.
type Demand struct {
	Rule string `json:"rule"`
	// By names what has a counter each, and Unit what is counted.
	By   []string `json:"by"`
	Unit string   `json:"unit"`
	// Window is a calendar window if Calendar is set, and otherwise any span that long.
	Window   Micros `json:"window_us"`
	Calendar bool   `json:"calendar,omitempty"`
	Limit    int64  `json:"limit"`
	// Burst is 0 unless the rule is a bucket.
	Burst int64 `json:"burst,omitempty"`
	// Drained is set for a bucket, and counts the counters that ask more than refill and burst give.
	Drained *int `json:"drained,omitempty"`
	// Plan names the plans that have this limit, if others have another.
	Plan string `json:"plan,omitempty"`

	// Over of all Counters had a peak above the limit.
	Counters int   `json:"counters"`
	Over     int   `json:"over"`
	P50      int64 `json:"p50"`
	P90      int64 `json:"p90"`
	P99      int64 `json:"p99"`
	Max      int64 `json:"max"`
	// Bins go up from the least peak, about four to a doubling. None straddles the limit.
	Bins []Bin `json:"bins"`
}

// Exceeding counts the counters that ask more than the rule gives, burst included.
func (d Demand) Exceeding() int {
	if d.Drained != nil {
		return *d.Drained
	}
	return d.Over
}

// A Bin counts the counters whose peak was from From to To, inclusive.
type Bin struct {
	From     int64 `json:"from"`
	To       int64 `json:"to"`
	Counters int   `json:"counters"`
}

// Tried reports whether the rule met requests, and had all that it needs of them.
func (r Rule) Tried() bool { return r.Admitted+r.Rejected+r.Unenforced+r.Charged > 0 && r.Lacks == nil }

// Beware returns the sentence that ends a summary with the caveats, if there are any.
func (r *Result) Beware() string {
	if r.Caveats == nil {
		return ""
	}
	return " Beware: " + strings.Join(r.Caveats, "; ") + "."
}

// Percent writes a share to two decimals, and never rounds it to none or all.
func Percent[N int | int64](part, whole N) string {
	text := strconv.FormatFloat(math.Round(10_000*float64(part)/float64(max(whole, 1)))/100, 'f', -1, 64)
	switch {
	case text == "0" && part > 0:
		return "<0.01%"
	case text == "100" && part < whole:
		return ">99.99%"
	}
	return text + "%"
}
