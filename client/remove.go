package client

import (
	"context"
	"errors"
	"os"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/ledger"
	"github.com/skep/skep/internal/proc"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/worktree"
)

// Stop ends whatever a session, swarm or agent is doing, commands included, and returns when it has.
// What has finished stays, and the rest can be resumed.
func (c *Client) Stop(ctx context.Context, id ID) error {
	kind, err := c.stored().Kind(id)
	if err != nil {
		return err
	}
	if kind == wire.KindTask {
		_, err := c.StopTask(ctx, id, false)
		return err
	}
	return c.do(ctx, func(l ledger.Ledger) error {
		if kind == wire.KindAgent {
			if agent, err := l.Agent(ctx, id); err != nil {
				return err
			} else if swarm, _, _ := wire.Member(id); agent.Status == Queued {
				return wire.Invalidf(`agent %s has not started: "skep stop %s" stops its swarm`, id, swarm)
			}
		}
		return l.Stop(ctx, id)
	})
}

// Remove stops a session, swarm or agent, and deletes it with all that it started: history,
// conversations and output. The files that it changed stay as they are.
func (c *Client) Remove(ctx context.Context, id ID) error {
	id, _, err := c.subject(id)
	if err != nil {
		return err
	}
	session, err := c.stored().Store(id).Session().Need()
	if err != nil {
		return err
	}
	whole, stopped := id == wire.Root(id), id
	if whole {
		stopped = session.ID
	}
	err = c.do(ctx, func(l ledger.Ledger) error {
		if err := checkUnneeded(ctx, l, id, session.ID); err != nil {
			return err
		}
		if err := l.Stop(ctx, stopped); err != nil {
			return err
		}
		return errors.Join(endCommands(ctx, l, id), deleteRuns(ctx, l, id, session.ID))
	})
	if err != nil {
		return err
	}
	if err := (worktree.Git{Env: os.Environ()}).Release(c.home.Worktrees(id), func(agent ID) bool { return wire.Within(agent, id) }); err != nil {
		return err
	}
	left, _ := c.stored().Inbox().List(id) // by a Terminate
	for _, approval := range left {
		if wire.Within(approval.AgentID, id) {
			_ = c.stored().Inbox().Approval(approval.ApprovalID).Remove()
		}
	}
	if whole {
		return errors.Join(os.RemoveAll(c.home.Host(id)), os.RemoveAll(c.home.Files(id)), c.stored().Store(id).Destroy())
	}
	record, _, err := c.stored().Store(id).Record(id).Read()
	if err := errors.Join(err, c.forget(id)); err != nil {
		return err
	}
	if _, _, member := wire.Member(id); !member || record.Outcome == nil || record.Outcome.Status != Completed {
		return nil
	}
	// Its swarm must go on knowing that the item is done, or a resume would do it again.
	done := store.Record{Kind: record.Kind, Launches: record.Launches, Outcome: &wire.Outcome{Status: Completed, Diffstat: record.Outcome.Diffstat, Output: wire.Short("(removed)")}}
	return c.stored().Store(id).Record(id).Write(done)
}

// forget deletes the files of a part of a session, and of all that derives from it.
func (c *Client) forget(id ID) error {
	stored := c.stored().Store(id)
	ids, err := stored.IDs()
	tasks, _ := stored.TaskIDs()
	for _, part := range append(ids, tasks...) {
		if wire.Within(part, id) {
			err = errors.Join(err, os.RemoveAll(c.home.Commands(part)), os.RemoveAll(c.home.Results(part)), stored.Forget(part))
		}
	}
	return err
}

// checkUnneeded keeps a part from vanishing under a session that is about to report on it.
func checkUnneeded(ctx context.Context, l ledger.Ledger, id, session ID) error {
	if id == wire.Root(id) {
		return nil
	}
	open, err := l.IsOpen(ctx, session)
	if open {
		return wire.Invalidf(`%s is a part of session %s, which is at work: wait for it, or "skep stop" it, first`, id, wire.Root(id))
	}
	return err
}

func endCommands(ctx context.Context, l ledger.Ledger, id ID) error {
	commands, err := keeper.Running(l.Home)
	for _, command := range commands {
		if wire.Within(command.Owner, id) {
			_, stopErr := command.Stop(ctx, "removed", 0)
			err = errors.Join(err, stopErr)
		}
	}
	return err
}

// deleteRuns waits until they are gone, so that the id can be used again at once.
func deleteRuns(ctx context.Context, l ledger.Ledger, id, session ID) error {
	runs, err := runsWithin(ctx, l, id, session)
	if err != nil {
		return err
	}
	for _, run := range runs {
		_, err := l.Temporal.WorkflowService().DeleteWorkflowExecution(ctx, &workflowservice.DeleteWorkflowExecutionRequest{Namespace: l.Home.Namespace(), WorkflowExecution: run})
		if ledger.IgnoreNotFound(err) != nil {
			return err
		}
	}
	for _, run := range runs {
		err := proc.Poll(ctx, func() (bool, error) {
			_, err := l.Temporal.DescribeWorkflowExecution(ctx, run.GetWorkflowId(), run.GetRunId())
			return err != nil, ledger.IgnoreNotFound(err)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// runsWithin joins Temporal's list, which may lack the newest runs, and the store's, which lacks the oldest.
func runsWithin(ctx context.Context, l ledger.Ledger, id, session ID) (map[string]*common.WorkflowExecution, error) {
	listed, listErr := l.List(ctx, ledger.QuerySession(session))
	recorded, err := l.Store(id).IDs()
	runs := map[string]*common.WorkflowExecution{}
	add := func(owner ID, run string) {
		if wire.Within(owner, id) {
			runs[run] = &common.WorkflowExecution{WorkflowId: string(owner), RunId: run}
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
	return runs, errors.Join(listErr, err)
}
