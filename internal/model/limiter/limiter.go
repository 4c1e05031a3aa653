// Package limiter finds how many calls an endpoint takes at once. It opens at full width, narrows on a 429,
// and widens again while calls succeed.
package limiter

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

// Limiter serves one endpoint. Its zero value is open.
type Limiter struct {
	mu        sync.Mutex
	width     int // zero until the first 429
	ceiling   int // from the settings; zero for none
	step      int // how much the next widening adds
	successes int // at full width, since the last change
	inFlight  int
	queues    [2][]chan struct{} // by Priority
	paused    time.Time          // when the endpoint's pause ends
}

// Priority lets a person's turn pass a swarm's queue.
type Priority int

// These are the priorities.
const (
	Person Priority = iota
	Agent
)

// Acquire waits for a place. If the endpoint has asked for a pause, it returns the time left of that, and no place.
func (l *Limiter) Acquire(ctx context.Context, priority Priority, ceiling int) (pause time.Duration, err error) {
	admitted := make(chan struct{})
	l.mu.Lock()
	l.ceiling = ceiling
	l.queues[priority] = append(l.queues[priority], admitted)
	l.admit()
	l.mu.Unlock()
	select {
	case <-admitted:
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(l.queues[priority], admitted); i >= 0 {
		l.queues[priority] = slices.Delete(l.queues[priority], i, i+1)
	} else {
		pause = max(time.Until(l.paused), 0)
		if pause > 0 || ctx.Err() != nil {
			l.inFlight--
			l.admit()
		} else {
			return 0, nil
		}
	}
	return pause, context.Cause(ctx)
}

func (l *Limiter) full() bool {
	return l.width > 0 && l.inFlight >= l.width || l.ceiling > 0 && l.inFlight >= l.ceiling
}

func (l *Limiter) admit() {
	for i := range l.queues {
		for ; len(l.queues[i]) > 0 && !l.full(); l.queues[i] = l.queues[i][1:] {
			l.inFlight++
			close(l.queues[i][0])
		}
	}
}

// Release gives a place back. After as many successes as the width, the width grows, by twice as much each time.
func (l *Limiter) Release(succeeded bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if succeeded && l.width > 0 && l.inFlight >= l.width {
		l.successes++
		if l.successes >= l.width {
			l.width = l.width + l.step
			l.step = 2 * l.step
			l.successes = 0
		}
	}
	l.inFlight--
	l.admit()
}

// ReleaseLimited gives back the place of a call that met a 429. The calls still in flight are then the best guess at
// the limit. It reports whether there are any: if so, queueing behind them is all the wait that is needed.
func (l *Limiter) ReleaseLimited(retryAfter time.Duration) (crowded bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inFlight--
	l.width = max(l.inFlight, 1)
	l.step = 1
	l.successes = 0
	crowded = l.inFlight > 0
	if !crowded {
		l.paused = time.Now().Add(retryAfter)
	}
	l.admit()
	return crowded
}

// State is a limiter at one moment. A Width of zero is no limit.
type State struct{ Width, InFlight, Queued int }

// State reads the limiter.
func (l *Limiter) State() State {
	l.mu.Lock()
	defer l.mu.Unlock()
	state := State{
		Width: cmp.Or(l.width, l.ceiling), InFlight: l.inFlight, Queued: len(l.queues[Person]) + len(l.queues[Agent]),
	}
	if l.ceiling > 0 {
		state.Width = min(state.Width, l.ceiling)
	}
	return state
}

// Set has a limiter for each endpoint. Its zero value is ready.
type Set struct{ limiters sync.Map }

// For finds or makes an endpoint's limiter.
func (s *Set) For(endpoint string) *Limiter {
	found, _ := s.limiters.LoadOrStore(endpoint, &Limiter{})
	return found.(*Limiter)
}

// All yields each endpoint's state.
func (s *Set) All(yield func(string, State) bool) {
	s.limiters.Range(func(endpoint, found any) bool { return yield(endpoint.(string), found.(*Limiter).State()) })
}
