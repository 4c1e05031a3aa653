package machine

import (
	"context"
	"sync"

	"github.com/skep/skep/internal/sys/proc"
)

// Calls is the model calls that are being paid for, and whose replies are not stored yet. Its zero value is ready.
type Calls struct {
	mu       sync.Mutex
	inFlight int
	draining bool
}

// Begin counts a call until end is called, which may be done more than once. Once a drain has begun it counts none, and reports false.
func (c *Calls) Begin() (end func(), allowed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.draining {
		return nil, false
	}
	c.inFlight++
	return sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.inFlight--
	}), true
}

// Drain lets no more calls begin, and waits for the others, until ctx ends.
func (c *Calls) Drain(ctx context.Context) {
	_ = proc.Poll(ctx, func() (bool, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.draining = true
		return c.inFlight == 0, nil
	})
}
