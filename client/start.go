package client

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"go.temporal.io/api/enums/v1"
	sdk "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// Prompt is a message to a session.
type Prompt struct {
	Settings
	// Session is created if it does not exist. Empty means a new one.
	Session ID
	Text    string
	// Note is told to the model after the text, as skep's own words. It may have up to 1,000 characters.
	Note string
	// Swarm has the model favour swarms until it has answered.
	Swarm bool
	// MessageID makes sending again safe: a session reads a message once. Empty means a new id.
	MessageID MessageID
}

const maxNoteChars = 1000

// Send gives a session a prompt, and returns once it cannot be lost. A busy session reads it at its next step.
func (c *Client) Send(ctx context.Context, prompt Prompt) (Receipt, error) {
	receipt := Receipt{ID: cmp.Or(prompt.Session, NewID()), Message: cmp.Or(prompt.MessageID, newMessageID())}
	if err := cmp.Or(subagent.CheckPrompt(prompt.Text), wire.CheckName(string(receipt.Message))); err != nil {
		return Receipt{}, err
	}
	if utf8.RuneCountInString(prompt.Note) > maxNoteChars {
		return Receipt{}, wire.Invalidf("the note is over %d characters: put the rest in the text", maxNoteChars)
	}
	v, err := c.visitSession(receipt.ID, prompt.Text, prompt.Settings)
	if err != nil {
		return Receipt{}, err
	}
	if prompt.Swarm {
		v.settings.Swarm = wire.SwarmTask
	}
	kept, err := store.Of(c.home, receipt.ID).SaveText(v.caller.Redact(prompt.Text))
	if err != nil {
		return Receipt{}, err
	}
	receipt.Warning = v.receipt(receipt.ID).Warning
	return receipt, c.deliver(ctx, v, wire.Delivery{ID: receipt.Message, Prompt: kept, Note: v.caller.Redact(prompt.Note)})
}

// visitSession is prepare for an id that must name a session, or nothing.
func (c *Client) visitSession(id ID, title string, settings Settings) (visit, error) {
	if kind, _ := c.stored().Kind(id); kind != wire.KindSession {
		if err := c.checkUnused(id); err != nil {
			return visit{}, err
		}
	}
	return c.prepare(id, title, settings, false)
}

// checkUnused refuses an id that cannot be given to something new. A session may be in the making under it.
func (c *Client) checkUnused(id ID) error {
	if err := wire.CheckName(string(id)); err != nil {
		return err
	}
	session, found, err := store.Of(c.home, id).Session().Read()
	if found && session.ID != id {
		return errTaken(id)
	}
	return err
}

func errTaken(id ID) error {
	return wire.Invalidf(`the id %s is taken: choose another, or see "skep wait", "skep resume" and "skep rm"`, id)
}

// ResumeRequest asks for work to go on.
type ResumeRequest struct {
	// Settings changes the whole session, but for an agent's Model, which is that agent's alone.
	Settings
	// ID names a session, swarm or agent.
	ID ID
	// Instruction is a further prompt, and may be empty.
	Instruction string
	// Timeout is each agent's working time. Zero keeps what it had.
	Timeout time.Duration
}

// Resume has an agent or a session go on, or a swarm rerun its agents that did not complete, or had calls refused.
// They keep their ids and conversations.
func (c *Client) Resume(ctx context.Context, request ResumeRequest) (Receipt, error) {
	id, kind, err := c.subject(request.ID)
	err = cmp.Or(c.stored().CheckWhole(request.ID), err)
	if err != nil {
		return Receipt{}, err
	}
	if kind == wire.KindTask {
		return Receipt{}, wire.Invalidf("%s is a command, which is never run twice: ask its session, %s, to start it anew", id, wire.Root(id))
	}
	if kind == wire.KindSession {
		instruction := cmp.Or(request.Instruction, "Continue: go on from where you stopped.")
		receipt, err := c.Send(ctx, Prompt{Settings: request.Settings, Session: id, Text: instruction})
		if request.Timeout != 0 {
			const noEffect = "the timeout has no effect on a session: it is for an agent or a swarm"
			receipt.Warning = strings.TrimPrefix(receipt.Warning+"; "+noEffect, "; ")
		}
		return receipt, err
	}
	first, _, _ := c.stored().Spec(cmp.Or(map[wire.Kind]ID{wire.KindSwarm: wire.MemberID(id, 0)}[kind], id))
	v, err := c.prepare(id, "", request.Settings, first.Agent.Pool != "")
	if err != nil {
		return Receipt{}, err
	}
	resume := subagent.Resume{ID: id, Instruction: request.Instruction}
	if kind == wire.KindAgent {
		v.settings.Model = ""
	} else if request.Model != "" && first.Agent.Model != "" {
		v.warn("the agents were started with a model of their own, %s, and keep it: resume them one by one to change that", first.Agent.Model)
	}
	planned, err := ask(ctx, c, func(l runs.Ledger) (*wire.Launch, error) {
		if kind == wire.KindAgent {
			return v.planner(l).ResumeAgent(ctx, resume, subagent.Options{Model: request.Model, Timeout: request.Timeout})
		}
		return v.planner(l).ResumeSwarm(ctx, resume, request.Timeout)
	})
	if err != nil {
		return Receipt{}, err
	}
	return v.receipt(id), c.deliver(ctx, v, wire.Delivery{ID: newMessageID(), Launch: planned})
}

// deliver stores the visit, and sends the delivery with its settings.
func (c *Client) deliver(ctx context.Context, v visit, delivery wire.Delivery) error {
	id := v.session.ID
	if c.hosts(v.session) {
		if err := v.caller.Save(c.home, id); err != nil {
			return err
		}
	}
	if v.isNew || v.changed {
		if err := store.Of(c.home, id).Session().Write(v.session); err != nil {
			return err
		}
	}
	delivery.Change = v.settings
	return c.send(ctx, v.session, delivery)
}

// send hands a delivery to the session's open run, or to a new one.
func (c *Client) send(ctx context.Context, session store.Session, delivery wire.Delivery) error {
	id := session.ID
	queue := cmp.Or(session.Queue, wire.TaskQueue)
	host := wire.HostOfQueue(queue)
	err := c.do(ctx, func(l runs.Ledger) error {
		if !c.hosts(session) {
			if served, err := l.AwaitServed(ctx, queue); !served {
				return cmp.Or(err, wire.Invalidf(`session %s works on %s, whose engine is not running: run "skep engine start" there`, wire.Root(id), host))
			}
		}
		start := l.Temporal.NewWithStartWorkflowOperation(sdk.StartWorkflowOptions{
			ID: string(id), TaskQueue: queue, WorkflowTaskTimeout: wire.WorkflowTaskTimeout, StaticSummary: text.EscapeMarkdown(session.Title),
			WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
			TypedSearchAttributes:    temporal.NewSearchAttributes(wire.AttrSession.ValueSet(string(id)), wire.AttrHost.ValueSet(host), wire.AttrState.ValueSet(string(Running))),
		}, string(wire.KindSession), wire.SessionInput{})
		update, err := l.Temporal.UpdateWithStartWorkflow(ctx, sdk.UpdateWithStartWorkflowOptions{
			StartWorkflowOperation: start,
			UpdateOptions: sdk.UpdateWorkflowOptions{
				UpdateID: string(delivery.ID), UpdateName: wire.UpdateSend, Args: []any{delivery}, WaitForStage: sdk.WorkflowUpdateStageCompleted,
			},
		})
		if err != nil {
			return err
		}
		return update.Get(ctx, nil)
	})
	if refusal, ok := errors.AsType[*temporal.ApplicationError](err); ok && refusal.Type() == string(wire.FaultInvalid) {
		return wire.Invalidf("%s", refusal.Message())
	} else if ok && refusal.Type() == string(wire.FaultRequest) {
		return errors.New(refusal.Message())
	}
	return err
}
