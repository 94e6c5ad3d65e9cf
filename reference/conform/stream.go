package conform

import (
	"slices"

	"github.com/limitrig/limitrig/policies"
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
	// plain takes the run to be all the traffic there is, crowded allows for more,
	// and skewed for clocks in doubt. The last two are empty until they may be needed.
	plain, crowded, skewed field
	// held are the stalls that still matter, which every pass allows for, and lost
	// is the time that they may have cost the clock. quickest is the least round trip of each status.
	held             stalls
	lost             micros
	quickest         map[int]micros
	census           *census
	taken, keptBytes int
}

// A field is the passes that vary one reading and still stand. The first follows
// the policy as written, and always stays: it is the one to compare with.
type field []*pass

// NewStream begins a run that lasts at most length, and meets no rule among idle.
// It reads the history's outages as it goes, and the rest at the end, but never
// its exchanges or identities.
func NewStream(p *policies.Policy, history *evidence.History, length evidence.Micros, idle []string, options Options) *Stream {
	s := &Stream{judge: newJudge(p, &evidence.History{}, options), readings: p.Readings(idle...)}
	s.history, s.horizon, s.others = history, micros(length), s.readings[1:]
	s.begin()
	return s
}

func (s *Stream) begin() {
	base := s.base()
	base.standIn = s.standIn
	s.census, s.plain, s.crowded, s.skewed = newCensus(s.horizon), s.newField(base), nil, nil
	s.held, s.quickest = nil, map[int]micros{}
	if base.foreign = true; s.mayBeCrowded() {
		s.crowded = s.newField(base)
	}
}

func (s *Stream) newField(base reading) (f field) {
	for _, base.policy = range s.readings {
		for _, r := range base.variants() {
			f = append(f, s.newPass(r))
		}
	}
	return f
}

// Add takes an exchange that has ended, and the identity that sent it. Exchanges
// must come in the order sent. Neither may be changed afterwards.
func (s *Stream) Add(x *evidence.Exchange, id *evidence.Identity) {
	if !s.excerpt && (len(s.exchanges) == mostKept || s.keptBytes > mostKeptBytes) {
		s.closeOpening()
	}
	if s.dates.read(x); !s.excerpt {
		s.exchanges, s.callers[x.Identity], s.keptBytes = append(s.exchanges, x), id, s.keptBytes+x.Bulk()
	} else if s.doubt() > 0 && (s.skewed == nil || s.skewed[0].tolerance < s.plain[0].tolerance+s.doubt()) {
		s.joinSkewed(micros(x.Sent))
	}
	s.take(x, id)
}

func (s *Stream) take(x *evidence.Exchange, id *evidence.Identity) {
	s.noteStall(x)
	for _, f := range [...]field{s.plain, s.crowded, s.skewed} {
		for _, p := range f {
			p.stalls = s.held
			if kind := p.take(x, id); p == s.plain[0] {
				s.census.add(x, kind)
			}
		}
	}
	if s.taken++; s.taken%256 == 0 {
		s.plain, s.crowded, s.skewed = s.plain.pruned(), s.crowded.pruned(), s.skewed.pruned()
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
	if quickest, known := s.quickest[x.Status]; known && quickest <= trip {
		s.held = s.held.with(x, s.plain[0].tolerance, quickest)
		s.lost = max(s.lost, s.held[max(len(s.held)-1, 0):].lost(s.policy))
	} else {
		s.quickest[x.Status] = trip
	}
}

// closeOpening goes over the opening again if it calls for other readings.
func (s *Stream) closeOpening() {
	s.excerpt = true
	if s.standIn = s.judge.standIn(s.base()); s.standIn == 0 && s.doubt() == 0 {
		return
	}
	if s.begin(); s.doubt() > 0 {
		s.joinSkewed(-far)
	}
	for _, x := range s.exchanges {
		s.take(x, s.caller(x))
	}
}

// doubt is how far the target's clock may be out, beyond the tolerance.
func (s *Stream) doubt() micros {
	if s.dates.several {
		return s.lost + s.dates.apart()
	}
	return s.lost
}

// joinSkewed begins to allow for that doubt, with room for it to grow.
// The new passes know nothing of the counters so far, and take
// over only what does not rest on them.
func (s *Stream) joinSkewed(now micros) {
	leader := s.plain.best()
	base := leader.reading
	base.tolerance += 2 * s.doubt()
	s.skewed = s.newField(base)
	for _, p := range s.skewed {
		if now == -far {
			break
		}
		p.inherit(leader)
		p.joined = now + 2*p.timeout()
	}
}

func (p *pass) inherit(from *pass) {
	for _, f := range from.flaws {
		if f.kind == wrongForm {
			own := *f
			p.flaws = append(p.flaws, &own)
		}
	}
	for i, t := range from.rules {
		t.runs = slices.Clone(t.runs)
		p.rules[i] = t
	}
}

// best returns the pass that comes nearest, or the first of several.
func (f field) best() *pass {
	return slices.MinFunc(f, func(a, b *pass) int { return slices.Compare(a.badness(), b.badness()) })
}

// pruned drops the passes that cannot come nearest: those whose behaviour is
// wrong, and those with a violation that a better pass lacks.
func (f field) pruned() field {
	if len(f) < 2 {
		return f
	}
	best := f.best()
	rest := slices.DeleteFunc(f[1:], func(p *pass) bool {
		return slices.ContainsFunc(p.flaws, func(own *flaw) bool {
			shared := func(other *flaw) bool { return other.flawKey == own.flawKey }
			return p.proves(own) && !slices.Contains(p.Ignore, own.check) && (own.behavioural() || !best.broken() && !slices.ContainsFunc(best.flaws, shared))
		})
	})
	return f[:1+len(rest)]
}

// leaders is like passes.
func (s *Stream) leaders() (sole, proven *pass) {
	sole = s.plain.best()
	if proven = sole; sole.doubtful() && s.skewed != nil && !s.skewed.best().doubtful() {
		if proven = s.skewed.best(); s.dates.several {
			sole = proven
		}
	}
	if proven.doubtful() && sole.supplied && s.crowded != nil {
		proven = s.crowded.best()
	}
	return sole, proven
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
		for _, x := range s.exchanges {
			whole.Exchanges = append(whole.Exchanges, *x)
		}
		for _, id := range s.callers {
			whole.Identities = append(whole.Identities, *id)
		}
		return Judge(s.policy, &whole, s.Options)
	}
	for _, p := range slices.Concat(s.plain, s.crowded, s.skewed) {
		p.end()
	}
	sole, proven := s.leaders()
	return s.result(sole, proven, s.census)
}
