package client

import (
	"context"
	"errors"
	"fmt"
	"os"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
)

// Remove stops a session, swarm or agent, and deletes it with all that it started: history,
// conversations and output. The files that it changed stay as they are, and its worktrees' work stays on their branches.
// If it is interrupted, what is left is refused until a second call has finished the removal.
func (c *Client) Remove(ctx context.Context, id ID) error {
	removal, err := c.removalOf(id)
	if err != nil {
		return err
	}
	id, stopped := removal.ID, removal.ID
	if id == wire.Root(id) {
		stopped = removal.Session
		c.stopBeforeEngineStarts(stopped)
	}
	within := func(part ID) bool { return wire.Within(part, id) }
	err = c.do(ctx, func(l runs.Ledger) error {
		if err := checkUnneeded(ctx, l, id, removal.Session); err != nil {
			return err
		}
		if err := l.Stop(ctx, stopped); err != nil {
			return err
		}
		return ignoreDamage(commands.StopAll(ctx, c.home, "removed", 0, within))
	})
	if err != nil {
		return err
	}
	session, _, _ := c.stored().Store(id).Session().Read()
	if err := (worktree.Git{Env: os.Environ()}).Release(ctx, session.Dir, c.home.Worktrees(id), within); err != nil {
		return fmt.Errorf("%s was not removed: %w", id, err)
	}
	return c.carryOut(ctx, removal)
}

// carryOut deletes what has been stopped, under an order that outlasts an interruption.
func (c *Client) carryOut(ctx context.Context, removal store.Removal) error {
	if err := c.stored().Orders().AddRemoval(removal); err != nil {
		return err
	}
	if err := c.do(ctx, func(l runs.Ledger) error { return deleteRuns(ctx, l, removal.ID, removal.Session) }); err != nil {
		return err
	}
	if err := c.deleteFiles(removal.ID); err != nil {
		return err
	}
	return c.stored().Orders().EndRemoval(removal)
}

// removalOf finds the removal that was begun for id, or else makes one.
func (c *Client) removalOf(id ID) (store.Removal, error) {
	begun, err := c.stored().Orders().Removals()
	for _, removal := range begun {
		if id == removal.ID || id == removal.Session && removal.ID == wire.Root(id) {
			return removal, nil
		}
	}
	if err != nil {
		return store.Removal{}, err
	}
	id, _, err = c.subject(id)
	if err != nil {
		return store.Removal{}, err
	}
	session, err := c.stored().SessionID(id)
	return store.Removal{ID: id, Session: session}, err
}

func (c *Client) deleteFiles(id ID) error {
	left, _ := c.stored().Inbox().IDs(id) // by a Terminate
	for _, approval := range left {
		if wire.Within(wire.Asker(approval), id) {
			_ = c.stored().Inbox().Approval(approval).Remove()
		}
	}
	if id != wire.Root(id) {
		return c.forget(id)
	}
	parts, err := c.stored().Orders().Removals() // that this one has overtaken
	for _, part := range parts {
		if part.ID != id && wire.Within(part.ID, id) {
			err = errors.Join(err, c.stored().Orders().EndRemoval(part))
		}
	}
	return errors.Join(err, disk.RemoveAll(c.home.Host(id)), disk.RemoveAll(c.home.Files(id)), c.stored().Store(id).DeleteAll())
}

// forget deletes the files of a part of a session, and of all that derives from it.
func (c *Client) forget(id ID) error {
	stored := c.stored().Store(id)
	ids, err := stored.IDs()
	tasks, _ := stored.TaskIDs()
	for _, part := range append(ids, tasks...) {
		if !wire.Within(part, id) {
			continue
		}
		err = errors.Join(err, disk.RemoveAll(c.home.Commands(part)), disk.RemoveAll(c.home.Results(part)))
		if done, remember := doneRecord(stored, part); remember && part == id {
			err = errors.Join(err, stored.DeleteAllBut(part, done))
		} else {
			err = errors.Join(err, stored.Delete(part))
		}
	}
	return err
}

// doneRecord is what a swarm must go on knowing of an agent that completed, or a resume would do its item again.
func doneRecord(stored store.Store, id ID) (_ store.Record, remember bool) {
	record, _, _ := stored.Record(id).Read()
	if _, _, member := wire.Member(id); !member || record.Outcome == nil || record.Outcome.Status != Completed {
		return store.Record{}, false
	}
	outcome := wire.Outcome{Status: Completed, Diffstat: record.Outcome.Diffstat, Output: wire.InlineText("(removed)")}
	return store.Record{Kind: record.Kind, Launches: record.Launches, Outcome: &outcome}, true
}

// checkUnneeded keeps a part from vanishing under a session that is about to report on it.
func checkUnneeded(ctx context.Context, l runs.Ledger, id, session ID) error {
	if id == wire.Root(id) {
		return nil
	}
	open, err := l.IsOpen(ctx, session)
	if open {
		return wire.Invalidf(`%s is a part of session %s, which is at work: wait for it, or "skep stop" it, first`, id, wire.Root(id))
	}
	return err
}

// deleteRuns waits until they are gone, so that the id can be used again at once.
func deleteRuns(ctx context.Context, l runs.Ledger, id, session ID) error {
	found, err := runsWithin(ctx, l, id, session)
	if err != nil {
		return err
	}
	for _, run := range found {
		_, err := l.Temporal.WorkflowService().DeleteWorkflowExecution(ctx, &workflowservice.DeleteWorkflowExecutionRequest{Namespace: l.Home.Namespace(), WorkflowExecution: run})
		if runs.IgnoreNotFound(err) != nil {
			return err
		}
	}
	for _, run := range found {
		err := proc.Poll(ctx, func() (bool, error) {
			_, err := l.Temporal.DescribeWorkflowExecution(ctx, run.GetWorkflowId(), run.GetRunId())
			return err != nil, runs.IgnoreNotFound(err)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// runsWithin joins Temporal's list, which may lack the newest runs, and the store's, which lacks the oldest.
func runsWithin(ctx context.Context, l runs.Ledger, id, session ID) (map[string]*common.WorkflowExecution, error) {
	listed, listErr := l.List(ctx, runs.QuerySession(session))
	recorded, err := l.Store(id).IDs()
	found := map[string]*common.WorkflowExecution{}
	add := func(owner ID, run string) {
		if wire.Within(owner, id) {
			found[run] = &common.WorkflowExecution{WorkflowId: string(owner), RunId: run}
		}
	}
	for _, run := range listed {
		add(ID(run.GetExecution().GetWorkflowId()), run.GetExecution().GetRunId())
	}
	for _, owner := range recorded {
		record, _, _ := l.Store(id).Record(owner).Read()
		for _, run := range record.Runs {
			add(owner, run)
		}
	}
	return found, errors.Join(listErr, err)
}
