package swarm

import (
	"cmp"
	"context"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// Start starts a swarm with no lead model, in a session of its own. If the id names a swarm already,
// it attaches to that one, or reruns what that one did not complete.
func Start(
	ctx context.Context, conn runs.Connection, id skeptype.ID, request Request, settings skeptype.Settings,
) (skeptype.Receipt, error) {
	// Of two commands at once, one plans and the other attaches.
	lock, err := disk.Lock(ctx, conn.Home.Engine("swarm-"+string(wire.HashOf(id)[:1])+".lock"))
	if err != nil {
		return skeptype.Receipt{}, err
	}
	defer func() { _ = lock.Unlock() }()
	if kind, _ := session.KindOf(conn.Home, id); kind == wire.KindSession {
		return skeptype.Receipt{}, session.ErrTaken(id)
	}
	change, err := session.Prepare(conn.Home, session.Request{
		ID: wire.HostSessionID(id), Settings: settings, Title: request.Description, Pooled: request.Pool != "",
	})
	if err != nil {
		return skeptype.Receipt{}, err
	}
	request.Description = change.Scope.Session.Title
	var planned *wire.Launch
	if change.IsNew { // A new plan needs no engine, so a bad request starts none.
		planned, err = plannerFor(runs.Client{Home: conn.Home}, change).Plan(ctx, id, request)
	} else {
		planned, err = runs.Get(ctx, conn, func(r runs.Client) (*wire.Launch, error) {
			return plannerFor(r, change).Repeat(ctx, id, request)
		})
	}
	if err != nil {
		return skeptype.Receipt{}, err
	}
	if planned == nil {
		if ignored := IgnoredSettings(conn.Home, id, request); ignored != "" {
			change.Warnf("swarm %s is running, and keeps its %s: stop it first to change that", id, ignored)
		}
	}
	return change.Receipt(id), change.Deliver(ctx, conn, wire.Delivery{Launch: planned})
}

// StartWithResumed starts a swarm in the session of the agents that it resumes.
func StartWithResumed(
	ctx context.Context, conn runs.Connection, request Request, settings skeptype.Settings,
) (skeptype.Receipt, error) {
	first := request.Resume[0].ID
	if _, err := session.KindOf(conn.Home, first); err != nil {
		return skeptype.Receipt{}, err
	}
	change, err := session.Prepare(conn.Home, session.Request{
		ID: first, Settings: settings, Pooled: request.Pool != "",
	})
	if err != nil {
		return skeptype.Receipt{}, err
	}
	// The time is greater than the number of any tool call, so the id is free.
	id := wire.ChildID(wire.Root(first), wire.KindSwarm, int(time.Now().UnixMilli()))
	request.Description = cmp.Or(request.Description, change.Scope.Session.Title)
	return launch(ctx, conn, change, id, func(p Planner) (*wire.Launch, error) { return p.Plan(ctx, id, request) })
}

// Resume has a swarm rerun its agents that did not complete, or that had calls refused.
func Resume(
	ctx context.Context, conn runs.Connection, resume subagent.Resumption, settings skeptype.Settings,
	timeout time.Duration,
) (skeptype.Receipt, error) {
	first, _, _ := plan.FindMember(conn.Home, wire.MemberID(resume.ID, 0))
	change, err := session.Prepare(conn.Home, session.Request{
		ID: resume.ID, Settings: settings, Pooled: first.Agent.Pool != "",
	})
	if err != nil {
		return skeptype.Receipt{}, err
	}
	if settings.Model != "" && first.Agent.Model != "" {
		change.Warnf("the agents were started with a model of their own, %s, and keep it: "+
			"resume them one by one to change that", first.Agent.Model)
	}
	return launch(ctx, conn, change, resume.ID, func(p Planner) (*wire.Launch, error) {
		return p.Resume(ctx, resume, timeout)
	})
}

// launch has a session start what makePlan returns.
func launch(
	ctx context.Context, conn runs.Connection, change *session.Prepared, id skeptype.ID,
	makePlan func(Planner) (*wire.Launch, error),
) (skeptype.Receipt, error) {
	planned, err := runs.Get(ctx, conn, func(r runs.Client) (*wire.Launch, error) {
		return makePlan(plannerFor(r, change))
	})
	if err != nil {
		return skeptype.Receipt{}, err
	}
	return change.Receipt(id), change.Deliver(ctx, conn, wire.Delivery{Launch: planned})
}

// plannerFor plans for a person, whose own git needs no sandbox.
func plannerFor(r runs.Client, change *session.Prepared) Planner {
	return Planner{
		Agents: &subagent.Planner{Runs: r, Scope: change.Scope, Remote: change.Remote},
		Git:    func() worktree.Git { return worktree.Git{Env: change.Scope.Caller.CommandEnv()} },
	}
}
