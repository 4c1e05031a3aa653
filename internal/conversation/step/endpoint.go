package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/model/limiter"
	"github.com/skep/skep/internal/model/retry"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/runs/heartbeat"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/stopwatch"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

// longestWaitInPlace is the most that an attempt waits itself. Temporal makes a longer wait, which holds no activity.
const longestWaitInPlace = 5 * time.Second

// complete makes one paid call, within the endpoint's limit.
func (a *attempt) complete(ctx context.Context, request model.Request, onDelta func(model.Delta)) (model.Reply, error) {
	limit := a.Limiters.For(a.endpoint.Address())
	for delay := time.Duration(0); ; {
		if err := a.queue(ctx, limit, delay); err != nil {
			return model.Reply{}, err
		}
		reply, err := a.send(ctx, request, onDelta)
		failure, failed := errors.AsType[*model.Failure](err)
		if !failed || failure.Kind != model.RateLimited {
			limit.Release(err == nil)
			return reply, err
		}
		a.Metrics.RateLimited(a.endpoint.Name())
		delay = failure.RetryAfter
		if !limit.ReleaseLimited(delay) || delay > longestWaitInPlace {
			return reply, err
		}
	}
}

// send makes the call, unless a stop or the budget has come to forbid it while it queued.
func (a *attempt) send(ctx context.Context, request model.Request, onDelta func(model.Delta)) (model.Reply, error) {
	release, err := a.run.ReserveFiles(ctx, runs.ForModelCall)
	if err != nil {
		return model.Reply{}, err
	}
	defer release()
	overBudget := a.scope.CheckBudget(a.run.ID, a.request.Checkpoint.Usage)
	if err := cmp.Or(a.run.CheckStop(ctx, a.turn()), overBudget, ctx.Err()); err != nil {
		return model.Reply{}, err
	}
	endCall, allowed := a.InFlight.begin()
	if !allowed { // The next engine makes the call.
		<-ctx.Done()
		return model.Reply{}, ctx.Err()
	}
	a.endCall = endCall
	ctx, cancel := a.run.OutliveAttempt(ctx)
	defer cancel()

	// A call that fails was a wait, so only the one that answers counts as work.
	var queued atomic.Bool
	ctx, working := stopwatch.Start(ctx, stopwatch.Options{
		Limit: a.request.TimeLeft, Expired: runs.ErrOutOfTime, Paused: queued.Load,
	})
	reply, err := a.meteredCall(ctx, a.endpoint, request, model.Observer{OnDelta: onDelta, OnQueue: queued.Store})
	a.worked = working.Stop()
	if err != nil {
		endCall()
		return model.Reply{}, err
	}
	a.Metrics.Replied(a.endpoint.Name(), reply.Usage, a.worked)
	if !disk.Exists(a.answeredFile()) {
		_ = disk.WriteJSONUnsynced(a.answeredFile(), time.Now())
	}
	return reply, nil
}

// queue waits out a delay, and then for a place.
func (a *attempt) queue(ctx context.Context, limit *limiter.Limiter, delay time.Duration) error {
	began, noted := time.Now(), make(chan struct{})
	timer := time.AfterFunc(time.Second, func() {
		a.showWait(fmt.Sprintf("its turn under a rate limit (%s at once)", text.Plural(limit.State().Width, "call")),
			skeptype.WaitRateLimit, began)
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
	priority := limiter.Agent
	if a.request.Type == skeptype.TypeLead {
		priority = limiter.Person
	}
	pause, err := limit.Acquire(ctx, priority, a.endpoint.MaxCalls)
	if err == nil && pause > 0 {
		return &model.Failure{
			Kind: model.RateLimited, Status: http.StatusTooManyRequests, Message: "the endpoint has asked for a pause",
			RetryAfter: pause,
		}
	}
	return err
}

// handleFailure turns a failure into the error that tells Temporal whether to try again, and when.
func (a *attempt) handleFailure(ctx context.Context, failure *model.Failure) error {
	decision := a.failures.Decide(failure, retry.Facts{
		Endpoint: a.endpoint, HasAnswered: disk.Exists(a.answeredFile()), MaxWait: a.scope.Policy.MaxWait,
		Probe: func() bool { return a.probe(ctx) },
	})
	if decision.Fault != "" {
		return runs.Fault(decision.Fault, decision.Reason)
	}
	heartbeat.LeaveForRetry(ctx, a.failures)
	cause := skeptype.WaitEndpoint
	if failure.Kind == model.RateLimited {
		cause = skeptype.WaitRateLimit
	}
	a.showWait(decision.Reason, cause, a.failures.Since)
	return temporal.NewApplicationErrorWithOptions("waiting for "+decision.Reason, string(failure.Kind),
		temporal.ApplicationErrorOptions{
			NextRetryDelay: decision.Delay, Category: temporal.ApplicationErrorCategoryBenign,
		})
}

// probe tells an outage from a request that the endpoint chokes on, for the price of a few tokens.
func (a *attempt) probe(ctx context.Context) bool {
	if a.run.CheckStop(ctx, a.turn()) != nil {
		return false
	}
	endpoint := a.endpoint
	endpoint.MaxOutputTokens = 16
	endpoint.StallTimeout = min(endpoint.StallTimeout, 15*time.Second)
	_, err := a.meteredCall(ctx, endpoint, model.Request{History: model.Prompt("Reply with OK.")}, model.Observer{})
	failure, _ := errors.AsType[*model.Failure](err)
	return err == nil || failure != nil && (failure.Kind == model.Empty || failure.Kind == model.Rejected)
}

// answeredFile exists once the endpoint has given this home a reply. Until then a failure is taken
// for a mistake in the settings, and afterwards for an outage.
func (a *attempt) answeredFile() string {
	return a.run.Home.Engine("answered/" + string(a.endpoint.Hash()))
}
