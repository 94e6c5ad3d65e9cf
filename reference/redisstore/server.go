package redisstore

import (
	"context"
	_ "embed" // for the script
	"errors"
	"strings"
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
	timeout  time.Duration
	opened   time.Time
	// epoch is what the server's clock showed at opened, or a little more. It is
	// 0 until the server has answered, and after a failure.
	epoch atomic.Int64
}

//go:embed decide.lua
var source string

var script = redis.NewScript(source)

// go-redis's own errors quote parts of the URL, which may be of the password.
var errAddress = errors.New("the Redis address is not valid; write miniredis, or a URL such as redis://127.0.0.1:6379/0, with any / ? or # in a password percent-encoded")

// Callers report failures themselves, once; go-redis would log each dial.
var silence = sync.OnceFunc(logging.Disable)

// Open takes Embedded or a redis://, rediss:// or unix:// URL. It does not
// connect. No command takes longer than timeout, and none is sent twice.
func Open(address string, timeout time.Duration) (*Server, error) {
	silence()
	s := &Server{timeout: timeout, opened: time.Now()}
	options := &redis.Options{}
	var err error
	if address == Embedded {
		if s.embedded, err = miniredis.Run(); err != nil {
			return nil, err
		}
		options.Addr = s.embedded.Addr()
	} else if options, err = redis.ParseURL(address); err != nil || strings.Contains(address, "#") {
		return nil, errAddress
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

// decide runs the script. One sent to a stalled server waits in a socket, and runs
// when the server wakes, long after its request was answered. So each carries its
// deadline, on the server's clock, and does nothing once that has passed.
func (s *Server) decide(ctx context.Context, keys []string, args []any) ([]int64, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	epoch := s.epoch.Load()
	if epoch == 0 {
		sent := s.sinceOpened(time.Now())
		clock, err := s.Now(ctx)
		if err != nil {
			return nil, err
		}
		epoch = int64(clock) - sent
	}
	deadline, _ := ctx.Deadline()
	sent := s.sinceOpened(time.Now())
	reply, err := script.Run(ctx, s.client, keys, append([]any{epoch + s.sinceOpened(deadline)}, args...)...).Int64Slice()
	if err == nil && len(reply) == 0 {
		err = errReply
	}
	if err != nil {
		s.epoch.Store(0)
		return nil, err
	}
	s.epoch.Store(reply[0] - sent)
	return reply[1:], nil
}

func (s *Server) sinceOpened(t time.Time) int64 { return t.Sub(s.opened).Microseconds() }
