// Package server serves a policy over HTTP, as a correct deployment would, in
// front of a stand-in backend that answers 200 on any path.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/redisstore"
	"github.com/limitrig/limitrig/reference/wire"
)

// Config describes a deployment. Only Policy is required.
type Config struct {
	Policy *policies.Policy
	// Replicas is 1 if zero.
	Replicas int
	// Identities are the valid keys. With none, any key is valid and its own
	// organisation, unless it begins "invalid".
	Identities *policies.Identities
	// Redis keeps the counters; they are in memory if it is nil.
	Redis *redisstore.Server
	// Now is time.Now if nil.
	Now func() time.Time
	// Log takes the warnings; they are dropped if it is nil.
	Log   *slog.Logger
	Hooks Hooks
}

// Hooks let a caller bend the server, to plant faults or outages. Any may be nil.
type Hooks struct {
	// Store wraps the store of each replica.
	Store func(replica int, s reference.Store) reference.Store
	// Request edits what the policy sees of a request.
	Request func(r *http.Request, seen *reference.Request)
	// Ticket edits the charges before they are decided.
	Ticket func(r *http.Request, t *reference.Ticket)
	// Reply edits what the response says, before it is written.
	Reply func(t *reference.Ticket, r *wire.Reply)
	// Response edits the response itself.
	Response func(r *Response)
	// Unlocked drops the lock around each decision in memory.
	Unlocked bool
	// Keep spares idle keys from the sweep, which goes by the true clock.
	Keep bool
}

// A Deployment is the replicas of one policy. It is safe for concurrent use.
type Deployment struct {
	Config
	engine   *reference.Engine
	format   *wire.Format
	callers  map[string]map[string]string // attributes, by key
	replicas []*reference.Replica
	memories []*reference.Named
	outage   outage
	// mu makes reading the clock and deciding in memory one step.
	mu sync.Mutex
}

const (
	sweepEvery = 5 * time.Second
	// linger keeps a key in Redis for a replica whose clock is behind.
	linger = time.Minute
)

// New returns a deployment with empty counters.
func New(config Config) *Deployment {
	d := &Deployment{Config: config, engine: reference.New(config.Policy)}
	d.format, d.Replicas, d.Log = wire.New(d.engine), max(d.Replicas, 1), cmp.Or(d.Log, slog.New(slog.DiscardHandler))
	if d.Now == nil {
		d.Now = time.Now
	}
	if d.Identities.Listed() != nil {
		d.callers = map[string]map[string]string{}
		for _, id := range d.Identities.Identities {
			d.callers[id.Key] = id.All()
			delete(d.callers[id.Key], policies.AttrIP) // The request says where it comes from.
		}
	}
	var store reference.Store
	for i := range d.Replicas {
		if store == nil || d.Policy.Store.Scope == policies.PerReplica {
			store = d.newStore(i)
		}
		replica := &reference.Replica{Store: store, OnFailure: d.Policy.Store.OnFailure, Local: d.track(d.engine.NewLocal())}
		if d.Hooks.Store != nil {
			replica.Store = d.Hooks.Store(i, store)
		}
		d.replicas = append(d.replicas, replica)
	}
	return d
}

func (d *Deployment) newStore(replica int) reference.Store {
	if d.Redis == nil {
		return d.track(d.engine.NewMemory(0))
	}
	prefix := "limitrig:" + d.Policy.Name + ":"
	if d.Policy.Store.Scope == policies.PerReplica {
		prefix = fmt.Sprintf("%sreplica-%d:", prefix, replica)
	}
	return d.Redis.Store(prefix, linger)
}

func (d *Deployment) track(m *reference.Memory) *reference.Named {
	named := reference.NewNamed(m)
	d.memories = append(d.memories, named)
	return named
}

// Sweep drops idle keys from memory, and returns how many remain.
func (d *Deployment) Sweep() (live int) {
	// A little in the past: a request may have read the clock and not yet decided.
	now := limiter.At(d.Now()) - limiter.Second
	for _, m := range d.memories {
		live += m.Sweep(now)
	}
	return live
}

// Serve runs one replica on each listener, and sweeps, until ctx ends.
func (d *Deployment) Serve(ctx context.Context, listeners []net.Listener) error {
	group, ctx := errgroup.WithContext(ctx)
	for i, listener := range listeners {
		handler := d.newHandler(i)
		handler.onSocket = true
		server := &http.Server{
			Handler: handler, ErrorLog: slog.NewLogLogger(d.Log.Handler(), slog.LevelWarn),
			ReadTimeout: 30 * time.Second, IdleTimeout: 10 * time.Minute, MaxHeaderBytes: 64 << 10,
		}
		group.Go(func() error {
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		})
		group.Go(func() error {
			<-ctx.Done()
			grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
			defer cancel()
			if server.Shutdown(grace) != nil {
				return server.Close()
			}
			return nil
		})
	}
	ticker := time.NewTicker(sweepEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return group.Wait()
		case <-ticker.C:
			if d.Hooks.Keep {
				continue
			}
			if d.Sweep(); d.Redis != nil {
				d.Redis.Elapse(sweepEvery)
			}
		}
	}
}
