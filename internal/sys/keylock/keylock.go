// Package keylock is a mutex for each key.
package keylock

import (
	"context"
	"sync"
)

// Set holds only the locks that are in use. Its zero value is ready.
type Set[K comparable] struct {
	held sync.Map // of a channel that closes on release
}

// Lock waits for a key, and returns the function that releases it.
func (s *Set[K]) Lock(ctx context.Context, key K) (unlock func(), err error) {
	mine := make(chan struct{})
	for {
		theirs, taken := s.held.LoadOrStore(key, mine)
		if !taken {
			return func() { s.held.Delete(key); close(mine) }, nil
		}
		select {
		case <-theirs.(chan struct{}):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
