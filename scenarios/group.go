package scenarios

import (
	"maps"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

// A Group is a number of clients that behave alike. Each has its own address, key
// and organisation, unless Caller fixes one for them all. Groups that fix the same
// value share it.
type Group struct {
	Name    string `yaml:"name" doc:"Names the group in reports and in expect; group-1 and so on if left out."`
	Clients int    `yaml:"clients" doc:"How many clients there are; 1 if left out."`
	policies.Caller
	// Plans is empty in a loaded scenario, which has a group for each instead.
	Plans map[string]Number `yaml:"plans" doc:"Shares of the clients by plan. Each plan becomes a group, named GROUP/PLAN."`
	Spoof int               `yaml:"spoof" doc:"How many made-up addresses each client puts, in turn, first in the forwarding header."`

	Sending
	// Mix has at least one item in a loaded scenario, and is all that the group sends.
	Mix []*Kind `yaml:"mix" doc:"Kinds of request, drawn at random. Each takes from the group what it leaves out."`
	// Client is nil for clients that ignore every response.
	Client *Client `yaml:"client" doc:"How the clients react: a named client, or its rules. They do not if left out."`

	From     policies.Duration `yaml:"from" doc:"When the group starts; time 0 if left out."`
	Until    policies.Duration `yaml:"until" doc:"When it stops making new calls; the end of the run if left out."`
	Rate     *Rate             `yaml:"rate" doc:"How often each client sends: 12/s, 60/min, 0.5/s or 3/7s."`
	Arrivals Spacing           `yaml:"arrivals" doc:"How requests at that rate are spaced; even if left out, or poisson under zipf."`
	Changes  []RateChange      `yaml:"changes" doc:"Ramps and steps of the rate, in time order."`
	On       policies.Duration `yaml:"on" doc:"How long the rate holds before each silence."`
	Off      policies.Duration `yaml:"off" doc:"How long each silence lasts."`
	Daily    *Daily            `yaml:"daily" doc:"A daily cycle of the rate."`
	Zipf     Number            `yaml:"zipf" doc:"Client n sends in proportion to 1/n to this power; rate is then their mean."`
	Bursts   []Burst           `yaml:"bursts" doc:"Requests at chosen times, besides any rate."`
	Replay   *Replay           `yaml:"replay" doc:"Access logs whose requests the group sends: a path, or a map with logs."`

	// Log is set by ReadLogs for a group that replays.
	Log  *Log
	node *yamlfile.Node
	// split says that the group is one plan's part of another.
	split bool
}

// ClientNumber stands for the number of each client, in a value that a group fixes.
const ClientNumber = "{n}"

// Sending is what a request is, and what becomes of it behind the limiter.
type Sending struct {
	Request        Request           `yaml:"request" doc:"The method and the path; GET / if left out."`
	Credentials    Credentials       `yaml:"credentials" doc:"Whether keys are valid, invalid or not sent; valid if left out."`
	IdempotencyKey string            `yaml:"idempotency-key" doc:"Sent with every request, so that an organisation's later ones are replays."`
	Downstream     Downstream        `yaml:"downstream" doc:"What the backend does with an admitted request; accept if left out."`
	Scheduled      policies.Duration `yaml:"scheduled" doc:"The send is charged and answered at once, and reaches the backend this much later."`
	WebSocket      bool              `yaml:"websocket" doc:"It is a message on an open WebSocket, which no rule sees."`
}

// Advice implements yamlfile.Adviser, for a group and for a kind of request.
func (Sending) Advice(key string) string {
	if key != "cost" && key != "tokens" {
		return ""
	}
	return "give the attribute that the rule takes its cost from, as in attributes: {tokens: 2000}"
}

// A Kind is one kind of request in a group's mix.
type Kind struct {
	Weight Number `yaml:"weight" doc:"Its share of the group's calls, against the other weights; 1 if left out."`
	Sending
	Attributes map[string]string `yaml:"attributes" doc:"Values of the policy's attributes, besides the group's."`

	node *yamlfile.Node
}

func (g *Group) pauses() bool { return g.Client != nil && g.Client.Pause > 0 }

// A Burst is a number of requests from each client of a group.
type Burst struct {
	At    policies.Duration `yaml:"at" need:"59s" doc:"When it begins, from the start of the run."`
	Count int64             `yaml:"count" need:"60" doc:"How many requests each client sends."`
	Over  policies.Duration `yaml:"over" doc:"The span that they are spread evenly over; one instant if left out."`
}

// Requests is about how many calls the group makes, were its rate always at its
// highest.
func (g *Group) Requests() float64 {
	if g.Log != nil {
		return float64(g.Log.Requests)
	}
	each := g.pacedIn(g.Until - g.From)
	for _, b := range g.Bursts {
		each += float64(b.Count)
	}
	return each * float64(g.Clients)
}

// pacedIn is about the most calls that one client makes in a span, besides its bursts.
func (g *Group) pacedIn(span policies.Duration) float64 {
	switch length := float64(micros(span)); {
	case g.pauses():
		return length/float64(micros(g.Client.Pause)) + 1
	case g.Rate != nil:
		highest := g.Rate.density()
		for _, c := range g.Changes {
			highest = max(highest, c.Rate.density())
		}
		return length*highest + 1
	}
	return 0
}

// Attempts is the most requests that one call makes.
func (g *Group) Attempts() float64 {
	if g.Client == nil {
		return 1
	}
	return float64(1 + g.Client.Retries)
}

// CallerOf returns what the group fixes of those who send a kind of request.
func (g *Group) CallerOf(k *Kind) policies.Caller {
	c := g.Caller
	c.Attributes = map[string]string{}
	maps.Copy(c.Attributes, g.Attributes)
	maps.Copy(c.Attributes, k.Attributes)
	if g.split { // Each part counts its clients from the first.
		apart := strings.NewReplacer(ClientNumber, g.Plan+"-"+ClientNumber)
		c.Environment, c.SubAccount = apart.Replace(c.Environment), apart.Replace(c.SubAccount)
		for name, value := range c.Attributes {
			c.Attributes[name] = apart.Replace(value)
		}
	}
	return c
}

// Under is CallerOf, less any plan or attribute that p does not know.
func (g *Group) Under(p *policies.Policy, k *Kind) policies.Caller {
	c := g.CallerOf(k)
	if _, known := p.Plans[c.Plan]; !known {
		c.Plan = ""
	}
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
func (Credentials) Choices() []string { return yamlfile.Choices(Valid, Invalid, Missing) }

// Downstream says what the backend does with a request that the limiter admits.
type Downstream string

// The backend's answers. A refusal is refunded by the rules that refund.
const (
	Accept Downstream = "accept"
	Refuse Downstream = "refuse"
)

// Choices implements yamlfile.Enum.
func (Downstream) Choices() []string { return yamlfile.Choices(Accept, Refuse) }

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
func (Spacing) Choices() []string { return yamlfile.Choices(Even, Poisson) }
