package load

import "github.com/limitrig/limitrig/reference/evidence"

// Bounds on a backlog. One request without an answer holds up all behind it for
// the length of the timeout, and the pacer waits rather than pass these.
const (
	mostJobs  = 1 << 18
	mostBytes = 64 << 20
)

// A backlog holds the jobs that are yet to be judged, in the order sent. The run's
// lock guards it.
type backlog struct {
	jobs []*job
	// entered numbers them, and bytes is the size of their responses.
	entered, bytes int
	// dropped counts the jobs that were never sent.
	dropped int64
	// news is signalled when the first job is done, and at the end.
	news   chan struct{}
	closed bool
}

func (b *backlog) full() bool { return len(b.jobs) >= mostJobs || b.bytes >= mostBytes }

func (b *backlog) enter(j *job) {
	if !j.entered {
		j.Seq, j.entered = b.entered, true
		b.jobs, b.entered = append(b.jobs, j), b.entered+1
	}
}

func (b *backlog) finish(j *job) {
	if j.done, b.bytes = true, b.bytes+j.bulk; b.jobs[0] == j {
		b.signal()
	}
}

func (b *backlog) close() {
	b.closed = true
	b.signal()
}

func (b *backlog) signal() {
	select {
	case b.news <- struct{}{}:
	default:
	}
}

// waiting counts the jobs sent before an instant that have no answer yet.
func (b *backlog) waiting(before evidence.Micros) (n int64) {
	for _, j := range b.jobs {
		if j.passed >= before {
			break
		} else if !j.done {
			n++
		}
	}
	return n
}

// take moves to batch the jobs that are done, up to the first that is not.
func (b *backlog) take(batch []*job) []*job {
	n := 0
	for ; n < len(b.jobs) && b.jobs[n].done; n++ {
		b.bytes -= b.jobs[n].bulk
	}
	if n == 0 {
		return batch
	}
	batch = append(batch, b.jobs[:n]...)
	rest := copy(b.jobs, b.jobs[n:])
	clear(b.jobs[rest:])
	b.jobs = b.jobs[:rest]
	return batch
}
