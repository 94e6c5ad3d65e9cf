package discover

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
)

// A header is one that the target sends, with its meaning if any fits.
type header struct {
	name string
	policies.Header
	// fault says why it is left out of the policy, if it is.
	fault string
}

// A sample is what one header said over the run.
type sample struct {
	key string
	on  []policies.Occasion
	// template has a hole for each slot.
	template string
	slots    []slot
	// fault says why it cannot be read.
	fault string
	// items counts the members of a list that each describe a limit.
	items int
}

var aboutLimits = regexp.MustCompile(`(?i)limit|retry|quota|throttl|remaining|(^|-)rate(-|$)`)

var spellings = strings.NewReplacer("Ratelimit", "RateLimit", "-Api-Key", "-API-Key")

// respell returns a canonical name as it is usually written.
func respell(key string) string { return spellings.Replace(key) }

func answered(x *evidence.Exchange) bool {
	return x.Status == http.StatusOK || x.Status == http.StatusTooManyRequests
}

// sampleHeaders gathers the headers whose names speak of a limit.
func (r *run) sampleHeaders(h *evidence.History) (samples []*sample) {
	const most = 24
	keys := map[string]bool{}
	for _, x := range h.Exchanges {
		for key := range x.Header {
			if _, known := keys[key]; !known && answered(&x) {
				keys[key] = aboutLimits.MatchString(key) && r.Scrub(key) == key
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if keys[key] && len(samples) < most {
			if s := readSample(key, h); s.slots != nil {
				samples = append(samples, s)
			}
		}
	}
	return samples
}

func readSample(key string, h *evidence.History) *sample {
	s := &sample{key: key}
	with, without := map[int]int{}, map[int]int{}
	for i, x := range h.Exchanges {
		if lines := x.Header[key]; lines == nil {
			without[x.Status]++
		} else if answered(&x) {
			with[x.Status]++
			s.add(i, len(h.Exchanges), strings.Join(lines, ", "))
		}
	}
	for i, status := range []int{http.StatusOK, http.StatusTooManyRequests} {
		on := []policies.Occasion{policies.OnAdmitted, policies.OnRejected}[i]
		if with[status] > 0 {
			s.on = append(s.on, on)
		}
		if with[status] > 0 && without[status] > 0 {
			s.fault = fmt.Sprintf("is missing from %d of %d %s requests", without[status], with[status]+without[status], on)
		}
	}
	return s
}

// readHeaders finds the meaning of each header that the checker does not refute.
// Every meaning of every number is tried at once, as a header of its own.
func (r *run) readHeaders(found *finding, full *evidence.History, samples []*sample) (headers []header) {
	trial, tried := *full, map[string]*policies.Header{}
	trial.Exchanges = slices.Clone(full.Exchanges)
	for i := range trial.Exchanges {
		trial.Exchanges[i].Header = map[string][]string{"Date": full.Exchanges[i].Header["Date"]}
	}
	for n, s := range samples {
		for i, sl := range s.slots {
			for j, m := range sl.meanings(s.on) {
				name := fmt.Sprint(n, "-", i, "-", j)
				tried[name] = &m
				for k, value := range sl.values {
					if value != "" {
						trial.Exchanges[k].Header[name] = sl.values[k : k+1]
					}
				}
			}
		}
	}
	refuted := r.judgeHeaders(found, &trial, tried)
	chosen := map[string]*policies.Header{}
	for n, s := range samples {
		h := s.explain(func(slot, meaning int) string { return refuted[fmt.Sprint(n, "-", slot, "-", meaning)] })
		if headers = append(headers, h); h.fault == "" {
			chosen[h.name] = &h.Header
		}
	}
	refuted = r.judgeHeaders(found, full, chosen)
	for i := range headers {
		headers[i].fault = r.Scrub(cmp.Or(headers[i].fault, refuted[headers[i].name]))
		r.remark(headers[i], samples[i], headers)
	}
	return headers
}

// judgeHeaders returns, by name, why each header does not fit the rule.
func (r *run) judgeHeaders(found *finding, h *evidence.History, headers map[string]*policies.Header) map[string]string {
	if len(headers) == 0 {
		return nil
	}
	p, options := found.rule.policy(), r.field.optionsFor(shape{})
	p.Headers, options.Scrub, options.Literal = headers, r.Scrub, true
	if found.align == policies.Unspecified {
		p.Rules[0].Align = found.align
	}
	options.Drift = min(found.group.hull.period.width(), widest/2) // A header lies only if it fits no period in the range.
	refuted := map[string]string{}
	for _, f := range conform.Judge(p, h, options).Findings {
		if name, isHeader := strings.CutPrefix(f.Check, "header:"); isHeader {
			message := strings.TrimSuffix(strings.TrimPrefix(f.Message, name+" "), ".")
			refuted[name] = cmp.Or(refuted[name], strings.TrimSpace(fmt.Sprintf("%s: it said %s where behaviour allows %s. %s", message, f.Seen, f.Allowed, f.Hint)))
		} else if f.Check == conform.CheckRetryAfter && headers["Retry-After"] != nil {
			refuted["Retry-After"] = "is too short: a client that waited as long as it was told was refused again"
		}
	}
	return refuted
}

// explain gives each number the first meaning that is not refuted.
func (s *sample) explain(refuted func(slot, meaning int) string) header {
	h := header{name: respell(s.key), fault: s.fault}
	h.Header = policies.Header{As: policies.AsSeconds, Round: policies.RoundUp, Accuracy: policies.Exact, On: s.on}
	template := s.template
	for i, sl := range s.slots {
		meanings, j := sl.meanings(s.on), 0
		for j < len(meanings) && refuted(i, j) != "" {
			j++
		}
		if j == len(meanings) {
			h.fault = cmp.Or(h.fault, refuted(i, 0), "has no meaning that fits the behaviour")
			return h
		}
		if template = strings.Replace(template, hole, meanings[j].Value.Source, 1); meanings[j].Value.Sole().Timed() {
			h.Header = meanings[j]
		}
	}
	var err error
	if h.Value, err = policies.ParseTemplate(template); err != nil {
		h.fault = cmp.Or(h.fault, "has a form that a policy cannot state")
	}
	return h
}

// remark reports a header that lies, misleads, or tells of another limit.
func (r *run) remark(h header, s *sample, all []header) {
	twinned := slices.ContainsFunc(all, func(other header) bool {
		return other.fault == "" && len(s.slots) == 1 && other.Value.Sole() == s.slots[0].quantities()[0] && !other.Value.Sole().Timed()
	})
	switch {
	case s.items > 1:
		r.doubt("%s lists %d limits, and only one was met.", h.name, s.items)
	case h.fault != "" && twinned:
		r.doubt("%s may tell of a second limit: another header fits the rule, and this one does not.", h.name)
	case h.fault != "":
		r.note("A header lies, and is left out: %s %s.", h.name, strings.TrimSuffix(h.fault, "."))
	case h.Value.Has(policies.QRetryAfter) && h.Round != policies.RoundUp:
		r.note("%s is rounded %s, so a client that obeys it comes back too early. The file allows rounding up too, so that a repair passes.", h.name, h.Round)
	}
}
