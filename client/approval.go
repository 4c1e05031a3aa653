package client

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/skep/skep/internal/caller"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Approvals lists the calls that wait for a person in the session that id belongs to, or with no id in all, oldest first.
func (c *Client) Approvals(ctx context.Context, id ID) ([]Approval, error) {
	if stored, err := c.stored().Inbox().List(id); len(stored) == 0 {
		return []Approval{}, err
	}
	return ask(ctx, c, func(l runs.Ledger) ([]Approval, error) { return l.Approvals(ctx, id) })
}

// Consent says how an approval is given. The zero value allows one call.
type Consent struct {
	// Always also allows the like for the rest of the session, and so releases the others that wait for it.
	Always bool
	// Answer is for a question: any text, or the number of an option.
	Answer string
	// Permission is the mode in which an approved plan is carried out, by default manual.
	Permission Mode
}

// Approve lets a call go on. Of two answers at once, one wins and the other is [ErrInvalid].
func (c *Client) Approve(ctx context.Context, id ApprovalID, consent Consent) error {
	approval, err := c.approval(ctx, id)
	if err != nil {
		return err
	}
	alike := func(other store.Approval) bool { return other.Kind == approval.Kind && other.Grant == approval.Grant }
	switch {
	case approval.Kind == skeptype.AskPlan && consent.Permission == ModePlan:
		return wire.Invalidf("a plan is carried out in manual, auto or yolo")
	case approval.Kind == skeptype.AskPlan:
		if err := c.SetPermission(ctx, approval.SessionID, cmp.Or(consent.Permission, ModeManual)); err != nil {
			return err
		}
		return c.awaitRelease(ctx, approval, alike)
	case consent.Permission != "":
		return wire.Invalidf(`%s is no plan: "skep permission %s MODE" changes the mode`, id, wire.Root(approval.SessionID))
	case approval.Kind == skeptype.AskQuestion && strings.TrimSpace(consent.Answer) == "":
		return wire.Invalidf("%s is a question: give the answer after its id, or deny it", id)
	case approval.Kind == skeptype.AskCall && consent.Answer != "":
		return wire.Invalidf("%s is no question, and takes no answer: give one id at a time", id)
	case approval.Kind == skeptype.AskCall && consent.Always:
		if err := c.change(ctx, approval.SessionID, wire.Settings{Grants: []wire.Hash{approval.Grant}}); err != nil {
			return err
		}
		return c.awaitRelease(ctx, approval, alike)
	}
	if number, err := strconv.Atoi(consent.Answer); err == nil && number > 0 && number <= len(approval.Options) && !slices.Contains(approval.Options, consent.Answer) {
		consent.Answer = approval.Options[number-1]
	}
	return c.answer(ctx, approval, wire.Decision{Allow: true, Text: consent.Answer})
}

// awaitRelease returns once the calls that an answer has released are out of the inbox.
func (c *Client) awaitRelease(ctx context.Context, given store.Approval, released func(store.Approval) bool) error {
	const longest = 15 * time.Second // the answer stands, whether an engine acts on it now or later
	began := time.Now()
	return proc.Poll(ctx, func() (bool, error) {
		waiting, err := c.stored().Inbox().List(given.SessionID)
		return time.Since(began) > longest || !slices.ContainsFunc(waiting, released), err
	})
}

// Deny refuses a call. The model sees the reason, which may be empty.
func (c *Client) Deny(ctx context.Context, id ApprovalID, reason string) error {
	approval, err := c.approval(ctx, id)
	if err != nil {
		return err
	}
	return c.answer(ctx, approval, wire.Decision{Text: reason})
}

func errNotWaiting(id ApprovalID) error {
	return wire.Invalidf(`no approval %q is waiting: it may have been answered, or its work stopped. "skep approvals" lists those that are`, text.OneLine(string(id), 100))
}

func (c *Client) approval(ctx context.Context, id ApprovalID) (store.Approval, error) {
	if !wire.WellFormed(ID(id)) {
		return store.Approval{}, errNotWaiting(id)
	}
	return ask(ctx, c, func(l runs.Ledger) (store.Approval, error) {
		approval, waiting, err := l.Inbox().Approval(id).Read()
		if waiting {
			waiting, err = l.IsOpen(ctx, approval.AgentID)
		}
		if err == nil && !waiting {
			err = errNotWaiting(id)
		}
		return approval, err
	})
}

const maxAnswerBytes = 32 << 10

func (c *Client) answer(ctx context.Context, approval store.Approval, answer wire.Decision) error {
	if len(answer.Text) > maxAnswerBytes {
		return wire.Invalidf("an answer may be up to %d KB: put the bulk in a file, and name the file", maxAnswerBytes>>10)
	}
	settings, _ := caller.Load(c.home, approval.SessionID)
	answer.Call, answer.Text, answer.Shown = approval.Call, settings.Redact(answer.Text), wire.DigestDetail(approval.Detail)
	options := sdk.UpdateWorkflowOptions{
		WorkflowID: string(approval.AgentID), UpdateID: string(newMessageID()), UpdateName: wire.UpdateAnswer,
		Args: []any{answer}, WaitForStage: sdk.WorkflowUpdateStageCompleted,
	}
	// A call is listed a moment before its workflow waits, and a moment after it has an answer.
	return proc.Poll(ctx, func() (bool, error) {
		taken, err := ask(ctx, c, func(l runs.Ledger) (bool, error) {
			update, err := l.Temporal.UpdateWorkflow(ctx, options)
			if err == nil {
				err = update.Get(ctx, nil)
			}
			if _, refused := errors.AsType[*temporal.ApplicationError](err); refused {
				return false, nil
			}
			return err == nil, runs.IgnoreNotFound(err)
		})
		if taken {
			return true, c.awaitRelease(ctx, approval, func(other store.Approval) bool {
				return other.ApprovalID == approval.ApprovalID && other.Detail == approval.Detail
			})
		}
		if err == nil {
			_, err = c.approval(ctx, approval.ApprovalID)
		}
		return false, err
	})
}

// SetPermission changes the mode of the session that id belongs to. Every call that starts after it returns obeys that.
func (c *Client) SetPermission(ctx context.Context, id ID, mode Mode) error {
	if err := wire.CheckMode(mode); err != nil {
		return err
	}
	return c.change(ctx, id, wire.Settings{Mode: mode})
}

// change gives a session settings, and leaves it its variables.
func (c *Client) change(ctx context.Context, id ID, settings wire.Settings) error {
	if _, err := c.stored().Kind(id); err != nil {
		return err
	}
	session, err := c.stored().Store(id).Session().Require()
	if err != nil {
		return err
	}
	return c.send(ctx, session, wire.Delivery{ID: newMessageID(), Change: settings})
}
