// Package stopwatch counts the time in which this process really ran, so that a sleeping laptop uses up no timeout.
package stopwatch

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	tick = 200 * time.Millisecond
	// A longer gap between ticks means that the process was frozen, or the machine asleep.
	frozenGap = time.Second
)

// Options says how a Stopwatch counts. The zero value counts from nothing, without end.
type Options struct {
	From    time.Duration
	Limit   time.Duration // zero for none
	Expired error         // the cause with which the context ends at the limit
	Paused  func() bool   // asked at every tick; may be nil
}

// Stopwatch is safe for concurrent use.
type Stopwatch struct {
	elapsed atomic.Int64
	cancel  context.CancelCauseFunc
	stopped chan struct{}
}

// Start counts until Stop is called, or the context that it returns has ended.
func Start(parent context.Context, options Options) (context.Context, *Stopwatch) {
	ctx, cancel := context.WithCancelCause(parent)
	s := &Stopwatch{cancel: cancel, stopped: make(chan struct{})}
	s.elapsed.Store(int64(options.From))
	go func() {
		defer close(s.stopped)
		for last := time.Now(); ctx.Err() == nil; last = time.Now() {
			select {
			case <-time.After(tick):
			case <-ctx.Done():
			}
			if gap := time.Since(last); gap < frozenGap && (options.Paused == nil || !options.Paused()) {
				s.elapsed.Add(int64(gap))
			}
			if options.Limit > 0 && s.Elapsed() >= options.Limit {
				cancel(options.Expired)
			}
		}
	}()
	return ctx, s
}

// Elapsed is the time counted so far.
func (s *Stopwatch) Elapsed() time.Duration { return time.Duration(s.elapsed.Load()) }

// Reset counts from nothing again.
func (s *Stopwatch) Reset() { s.elapsed.Store(0) }

// Stop ends the context, and returns the time counted.
func (s *Stopwatch) Stop() time.Duration {
	s.cancel(nil)
	<-s.stopped
	return s.Elapsed()
}
