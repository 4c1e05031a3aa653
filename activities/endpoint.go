package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/skep/skep/internal/model/chat"
	"github.com/skep/skep/internal/model/limiter"
	"github.com/skep/skep/internal/model/retry"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/stopwatch"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// A longer wait is Temporal's to make, so that it holds no activity.
const longestWaitInPlace = 5 * time.Second

// complete makes one paid call, within the endpoint's limit.
func (c *modelCall) complete(ctx context.Context, request chat.Request, onDelta func(chat.Delta)) (chat.Reply, error) {
	gate := c.on.Limiters.For(c.endpoint.Address())
	for delay := time.Duration(0); ; {
		if err := c.queue(ctx, gate, delay); err != nil {
			return chat.Reply{}, err
		}
		reply, err := c.send(ctx, request, onDelta)
		failure, failed := errors.AsType[*chat.Failure](err)
		if !failed || failure.Kind != chat.RateLimited {
			gate.Release(err == nil)
			return reply, err
		}
		c.on.Metrics.RateLimited(c.endpoint.Name())
		delay = failure.RetryAfter
		if !gate.ReleaseLimited(delay) || delay > longestWaitInPlace {
			return reply, err
		}
	}
}

// send makes the call, unless a stop or the budget has come to forbid it while it queued.
func (c *modelCall) send(ctx context.Context, request chat.Request, onDelta func(chat.Delta)) (chat.Reply, error) {
	release, err := c.takeShare(ctx, c.id, c.openFiles.calls)
	if err != nil {
		return chat.Reply{}, err
	}
	defer release()
	if err := cmp.Or(c.checkStop(ctx, c.id, c.Checkpoint.Turn.ID()), c.checkBudget(), ctx.Err()); err != nil {
		return chat.Reply{}, err
	}
	endCall, allowed := c.on.Calls.Begin()
	if !allowed { // the next engine makes it
		<-ctx.Done()
		return chat.Reply{}, ctx.Err()
	}
	c.endCall = endCall
	ctx, cancel := c.whileWanted(ctx)
	defer cancel()

	// A call that fails was a wait, so only the one that answers counts as work.
	var queued atomic.Bool
	ctx, working := stopwatch.Start(ctx, stopwatch.Options{Limit: c.TimeLeft, Expired: errOutOfTime, Paused: queued.Load})
	reply, err := c.meteredCall(ctx, c.endpoint, request, chat.Observer{OnDelta: onDelta, OnQueue: queued.Store})
	c.worked = working.Stop()
	if err != nil {
		endCall()
		return chat.Reply{}, err
	}
	c.on.Metrics.Replied(c.endpoint.Name(), reply.Usage, c.worked)
	if !disk.Exists(c.answeredFile()) {
		_ = disk.WriteJSONUnsynced(c.answeredFile(), time.Now())
	}
	return reply, nil
}

// queue waits out a delay, and then for a place.
func (c *modelCall) queue(ctx context.Context, gate *limiter.Limiter, delay time.Duration) error {
	began, noted := time.Now(), make(chan struct{})
	timer := time.AfterFunc(time.Second, func() {
		c.wait(fmt.Sprintf("its turn under a rate limit (%s at once)", text.Plural(gate.State().Width, "call")), wire.WaitRateLimit, began)
		close(noted)
	})
	defer func() {
		if !timer.Stop() {
			<-noted
			c.noteAction("thinking")
		}
	}()
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
	priority := limiter.Agent
	if c.Type == wire.TypeLead {
		priority = limiter.Person
	}
	pause, err := gate.Acquire(ctx, priority, c.endpoint.MaxCalls)
	if err == nil && pause > 0 {
		return &chat.Failure{Kind: chat.RateLimited, Status: http.StatusTooManyRequests, Message: "the endpoint has asked for a pause", RetryAfter: pause}
	}
	return err
}

func (c *modelCall) wait(what string, cause wire.WaitCause, since time.Time) {
	c.note(store.Progress{Waiting: what, Cause: cause, Since: since})
	c.publish(skeptype.Event{Type: skeptype.EventWaiting, ID: c.id, Text: what})
}

func (c *modelCall) judge(ctx context.Context, failure *chat.Failure) error {
	verdict := c.patience.Decide(failure, retry.Facts{
		Endpoint: c.endpoint, HasAnswered: disk.Exists(c.answeredFile()), MaxWait: c.scope.policy.MaxWait,
		Probe: func() bool { return c.probe(ctx) },
	})
	if verdict.Fault != "" {
		return fault(verdict.Fault, verdict.Reason)
	}
	leaveForRetry(ctx, c.patience)
	cause := wire.WaitEndpoint
	if failure.Kind == chat.RateLimited {
		cause = wire.WaitRateLimit
	}
	c.wait(verdict.Reason, cause, c.patience.Since)
	return temporal.NewApplicationErrorWithOptions("waiting for "+verdict.Reason, string(failure.Kind),
		temporal.ApplicationErrorOptions{NextRetryDelay: verdict.Delay, Category: temporal.ApplicationErrorCategoryBenign})
}

// probe tells an outage from a request that the endpoint chokes on, for the price of a few tokens.
func (c *modelCall) probe(ctx context.Context) bool {
	if c.checkStop(ctx, c.id, c.Checkpoint.Turn.ID()) != nil {
		return false
	}
	endpoint := c.endpoint
	endpoint.MaxOutputTokens, endpoint.StallTimeout = 16, min(endpoint.StallTimeout, 15*time.Second)
	_, err := c.meteredCall(ctx, endpoint, chat.Request{History: []chat.Exchange{{User: "Reply with OK."}}}, chat.Observer{})
	failure, _ := errors.AsType[*chat.Failure](err)
	return err == nil || failure != nil && (failure.Kind == chat.Empty || failure.Kind == chat.Rejected)
}

// answeredFile exists once the endpoint has given this home a reply. Until then a failure is taken
// for a mistake in the settings, and afterwards for an outage.
func (c *modelCall) answeredFile() string {
	return c.ledger.Home.Engine("answered/" + string(c.endpoint.Origin()))
}
