package conform

import (
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
)

// Bounds on the opening of a run, which a Stream keeps whole.
const (
	mostKept      = 8192
	mostKeptBytes = 8 << 20
)

// A Stream judges a run as it goes, in memory that does not grow with its length.
// It is not safe for concurrent use.
//
// Judge tries one reading after another. A Stream cannot go back, so it follows
// them side by side, and drops each once it is refuted. It keeps only the opening
// of the run, to find a status that stands for rejections and to name causes.
type Stream struct {
	*judge
	readings []*policies.Policy
	standIn  int
	// strict takes the target to have one good clock. loose allows for its clocks to
	// be out by slack, and is empty until they are in doubt.
	strict, loose fields
	slack         micros
	replicas      replicaDates
	// These complete a hearing, while skew between replicas is in question.
	alone, apart, furthest field
	// held are the stalls that still matter, which every pass allows for, and lost is
	// the time that they may have cost the clock.
	held     stalls
	lost     micros
	quickest map[int]micros // the least round trip, by status

	census           *census
	taken, keptBytes int
}

// fields has a field that takes the run to be all the traffic there is, and one
// that allows for more, unless there can be none.
type fields struct{ sole, crowded field }

// NewStream begins a run that lasts at most length, and meets no rule among idle.
// It reads the history's outages as it goes, and the rest at the end, but never
// its exchanges or identities.
func NewStream(p *policies.Policy, history *evidence.History, length evidence.Micros, idle []string, options Options) *Stream {
	s := &Stream{judge: newJudge(p, &evidence.History{}, options), readings: p.Readings(idle...), replicas: replicaDates{}}
	s.history, s.horizon, s.others = history, micros(length), s.readings[1:]
	s.begin()
	return s
}

func (s *Stream) begin() {
	s.census, s.strict, s.held, s.quickest = s.newCensus(), s.newFields(0), nil, map[int]micros{}
	s.strict.sole[0].census = s.census
}

func (s *Stream) newFields(slack micros) fields {
	base := s.base()
	base.standIn, base.tolerance = s.standIn, base.tolerance+slack
	f := fields{sole: s.newField(base, s.readings)}
	if base.foreign = true; s.mayBeCrowded() {
		f.crowded = s.newField(base, s.readings)
	}
	return f
}

// Add takes an exchange that has ended, and the identity that sent it. Exchanges
// must come in the order sent. Neither may be changed afterwards.
func (s *Stream) Add(x *evidence.Exchange, id *evidence.Identity) {
	if !s.excerpt && (len(s.exchanges) == mostKept || s.keptBytes > mostKeptBytes) {
		s.closeOpening()
	}
	s.dates.read(x)
	if s.replicas.read(x); !s.excerpt {
		s.exchanges, s.callers[x.Identity], s.keptBytes = append(s.exchanges, x), id, s.keptBytes+x.Bulk()
	}
	if s.take(x, id); s.excerpt && s.taken%reviewEvery == 0 {
		s.reviewClocks()
	}
}

// reviewEvery is the number of exchanges between looks at which passes are needed.
const reviewEvery = 256

func (s *Stream) take(x *evidence.Exchange, id *evidence.Identity) {
	s.noteStall(x)
	s.taken++
	caller := func(*evidence.Exchange) *evidence.Identity { return id }
	if s.prompt != nil {
		s.prompt.take(x, caller)
	}
	for _, f := range [...]*field{&s.strict.sole, &s.strict.crowded, &s.loose.sole, &s.loose.crowded, &s.alone, &s.apart, &s.furthest} {
		for _, p := range *f {
			p.stalls = s.held
			p.take(x, caller)
		}
		if s.taken%reviewEvery == 0 {
			f.prune()
		}
	}
}

func (s *Stream) noteStall(x *evidence.Exchange) {
	for len(s.held) > 0 && s.held[0].hi < micros(x.Sent) {
		s.held = s.held[1:]
	}
	if !s.timed(x) {
		return
	}
	trip := micros(x.Received - x.Sent)
	if quickest, known := s.quickest[x.Status]; !known || trip < quickest {
		s.quickest[x.Status] = trip
	} else if more := s.held.with(x, s.strict.sole[0].tolerance, quickest); len(more) > len(s.held) {
		s.held, s.lost = more, max(s.lost, more[len(more)-1:].lost(s.policy))
	}
}

// closeOpening goes over the opening again if it calls for other readings.
func (s *Stream) closeOpening() {
	s.excerpt = true
	s.standIn = s.judge.standIn(s.base())
	likeliest := s.strict.sole.best().reading
	likeliest.standIn, likeliest.stalls = s.standIn, nil
	if s.prompt = s.promptly(likeliest); s.doubt() > 0 {
		s.loosen()
	} else if s.standIn == 0 && s.prompt == nil {
		return
	}
	s.begin()
	for _, x := range s.exchanges {
		s.take(x, s.caller(x))
	}
}

// doubt is how far the target's clocks may be out, beyond the tolerance.
func (s *Stream) doubt() micros {
	skew, several := s.replicas.skew(s.strict.sole[0])
	if several {
		skew = s.dates.apart()
	}
	return skew + s.lost
}

// loosen begins to allow for the doubt, with room for it to grow.
func (s *Stream) loosen() {
	s.slack = s.doubt()*9/8 + s.strict.sole[0].tolerance
	s.loose, s.alone, s.apart, s.furthest = s.newFields(s.slack), nil, nil, nil
	if skew, _ := s.replicas.skew(s.strict.sole[0]); skew > 0 {
		r := s.strict.sole.best().reading
		if separate := apart(r.policy); separate != nil && s.taken <= len(s.exchanges) { // Begun later, it would explain too much.
			s.apart = s.newField(r, []*policies.Policy{separate})
		}
		if s.slack < furthestSkew && slices.ContainsFunc(s.strict.sole[0].engine.Limits, (*reference.Limit).Calendar) {
			s.furthest = s.newFields(furthestSkew).sole
		}
		r.first, r.skew, r.standIn, r.foreign = s.replicas[0], s.slack, s.standIn, s.mayBeCrowded()
		s.alone = s.newField(r, s.readings)
	}
}

// reviewClocks begins the loose passes again if they allow too little, or far too
// much. They then know nothing of the counters so far.
func (s *Stream) reviewClocks() {
	if doubt := s.doubt(); doubt <= s.slack && s.slack <= 2*(doubt+s.strict.sole[0].tolerance) {
		return
	}
	s.loosen()
	leader := s.strict.sole.best()
	for _, p := range slices.Concat(s.loose.sole, s.loose.crowded, s.alone, s.furthest) {
		p.join(leader, micros(s.census.duration))
	}
}

// leaders is like passes.
func (s *Stream) leaders() (sole, proven *pass) {
	sole, proven = s.strict.leaders()
	if !sole.doubtful() || s.loose.sole == nil {
		return sole, proven
	}
	fairer, stands := s.weigh(sole, hearing{s.alone.best, s.apart.best, s.loose.sole.best, s.furthest.best})
	switch looseSole, looseProven := s.loose.leaders(); {
	case fairer != nil && fairer.first != nil: // It may have joined late, and strict has seen more.
	case stands && s.lost == 0: // Lost time clears the target without passing it.
		return looseSole, looseProven
	case fairer != nil && !fairer.contested():
		return sole, fairer
	case proven.contested() && !looseProven.contested():
		return sole, looseProven
	}
	return sole, proven
}

func (f fields) leaders() (sole, proven *pass) {
	if sole = f.sole.best(); sole.doubtful() && sole.supplied && f.crowded != nil {
		return sole, f.crowded.best()
	}
	return sole, sole
}

// Findings counts the causes of the violations so far. The rest of the run may
// yet explain some.
func (s *Stream) Findings() int {
	_, proven := s.leaders()
	return len(s.distinct(proven, func(f *flaw) *flaw { return f }).where(proven.proves))
}

// Result ends the run, and returns the verdict. For a run that is kept whole it
// is that of Judge.
func (s *Stream) Result() *evidence.Result {
	if !s.excerpt {
		whole := *s.history
		whole.Exchanges, whole.Identities = nil, nil
		for _, x := range s.exchanges {
			whole.Exchanges = append(whole.Exchanges, *x)
		}
		for _, id := range s.callers {
			whole.Identities = append(whole.Identities, *id)
		}
		return Judge(s.policy, &whole, s.Options)
	}
	if s.doubt() > s.slack {
		s.reviewClocks()
	}
	for _, p := range slices.Concat(s.strict.sole, s.strict.crowded, s.loose.sole, s.loose.crowded, s.alone, s.apart, s.furthest) {
		p.end()
	}
	if s.prompt != nil {
		s.prompt.end()
	}
	sole, proven := s.leaders()
	if p := s.prompt; p != nil && (p.policy != sole.policy || p.anchored != sole.anchored) {
		s.prompt = nil // The opening misled it.
	}
	return s.result(sole, proven, s.census)
}
