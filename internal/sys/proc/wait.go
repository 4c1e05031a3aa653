package proc

import (
	"context"
	"time"
)

// Poll waits for something that another process does. It looks often at first, then five times a second.
func Poll(ctx context.Context, done func() (bool, error)) error {
	began := time.Now()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(min(time.Millisecond+time.Since(began)/16, 200*time.Millisecond)):
		}
	}
}

// Sleep waits for a length of time. It returns the cause early if ctx ends.
func Sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(length):
		return nil
	}
}
