package redisstore

import (
	"context"
	"errors"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/limitrig/limitrig/reference/limiter"
)

// Embedded is the address that starts a miniredis inside this process.
const Embedded = "miniredis"

// A Server is a connection to Redis.
type Server struct {
	client   *redis.Client
	embedded *miniredis.Miniredis
	down     atomic.Bool
}

// Callers report failures themselves, once; go-redis would log each dial.
var silence = sync.OnceFunc(logging.Disable)

// Open takes Embedded or a redis://, rediss:// or unix:// URL. It does not
// connect. No command takes longer than timeout, and none is sent twice.
func Open(address string, timeout time.Duration) (*Server, error) {
	silence()
	s := &Server{}
	options := &redis.Options{}
	var err error
	if address == Embedded {
		if s.embedded, err = miniredis.Run(); err != nil {
			return nil, err
		}
		options.Addr = s.embedded.Addr()
	} else if options, err = redis.ParseURL(address); err != nil {
		if quoting := new(url.Error); errors.As(err, &quoting) { // It would show the password.
			err = errors.New("the URL does not parse")
		}
		return nil, errors.New(err.Error() + "; write miniredis, or a URL such as redis://127.0.0.1:6379/0")
	}
	// A retry of a script that timed out would count the request twice.
	options.MaxRetries, options.DialerRetries, options.ContextTimeoutEnabled = -1, 1, true
	options.DialTimeout, options.ReadTimeout, options.WriteTimeout, options.PoolTimeout = timeout, timeout, timeout, timeout
	options.Protocol, options.DisableIdentity = 2, true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	s.client = redis.NewClient(options)
	return s, nil
}

// Ping reports whether the server answers.
func (s *Server) Ping(ctx context.Context) error { return s.client.Ping(ctx).Err() }

// Now reads the server's clock.
func (s *Server) Now(ctx context.Context) (limiter.Time, error) {
	now, err := s.client.Time(ctx).Result()
	return limiter.At(now), err
}

// Elapse tells an embedded server, which has no clock for expiry, that time has
// passed.
func (s *Server) Elapse(d time.Duration) {
	if s.embedded != nil {
		s.embedded.FastForward(d)
	}
}

// Close disconnects, and stops an embedded server.
func (s *Server) Close() error {
	if s.embedded != nil {
		defer s.embedded.Close()
	}
	return s.client.Close()
}

// do runs a command that changes counters. After a failure the server must first
// answer a PING: commands sent to one that is stalled would wait in its sockets,
// and all be counted when it woke.
func (s *Server) do(ctx context.Context, command func() error) (err error) {
	if s.down.Load() {
		err = s.Ping(ctx)
	}
	if err == nil {
		err = command()
	}
	s.down.Store(err != nil)
	return err
}
