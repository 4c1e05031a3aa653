package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/skep/skep/internal/conversation/compact"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/model/limiter"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/stopwatch"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// longestWaitInPlace is the most that an attempt waits itself. Temporal makes a longer wait, which holds no activity.
const longestWaitInPlace = 5 * time.Second

// complete makes one paid call, within the endpoint's limits.
func (a *attempt) complete(ctx context.Context, request model.Request, onDelta func(model.Delta)) (model.Reply, error) {
	release, err := a.reserveMoney(ctx, request)
	if err != nil {
		return model.Reply{}, err
	}
	defer release()
	reportWarmup := a.awaitWarmCache(ctx, request)
	defer reportWarmup(false)
	observer := model.Observer{OnDelta: onDelta, OnWarning: a.warnOnce, OnBegin: func() { reportWarmup(true) }}
	limit := a.Limiters.For(a.endpoint.Address())
	for delay := time.Duration(0); ; {
		place, err := a.queue(ctx, limit, a.limitedTokens(request), delay)
		if err != nil {
			return model.Reply{}, err
		}
		observer.OnAllowances = place.Report
		reply, err := a.send(ctx, request, observer)
		failure, _ := errors.AsType[*model.Failure](err)
		if failure != nil && failure.Kind == model.Crowded && place.WasAlone() {
			failure.Kind = model.Overflow
		}
		if failure == nil || failure.Kind != model.RateLimited && failure.Kind != model.Crowded {
			place.Release(err == nil)
			return reply, err
		}
		a.Metrics.RateLimited(a.endpoint.Name())
		delay = failure.RetryAfter
		if !place.ReleaseLimited(delay) || delay > longestWaitInPlace {
			return reply, err
		}
	}
}

// limitedTokens estimates what a request counts towards a limit of tokens. Anthropic leaves out what its cache serves.
func (a *attempt) limitedTokens(request model.Request) int {
	tokens := compact.Estimate(request)
	if a.endpoint.Protocol != skeptype.ProtocolMessages || request.CacheKey == "" || !a.record().hasCached.Load() {
		return tokens
	}
	if request.LastInput > 0 {
		return compact.Estimate(model.Request{History: request.History[max(compact.LastReplyIn(request), 0):]})
	}
	return tokens - compact.Estimate(a.fixed)
}

// awaitWarmCache has the agents of a model that is known to cache wait for the first of them.
func (a *attempt) awaitWarmCache(ctx context.Context, request model.Request) (report func(begun bool)) {
	price := a.endpoint.Price
	isCheaper := price != nil && price.Report().Cached < price.Input
	if request.CacheKey == "" || !isCheaper && !a.record().hasCached.Load() {
		return func(bool) {}
	}
	return a.warmups.Await(ctx, wire.HashOf(a.endpoint.BaseURL, a.endpoint.Model, string(request.CacheKey)))
}

// send makes the call, unless a stop or the budget has come to forbid it while it queued.
func (a *attempt) send(ctx context.Context, request model.Request, observer model.Observer) (model.Reply, error) {
	release, err := a.run.ReserveFiles(ctx, runs.ForModelCall)
	if err != nil {
		return model.Reply{}, err
	}
	defer release()
	overBudget := a.scope.CheckBudget(a.run.ID, a.request.Checkpoint.Usage, a.endpoint)
	if err := cmp.Or(a.run.CheckStop(ctx, a.turn()), overBudget, ctx.Err()); err != nil {
		return model.Reply{}, err
	}
	if warning := a.scope.BudgetWarning(a.endpoint); warning != "" {
		a.warnOnce(warning)
	}
	endCall, allowed := a.InFlight.begin()
	if !allowed { // The next engine makes the call.
		<-ctx.Done()
		return model.Reply{}, ctx.Err()
	}
	a.endCall() // An earlier call of this attempt gave nothing to store.
	a.endCall = endCall
	ctx, cancel := a.run.OutliveAttempt(ctx)
	defer cancel()

	// A call that fails was a wait, so only the one that answers counts as work.
	var queued atomic.Bool
	ctx, working := stopwatch.Start(ctx, stopwatch.Options{
		Limit: a.request.TimeLeft, Expired: runs.ErrOutOfTime, Paused: queued.Load,
	})
	observer.OnQueue = queued.Store
	reply, err := a.meteredCall(ctx, a.endpoint, request, observer)
	a.worked = working.Stop()
	if err != nil {
		endCall()
		return model.Reply{}, err
	}
	a.Metrics.Replied(a.endpoint.Name(), reply.Usage, a.worked)
	a.noteAnswer(reply)
	return reply, nil
}

// queue waits out a delay, and then for a place.
func (a *attempt) queue(
	ctx context.Context, limit *limiter.Limiter, tokens int, delay time.Duration,
) (*limiter.Place, error) {
	began, noted := time.Now(), make(chan struct{})
	timer := time.AfterFunc(time.Second, func() {
		what := "its turn under a rate limit"
		if width := limit.State().Width; width > 0 {
			what += fmt.Sprintf(" (%s at once)", text.Plural(width, "call"))
		}
		a.showWait(what, skeptype.WaitRateLimit, began)
		close(noted)
	})
	defer func() {
		if !timer.Stop() {
			<-noted
			a.showAction("thinking")
		}
	}()
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
	call := limiter.Call{
		Model: a.endpoint.Model, Flex: a.endpoint.Flex, Priority: limiter.Agent, Tokens: tokens,
		Ceiling: a.endpoint.MaxCalls,
	}
	if a.request.Type == skeptype.TypeLead {
		call.Priority = limiter.Person
	}
	place, pause, err := limit.Acquire(ctx, call)
	if err == nil && pause > 0 {
		return nil, &model.Failure{
			Kind: model.RateLimited, Status: http.StatusTooManyRequests, Message: "the endpoint has asked for a pause",
			RetryAfter: pause,
		}
	}
	return place, err
}
