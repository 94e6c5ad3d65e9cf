package recording

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/gauge"
)

// judge gives the verdict on the imported files. others says that our own
// recordings may hold more of their traffic.
func (im *importer) judge(others bool) (*evidence.Result, error) {
	sites, err := im.chooseSites()
	if err != nil {
		return nil, err
	}
	im.options.Scrub = im.veil.scrubber(im.Policy)
	im.callers.settle(im.options.Exclusive)
	result, err := im.judgeFiles(im.files, sites, others)
	if err != nil {
		return nil, err
	}
	// Within one file the clock is one, so it may show what the merged ones blur.
	for i := 0; i < len(im.files) && len(im.files) > 1 && im.Uncertainty > 0 && result.Verdict != evidence.Fail; i++ {
		alone, _ := im.judgeFiles(im.files[i:i+1], sites, true) // It fails only where all together have.
		adopt(result, alone.Findings)
	}
	if result.Totals.Requests == 0 {
		result.Summary = "Nothing could be checked: no request in the files was sent to the target. Check --url."
	}
	result.Notes = append(result.Notes, im.notes(result)...)
	return result, nil
}

// chooseSites returns those to judge, which are replicas of one target.
func (im *importer) chooseSites() ([]*site, error) {
	all := slices.SortedFunc(maps.Values(im.sites), func(a, b *site) int { return a.number - b.number })
	if len(all) <= 1 || im.only != nil {
		return all, nil
	}
	limited := slices.DeleteFunc(slices.Clone(all), func(s *site) bool { return !s.limited })
	if len(limited) == 1 {
		return limited, nil
	}
	if len(limited) > 1 {
		all = limited
	}
	var origins []string
	for _, s := range all[:min(len(all), 6)] {
		origins = append(origins, s.origin)
	}
	return nil, fmt.Errorf("%d hosts may be the target (%s); name it with --url, once for each of its replicas", len(all), strings.Join(origins, ", "))
}

func (im *importer) judgeFiles(files []*source, sites []*site, incomplete bool) (*evidence.Result, error) {
	h := &evidence.History{Exchanges: im.gather(files, sites), Incomplete: incomplete}
	first, last, blur, options := evidence.Micros(math.MaxInt64), evidence.Micros(0), evidence.Micros(0), im.options
	if len(files) > 1 {
		blur = evidence.FromDuration(im.Uncertainty)
	}
	options.Timeout = conform.DefaultTimeout
	for i := range h.Exchanges {
		x := &h.Exchanges[i]
		first, last, options.Timeout = min(first, x.Sent-blur), max(last, x.Received), max(options.Timeout, (x.Received-x.Sent).Duration())
	}
	if first = min(first, last); last-first > longestRun {
		return nil, fmt.Errorf("the requests span %d years; check the files apart, or mend their times", (last-first).Duration()/(365*24*time.Hour))
	}
	h.Start = time.UnixMicro(int64(first))
	slices.SortFunc(h.Exchanges, func(a, b evidence.Exchange) int { return cmp.Compare(a.Sent, b.Sent) })
	for i := range h.Exchanges {
		x := &h.Exchanges[i]
		x.Seq, x.Due, x.Sent, x.Received = i, x.Sent-first-blur, x.Sent-first-blur, x.Received-first+blur
	}
	for _, s := range sites {
		for _, target := range s.targets {
			h.Targets = append(h.Targets, options.Scrub(target))
		}
	}
	h.Incomplete = h.Incomplete || slices.ContainsFunc(files, func(f *source) bool { return f.gaps })
	return im.callers.judge(h, options), nil
}

// siftImported marks the backend's failures among the refusals of a history that is
// in the order sent.
func siftImported(p *policies.Policy, h *evidence.History, options conform.Options) *gauge.Sifter {
	m := newMatcher(p, h, options)
	sifter, needed := gauge.NewSifter(m.format, 1, func(*gauge.Sample) {}), false
	for i := 0; i < len(h.Exchanges) && !needed; i++ {
		x := &h.Exchanges[i]
		needed = x.Status >= 500 && gauge.Ambiguous(x.Status, conform.Classify(p, x, false))
	}
	var s gauge.Sample
	for i := 0; i < len(h.Exchanges) && needed; i++ {
		x, ticket := &h.Exchanges[i], s.Ticket
		if last := s.Exchange; last == nil || x.Attributes != nil || last.Attributes != nil || x.Identity != last.Identity || x.Method != last.Method || x.Path != last.Path {
			ticket = m.match(x)
		}
		s = gauge.Sample{Exchange: x, Ticket: ticket, Kind: conform.Classify(p, x, false), Took: x.Received - x.Sent}
		sifter.Add(&s)
	}
	sifter.Flush()
	return sifter
}

// gather lists the exchanges with the sites. One that is in several files counts once.
func (im *importer) gather(files []*source, sites []*site) []evidence.Exchange {
	type mark struct {
		sent, received evidence.Micros
		status, site   int
	}
	replicas := slices.Repeat([]int{-1}, len(im.sites))
	for i, s := range sites {
		replicas[s.number] = i
	}
	all, found := make([]evidence.Exchange, 0, im.size), map[mark]*source{}
	for _, f := range files {
		for i := range f.exchanges.size {
			x := *f.exchanges.at(i)
			m := mark{x.Sent, x.Received, x.Status, x.Replica}
			if x.Replica = replicas[x.Replica]; x.Replica < 0 || cmp.Or(found[m], f) != f {
				continue
			}
			if all = append(all, x); len(files) > 1 {
				found[m] = f
			}
		}
	}
	return all
}

func (im *importer) notes(r *evidence.Result) (notes []string) {
	for _, f := range im.files {
		if f.gaps {
			notes = append(notes, f.name+" is cut off or has requests missing, so no refusal is called early.")
		}
		if f.unsent > 0 {
			notes = append(notes, fmt.Sprintf("Entries of %s that reached no server, as a cache answered, are left out: %d.", f.name, f.unsent))
		}
	}
	if left := int64(im.size) - r.Totals.Requests; left > 0 {
		notes = append(notes, fmt.Sprintf("Requests to other hosts, or in more than one file, are left out: %d.", left))
	}
	if len(im.files) > 1 && im.Uncertainty > 0 {
		notes = append(notes, fmt.Sprintf("The files' clocks are taken to be up to %s wrong; if one machine wrote them all, pass --clock-uncertainty 0s.", im.Uncertainty))
	}
	if im.veil.drawn && len(r.Findings) > 0 {
		notes = append(notes, "The files do not show all that was sent, so any word of a response that the policy does not use is hidden: it might be a secret.")
	}
	return notes
}
