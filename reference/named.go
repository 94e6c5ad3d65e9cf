package reference

import (
	"context"
	"strings"
	"sync"

	"github.com/limitrig/limitrig/reference/limiter"
)

// Named is a Memory for callers that know counters only by Charge.Name. It hands
// out the handles itself and leaves Charge.Key 0, so that a ticket names the same
// counters in the next store it goes to. It is safe for concurrent use.
type Named struct {
	mu      sync.Mutex
	memory  *Memory
	handles []handles // by Limit.ID
}

type handles struct {
	byName map[string]Key
	free   []Key
}

// NewNamed takes over an empty Memory.
func NewNamed(m *Memory) *Named {
	return &Named{memory: m, handles: make([]handles, len(m.tables))}
}

// Take implements Store.
func (n *Named) Take(ctx context.Context, now limiter.Time, group []Charge) (bool, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for i := range group {
		n.resolve(&group[i])
	}
	fits, err := n.memory.Take(ctx, now, group)
	for i := range group {
		group[i].Key = 0
	}
	return fits, err
}

// Refund implements Store.
func (n *Named) Refund(ctx context.Context, charged, now limiter.Time, c *Charge) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.resolve(c)
	err := n.memory.Refund(ctx, charged, now, c)
	c.Key = 0
	return err
}

// Sweep drops the counters that are as new by now, and returns how many remain.
func (n *Named) Sweep(now limiter.Time) (live int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for id := range n.handles {
		h := &n.handles[id]
		for name, key := range h.byName {
			if n.memory.tables[id].expire(key, now) {
				delete(h.byName, name)
				h.free = append(h.free, key)
			}
		}
		live += len(h.byName)
	}
	return live
}

func (n *Named) resolve(c *Charge) {
	h := &n.handles[c.Limit.ID]
	key, known := h.byName[c.Name]
	if !known {
		key = Key(len(h.byName))
		if last := len(h.free) - 1; last >= 0 {
			key, h.free = h.free[last], h.free[:last]
		}
		if h.byName == nil {
			h.byName = map[string]Key{}
		}
		h.byName[strings.Clone(c.Name)] = key // The name may be a slice of a large request.
	}
	c.Key = key
}
