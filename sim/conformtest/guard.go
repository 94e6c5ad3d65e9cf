package conformtest

import (
	"cmp"
	"fmt"
	"net/http"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"
)

// A guard turns a handler that panics or blocks into words.
type guard struct {
	// open counts the requests in the handler, and served all that have left it.
	open, served atomic.Int64
	failure      atomic.Pointer[error]
}

// wrap calls stop at the first panic.
func (g *guard) wrap(handler http.Handler, stop func()) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.open.Add(1)
		defer func() {
			if cause := recover(); cause != nil {
				err := fmt.Errorf("the handler panicked on %s %s: %v\n\n%s", r.Method, r.URL.Path, cause, debug.Stack())
				g.failure.CompareAndSwap(nil, &err)
				stop()
			}
			g.open.Add(-1)
			g.served.Add(1)
		}()
		handler.ServeHTTP(w, r)
	})
}

// settle gives abandoned requests time to end, and returns what went wrong.
func (g *guard) settle(timeout time.Duration) error {
	time.Sleep(2 * timeout)
	if failure := g.failure.Load(); failure != nil {
		return *failure
	}
	if open := g.open.Load(); open > 0 {
		return fmt.Errorf("the handler never returned from %d requests\n\n%s", open, stacks())
	}
	return nil
}

// watch ends the program if no request is served for a while of real time, and
// the bubble is waiting on something outside it: nothing else can end that wait.
// Call it outside the bubble, and call what it returns to end the watch.
func (g *guard) watch(patience time.Duration) (end func()) {
	patience = cmp.Or(patience, 30*time.Second)
	ticker, done := time.NewTicker(patience), make(chan struct{})
	go func() {
		for last := int64(0); ; {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			if served := g.served.Load(); served != last || judging() {
				last = served
				continue
			}
			panic(fmt.Sprintf("conformtest: nothing was served in %s of real time. The virtual clock stands still while a goroutine runs, or waits on "+
				"a mutex, a socket or a channel made outside the factory; a fast ticker slows it. If the handler is only slow, raise Options.Patience.\n\n%s", patience, stacks()))
		}
	}()
	return func() {
		ticker.Stop()
		close(done)
	}
}

// judging reports that the time is going on the verdict, and not on the handler.
func judging() bool { return strings.Contains(dump(), "/reference/conform.") }

func dump() string {
	buffer := make([]byte, 4<<20)
	return string(buffer[:runtime.Stack(buffer, true)])
}

// stacks shows the first few goroutines of bubbles, but for those of the attack.
func stacks() string {
	const most = 5
	var shown []string
	for stack := range strings.SplitSeq(dump(), "\n\n") {
		title, _, _ := strings.Cut(stack, "\n")
		ours := strings.Contains(stack, "/sim/attack.") || strings.Contains(stack, "/vegeta/") || strings.Contains(stack, "testing/synctest.")
		if strings.Contains(title, "synctest bubble") && !ours && len(shown) < most {
			shown = append(shown, stack)
		}
	}
	return strings.Join(shown, "\n\n")
}
