package conform_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
)

var histories = flag.Int("histories", 400, "random histories for each rule")

// Every time in these tests is a whole number of ticks, and a period is six.
const (
	tick   = 100_000
	period = 6 * tick
	epoch  = 1_800_000_000 * limiter.Second
)

var smallRules = []string{
	"algorithm: token-bucket, limit: 2",
	"algorithm: token-bucket, limit: 1, burst: 3",
	"algorithm: token-bucket, limit: 2, count-rejections: true",
	"algorithm: sliding-log, limit: 2",
	"algorithm: sliding-log, limit: 2, count-rejections: true",
	"algorithm: fixed-window, limit: 2, align: calendar",
	"algorithm: fixed-window, limit: 2, align: first-request",
	"algorithm: fixed-window, limit: 2, align: calendar, lockout: 400ms",
	"algorithm: sliding-counter, limit: 3, align: calendar",
	"algorithm: sliding-counter, limit: 3, align: first-request, round: down, count-rejections: true",
}

var minted = evidence.Identity{Label: "one", Attributes: map[string]string{"ip": "198.18.0.1"}, Minted: []string{"ip"}}

// The responses are drawn at random, so most histories are illegal. One that some
// choice of instants explains must never be faulted, and many others must be.
func TestAgainstExhaustiveSearch(t *testing.T) {
	for i, rule := range smallRules {
		p := policytest.Parse(t, "rules: [{name: r, by: [ip], per: 600ms, "+rule+"}]")
		engine, random := reference.New(p), rand.New(rand.NewPCG(1, uint64(i)))
		var legal, illegal, caught int
		for range *histories {
			history := randomHistory(random)
			faulted := conform.Judge(p, history, conform.Options{Timeout: tick * time.Microsecond}).Verdict == evidence.Fail
			switch explained := explainable(engine, history.Exchanges); {
			case explained && faulted:
				t.Fatalf("%s: a legal history is faulted:\n%s", rule, describe(history))
			case explained:
				legal++
			case faulted:
				illegal, caught = illegal+1, caught+1
			default:
				illegal++
			}
		}
		t.Logf("%s: %d legal; of %d that no instants on the grid explain, %d caught", rule, legal, illegal, caught)
		if legal < *histories/20 || caught < illegal/3 {
			t.Errorf("%s: %d legal, and %d of %d illegal caught: the test has lost its point", rule, legal, caught, illegal)
		}
	}
}

func randomHistory(random *rand.Rand) *evidence.History {
	history := &evidence.History{Start: epoch.UTC(), Identities: []evidence.Identity{minted}}
	var sent evidence.Micros
	for seq := range 3 + random.IntN(4) {
		sent += evidence.Micros([]int{0, 0, 1, 1, 2, 5}[random.IntN(6)]) * tick
		x := evidence.Exchange{Seq: seq, Identity: minted.Label, Method: http.MethodGet, Path: "/", Sent: sent}
		x.Received, x.Status = sent+evidence.Micros(1+random.IntN(2))*tick, []int{200, 200, 200, 200, 429, 429, 0}[random.IntN(7)]
		history.Exchanges = append(history.Exchanges, x)
	}
	return history
}

// explainable tries every order of decisions, at every tick, at every phase of
// the server's clock. An exchange without an answer may never have arrived.
func explainable(engine *reference.Engine, exchanges []evidence.Exchange) bool {
	type decision struct {
		x  *evidence.Exchange
		at evidence.Micros
	}
	ticket := engine.Match(reference.Request{Attributes: minted.Attributes})
	var phase limiter.Time
	fits := func(order []decision) bool {
		replica := reference.Replica{Store: engine.NewMemory(0), OnFailure: policies.FailOpen}
		var outcome reference.Outcome
		for _, d := range order {
			outcome = replica.Decide(context.Background(), ticket, epoch+phase+limiter.Time(d.at)).Outcome
		}
		status := order[len(order)-1].x.Status
		return status == 0 || (status == http.StatusOK) == (outcome == reference.Admitted)
	}
	var search func(order []decision, placed uint, now evidence.Micros) bool
	search = func(order []decision, placed uint, now evidence.Micros) bool {
		done := true
		for i := range exchanges {
			x := &exchanges[i]
			if placed&(1<<i) == 0 && x.Status != 0 && x.Received < now {
				return false
			}
			done = done && (placed&(1<<i) != 0 || x.Status == 0)
		}
		for i := 0; i < len(exchanges) && !done; i++ {
			x := &exchanges[i]
			free := placed&(1<<i) == 0
			for j, other := range exchanges { // One that was answered before x was sent comes first.
				free = free && (placed&(1<<j) != 0 || other.Status == 0 || other.Received > x.Sent)
			}
			for at := max(x.Sent, now); at <= x.Received && free && !done; at += tick {
				longer := append(slices.Clip(order), decision{x, at})
				done = fits(longer) && search(longer, placed|1<<i, at)
			}
		}
		return done
	}
	for phase = 0; phase < period; phase += tick {
		if search(nil, 0, 0) {
			return true
		}
		if !engine.Limits[len(engine.Limits)-1].Calendar() {
			break
		}
	}
	return false
}

func describe(history *evidence.History) (text string) {
	for _, x := range history.Exchanges {
		text = fmt.Sprintln(text, x.Identity, x.Sent, "to", x.Received, x.Attributes, x.Status, x.Header)
	}
	return text
}
