package activities

import (
	"context"
	"errors"
	"time"

	"github.com/skep/skep/internal/conversation/compact"
	"github.com/skep/skep/internal/extension/prompt"
	"github.com/skep/skep/internal/model/chat"
	"github.com/skep/skep/internal/model/retry"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/tools"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// modelCall is one attempt at a conversation's next reply.
type modelCall struct {
	*activities
	wire.ModelRequest
	id           wire.ID
	conversation store.Conversation
	scope        scope
	setting      tools.Setting
	endpoint     chat.Endpoint
	patience     retry.State
	worked       time.Duration
	heard        time.Time // when the call was last noted to be alive
	endCall      func()    // tells an engine that is leaving that the reply has been filed
}

func (a *activities) callModel(ctx context.Context, id wire.ID, request wire.ModelRequest) (wire.ModelReply, error) {
	call := modelCall{activities: a, ModelRequest: request, id: id, conversation: a.ledger.Store(id).Conversation(id), patience: lastHeartbeat[retry.State](ctx)}
	filed := call.conversation.CachedReply(request.Checkpoint)
	// After a freeze, the attempt that Temporal gave up on may be about to file this very reply.
	// After an interrupt, the last turn's call may have yet to be charged.
	unlock, err := a.calls.Lock(ctx, id)
	if err != nil {
		return wire.ModelReply{}, err
	}
	defer unlock()
	if reply, paid := filed.Read(); paid {
		return reply, nil
	}
	call.endCall = func() {}
	defer func() { call.endCall() }()
	reply, err := call.attempt(ctx)
	if failure, failed := errors.AsType[*chat.Failure](err); failed {
		return wire.ModelReply{}, call.judge(ctx, failure)
	}
	if err == nil {
		filed.Write(reply)
		call.tellSession(skeptype.Event{Type: skeptype.EventReply})
	}
	return reply, err
}

// attempt gives a reply; or, where the conversation is too long for one, a summary.
func (c *modelCall) attempt(ctx context.Context) (wire.ModelReply, error) {
	view, err := c.prepare(ctx)
	if err != nil {
		return wire.ModelReply{}, err
	}
	if c.patience.Since.IsZero() {
		c.noteAction("thinking")
	}
	c.tellSession(skeptype.Event{Type: skeptype.EventStep})
	if c.Checkpoint.Compact {
		if plan, helps := compact.New(view, c.endpoint.Window, 0, compact.Asked); helps {
			return c.compact(ctx, view, plan)
		}
		return wire.ModelReply{Head: c.Checkpoint.Head, Compacted: true}, nil
	}
	if !view.JustCompacted && compact.IsDue(view, c.endpoint.Window) {
		if plan, helps := compact.New(view, c.endpoint.Window, 0, compact.NearlyFull); helps {
			return c.compact(ctx, view, plan)
		}
	}
	reply, err := c.complete(ctx, view.Request, c.stream)
	if overflowed(err) && c.Checkpoint.CompactionAttempts < compact.MaxAttempts {
		if plan, helps := compact.New(view, min(c.endpoint.Window, compact.Estimate(view.Request)*6/5), c.Checkpoint.CompactionAttempts, compact.Refused); helps {
			return c.compact(ctx, view, plan)
		}
	}
	if err != nil {
		return wire.ModelReply{}, err
	}
	return c.keep(reply)
}

func (c *modelCall) prepare(ctx context.Context) (view store.View, err error) {
	if err := c.chargeOrphanedCall(); err != nil {
		return view, err
	}
	c.scope, err = c.workScope(ctx, c.id, c.Checkpoint.Turn.ID(), c.Dir)
	if err != nil {
		return view, err
	}
	c.endpoint, err = c.scope.caller.Endpoint(c.Model, c.scope.policy.Model)
	if err != nil {
		return view, fault(wire.FaultEndpoint, err.Error())
	}
	view, err = c.conversation.View(c.Checkpoint)
	if err != nil {
		return view, err
	}
	view.System = prompt.Moved(view.System, c.scope.session.FormerDirs, c.scope.session.Dir)
	c.setting = c.scope.setting(c.Type, "")
	c.setting.Tools = c.Tools
	view.Tools = append(tools.Describe(c.setting), tools.MCPTools(c.setting, c.on.Hub.Tools(ctx, tools.Site(c.scope.session.Dir, c.scope.caller)))...)
	if err := compact.CheckFixed(view.Request, c.endpoint.Window); err != nil {
		return view, fault(wire.FaultEndpoint, err.Error())
	}
	return view, nil
}

func (c *modelCall) keep(reply chat.Reply) (kept wire.ModelReply, err error) {
	kept = wire.ModelReply{Calls: tools.InspectCalls(c.setting, reply, c.Checkpoint.Calls), Usage: reply.Usage, Worked: c.worked}
	progress := store.Progress{Usage: reply.Usage, Since: time.Now()}
	if len(kept.Calls) > 0 {
		kept.Fingerprint, progress.Action = tools.Fingerprint(reply), kept.Calls[0].Tool+": "+kept.Calls[0].Summary
	} else if reply.CutOff {
		kept.Failure = "the reply was cut off by the model's output limit"
	}
	c.note(progress)
	err = c.persist(func() (err error) {
		kept.Text, err = c.conversation.SaveText(reply.Text)
		if err == nil {
			kept.Head, err = c.conversation.Append(store.Node{Parent: c.Checkpoint.Head, Messages: c.Checkpoint.Pending, Reply: &reply, Time: time.Now()})
		}
		return err
	})
	return kept, err
}

// persist outwaits a full disk, or a store that is down. Temporal's retry would pay for the reply again.
// It outlives its attempt, whose heartbeats fail too; the next attempt waits for it, and finds the reply filed.
func (c *modelCall) persist(write func() error) error {
	shown := false
	defer func() {
		if shown {
			c.endWait(c.id, wire.WaitError)
		}
	}()
	return proc.Poll(context.Background(), func() (bool, error) {
		c.haltIfHomeHasGone()
		failure := write()
		if failure == nil {
			return true, nil
		}
		if !shown {
			shown = true
			c.showError(c.id, failure)
		}
		if found, err := c.conversation.Session().Exists(); !found && err == nil {
			return false, fault(wire.FaultRequest, "the session has been removed")
		}
		return false, nil
	})
}

func (c *modelCall) note(progress store.Progress) {
	progress.Usage = progress.Usage.Plus(c.Checkpoint.Usage)
	c.conversation.Progress(c.id).Write(progress)
}

func (c *modelCall) noteAction(action string) {
	c.heard = time.Now()
	c.note(store.Progress{Action: action, Since: c.heard})
}

func (c *modelCall) stream(delta chat.Delta) {
	if time.Since(c.heard) > 10*time.Second {
		c.noteAction("thinking")
	}
	if delta.Reasoning != "" {
		c.tellSession(skeptype.Event{Type: skeptype.EventReasoning, Text: delta.Reasoning})
	}
	if delta.Text != "" {
		c.tellSession(skeptype.Event{Type: skeptype.EventText, Text: delta.Text})
	}
}

// tellSession publishes the lead's stream. Nobody could read a hundred subagents' at once.
func (c *modelCall) tellSession(event skeptype.Event) {
	event.ID = c.id
	if c.Type == wire.TypeLead {
		c.publish(event)
	}
}
