package session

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

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Approve lets a call go on. Of two answers at once, one wins and the other is wire.ErrInvalid.
func Approve(ctx context.Context, conn runs.Connection, id skeptype.ApprovalID, consent skeptype.Consent) error {
	approval, err := findWaiting(ctx, conn, id)
	if err != nil {
		return err
	}
	if err := checkConsent(approval.Approval, consent); err != nil {
		return err
	}
	if consent.Rule != "" || consent.Save {
		return approveWithRule(ctx, conn, approval, consent)
	}
	// These two are changes of policy, which release every call that they cover.
	var change wire.Policy
	switch {
	case approval.Kind == skeptype.AskPlan:
		change.Mode = cmp.Or(consent.Permission, skeptype.ModeManual)
	case approval.Kind == skeptype.AskCall && consent.Always:
		change.Grants = []wire.Hash{approval.Grant}
	default:
		answer := chooseOption(approval.Options, consent.Answer)
		return decide(ctx, conn, approval, wire.Decision{Allow: true, Text: answer})
	}
	if err := SendTo(ctx, conn, approval.SessionID, wire.Delivery{Change: change}); err != nil {
		return err
	}
	return awaitRelease(ctx, conn.Home, approval.SessionID, func(other Approval) bool {
		return other.Kind == approval.Kind && other.Grant == approval.Grant
	})
}

// checkConsent refuses a consent that does not fit the kind of approval.
func checkConsent(approval skeptype.Approval, consent skeptype.Consent) error {
	id := approval.ApprovalID
	switch {
	case approval.Kind == skeptype.AskPlan && consent.Permission == skeptype.ModePlan:
		return wire.Invalidf("a plan is carried out in manual, auto or yolo")
	case approval.Kind == skeptype.AskPlan:
		return wire.CheckMode(cmp.Or(consent.Permission, skeptype.ModeManual))
	case consent.Permission != "":
		return wire.Invalidf(`%s is no plan: "skep permission %s MODE" changes the mode`, id,
			wire.Root(approval.SessionID))
	case approval.Kind == skeptype.AskQuestion && strings.TrimSpace(consent.Answer) == "":
		return wire.Invalidf("%s is a question: give the answer after its id, or deny it", id)
	case approval.Kind == skeptype.AskCall && approval.Always == "" && (consent.Always || consent.Rule != "" || consent.Save):
		return wire.Invalidf("a hook asks about each call like %s, whatever the rules: approve it by itself", id)
	case approval.Kind == skeptype.AskCall && consent.Answer != "":
		return wire.Invalidf("%s is no question, and takes no answer: give one id at a time", id)
	}
	return nil
}

// chooseOption takes an answer that is a number for the option with that number, unless it is an option itself.
func chooseOption(options []string, answer string) string {
	number, err := strconv.Atoi(answer)
	if err != nil || number < 1 || number > len(options) || slices.Contains(options, answer) {
		return answer
	}
	return options[number-1]
}

// Deny refuses a call. The model sees the reason, which may be empty.
func Deny(ctx context.Context, conn runs.Connection, id skeptype.ApprovalID, reason string) error {
	approval, err := findWaiting(ctx, conn, id)
	if err != nil {
		return err
	}
	return decide(ctx, conn, approval, wire.Decision{Text: reason})
}

func findWaiting(ctx context.Context, conn runs.Connection, id skeptype.ApprovalID) (Approval, error) {
	notWaiting := wire.Invalidf(`no approval %q is waiting: it may have been answered, or its work stopped. `+
		`"skep approvals" lists those that are`, text.OneLine(string(id), 100))
	if !wire.WellFormed(skeptype.ID(id)) {
		return Approval{}, notWaiting
	}
	return runs.Get(ctx, conn, func(r runs.Client) (Approval, error) {
		approval, waiting, err := ApprovalFile(r.Home, id).Read()
		if waiting {
			waiting, err = r.IsOpen(ctx, approval.AgentID)
		}
		if err == nil && !waiting {
			err = notWaiting
		}
		return approval, err
	})
}

const maxAnswerBytes = 32 << 10

// decide sends a decision to the workflow that waits for it.
func decide(ctx context.Context, conn runs.Connection, approval Approval, decision wire.Decision) error {
	if len(decision.Text) > maxAnswerBytes {
		return wire.Invalidf("an answer may be up to %d KB: put the bulk in a file, and name the file",
			maxAnswerBytes>>10)
	}
	caller, _ := LoadCaller(conn.Home, approval.SessionID)
	decision.Call = approval.Call
	decision.Text = caller.Redact(decision.Text)
	decision.Shown = wire.DigestDetail(approval.Detail)
	options := sdk.UpdateWorkflowOptions{
		WorkflowID: string(approval.AgentID), UpdateID: string(NewMessageID()), UpdateName: wire.UpdateAnswer,
		Args: []any{decision}, WaitForStage: sdk.WorkflowUpdateStageCompleted,
	}
	// A call is listed a moment before its workflow waits, and a moment after it has an answer.
	return proc.Poll(ctx, func() (bool, error) {
		taken, err := runs.Get(ctx, conn, func(r runs.Client) (bool, error) { return tryUpdate(ctx, r, options) })
		if taken {
			return true, awaitRelease(ctx, conn.Home, approval.SessionID, func(other Approval) bool {
				return other.ApprovalID == approval.ApprovalID && other.Detail == approval.Detail
			})
		}
		if err == nil {
			_, err = findWaiting(ctx, conn, approval.ApprovalID)
		}
		return false, err
	})
}

// tryUpdate reports false if the workflow refuses the update, or has closed.
func tryUpdate(ctx context.Context, r runs.Client, options sdk.UpdateWorkflowOptions) (taken bool, err error) {
	update, err := r.Temporal.UpdateWorkflow(ctx, options)
	if err == nil {
		err = update.Get(ctx, nil)
	}
	if _, refused := errors.AsType[*temporal.ApplicationError](err); refused {
		return false, nil
	}
	return err == nil, runs.IgnoreNotFound(err)
}

// awaitRelease returns once the calls that an answer has released are no longer listed.
func awaitRelease(ctx context.Context, h home.Home, id skeptype.ID, released func(Approval) bool) error {
	const longest = 15 * time.Second // The answer stands, whether an engine acts on it now or later.
	began := time.Now()
	return proc.Poll(ctx, func() (bool, error) {
		waiting, err := StoredApprovals(h, id)
		return time.Since(began) > longest || !slices.ContainsFunc(waiting, released), err
	})
}
