package sim

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/limitrig/limitrig/reference/evidence"
)

// english writes numbers with thousands separators.
var english = message.NewPrinter(language.English)

// summarise says what became of the requests and the calls, and how far
// the busiest counter went.
func summarise(r *evidence.Result, peaks []*peak) string {
	if r.Totals.Requests == 0 {
		return "No request was sent."
	}
	summary := decided(r.Totals) + losers(r.Groups) + "." + retried(r.Calls)
	if peaks != nil {
		if worst := slices.MaxFunc(peaks, func(a, b *peak) int { return cmp.Compare(a.load(), b.load()) }); worst.most > 0 {
			if worst.load() > 1 && (r.Totals.Rejected == 0 || r.Affected.Clients == 1) { // Then that is the news.
				return worst.sentence() + " " + summary
			}
			summary += " " + worst.sentence()
		}
	}
	return summary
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

func (p *peak) sentence() string {
	l, counter := p.limit, "counter"
	if p.sampled() {
		counter = "sampled counter"
	}
	limit := english.Sprintf("%d per %s", int64(p.stated.Limit), l.Per)
	if l.Bucket != nil {
		limit += english.Sprintf(" plus a burst of %d", p.stated.Capacity())
	}
	amount := strings.TrimSpace(english.Sprintf("%d %s", p.most, l.Rule.Cost.Attribute))
	when := "admitted in " + span(p.within())
	if l.Concurrent {
		when, limit = "in progress at once", english.Sprintf("%d", p.allowed())
	}
	return english.Sprintf("Under the rule %s, the busiest %s had %s %s, %s the limit of %s.",
		l.Rule.Name, counter, amount, when, comparison(p.most, p.allowed()), limit)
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

// span writes a length of time for a sentence: "250 ms", "2 s", "3h20m0s".
func span(d time.Duration) string {
	switch {
	case d < 5*time.Minute && d%time.Second == 0:
		return english.Sprintf("%d s", int64(d/time.Second))
	case d < time.Second && d%time.Millisecond == 0:
		return english.Sprintf("%d ms", d.Milliseconds())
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
