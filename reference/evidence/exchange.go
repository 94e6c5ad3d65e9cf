// Package evidence holds the plain data that joins running to reporting:
// exchanges, checks, findings and results. It imports nothing else of limitrig.
//
// The JSON form of these types is a stored format. Add fields; never rename,
// retype or remove one without raising Version and migrating.
package evidence

import "time"

// Micros is a length of time, or an instant counted from the start of a run,
// in microseconds.
type Micros int64

// Second is one second in Micros.
const Second Micros = 1_000_000

// FromDuration converts d, dropping any fraction of a microsecond.
func FromDuration(d time.Duration) Micros { return Micros(d.Microseconds()) }

// Duration converts m to the standard library's type.
func (m Micros) Duration() time.Duration { return time.Duration(m) * time.Microsecond }

// Seconds returns m in seconds.
func (m Micros) Seconds() float64 { return float64(m) / float64(Second) }

// String rounds m for reading, to about four figures: "2s", "1.5ms", "1m30s".
func (m Micros) String() string {
	unit := time.Microsecond
	for m.Duration().Abs() >= 10_000*unit && unit < time.Second {
		unit *= 10
	}
	return m.Duration().Round(unit).String()
}

// ThisMachine is the address of a caller that the target knows by its connection.
const ThisMachine = "this-machine"

// An Identity is a caller. It holds labels, never a secret: two identities
// with the same Key use the same key, whatever that is.
type Identity struct {
	Label string `json:"label"`
	// Attributes holds key, ip, organisation, plan and whatever else the
	// policy can match or count by.
	Attributes map[string]string `json:"attributes,omitempty"`
	// Minted names the attributes that were made up for this run, so that
	// counters keyed on them start empty and see no other traffic.
	Minted []string `json:"minted,omitempty"`
	// InvalidKey says that the key is known not to be a good one.
	InvalidKey bool `json:"invalid_key,omitempty"`
}

// An Exchange is one request and its response. The limiter decided it at some
// unknown instant between Sent and Received.
type Exchange struct {
	Seq int `json:"seq"`
	// Probe is the check that the request was planned for, and Rule the rule
	// that it aimed at.
	Probe string `json:"probe,omitempty"`
	Rule  string `json:"rule,omitempty"`
	// Twist says how the request differs from the usual: "on a new connection".
	Twist    string `json:"twist,omitempty"`
	Identity string `json:"identity"`
	Replica  int    `json:"replica,omitempty"`
	// Connection numbers the connection used, from 1; it is 0 if not known.
	Connection int    `json:"connection,omitempty"`
	Method     string `json:"method"`
	// Path never holds a query.
	Path string `json:"path"`
	// Attributes are those that the policy reads from the request; a rule's
	// cost is one of them.
	Attributes map[string]string `json:"attributes,omitempty"`
	// Attempt is 0 for a first try, and counts retries from there.
	Attempt int `json:"attempt,omitempty"`

	Due      Micros `json:"due_us"`
	Sent     Micros `json:"sent_us"`
	Received Micros `json:"received_us"`
	// Tail runs on from the headers to the last byte, where that was measured.
	Tail Micros `json:"tail_us,omitempty"`

	// Status is 0 when no response came, and Error then says why. With a status of 500
	// or more, Error says why the response is not taken for the limiter's.
	Status int    `json:"status"`
	Error  string `json:"error,omitempty"`
	// Header holds the lines that the judge reads, by canonical name.
	Header map[string][]string `json:"header,omitempty"`
	// Body is kept for error statuses only. BodyCut says that it is incomplete.
	Body    string `json:"body,omitempty"`
	BodyCut bool   `json:"body_cut,omitempty"`
}

// Bulk is the bytes of the response that x holds.
func (x *Exchange) Bulk() int {
	bytes := len(x.Body)
	for _, lines := range x.Header {
		for _, line := range lines {
			bytes += len(line)
		}
	}
	return bytes
}

// A History is what a live run saw: all that is needed to judge it again.
type History struct {
	// Start is the instant that the exchanges' times count from.
	Start      time.Time  `json:"start"`
	Identities []Identity `json:"identities"`
	Exchanges  []Exchange `json:"-"`
	// Probes says of each planned check whether it ran to its end (Passed), was
	// cut short (Undecided) or was Skipped. Only the judge can make one Failed. It is
	// nil for traffic that was not planned as probes.
	Probes  []Check  `json:"probes,omitempty"`
	Outages []Outage `json:"outages,omitempty"`
	// Targets are the requests given, as "METHOD URL" without secrets.
	Targets []string `json:"targets,omitempty"`
	// Incomplete says that traffic is known to be missing, on any counter: that of
	// other shards, or of a file that was cut off.
	Incomplete bool `json:"incomplete,omitempty"`
	// Stopped says why the run ended early, if it did, and Interrupted that the
	// user ended it.
	Stopped     string `json:"stopped,omitempty"`
	Interrupted bool   `json:"interrupted,omitempty"`
}

// An Outage of the store may have been in force throughout Possible, and was
// throughout Certain.
type Outage struct {
	Possible Span `json:"possible"`
	Certain  Span `json:"certain"`
}
