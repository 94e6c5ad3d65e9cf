package recording

import (
	"cmp"
	"errors"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/gauge"
	"github.com/limitrig/limitrig/sim/send"
)

var errNoLoad = errors.New("--threshold is for recordings of load, from attack --rate or --scenario; leave it out")

// judgeLoad gives the result that the attack gave, over all its shards.
func (shards run) judgeLoad(p *policies.Policy, h *evidence.History, options conform.Options, thresholds []gauge.Threshold) *evidence.Result {
	terms := *cmp.Or(shards[0].Load, &gauge.Terms{})
	if thresholds != nil {
		terms.Thresholds = thresholds
	}
	meter, m, rest := gauge.NewMeter(terms), newMatcher(p, h, options), h.Exchanges
	var sifters []*gauge.Sifter
	for _, r := range shards {
		sifter := gauge.NewSifter(m.format, r.Shards, meter.Add)
		r.sift(sifter, m, rest[:r.rows.size], h.Outages)
		meter.End(r.ending())
		sifters, rest = append(sifters, sifter), rest[r.rows.size:]
	}
	result := conform.Judge(p, h, options)
	for _, sifter := range sifters {
		sifter.Doubt(result)
	}
	meter.Conclude(result, h)
	return result
}

// sift gives a sifter the exchanges that were made of the rows.
func (r *recorded) sift(sifter *gauge.Sifter, m *matcher, exchanges []evidence.Exchange, outages []evidence.Outage) {
	kinds, troubled := make([]conform.Kind, r.responses.size), false
	for i := range kinds {
		a := r.responses.at(i)
		kinds[i] = conform.Classify(m.policy, &evidence.Exchange{Status: a.Status, Header: a.Header}, false)
		troubled = troubled || kinds[i] == conform.Unknown || gauge.Ambiguous(a.Status, kinds[i])
	}
	keyless := make([]bool, len(r.labels.texts))
	for i, label := range r.labels.texts {
		keyless[i] = m.policy.Identify.Key != nil && (m.callers[label].InvalidKey || m.callers[label].Attributes[policies.AttrKey] == "")
	}
	tickets := map[[2]int32]*reference.Ticket{}
	var s gauge.Sample
	for i := range exchanges {
		row, x := r.rows.at(i), &exchanges[i]
		s = gauge.Sample{
			Exchange: x, Kind: kinds[row.response], Failure: r.responses.at(int(row.response)).failure(), Group: r.requests.at(int(row.request)).Group,
			Late: evidence.Micros(row.late), Took: row.received - row.due, InEvent: gauge.During(outages, x),
		}
		if troubled || keyless[row.identity] { // Matching takes longer than all the rest.
			key := [2]int32{row.request, row.identity}
			if s.Ticket = tickets[key]; s.Ticket == nil {
				s.Ticket = m.match(x)
				tickets[key] = s.Ticket
			}
			if s.Ticket.Unauthorized || s.Kind == conform.Unknown { // The request may then tell more.
				s.Kind = conform.Classify(m.policy, x, s.Ticket.Unauthorized)
			}
		}
		sifter.Add(&s)
	}
	sifter.Flush()
}

// failure is told from the error's text in a recording that does not give it.
func (a *response) failure() send.Failure {
	if a.Failure == "" && a.Status == 0 {
		return send.FailureOf(a.Error)
	}
	return a.Failure
}

func (r *recorded) ending() gauge.Ending {
	if r.end != nil && r.end.Load != nil {
		return *r.end.Load
	}
	var span evidence.Micros
	if n := evidence.Micros(r.rows.size); n > 1 {
		span = r.rows.at(r.rows.size-1).sent * n / (n - 1)
	}
	return gauge.Ending{Span: cmp.Or(span, evidence.Second)}
}
