// Package step takes one step of a conversation: it asks the model for the next reply, pays for that once,
// and stores it.
package step

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/conversation/compact"
	"github.com/skep/skep/internal/engine/metrics"
	"github.com/skep/skep/internal/extension/prompt"
	"github.com/skep/skep/internal/extension/trust"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/model/limiter"
	"github.com/skep/skep/internal/model/retry"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/runs/heartbeat"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/keylock"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Toolbox is what a step needs to know of the tools, which are in a higher layer.
type Toolbox interface {
	// Offer describes the tools that an agent has, for a model of that name.
	Offer(ctx context.Context, scope session.Scope, modelName string) []model.Tool
	// Inspect tells the workflow how to run a reply's calls. before counts the conversation's earlier calls.
	Inspect(scope session.Scope, reply model.Reply, before, window int) []wire.CallInfo
	// Fingerprint is equal for replies that make the same calls.
	Fingerprint(reply model.Reply) wire.Hash
	// TodoList is the newest to-do list in a history. It is empty if there is none.
	TodoList(history []model.Exchange) string
}

// Runner takes the steps of all the conversations on one worker.
type Runner struct {
	// Worker is a name that no other live worker has.
	Worker   string
	Models   model.Client
	Tools    Toolbox
	Metrics  *metrics.Metrics
	Home     home.Watcher
	Limiters limiter.Set
	InFlight InFlight

	conversations keylock.Set[skeptype.ID]
	reserved      reservations
	warmups       limiter.Warmups
	records       sync.Map // of *modelRecord
}

// attempt is one try at a conversation's next reply.
type attempt struct {
	*Runner
	run          runs.Run
	request      wire.ModelRequest
	conversation conversation.Conversation
	failures     retry.State // of the earlier attempts

	scope    session.Scope
	endpoint config.Endpoint
	fixed    model.Request // the system prompt and the tools

	worked    time.Duration
	lastNoted time.Time // when the progress last showed a sign of life
	endCall   func()    // tells an engine that is stopping that the reply has been stored
}

// Take gets a conversation's next reply and stores it. Where the conversation is too long, it stores a summary instead.
func (r *Runner) Take(ctx context.Context, run runs.Run, request wire.ModelRequest) (wire.ModelReply, error) {
	a := attempt{
		Runner: r, run: run, request: request, conversation: conversation.Open(run.Home, run.ID),
		failures: heartbeat.LastDetails[retry.State](ctx), endCall: func() {},
	}
	// After a freeze, the attempt that Temporal gave up on may be about to store this very reply.
	// After an interrupt, the last turn's call may have yet to be charged.
	unlock, err := r.conversations.Lock(ctx, run.ID)
	if err != nil {
		return wire.ModelReply{}, err
	}
	defer unlock()
	cached := a.conversation.CachedReply(request.Checkpoint)
	if reply, paid := cached.Read(); paid {
		return reply, nil
	}
	defer func() { a.endCall() }()
	reply, err := a.replyOrCompact(ctx)
	if failure, failed := errors.AsType[*model.Failure](err); failed {
		return wire.ModelReply{}, a.handleFailure(ctx, failure)
	}
	if err == nil {
		cached.Write(reply)
		a.publishIfLead(skeptype.Event{Type: skeptype.EventReply})
	}
	return reply, err
}

func (a *attempt) replyOrCompact(ctx context.Context) (wire.ModelReply, error) {
	view, err := a.prepare(ctx)
	if err != nil {
		return wire.ModelReply{}, err
	}
	if a.failures.Since.IsZero() {
		a.showAction("thinking")
	}
	a.publishIfLead(skeptype.Event{Type: skeptype.EventStep})
	at, window := a.request.Checkpoint, a.endpoint.Window
	if at.Compact {
		if compaction, helps := compact.New(view, window, 0, compact.Asked); helps {
			return a.compact(ctx, view, compaction)
		}
		return wire.ModelReply{Head: at.Head, Compacted: true}, nil
	}
	if !view.JustCompacted && compact.IsDue(view, window) {
		if compaction, helps := compact.New(view, window, 0, compact.NearlyFull); helps {
			return a.compact(ctx, view, compaction)
		}
	}
	reply, err := a.complete(ctx, view.Request, a.stream)
	failure, _ := errors.AsType[*model.Failure](err)
	if failure != nil && failure.Window > 0 {
		a.record().cut.Store(&witnessedCut{window: failure.Window, time: time.Now()})
	}
	if failure != nil && a.mayBeOverflow(failure, view.Request) && at.CompactionAttempts < compact.MaxAttempts {
		// The real window is smaller than the settings say, so the request's own size is the better guess.
		window = min(window, cmp.Or(failure.Window, window), compact.Estimate(view.Request)*6/5)
		if compaction, helps := compact.New(view, window, at.CompactionAttempts, compact.Refused); helps {
			return a.compact(ctx, view, compaction)
		}
	}
	if err != nil {
		return wire.ModelReply{}, err
	}
	reply.Prefix = view.CacheKey
	return a.storeReply(reply)
}

// prepare resolves the settings, and builds the request.
func (a *attempt) prepare(ctx context.Context) (view conversation.View, err error) {
	if err := a.chargeOrphanedCall(); err != nil {
		return view, err
	}
	scope, err := session.ScopeForWork(ctx, a.run, a.turn(), a.request.Dir)
	if err != nil {
		return view, err
	}
	a.scope = scope.ForAgent(a.request.Type, a.request.Tools, "")
	a.endpoint, err = scope.Endpoint(ctx, a.request.Model)
	if err != nil {
		return view, runs.Fault(wire.FaultEndpoint, err.Error())
	}
	a.scope.WarnOnce(trust.RemovalWarnings(a.scope.Places())...) // No event would notice a hook that is gone.
	a.applyCut()
	a.noteChangeOfMode()
	if at := &a.request.Checkpoint; a.failures.WasEmpty && len(at.Pending) > 0 {
		at.Pending = append(slices.Clip(at.Pending), wire.Message{
			Role: skeptype.RoleUser, Origin: skeptype.OriginSkep,
			Text: wire.InlineText("[Your reply was empty. Go on with the work, or give your answer.]"),
		})
	}
	view, err = a.conversation.View(a.request.Checkpoint)
	if err != nil {
		return view, err
	}
	view.System = prompt.Moved(view.System, scope.Session.FormerDirs, scope.Session.Dir)
	view.Tools = a.Tools.Offer(ctx, a.scope, a.endpoint.Model)
	view.CacheKey = view.PrefixHash()
	a.fixed = model.Request{System: view.System, Tools: view.Tools, CacheKey: view.CacheKey}
	if !view.JustCompacted && view.LastPrefix == view.CacheKey {
		view.LastInput = view.LastInputTokens
	}
	if err := compact.CheckFixed(view.Request, a.endpoint); err != nil {
		// A resume must see a window that has been raised.
		session.Catalogue(a.run.Home).Expire(a.endpoint)
		a.record().cut.Store(nil)
		return view, runs.Fault(wire.FaultEndpoint, err.Error())
	}
	return view, nil
}

// noteChangeOfMode tells the model with its newest message, so that all which the provider has cached stays the same.
// The mode makes no difference to an agent that only reads.
func (a *attempt) noteChangeOfMode() {
	at, mode := &a.request.Checkpoint, a.scope.Policy.Mode
	if at.Mode == "" || at.Mode == mode || len(at.Pending) == 0 || session.IsReadOnly(a.request.Type) {
		return
	}
	at.Pending = slices.Clone(at.Pending)
	newest := &at.Pending[len(at.Pending)-1]
	newest.Note = strings.TrimSpace(newest.Note + "\n" + prompt.ModeChange(at.Mode, mode))
}

func (a *attempt) turn() wire.TurnID { return a.request.Checkpoint.Turn.ID() }

func (a *attempt) storeReply(reply model.Reply) (wire.ModelReply, error) {
	at := a.request.Checkpoint
	stored := wire.ModelReply{
		Calls: a.Tools.Inspect(a.scope, reply, at.Calls, a.endpoint.Window), Usage: reply.Usage, Worked: a.worked,
		Mode: a.scope.Policy.Mode,
	}
	progress := runs.Progress{Usage: reply.Usage, Since: time.Now()}
	if len(stored.Calls) > 0 {
		stored.Fingerprint = a.Tools.Fingerprint(reply)
		progress.Action = stored.Calls[0].Label()
	} else if reply.CutOff {
		stored.Failure = "the reply was cut off by the model's output limit"
	} else if a.request.Type == skeptype.TypeLead {
		stored.HasHooks = a.scope.HasHooks(wire.Stop)
	} else {
		stored.HasHooks = a.scope.HasHooks(wire.SubagentStop)
	}
	a.show(progress)
	err := a.persist(func() (err error) {
		stored.Text, err = store.Of(a.run.Home, a.run.ID).SaveText(reply.Text())
		if err != nil {
			return err
		}
		node := conversation.Node{Parent: at.Head, Messages: at.Pending, Reply: &reply, Time: time.Now()}
		if a.request.Type == skeptype.TypeLead {
			node.Mode, node.Snapshots = stored.Mode, a.scope.TakesSnapshots()
		}
		stored.Head, err = a.conversation.Append(node)
		return err
	})
	return stored, err
}

// persist repeats a write for as long as the disk is full or the store is down, since Temporal's retry would pay
// for the reply again. It outlives its attempt. The next attempt waits for it, and finds the reply stored.
func (a *attempt) persist(write func() error) error {
	shown := false
	defer func() {
		if shown {
			a.run.EndWait(skeptype.WaitError)
		}
	}()
	return proc.Poll(context.Background(), func() (bool, error) {
		a.Home.BlockIfGone()
		failure := write()
		if failure == nil {
			return true, nil
		}
		if !shown {
			shown = true
			a.run.ShowError(failure)
		}
		if found, err := session.RecordFile(a.run.Home, a.run.ID).Exists(); !found && err == nil {
			return false, runs.Fault(wire.FaultRequest, "the session has been removed")
		}
		return false, nil
	})
}
