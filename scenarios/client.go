package scenarios

import (
	"cmp"
	_ "embed" // for the named clients
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

// A Client is how a caller reacts to responses.
type Client struct {
	Like ClientName `yaml:"like" doc:"A named client, whose values the other keys change."`

	Retries    int               `yaml:"retries" doc:"The most retries of one call; 3 if left out."`
	RetryOn    []int             `yaml:"retry-on" doc:"The statuses that it retries; 429 and 503 if left out."`
	RetryAfter Heed              `yaml:"retry-after" doc:"What it does with Retry-After; obey if left out."`
	Delay      policies.Duration `yaml:"delay" doc:"The first wait, where Retry-After does not give it; 1s if left out."`
	Backoff    Backoff           `yaml:"backoff" doc:"How later waits grow; none if left out."`
	MaxWait    policies.Duration `yaml:"max-wait" doc:"A longer wait is cut to this."`
	Jitter     policies.Duration `yaml:"jitter" doc:"Each wait is moved at random by up to this, either way."`

	Pause     policies.Duration `yaml:"pause" doc:"The client makes one call at a time, and sleeps this long after each."`
	SlowBelow int64             `yaml:"slow-below" doc:"The pause grows as Remaining falls below this."`
	Slowest   policies.Duration `yaml:"slowest" doc:"The pause when Remaining is 0."`
}

// ShortField implements yamlfile.Shorthand.
func (Client) ShortField() string { return "like" }

// A ClientName is that of a named client.
type ClientName string

// UnmarshalText checks the name.
func (name *ClientName) UnmarshalText(text []byte) error {
	named, err := namedClients()
	if *name = ClientName(text); err == nil && len(text) > 0 && named.Get(string(text)) == nil {
		return errors.New("is not a named client; " + yamlfile.Suggest(string(text), named.Names()))
	}
	return err
}

// Heed says what a client does with Retry-After.
type Heed string

// The ways to heed it.
const (
	Ignore Heed = "ignore"
	// Obey waits that long whenever a response has it.
	Obey Heed = "obey"
	// Require obeys it, and gives up without it.
	Require Heed = "require"
	// StartAt takes it as the first wait, from which the later ones grow.
	StartAt Heed = "start"
)

// Choices implements yamlfile.Enum.
func (Heed) Choices() []string { return yamlfile.Choices(Ignore, Obey, Require, StartAt) }

// Backoff says how the waits of one call grow.
type Backoff string

// The ways to grow.
const (
	Constant Backoff = "none"
	Double   Backoff = "double"
	// FullJitter waits a random part of a time that doubles.
	FullJitter Backoff = "full-jitter"
	// Decorrelated waits between the delay and three times the last wait.
	Decorrelated Backoff = "decorrelated-jitter"
)

// Choices implements yamlfile.Enum.
func (Backoff) Choices() []string {
	return yamlfile.Choices(Constant, Double, FullJitter, Decorrelated)
}

// Absent stands in Told for a header that the response lacks.
const Absent = -1

// Told is all that a client knows of a response.
type Told struct {
	// Status is 0 if no response came.
	Status     int
	RetryAfter time.Duration
	Remaining  int64
}

// A Call is one attempt at something that a client wants done.
type Call struct {
	Arrival
	// Attempt counts from 0, and First is when attempt 0 was sent.
	Attempt int
	First   time.Duration
	// backoff is what the next wait grows from.
	backoff time.Duration
}

// Call returns the first attempt at a.
func (a Arrival) Call() Call { return Call{Arrival: a, First: a.At} }

// React turns c, whose response came at the time at, into what its client sends
// next because of it, and reports whether there is anything. That is a retry if
// c.Attempt is then above 0, and otherwise the next call of a client that pauses.
// A retry may fall after the end of the run.
func (a *Arrivals) React(c *Call, at time.Duration, told Told) bool {
	g := a.groups[c.Group]
	client := g.Client
	switch {
	case client == nil:
		return false
	case client.retries(c.Attempt, told):
		c.At = at + client.wait(c, told, g.lane(c.Client).chance)
		c.Attempt++
		return true
	case client.Pause == 0:
		return false
	}
	next := Arrival{At: at + client.pause(told), Group: c.Group, Client: c.Client}
	g.choose(&next)
	*c = next.Call()
	return next.At < time.Duration(g.Until)
}

func (c *Client) retries(attempt int, told Told) bool {
	return attempt < c.Retries && slices.Contains(c.RetryOn, told.Status) && (c.RetryAfter != Require || told.RetryAfter != Absent)
}

// wait returns the time before a retry, and notes in the call what it grew to.
func (c *Client) wait(call *Call, told Told, chance *rand.Rand) time.Duration {
	delay, most := time.Duration(c.Delay), time.Duration(c.MaxWait)
	heeds := told.RetryAfter != Absent && c.RetryAfter != Ignore && (c.RetryAfter != StartAt || call.Attempt == 0)
	var wait time.Duration
	switch {
	case heeds:
		wait = told.RetryAfter
	case c.Backoff == Decorrelated:
		wait = between(delay, 3*max(call.backoff, delay), chance)
	case call.Attempt == 0, c.Backoff == Constant && c.RetryAfter != StartAt:
		wait = delay
	case c.Backoff == Constant:
		wait = call.backoff
	default:
		wait = 2 * call.backoff
	}
	wait = min(wait, most)
	if call.backoff = wait; c.Backoff == FullJitter && !heeds {
		wait = between(0, wait, chance)
	}
	if jitter := time.Duration(c.Jitter); jitter > 0 {
		wait = max(between(wait-jitter, wait+jitter, chance), 0)
	}
	return wait
}

// between returns a whole number of microseconds from least to most.
func between(least, most time.Duration, chance *rand.Rand) time.Duration {
	return least + time.Duration(chance.Int64N((most-least).Microseconds()+1))*time.Microsecond
}

func (c *Client) pause(told Told) time.Duration {
	if told.Remaining == Absent || told.Remaining >= c.SlowBelow {
		return time.Duration(c.Pause)
	}
	extra := float64(max(c.Slowest-c.Pause, 0)) * float64(c.SlowBelow-told.Remaining) / float64(c.SlowBelow)
	return time.Duration(c.Pause) + time.Duration(extra).Round(time.Microsecond)
}

//go:embed clients/clients.yaml
var clientsFile []byte

var namedClients = sync.OnceValues(func() (*yamlfile.Node, error) {
	return yamlfile.Source{File: "clients.yaml", Data: clientsFile}.Parse(policies.Version)
})

// completeClient lays what the group says of its client over the named one, and
// that over the defaults. A rate sets the pace of a client that pauses.
func (g *Group) completeClient() error {
	n := g.node.At("client")
	c := &Client{
		Retries: 3, RetryOn: []int{http.StatusTooManyRequests, http.StatusServiceUnavailable}, RetryAfter: Obey,
		Delay: policies.Duration(time.Second), Backoff: Constant, MaxWait: policies.Duration(policies.MaxDuration),
	}
	named, err := namedClients()
	if like := g.Client.Like; err == nil && like != "" {
		err = named.Get(string(like)).Decode(c)
	}
	if err := cmp.Or(err, n.Decode(c)); err != nil {
		return err
	}
	if g.Client = c; g.Rate != nil && g.Rate.count > 0 && (c.Pause > 0 || c.SlowBelow > 0) && n.Get("pause") == nil {
		c.Pause, g.Rate = policies.Duration(time.Duration(max(g.Rate.micros/g.Rate.count, 1))*time.Microsecond), nil
	}
	return nil
}
