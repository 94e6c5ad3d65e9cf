package load

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/wire"
	"github.com/limitrig/limitrig/sim/attack"
)

// A Plan is a run that is ready. Making it sends nothing.
type Plan struct {
	Config
	// Requests is the most that the run sends, or 0 if only its duration bounds that.
	Requests int64

	client *attack.Client
	format *wire.Format
	cast   *cast // nil without a scenario
	// given lists what a rate sends, in turn.
	given []attack.Order
	// met gives, for each rule that the traffic meets, the most that it may be charged.
	met map[*policies.Rule]float64
	// targets are the requests without secrets, and notes what the result must say.
	targets, notes []string
	// crowded says that somebody else may spend from some counter.
	crowded bool
}

// NewPlan checks the configuration, and works out what the run will send.
func NewPlan(config Config) (*Plan, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	p := &Plan{Config: config, format: wire.New(reference.New(config.Policy)), met: map[*policies.Rule]float64{}}
	if p.Load, p.Shard.Count = true, max(p.Shard.Count, 1); p.Shard.Count > 1 {
		p.Salt = p.StartAt.UTC().String()
	}
	var err error
	if p.client, err = attack.NewClient(p.Config.Config); err != nil {
		return nil, err
	}
	p.client.WarnIfKeyless()
	p.Options, p.targets = p.client.Config().Options, p.client.Targets()
	if p.Scenario != nil {
		err = p.planScenario()
	} else {
		p.planRate()
	}
	if err != nil {
		return nil, err
	}
	if p.Budget > 0 && (p.Requests == 0 || p.Requests > int64(p.Budget)) {
		p.Requests = int64(p.Budget)
	}
	p.Workers, p.Exclusive = cmp.Or(p.Workers, DefaultWorkers), p.Exclusive || !p.crowded
	switch {
	case p.Rate == Max && p.Budget == 0 && p.Remote():
		return nil, errors.New("--rate max has no bound on its requests, and the target is not on loopback; pass --budget, such as --budget 100000")
	case p.MaxDuration > 0 && p.Duration > p.MaxDuration:
		return nil, fmt.Errorf("the load lasts %s, which is over --max-duration; pass a shorter --duration", p.Duration)
	}
	return p, nil
}

func (p *Plan) planRate() {
	if p.Duration = cmp.Or(p.Duration, DefaultDuration); p.Rate == Max {
		p.Workers = cmp.Or(p.Workers, DefaultMaxWorkers)
	} else {
		p.Requests = max((&steady{Plan: p}).before(p.Duration), 1)
	}
	for given, replicas := range p.client.Given() {
		for replica := range replicas {
			p.given = append(p.given, attack.Order{Given: given, Replica: replica, Key: 1, Address: 1})
		}
	}
	most := cmp.Or(float64(p.Requests), float64(p.Budget), math.Inf(1))
	for _, order := range p.given {
		p.survey(p.client.Fill(order), math.Ceil(most/float64(len(p.given))))
	}
}

// survey notes the rules that so many requests like r meet.
func (p *Plan) survey(r attack.Request, requests float64) {
	for _, c := range r.Ticket.Charges {
		if c.Limit.Role != reference.Allowance {
			continue
		}
		rule := c.Limit.Rule
		p.met[rule] += requests * float64(c.Cost)
		madeUp := func(name string) bool {
			return slices.Contains(r.Identity.Minted, name) || name == policies.AttrIP && p.MintIP && p.Policy.Identify.IP != nil
		}
		if p.crowded = p.crowded || !slices.ContainsFunc(rule.By, madeUp); rule.Queue {
			p.Timeout = max(p.Timeout, p.client.Config().Timeout+c.Limit.Recovery().Duration())
		}
	}
}

// Remote reports whether the run would send anything to a host other than loopback.
func (p *Plan) Remote() bool { return p.client.Remote() }

// idleRules lists those that no request meets.
func (p *Plan) idleRules() (idle []string) {
	for _, rule := range p.Policy.Rules {
		if _, met := p.met[rule]; !met {
			idle = append(idle, rule.Name)
		}
	}
	return idle
}

// start returns when the run begins, with the monotonic reading of now. The bursts
// of a scenario are timed against calendar windows, so it waits for a short one.
func (p *Plan) start(now time.Time) time.Time {
	if !p.StartAt.IsZero() {
		return now.Add(max(p.StartAt.Sub(now), 0))
	}
	var window time.Duration
	for rule := range p.met {
		if per := rule.Per.Length; p.cast != nil && p.cast.bursts && rule.Algorithm.Windowed() && rule.Align == policies.Calendar && per <= min(time.Minute, p.Duration) {
			window = max(window, per)
		}
	}
	if window == 0 {
		return now
	}
	ahead := time.Duration(time.Time(p.Scenario.Start).UnixNano()-now.UnixNano()) % window
	return now.Add((ahead + window) % window)
}
