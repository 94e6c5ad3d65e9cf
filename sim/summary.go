package sim

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
)

// english writes numbers with thousands separators.
var english = message.NewPrinter(language.English)

// summarise says what became of the requests and the calls, how far the busiest counter
// went, and which quota ran out.
func (r *run) summarise(result *evidence.Result) string {
	if result.Totals.Requests == 0 {
		return "No request was sent."
	}
	summary, peaks := decided(result.Totals)+losers(result.Groups)+"."+retried(result.Calls), r.peaksOf(nil)
	if peaks == nil || nearest(peaks).most == 0 {
		return summary
	}
	worst := nearest(peaks)
	quota := slices.MaxFunc(peaks, func(a, b *peak) int { return cmp.Compare(len(r.ranOut(a.limit)), len(r.ranOut(b.limit))) })
	switch {
	case quota == worst && worst.load() <= 1 && r.ranOut(quota.limit) != nil: // That it kept within its limit is no news.
	case worst.load() > 1 && (result.Totals.Rejected == 0 || result.Affected.Clients == 1): // Then that is the news.
		summary = r.peakSentence(worst) + " " + summary
	default:
		summary += " " + r.peakSentence(worst)
	}
	return summary + r.quotaSentence(quota)
}

// A part is a count, and what it counts.
type part struct {
	count int64
	words string
}

// listed joins the parts that are not zero.
func listed(parts ...part) string {
	var items []string
	for _, p := range parts {
		if p.count > 0 {
			items = append(items, english.Sprintf("%d %s", p.count, p.words))
		}
	}
	return List(items)
}

// List writes "a, b and c".
func List(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

func decided(t evidence.Totals) string {
	text := english.Sprintf("The limiter admitted %d of %s", t.Admitted, counted(t.Requests, "request"))
	if some := listed(part{t.Unenforced, "unchecked while Redis was down"}, part{t.Refused, "then refused downstream"}, part{t.Replayed, "replayed"},
		part{t.Delayed, "after a wait"}, part{t.Overloaded, "then lost to an overloaded backend"}); some != "" {
		text += " (" + some + ")"
	}
	if rest := listed(part{t.Rejected, "rejected"}, part{t.Unauthorized, "unauthorized"}); rest != "" {
		text += ", with " + rest
	}
	return text
}

func retried(c *evidence.Calls) string {
	if c.Retries == 0 {
		return ""
	}
	return english.Sprintf(" Retries made %.2f requests of each call, and %d of %s were abandoned.", c.Amplification, c.Abandoned, counted(c.Calls, "call"))
}

// losers says whom the rejections fell on, where there is a choice.
func losers(groups []evidence.Share) string {
	hit := slices.DeleteFunc(slices.Clone(groups), func(g evidence.Share) bool { return g.Rejected == 0 })
	if len(groups) == 1 || len(hit) == 0 {
		return ""
	}
	if len(hit) == 1 {
		return english.Sprintf("; only the group %s had rejections", hit[0].Name)
	}
	lost := func(g evidence.Share) float64 { return float64(g.Rejected) / float64(g.Requests) }
	worst := slices.MaxFunc(hit, func(a, b evidence.Share) int { return cmp.Compare(lost(a), lost(b)) })
	return english.Sprintf("; the group %s fared worst, with %d of %d rejected", worst.Name, worst.Rejected, worst.Requests)
}

func (r *run) peakSentence(p *peak) string {
	l, counter := p.limit, "counter"
	if p.sampled() {
		counter = "sampled counter"
	}
	amount := strings.TrimSpace(english.Sprintf("%d %s", p.most, l.Rule.Cost.Attribute))
	when, standing := "admitted in "+span(p.within()), comparison(p.most, p.allowed())
	if l.Concurrent {
		when = "in progress at once"
	}
	if reset, found := r.resetWithin(p); found && isQuota(l) {
		when += ", across the reset at " + time.Time(r.scenario.Start).Add(reset).UTC().Format("2006-01-02 15:04 UTC")
		if p.most <= 2*p.allowed() {
			standing = "which renewed"
		}
	}
	return english.Sprintf("Under the rule %s, the busiest %s%s had %s %s, %s the limit of %s.", l.Rule.Name, counter, r.onPlan(l), amount, when, standing, p.limitWords())
}

// limitWords gives the limit in the numbers of the policy.
func (p *peak) limitWords() string {
	switch l := p.limit; {
	case l.Concurrent:
		return english.Sprintf("%d", p.allowed())
	case l.Bucket != nil:
		return english.Sprintf("%d per %s plus a burst of %d", int64(p.stated.Limit), l.Per, p.stated.Capacity())
	}
	return english.Sprintf("%d per %s", int64(p.stated.Limit), p.limit.Per)
}

func (r *run) onPlan(l *reference.Limit) string {
	if plans := r.plansOn(l); plans != "" {
		return " on the plan " + plans
	}
	return ""
}

// quotaSentence says for how many a quota ran out and when, if it did.
func (r *run) quotaSentence(p *peak) string {
	times := r.ranOut(p.limit)
	if times == nil {
		return ""
	}
	who, when := english.Sprintf(" for %d of %d counters", len(times), p.counters), ", first after "+span(times[0].Truncate(time.Second))
	switch {
	case p.counters == 1:
		who, when = "", " after "+span(times[0].Truncate(time.Second))
	case len(times) > 2:
		when += ", and for half of them within " + span(times[(len(times)-1)/2].Truncate(time.Second))
	}
	return english.Sprintf(" The quota %s, of %s%s, ran out%s%s.", p.limit.Rule.Name, p.limitWords(), r.onPlan(p.limit), who, when)
}

// comparison says how n stands to a limit, to be followed by "the limit".
func comparison(n, limit int64) string {
	switch {
	case n < limit:
		return "within"
	case n == limit:
		return "exactly"
	case n == 2*limit:
		return "twice"
	case n < 2*limit || limit == 0:
		return english.Sprintf("%d over", n-limit)
	case n%limit == 0:
		return english.Sprintf("%d times", n/limit)
	default:
		return english.Sprintf("%.1f times", float64(n)/float64(limit))
	}
}

const day = 24 * time.Hour

// span writes a length of time for a sentence: "250 ms", "2 s", "3h20m0s", "12.5 days".
func span(d time.Duration) string {
	switch {
	case d < 5*time.Minute && d%time.Second == 0:
		return english.Sprintf("%d s", int64(d/time.Second))
	case d < time.Second && d%time.Millisecond == 0:
		return english.Sprintf("%d ms", d.Milliseconds())
	case d >= 2*day:
		return strings.TrimSuffix(english.Sprintf("%.1f", float64(d)/float64(day)), ".0") + " days"
	default:
		return evidence.FromDuration(d).String()
	}
}

// counted writes "1 request" or "2 requests".
func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return english.Sprintf("%d %s", n, noun)
}
