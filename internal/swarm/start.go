package swarm

import (
	"cmp"
	"context"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// Start starts a swarm with no lead model, in a session of its own. If the id names a swarm already,
// it attaches to that one, reruns what that one did not complete, or amends it.
func Start(
	ctx context.Context, conn runs.Connection, id skeptype.ID, request Request, settings skeptype.Settings,
) (skeptype.Receipt, error) {
	// Of two commands at once, one plans and the other attaches.
	unlock, err := plan.Lock(ctx, conn.Home, id)
	if err != nil {
		return skeptype.Receipt{}, err
	}
	defer unlock()
	if kind, _ := session.KindOf(conn.Home, id); kind == wire.KindSession || kind == wire.KindPipeline {
		return skeptype.Receipt{}, session.ErrTaken(id)
	}
	change, err := session.Prepare(conn.Home, session.Request{
		ID: wire.HostSessionID(id), Settings: settings, Title: request.Description, Pooled: request.Pool != "",
	})
	if err != nil {
		return skeptype.Receipt{}, err
	}
	request.Description = change.Scope.Caller.Redact(request.Description)
	p := PlannerFor(runs.Client{Home: conn.Home}, change) // A plan needs no engine, so a bad request starts none.
	if err := cmp.Or(p.check(request), checkUnasked(change, request)); err != nil {
		return skeptype.Receipt{}, err
	}
	if origin, _ := p.inspect(request); !request.FromModel && ignoredFilesWarning(request, origin) != "" {
		change.Warnf("%s", ignoredFilesWarning(request, origin))
	}
	if err := checkSkill(change, request); err != nil {
		return skeptype.Receipt{}, err
	}
	if change.IsNew {
		err = p.startNew(ctx, conn, change, id, request)
	} else {
		err = p.startAgain(ctx, conn, change, id, request)
	}
	if err != nil {
		return skeptype.Receipt{}, err
	}
	return change.Receipt(id), nil
}

// checkSkill warns of a mistyped skill in a person's template. The first job stands for all.
func checkSkill(change *session.Prepared, request Request) (err error) {
	if len(request.Jobs) > 0 && !request.FromModel {
		_, err = change.CheckSkill(request.Jobs[0].Prompt)
	}
	return err
}

func (p Planner) startNew(
	ctx context.Context, conn runs.Connection, change *session.Prepared, id skeptype.ID, request Request,
) error {
	if request.Amend {
		change.Warnf("there was no swarm %s to amend, so this is a new one", id)
	}
	c, err := p.compare(plan.Plan{}, request)
	if err != nil {
		return err
	}
	WarnIfLarge(change, c.projection())
	launch, err := p.Plan(ctx, id, request)
	if err != nil {
		return err
	}
	return change.Deliver(ctx, conn, wire.Delivery{Launch: launch})
}

func (p Planner) startAgain(
	ctx context.Context, conn runs.Connection, change *session.Prepared, id skeptype.ID, request Request,
) error {
	stored, err := plan.File(p.home(), id).Require()
	if err != nil {
		return err
	}
	c, err := p.compare(stored, request)
	if err != nil {
		return err
	}
	next, err := c.again(ctx)
	if err != nil {
		return err
	}
	WarnIfLarge(change, c.projection())
	// What has halted the swarm may have been put right.
	before := change.Scope.Policy
	isRepeat := stored.Fingerprint == request.fingerprint()
	next.steering.GoOn = !isRepeat || before.With(change.Policy).Budget != before.Budget
	limit, err := next.steerOrLaunch(ctx, conn, change)
	if isRepeat && next.input.Size < min(limit, stored.Input.Size) {
		change.Warnf("swarm %s is running, and keeps its limit: stop it first to lower that", id)
	}
	return err
}

// again plans the next run of a swarm that is asked for a second time, with or without an amendment.
func (c *comparison) again(ctx context.Context) (next nextRun, err error) {
	request, planned := c.request, c.stored
	isRepeat := planned.Fingerprint == request.fingerprint()
	if isRepeat {
		planned = withSettings(planned, request)
		planned.Input.Size = max(planned.Input.Size, request.size(planned.Total))
		err = plan.File(c.home(), planned.Input.ID).Write(planned)
	} else if err = c.checkAmendable(); err == nil && request.Amend {
		planned, err = c.amend(ctx)
	} else if err == nil {
		err = c.refusal()
	}
	next = nextRunOf(planned, request.Timeout)
	next.input.Size, next.steering.Size = request.size(planned.Total), request.size(planned.Total)
	if !isRepeat {
		next.input.Seen = planned.Count()
	}
	return next, err
}

// withSettings gives a plan those of a request's settings that change no result.
func withSettings(planned plan.Plan, request Request) plan.Plan {
	planned.Out = cmp.Or(request.Out, planned.Out)
	planned.Input.Out = planned.Out != ""
	planned.Input.Concurrency = cmp.Or(request.Concurrency, planned.Input.Concurrency)
	planned.Input.OnError = cmp.Or(request.OnError, planned.Input.OnError)
	return planned
}

// checkUnasked holds the set-up and the copying that another agent asks for to the session's permissions.
func checkUnasked(change *session.Prepared, request Request) error {
	if !request.FromModel {
		return nil
	}
	actions, err := PlannerFor(runs.Client{Home: change.Scope.Home}, change).Preparations(request)
	if err != nil {
		return err
	}
	return change.CheckUnasked("the set-up", actions)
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
	if err := checkUnasked(change, request); err != nil {
		return skeptype.Receipt{}, err
	}
	// The time is greater than the number of any tool call, so the id is free.
	id := wire.ChildID(wire.Root(first), wire.KindSwarm, int(time.Now().UnixMilli()))
	request.Description = cmp.Or(request.Description, change.Scope.Session.Title)
	planned, err := runs.Get(ctx, conn, func(r runs.Client) (*wire.Launch, error) {
		return PlannerFor(r, change).Plan(ctx, id, request)
	})
	if err != nil {
		return skeptype.Receipt{}, err
	}
	return change.Receipt(id), change.Deliver(ctx, conn, wire.Delivery{Launch: planned})
}

// PlannerFor plans for a person, whose own git has no sandbox.
func PlannerFor(r runs.Client, change *session.Prepared) Planner {
	return Planner{
		Agents: &subagent.Planner{Runs: r, Scope: change.Scope, Remote: change.Remote},
		Git:    func() worktree.Git { return worktree.Git{Env: change.Scope.Caller.CommandEnv()}.Guarded() },
	}
}
