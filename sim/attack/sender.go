package attack

import (
	"net/http"
	"time"

	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/send"
)

// A sender makes the requests of probes, each as soon as it is asked to.
type sender struct {
	*send.Client
	queue chan *job
	done  chan struct{}
}

type job struct {
	*sender
	request  *http.Request
	exchange *evidence.Exchange
	// connected, if set, is called between getting a connection and sending.
	connected func()
	done      chan struct{}
}

// newSender records the response headers in keep, or all if it is nil.
func newSender(c *Config, keep []string) *sender {
	const workers, patience = 64 * maxWidth, 100 * time.Millisecond // A stream is not waited for.
	s := &sender{queue: make(chan *job), done: make(chan struct{}), Client: send.NewClient(send.Options{
		Route: c.Route, Transport: c.Transport, Start: time.Now(), Timeout: c.Timeout, Patience: patience, Keep: keep,
	})}
	seq := 0
	next := func() (*job, bool) {
		j, open := <-s.queue
		if open {
			j.exchange.Seq, seq = seq, seq+1
		}
		return j, open
	}
	go func() {
		defer close(s.done)
		send.Drive(workers, next, func(j *job) {
			s.Exchange(j.request, j.exchange, j)
			close(j.done)
		})
	}()
	return s
}

// Pass implements send.Gate.
func (j *job) Pass() evidence.Micros {
	if j.connected != nil {
		j.connected()
	}
	return j.Now()
}

// send makes the request and fills in the exchange.
func (s *sender) send(r *http.Request, x *evidence.Exchange, connected func()) {
	j := &job{s, r, x, connected, make(chan struct{})}
	x.Due = s.Now()
	s.queue <- j
	<-j.done
}

// close must follow the return of every send.
func (s *sender) close() {
	close(s.queue)
	<-s.done
	s.Close()
}
