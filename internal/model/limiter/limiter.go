// Package limiter paces model calls, so that few are refused and none fails for a rate limit.
package limiter

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/skep/skep/internal/model"
)

// Limiter serves one endpoint. Each of its models has a lane, so that one's limit holds up no other.
// Its zero value is open.
type Limiter struct {
	mu       sync.Mutex
	ceiling  int // that of the latest call, to be shown
	inFlight int
	alone    *Place // the one call in flight, if no other has been beside it
	lanes    map[laneName]*lane
	queues   [2][]*Place // by Priority
	wake     *time.Timer // for when a bucket has filled enough
}

// Flex calls have a lane of their own, since their 429s say nothing of other calls.
type laneName struct {
	model string
	flex  bool
}

// Priority lets a person's turn pass a swarm's queue.
type Priority int

// These are the priorities.
const (
	Person Priority = iota
	Agent
)

// Call is what the limiter needs to know of a call.
type Call struct {
	Model    string
	Flex     bool
	Priority Priority
	Tokens   int // an estimate of the input that counts towards a limit
	Ceiling  int // It waits while the endpoint has this many calls, in all lanes; zero for no limit
}

// Place is a call's turn. It must be given back, with one of its two Release methods.
type Place struct {
	limiter  *Limiter
	lane     *lane
	tokens   int
	ceiling  int
	admitted chan struct{}
	receipt  receipt
	// foreseen reports whether the response's headers showed that a limit a minute had no room for the call.
	foreseen bool
}

// Acquire waits for a place. If the model has asked for a pause, it returns the time left of that, and no place.
func (l *Limiter) Acquire(ctx context.Context, call Call) (_ *Place, pause time.Duration, err error) {
	l.mu.Lock()
	place := &Place{
		limiter: l, lane: l.laneOf(call), tokens: call.Tokens, ceiling: call.Ceiling, admitted: make(chan struct{}),
	}
	l.ceiling = call.Ceiling
	l.queues[call.Priority] = append(l.queues[call.Priority], place)
	l.admit()
	l.mu.Unlock()
	select {
	case <-place.admitted:
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(l.queues[call.Priority], place); i >= 0 {
		l.queues[call.Priority] = slices.Delete(l.queues[call.Priority], i, i+1)
		l.admit()
		return nil, 0, context.Cause(ctx)
	}
	pause = max(time.Until(place.lane.paused), 0)
	if pause == 0 && ctx.Err() == nil {
		return place, 0, nil
	}
	place.lane.buckets.refund(place.tokens)
	place.leave()
	l.admit()
	return nil, pause, context.Cause(ctx)
}

func (l *Limiter) laneOf(call Call) *lane {
	name := laneName{call.Model, call.Flex}
	if l.lanes == nil {
		l.lanes = map[laneName]*lane{}
	}
	if l.lanes[name] == nil {
		l.lanes[name] = &lane{}
	}
	return l.lanes[name]
}

// admit lets in all who can go. Within a lane none overtakes, so a large call is not starved by small ones.
func (l *Limiter) admit() {
	var blocked []*lane
	var waits []time.Duration
	now := time.Now()
	mayGo := func(place *Place) bool {
		lane := place.lane
		if place.ceiling > 0 && l.inFlight >= place.ceiling || lane.isFull() || slices.Contains(blocked, lane) {
			return false
		}
		if wait := lane.buckets.waitFor(place.tokens, now); wait > 0 {
			blocked, waits = append(blocked, lane), append(waits, wait)
			return false
		}
		l.alone = nil
		if l.inFlight == 0 {
			l.alone = place
		}
		l.inFlight++
		lane.inFlight++
		place.receipt = lane.buckets.take(place.tokens, now)
		close(place.admitted)
		return true
	}
	for i := range l.queues {
		l.queues[i] = slices.DeleteFunc(l.queues[i], mayGo)
	}
	if l.wake != nil {
		l.wake.Stop()
	}
	if len(waits) > 0 {
		l.wake = time.AfterFunc(slices.Min(waits), func() { l.change(func() {}) })
	}
}

// change runs a function under the lock, and then admits whoever it has made room for.
func (l *Limiter) change(apply func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	apply()
	l.admit()
}

func (p *Place) leave() {
	p.limiter.inFlight--
	p.lane.inFlight--
}

// Report takes in what the response to the call says of the provider's limits.
func (p *Place) Report(allowances []model.Allowance) {
	p.limiter.change(func() {
		p.lane.buckets.correct(allowances, p.receipt, time.Now())
		p.foreseen = slices.ContainsFunc(allowances, func(allowance model.Allowance) bool {
			return float64(allowance.Remaining) < need(allowance.Unit, p.tokens, allowance.Limit)
		})
	})
}

// WasAlone reports whether the endpoint has had no other call of this worker's since this one was admitted.
func (p *Place) WasAlone() bool {
	p.limiter.mu.Lock()
	defer p.limiter.mu.Unlock()
	return p.limiter.alone == p
}

// Release gives the place back.
func (p *Place) Release(succeeded bool) {
	p.limiter.change(func() {
		if succeeded {
			p.lane.countSuccess()
		}
		p.leave()
	})
}

// ReleaseLimited gives back the place of a call that met a 429. It reports whether queueing again is all the wait that
// is needed, either for a bucket to fill or behind the calls that are still in flight.
func (p *Place) ReleaseLimited(retryAfter time.Duration) (queueAgain bool) {
	p.limiter.change(func() {
		p.leave()
		queueAgain = p.lane.inFlight > 0
		if p.foreseen {
			return // The buckets know of this limit, and it is not one of calls at once.
		}
		p.lane.narrow()
		if !queueAgain {
			p.lane.paused = time.Now().Add(retryAfter)
		}
	})
	return queueAgain
}

// State is a limiter at one moment. A Width of zero is no limit.
type State struct{ Width, InFlight, Queued int }

// State reads the limiter. Its width is that of the narrowest lane.
func (l *Limiter) State() State {
	l.mu.Lock()
	defer l.mu.Unlock()
	state := State{Width: l.ceiling, InFlight: l.inFlight, Queued: len(l.queues[Person]) + len(l.queues[Agent])}
	for _, lane := range l.lanes {
		if lane.width > 0 && (state.Width == 0 || lane.width < state.Width) {
			state.Width = lane.width
		}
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
