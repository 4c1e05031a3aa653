package step

import (
	"context"
	"sync"

	"github.com/skep/skep/internal/conversation/compact"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// usualOutputTokens stands for a reply whose length is not known yet.
const usualOutputTokens = 500

// reserveMoney holds a call back while those in flight may use up the session's budget of money.
// Without it, a swarm's whole first wave would go out under any budget.
func (a *attempt) reserveMoney(ctx context.Context, request model.Request) (release func(), _ error) {
	if a.scope.Policy.Budget.SessionMoney == 0 || a.endpoint.Price == nil {
		return func() {}, nil
	}
	cost := a.endpoint.Price.Of(wire.Usage{Input: compact.Estimate(request), Output: usualOutputTokens})
	return a.reserved.take(ctx, a.scope.Session.ID, cost, func() float64 { return a.scope.MoneyLeft(a.endpoint) })
}

// reservations has the likely cost of each session's calls in flight on this worker. Its zero value is ready.
type reservations struct {
	mu        sync.Mutex
	bySession map[skeptype.ID]*reservation
}

type reservation struct {
	calls    int
	cost     float64
	released chan struct{} // closed, and made anew, when a call ends
}

func (r *reservations) take(
	ctx context.Context, id skeptype.ID, cost float64, left func() float64,
) (release func(), _ error) {
	for {
		released, taken := r.tryTake(id, cost, left)
		if taken {
			return func() { r.release(id, cost) }, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// tryTake always lets one call through. If the budget is spent, that is how its agent finds out.
func (r *reservations) tryTake(id skeptype.ID, cost float64, left func() float64) (released <-chan struct{}, taken bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.bySession == nil {
		r.bySession = map[skeptype.ID]*reservation{}
	}
	held := r.bySession[id]
	if held == nil {
		held = &reservation{released: make(chan struct{})}
		r.bySession[id] = held
	} else if held.cost >= left() {
		return held.released, false
	}
	held.calls++
	held.cost += cost
	return nil, true
}

func (r *reservations) release(id skeptype.ID, cost float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	held := r.bySession[id]
	held.calls--
	held.cost -= cost
	close(held.released)
	held.released = make(chan struct{})
	if held.calls == 0 {
		delete(r.bySession, id)
	}
}
