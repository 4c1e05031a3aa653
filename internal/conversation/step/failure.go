package step

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/conversation/compact"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/model/catalogue"
	"github.com/skep/skep/internal/model/retry"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/runs/heartbeat"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/skeptype"
)

// modelRecord is what a worker has seen of one model at one endpoint.
type modelRecord struct {
	hasCached atomic.Bool
	refusals  atomic.Int32 // since its last reply
	cut       atomic.Pointer[witnessedCut]
}

// witnessedCut is the window that a server showed by cutting a request, whatever the settings say.
type witnessedCut struct {
	window int
	time   time.Time
}

// cutLasts is short, since the server may be started again with a larger window.
const cutLasts = 10 * time.Minute

// applyCut narrows the endpoint's window, so that the next compaction comes before the server cuts again.
func (a *attempt) applyCut() {
	if cut := a.record().cut.Load(); cut != nil && time.Since(cut.time) < cutLasts {
		a.endpoint.CutsAt = cmp.Or(a.endpoint.CutsAt, cut.window)
		a.endpoint.Window = min(a.endpoint.Window, a.endpoint.CutsAt)
	}
}

func (a *attempt) record() *modelRecord {
	found, _ := a.records.LoadOrStore(a.endpoint.BaseURL+" "+a.endpoint.Model, &modelRecord{})
	return found.(*modelRecord)
}

func (a *attempt) noteAnswer(reply model.Reply) {
	a.record().refusals.Store(0)
	if reply.Usage.Cached+reply.Usage.CacheWrite > 0 && a.endpoint.Server == "" {
		a.record().hasCached.Store(true)
	}
	if !disk.Exists(a.answeredFile()) {
		_ = disk.WriteJSONUnsynced(a.answeredFile(), time.Now())
	}
}

// answeredFile exists once the endpoint has given this home a reply. Until then a failure is taken
// for a mistake in the settings, and afterwards for an outage.
func (a *attempt) answeredFile() string {
	return a.run.Home.Engine("answered/" + string(a.endpoint.Hash()))
}

// handleFailure turns a failure into the error that tells Temporal whether to try again, and when.
func (a *attempt) handleFailure(ctx context.Context, failure *model.Failure) error {
	known := session.Catalogue(a.run.Home)
	if failure.Kind == model.Unreachable || failure.Kind == model.Overflow {
		known.Expire(a.endpoint) // It may come back with another window.
	}
	if a.wouldHitAll(ctx, failure) {
		failure.Kind = model.Misconfigured
	}
	if failure.Kind == model.Misconfigured || failure.Kind == model.Rejected {
		failure.Message += known.DidYouMean(a.endpoint)
	}
	decision := a.failures.Decide(failure, retry.Facts{
		Endpoint: a.endpoint, HasAnswered: disk.Exists(a.answeredFile()), MaxWait: a.scope.Policy.MaxWait,
		Probe: func() bool { return a.isUp(ctx) },
	})
	if decision.Fault != "" {
		return runs.Fault(decision.Fault, decision.Reason)
	}
	heartbeat.LeaveForRetry(ctx, a.failures)
	cause := skeptype.WaitEndpoint
	if failure.Kind == model.RateLimited || failure.Kind == model.Crowded || failure.Kind == model.NoCapacity {
		cause = skeptype.WaitRateLimit
	}
	a.showWait(decision.Reason, cause, a.failures.Since)
	return temporal.NewApplicationErrorWithOptions("waiting for "+decision.Reason, string(failure.Kind),
		temporal.ApplicationErrorOptions{
			NextRetryDelay: decision.Delay, Category: temporal.ApplicationErrorCategoryBenign,
		})
}

// leastOverflowTokens is the shortest history that a refusal is blamed on, where its words do not say so.
const leastOverflowTokens = 2000

// mayBeOverflow also suspects any refusal of a long conversation, unless that is known to fit with room to spare.
// No list of words could hold every server's.
func (a *attempt) mayBeOverflow(failure *model.Failure, request model.Request) bool {
	if !failure.IsBadRequest() {
		return failure.Kind == model.Overflow
	}
	isWindowKnown := a.endpoint.WindowFrom != catalogue.Assumed && a.endpoint.WindowFrom != config.FromSettings
	return compact.Estimate(model.Request{History: request.History}) >= leastOverflowTokens &&
		(!isWindowKnown || compact.Estimate(request) > a.endpoint.Window/2)
}

// refusalsBeforeProbe is how many refusals in a row suggest that no request would pass.
const refusalsBeforeProbe = 3

// wouldHitAll reports whether a refusal is about what all agents share, whatever its words. It finds out by sending
// the system prompt and the tools with next to no conversation.
func (a *attempt) wouldHitAll(ctx context.Context, failure *model.Failure) bool {
	isRefusal := failure.Kind == model.Rejected || failure.Kind == model.Overflow
	if !isRefusal || a.request.Type == skeptype.TypeLead || a.record().refusals.Add(1) < refusalsBeforeProbe {
		return false
	}
	err := a.probe(ctx, a.fixed)
	if err == nil {
		a.record().refusals.Store(0)
	}
	return model.IsFailure(err, failure.Kind)
}

// isUp tells an outage from a request that the endpoint chokes on, for the price of a few tokens.
func (a *attempt) isUp(ctx context.Context) bool {
	err := a.probe(ctx, model.Request{})
	failure, _ := errors.AsType[*model.Failure](err)
	return err == nil || failure != nil && (failure.Kind == model.Empty || failure.Kind == model.Rejected)
}

// probe makes the least call that it can with a system prompt and tools.
func (a *attempt) probe(ctx context.Context, request model.Request) error {
	if err := a.run.CheckStop(ctx, a.turn()); err != nil {
		return err
	}
	endpoint := a.endpoint
	endpoint.OutputCap = 16
	if !endpoint.Flex {
		endpoint.StallTimeout = min(endpoint.StallTimeout, 15*time.Second)
	}
	request.History, request.IsProbe = model.Prompt("Reply with OK."), true
	_, err := a.meteredCall(ctx, endpoint, request, model.Observer{})
	return err
}
