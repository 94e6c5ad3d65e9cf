package server

import (
	"io"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/limiter"
)

// NewLog returns a text logger that spells out WARNING, for those who search
// logs for it.
func NewLog(w io.Writer) *slog.Logger {
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if a.Key == slog.LevelKey && a.Value.String() == slog.LevelWarn.String() {
				return slog.String(a.Key, "WARNING")
			}
			return a
		},
	}))
}

// An outage logs store failures: the first, then one every few seconds, so that
// the log does not grow with the traffic.
type outage struct {
	active   atomic.Bool
	mu       sync.Mutex
	requests int64
	logged   limiter.Time
}

var consequences = map[policies.OnFailure]string{
	policies.FailOpen:   "the store is unavailable: requests are admitted and not counted",
	policies.FailClosed: "the store is unavailable: requests are refused with 503",
	policies.FailLocal:  "the store is unavailable: each replica counts on its own",
}

func (o *outage) observe(log *slog.Logger, mode policies.OnFailure, now limiter.Time, err error) {
	const every = 5 * limiter.Second
	if err == nil && !o.active.Load() {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if err == nil {
		if o.active.Swap(false) {
			log.Info("the store is back: counting resumes", "requests_affected", o.requests)
			o.requests = 0
		}
		return
	}
	if o.requests++; !o.active.Swap(true) || now-o.logged >= every {
		o.logged = now
		log.Warn(consequences[mode], "requests_affected", o.requests, "error", err)
	}
}
