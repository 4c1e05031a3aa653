package task

import (
	"context"
	"fmt"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/runs/heartbeat"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/skeptype"
)

// BeginRun enters a task's run in its record.
func BeginRun(run runs.Run, start wire.RunStart) error {
	return run.Enter(start, func(*runs.Record) error { return nil })
}

// Run starts a task's command, or finds it again, and waits for it.
func Run(ctx context.Context, run runs.Run, runner commands.Runner) (wire.Outcome, error) {
	spec, err := Find(run.Home, run.ID)
	if err != nil {
		return wire.Outcome{}, err
	}
	heartbeat.SetDetails(ctx, func() wire.TaskSnapshot {
		snapshot, _ := Snapshot(run.Home, run.ID)
		return snapshot
	})
	release, err := run.ReserveFiles(ctx, runs.ForTask)
	if err != nil {
		return wire.Outcome{}, err
	}
	defer release()
	if err := run.CheckStop(ctx, ""); err != nil {
		return wire.Outcome{}, err
	}
	scope, err := session.ScopeOf(run)
	if err != nil {
		return wire.Outcome{}, err
	}
	scope = scope.ForAgent(skeptype.TypeCoder, wire.Toolset{}, spec.Workspace)
	action := permission.RunCommand{Line: spec.Line, Dir: spec.Dir, Unsandboxed: spec.Unsandboxed, ReadOnly: spec.ReadOnly}
	command := scope.CommandSpec(action)
	command.Timeout, command.SeparateStderr = spec.Timeout, true
	command.OutputCap = int64(scope.Caller.Config.Tasks.OutputBytes)
	footprint := scope.FootprintOf(action)
	if spec.Service { // It may run for days, and all that the person changed meanwhile would count as its doing.
		footprint = snapshot.Footprint{Lasting: []string{fmt.Sprintf("the service %s, and what it has written", spec.ID)}}
	}
	if _, err := scope.RunInSpan(ctx, runner, spec.command(run.Home), command, spec.span(), footprint); err != nil {
		return wire.Outcome{}, err
	}
	return outcome(ctx, run)
}

// WindDown ends the command of a task whose workflow has been cancelled, and returns how the task ended.
func WindDown(ctx context.Context, run runs.Run, runner commands.Runner) (wire.Outcome, error) {
	if err := endCommand(ctx, run.Home, runner, run.ID); err != nil {
		return wire.Outcome{}, err
	}
	return outcome(ctx, run)
}

func endCommand(ctx context.Context, h home.Home, runner commands.Runner, id skeptype.ID) error {
	spec, err := Find(h, id)
	if err != nil || spec.IsAgent() {
		return err
	}
	exit, err := runner.Stop(ctx, spec.command(h), "stopped with its owner, or by an operator")
	if err != nil {
		return err
	}
	scope, err := session.ScopeForCleanup(runs.Run{Client: runs.Client{Home: h}, ID: id})
	if err != nil {
		return err
	}
	return scope.EndSpan(ctx, spec.span(), exit.LastAlive())
}

func outcome(ctx context.Context, run runs.Run) (wire.Outcome, error) {
	report, err := Status(ctx, run.Client, run.ID)
	if err == nil && !report.Status.Ended() { // Its files are damaged.
		report.Status = skeptype.Failed
	}
	return wire.Outcome{Status: report.Status, Error: report.Error}, err
}

// Stop ends a task, or keeps it from starting. With force, a command gets no time to tidy up.
func Stop(ctx context.Context, r runs.Client, id skeptype.ID, force bool) error {
	spec, err := Find(r.Home, id)
	if err != nil && !disk.IsDamage(err) {
		return err
	}
	grace := keeper.Grace
	if force {
		grace = 0
	}
	// In a cluster, a command that is not on this host is ended by its workflow.
	if !spec.IsAgent() && (!r.Home.External() || spec.command(r.Home).Claimed()) {
		if _, err := spec.command(r.Home).Stop(ctx, "stopped on request", grace); err != nil && !disk.IsDamage(err) {
			return err
		}
	}
	return r.Stop(ctx, id)
}
