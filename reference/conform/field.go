package conform

import (
	"slices"

	"github.com/limitrig/limitrig/policies"
)

// A field is the passes that vary one reading, side by side, and still stand. The
// first follows the policy as written, and always stays: it is the one to compare with.
type field []*pass

func (j *judge) newField(base reading, readings []*policies.Policy) (f field) {
	for _, base.policy = range readings {
		for _, r := range base.variants() {
			f = append(f, j.newPass(r))
		}
	}
	return f
}

// best returns the pass that comes nearest, or the first of several, or nil if there is none.
func (f field) best() *pass {
	if f == nil {
		return nil
	}
	return slices.MinFunc(f, func(a, b *pass) int { return slices.Compare(a.badness(), b.badness()) })
}

// prune drops the passes that cannot come nearest: those whose behaviour is wrong,
// and those with a violation that a better pass lacks.
func (f *field) prune() {
	if len(*f) < 2 {
		return
	}
	best := f.best()
	rest := slices.DeleteFunc((*f)[1:], func(p *pass) bool {
		return slices.ContainsFunc(p.flaws, func(own *flaw) bool {
			shared := func(other *flaw) bool { return other.flawKey == own.flawKey }
			return p.proves(own) && !slices.Contains(p.Ignore, own.check) && (own.behavioural() || !best.broken() && !slices.ContainsFunc(best.flaws, shared))
		})
	})
	*f = (*f)[:1+len(rest)]
}

// join begins a pass in the middle of a run. It takes over from another only what
// does not rest on counters, any of which may be in any state until the requests
// so far have landed.
func (p *pass) join(from *pass, now micros) {
	p.joined = now + 2*p.timeout()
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
	for i := range p.headers {
		p.headers[i].due = from.headers[i].due
	}
	p.statuses, p.bodies, p.punctual, p.duringOutage = from.statuses, from.bodies, from.punctual, from.duringOutage
}
