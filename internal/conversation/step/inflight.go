package step

import (
	"context"
	"sync"

	"github.com/skep/skep/internal/sys/proc"
)

// InFlight counts the model calls that are being paid for, and whose replies are not stored yet.
// Its zero value is ready.
type InFlight struct {
	mu       sync.Mutex
	count    int
	draining bool
}

// begin counts a call until end is called, which may be done more than once.
// Once a drain has begun it counts none, and reports false.
func (f *InFlight) begin() (end func(), allowed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.draining {
		return nil, false
	}
	f.count++
	return sync.OnceFunc(func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.count--
	}), true
}

// Drain lets no more calls begin, and waits for the others, until ctx ends.
func (f *InFlight) Drain(ctx context.Context) {
	_ = proc.Poll(ctx, func() (bool, error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.draining = true
		return f.count == 0, nil
	})
}
