package attack

import (
	"fmt"
	"slices"
	"time"
)

// A recent holds the latest few lengths of time.
type recent []time.Duration

func (r *recent) add(d time.Duration) {
	const remembered = 9
	*r = append((*r)[max(len(*r)+1-remembered, 0):], d)
}

func (r recent) median() time.Duration {
	if len(r) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(r))[len(r)/2]
}

// trip is a typical round trip of late.
func (r *run) trip() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.trips.median()
}

// service is how long the subject's admitted requests take. A backend may be far
// slower than the rejections that make up most trips.
func (p *prober) service() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.services[p.subject.shape].median()
}

// slow reports that a few waves, one after another, take much of a window.
func (p *prober) slow() bool {
	return p.subject.Bucket == nil && p.service() > p.subject.period()/40
}

// slowAdvice is the remedy for a doubt that a slow target may have caused, or empty.
func (p *prober) slowAdvice() string {
	const roomy = 20 // answers in a window
	service, s := p.service(), p.subject
	if s.Bucket != nil || roomy*service <= s.period() {
		return ""
	}
	return fmt.Sprintf("; the target takes %s to answer, which is much of a window of %s, so give a quicker URL, or lengthen the window on both sides, as with --set %s.per=%s",
		service.Round(time.Millisecond), s.period(), s.Rule.Name, roughly(roomy*service))
}
