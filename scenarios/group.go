package scenarios

import (
	"maps"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

// A Group is a number of clients that send the same request in the same way.
// Each has its own address, key and organisation, unless Caller fixes one for
// them all. Groups that fix the same value share it.
type Group struct {
	Name    string `yaml:"name" doc:"Names the group in reports and in expect; group-1 and so on if left out."`
	Clients int    `yaml:"clients" doc:"How many clients there are; 1 if left out."`
	policies.Caller
	Credentials Credentials `yaml:"credentials" doc:"Whether keys are valid, invalid or not sent; valid if left out."`

	Request        Request    `yaml:"request" doc:"The method and the path; GET / if left out."`
	IdempotencyKey string     `yaml:"idempotency-key" doc:"Sent with every request, so that an organisation's later ones are replays."`
	Downstream     Downstream `yaml:"downstream" doc:"What the backend does with an admitted request; accept if left out."`

	From     policies.Duration `yaml:"from" doc:"When the group starts; time 0 if left out."`
	Until    policies.Duration `yaml:"until" doc:"When it stops; the end of the run if left out."`
	Rate     *Rate             `yaml:"rate" doc:"How often each client sends: 12/s, 60/min, 0.5/s or 3/7s."`
	Arrivals Spacing           `yaml:"arrivals" doc:"How requests at that rate are spaced; even if left out."`
	Bursts   []Burst           `yaml:"bursts" doc:"Requests at chosen times, besides any rate."`

	node *yamlfile.Node
}

// A Burst is a number of requests from each client of a group.
type Burst struct {
	At    policies.Duration `yaml:"at" need:"59s" doc:"When it begins, from the start of the run."`
	Count int64             `yaml:"count" need:"60" doc:"How many requests each client sends."`
	Over  policies.Duration `yaml:"over" doc:"The span that they are spread evenly over; one instant if left out."`
}

// Requests is about how many requests the group sends.
func (g *Group) Requests() float64 {
	var each float64
	if g.Rate != nil {
		each = float64(time.Duration(g.Until-g.From).Microseconds())/g.Rate.gap() + 1
	}
	for _, b := range g.Bursts {
		each += float64(b.Count)
	}
	return each * float64(g.Clients)
}

// Under returns what the group fixes of its callers, less any plan or attribute
// that p does not know.
func (g *Group) Under(p *policies.Policy) policies.Caller {
	c := g.Caller
	if _, known := p.Plans[c.Plan]; !known {
		c.Plan = ""
	}
	c.Attributes = maps.Clone(c.Attributes)
	maps.DeleteFunc(c.Attributes, func(name, _ string) bool {
		_, known := p.Attributes[name]
		return !known
	})
	return c
}

// Place is where the group was written.
func (g *Group) Place() yamlfile.Place { return g.node.Place }

// Credentials says what kind of key a client sends.
type Credentials string

// The kinds of key.
const (
	Valid   Credentials = "valid"
	Invalid Credentials = "invalid"
	Missing Credentials = "missing"
)

// Choices implements yamlfile.Enum.
func (Credentials) Choices() []string {
	return []string{string(Valid), string(Invalid), string(Missing)}
}

// Downstream says what the backend does with a request that the limiter admits.
type Downstream string

// The backend's answers. A refusal is refunded by the rules that refund.
const (
	Accept Downstream = "accept"
	Refuse Downstream = "refuse"
)

// Choices implements yamlfile.Enum.
func (Downstream) Choices() []string { return []string{string(Accept), string(Refuse)} }

// Spacing says how the requests at a rate are spread over time.
type Spacing string

// The spacings.
const (
	// Even has all clients send together, first when the group starts.
	Even Spacing = "even"
	// Poisson has clients send independently, first after a random gap.
	Poisson Spacing = "poisson"
)

// Choices implements yamlfile.Enum.
func (Spacing) Choices() []string { return []string{string(Even), string(Poisson)} }
