// Package recording writes what a live run saw, and judges such files later: our
// own recordings, HAR files and vegeta's results. docs/recordings.md gives the
// format, and what each kind of file can prove.
//
// The format is stored. Add kinds of line, members, and items at the end of an
// exchange; never change or remove one without raising Version and migrating.
package recording

import (
	"time"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/gauge"
	"github.com/limitrig/limitrig/sim/send"
)

// Version is the version of the format.
const Version = 1

// A Head is the first line of a recording.
type Head struct {
	// The Writer fills in these six. Set has the values of --set, and Rules the rules in
	// words. Headers are the response headers that were kept, and Machine tells one
	// sending machine from another.
	Version int      `json:"version"`
	Policy  string   `json:"policy"`
	Set     []string `json:"set,omitempty"`
	Rules   []string `json:"rules,omitempty"`
	Headers []string `json:"headers"`
	Machine string   `json:"machine"`
	// Start is the instant that times count from. The machine's clock was within
	// Uncertainty of the truth.
	Start       time.Time       `json:"start"`
	Uncertainty evidence.Micros `json:"clock_uncertainty_us,omitempty"`
	// Shard counts from 0, and Shards is 0 or 1 for a run that is not divided. The
	// shards of a run must agree on the labels of callers and the numbers of replicas.
	Shard   int             `json:"shard,omitempty"`
	Shards  int             `json:"shards,omitempty"`
	Options conform.Options `json:"options"`
	Targets []string        `json:"targets,omitempty"`
	Load    *gauge.Terms    `json:"load,omitempty"`
}

// A record is a line that is neither an exchange nor a response. One member is set.
type record struct {
	Head     *Head              `json:"limitrig_recording,omitempty"`
	Identity *evidence.Identity `json:"identity,omitempty"`
	Request  *request           `json:"request,omitempty"`
	// An Outage replaces an earlier one that begins at the same instant.
	Outage *evidence.Outage `json:"outage,omitempty"`
	End    *end             `json:"end,omitempty"`
}

// A request is what many exchanges have in common, and is written once for them.
// So is a response. Each takes the next free ID or replaces an older one.
type request struct {
	ID         int               `json:"id"`
	Probe      string            `json:"probe,omitempty"`
	Rule       string            `json:"rule,omitempty"`
	Twist      string            `json:"twist,omitempty"`
	Replica    int               `json:"replica,omitempty"`
	Method     string            `json:"method"`
	Path       string            `json:"path"`
	Attributes map[string]string `json:"attributes,omitempty"`
	Attempt    int               `json:"attempt,omitempty"`
	Group      int               `json:"group,omitempty"`
}

type response struct {
	ID      int                 `json:"id"`
	Status  int                 `json:"status"`
	Error   string              `json:"error"`
	Failure send.Failure        `json:"failure"`
	Header  map[string][]string `json:"header"`
	Body    string              `json:"body"`
	BodyCut bool                `json:"body_cut"`
}

// end is the last line of a recording that was not cut off.
type end struct {
	// Exchanges counts those written, so that it shows if some were taken out.
	Exchanges   int              `json:"exchanges"`
	Probes      []evidence.Check `json:"probes"`
	Stopped     string           `json:"stopped,omitempty"`
	Interrupted bool             `json:"interrupted,omitempty"`
	Load        *gauge.Ending    `json:"load,omitempty"`
}

// longestRun bounds every time in a file, far below where sums overflow.
const longestRun = 10 * 366 * 86400 * evidence.Second
