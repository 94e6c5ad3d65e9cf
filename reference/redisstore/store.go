// Package redisstore keeps the reference engine's counters in Redis, or in an
// embedded miniredis. One script decides each group atomically. The time of a
// decision is always an argument, and no decision depends on a key's expiry.
package redisstore

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
)

// width is the number of script arguments for each charge.
const width = 10

var errReply = errors.New("the reply to the script is malformed")

// A Store is a reference.Store on one Server. It is safe for concurrent use.
type Store struct {
	server *Server
	prefix string
	linger time.Duration
}

// Store returns the store whose keys begin with prefix. Redis drops a key linger
// after it stops mattering, by its own clock. With 0 it never does, as a virtual
// clock needs; Clear then removes them.
func (s *Server) Store(prefix string, linger time.Duration) *Store {
	return &Store{server: s, prefix: prefix, linger: linger}
}

// Take implements reference.Store.
func (s *Store) Take(ctx context.Context, now limiter.Time, group []reference.Charge) (bool, error) {
	reply, err := s.run(ctx, 0, now, group)
	if err != nil {
		return false, err
	}
	fits := true
	for i := range group {
		if len(reply) < 2 || reply[1] < 0 || int64(len(reply)-2) < reply[1] {
			return false, errReply
		}
		c, state := &group[i], reply[2:2+reply[1]]
		if c.Limit.Log == nil && len(state) != 3 || c.Limit.Log != nil && len(state)%2 != 0 {
			return false, errReply
		}
		c.Fits, reply = reply[0] == 1, reply[2+len(state):]
		if fits = fits && c.Fits; c.Described() {
			c.Status = status(c, state, now)
		}
	}
	return fits, nil
}

// Refund implements reference.Store.
func (s *Store) Refund(ctx context.Context, charged, now limiter.Time, c *reference.Charge) error {
	_, err := s.run(ctx, charged, now, []reference.Charge{*c})
	return err
}

func (s *Store) run(ctx context.Context, charged, now limiter.Time, group []reference.Charge) ([]int64, error) {
	keys := make([]string, 0, 2*len(group))
	args := append(make([]any, 0, 3+width*len(group)), int64(now), int64(charged), s.linger.Milliseconds())
	inWindow := now
	if charged > 0 {
		inWindow = charged
	}
	for i := range group {
		c := &group[i]
		key := s.key(c)
		previous, start := key, limiter.Time(0)
		if c.Limit.Calendar() {
			var index int64
			index, start = c.Limit.Window.Index(inWindow)
			key, previous = fmt.Sprint(key, ":", index), fmt.Sprint(key, ":", index-1)
		}
		kind, values := parameters(c, start)
		keys = append(keys, key, previous)
		args = append(args, kind, c.Spends(true), c.Spends(false), c.Cost, c.Limit.Capacity())
		for _, v := range values {
			args = append(args, v)
		}
	}
	return s.server.decide(ctx, keys, args)
}

// key names a counter. The caller's name is hashed, as it may be a secret, and
// with it the rule's shape, so that a changed policy misreads no old state.
func (s *Store) key(c *reference.Charge) string {
	l, rule := c.Limit, "idempotency"
	shape := fmt.Sprint(l.Role, l.Original)
	if l.Rule != nil {
		rule, shape = l.Rule.Name, fmt.Sprint(shape, l.Rule.Algorithm)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %s", shape, c.Key, c.Name))
	return fmt.Sprintf("%s%s:%x", s.prefix, rule, sum[:16])
}

func parameters(c *reference.Charge, start limiter.Time) (kind string, values [width - 5]int64) {
	switch l := c.Limit; {
	case l.Bucket != nil:
		price, depth := l.Bucket.Price(c.Cost), l.Bucket.Price(l.Capacity())
		return "bucket", [...]int64{int64(l.Limit), int64(price.Whole), price.Part, int64(depth.Whole), depth.Part}
	case l.Window != nil:
		return "window", [...]int64{int64(l.Period()), int64(l.Window.Bias), int64(l.Recovery()), int64(start), 0}
	default:
		return "log", [...]int64{int64(l.Period()), 0, 0, 0, 0}
	}
}

func status(c *reference.Charge, state []int64, now limiter.Time) limiter.Status {
	switch l := c.Limit; {
	case l.Bucket != nil:
		full := limiter.Exact{Whole: limiter.Time(state[0]), Part: state[1]}
		return l.Bucket.Status(limiter.Level{Full: full, Last: limiter.Time(state[2])}, now, c.Cost)
	case l.Window != nil:
		return l.Window.Status(limiter.Counts{Start: limiter.Time(state[0]), Current: state[1], Previous: state[2]}, now, c.Cost)
	default:
		var entries []limiter.Entry
		for pair := range slices.Chunk(state, 2) {
			entries = append(entries, limiter.Entry{At: limiter.Time(pair[0]), Cost: pair[1]})
		}
		return l.Log.Status(limiter.NewEntries(entries), now, c.Cost)
	}
}

var quoteGlob = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// Clear deletes the store's own keys, and no others.
func (s *Store) Clear(ctx context.Context) error {
	for cursor := uint64(0); ; {
		keys, next, err := s.server.client.Scan(ctx, cursor, quoteGlob.Replace(s.prefix)+"*", 1000).Result()
		if err == nil && len(keys) > 0 {
			err = s.server.client.Del(ctx, keys...).Err()
		}
		if cursor = next; err != nil || cursor == 0 {
			return err
		}
	}
}
