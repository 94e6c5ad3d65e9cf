package sim

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/redisstore"
)

// stores hands out the stores of one run: in Redis, or in memory if that is nil.
type stores struct {
	engine *reference.Engine
	redis  *redisstore.Server
	prefix string
	opened int
}

func openStores(ctx context.Context, e *reference.Engine, redis *redisstore.Server) (stores, error) {
	if redis != nil {
		if err := redis.Ping(ctx); err != nil {
			return stores{}, fmt.Errorf("the Redis store does not answer: %w; check its address, or simulate in memory", err)
		}
	}
	// Not from the seed: runs that share a server must not share keys.
	return stores{engine: e, redis: redis, prefix: "limitrig-sim:" + rand.Text() + ":"}, nil
}

// within returns the stores of one partition.
func (s stores) within(part int) stores {
	s.prefix = fmt.Sprint(s.prefix, part, ":")
	return s
}

// open returns an empty store, for clocks that differ by at most skew.
func (s *stores) open(skew limiter.Time) reference.Store {
	if s.opened++; s.redis == nil {
		return s.engine.NewMemory(skew)
	}
	return s.redis.Store(fmt.Sprint(s.prefix, s.opened, ":"), 0)
}

// clear removes whatever the run left in Redis.
func (s stores) clear(ctx context.Context) error {
	if s.redis == nil {
		return nil
	}
	if err := s.redis.Store(s.prefix, 0).Clear(ctx); err != nil {
		return fmt.Errorf("the run's keys are still in Redis: %w; delete those that begin %s", err, s.prefix)
	}
	return nil
}
