package session

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/skeptype"
)

// Snapshots is the record of what calls have changed in the session's project.
func (s Scope) Snapshots() snapshot.Repository {
	return snapshot.Of(s.Home, s.Session.Dir, s.Caller.CommandEnv())
}

// TakesSnapshots is false where no undo could reach them: on a pool's worker, and in a home that lasts for one run.
func (s Scope) TakesSnapshots() bool {
	return s.Caller.Config.Snapshots && !s.isOnPool && !s.Home.IsScratch()
}

// FootprintOf says what a command of the scope's agent may change.
func (s Scope) FootprintOf(command permission.RunCommand) snapshot.Footprint {
	if IsReadOnly(s.Type) || command.ReadOnly || s.Guard().IsListedReader(command) {
		return snapshot.Footprint{}
	}
	return snapshot.Footprint{AnyFile: true, Lasting: snapshot.LastingIn(s.Caller.Redact(command.Line))}
}

// BeginSpan takes the snapshot before a call. The commands of a running swarm share one span, which the first of them
// opens. What an agent does in its own worktree is on its branch, and needs none.
func (s Scope) BeginSpan(ctx context.Context, call snapshot.Call, footprint snapshot.Footprint) error {
	if footprint.IsEmpty() || !s.TakesSnapshots() {
		return nil
	}
	repository := s.Snapshots()
	shared, isRunning := swarmSpan(s.Home, swarmOf(call.Owner))
	switch {
	case s.Dir != s.Session.Dir:
		if err := noteBranches(ctx, repository, shared); err != nil {
			return err
		}
		footprint.AnyFile = false
		footprint.Paths = slices.DeleteFunc(slices.Clone(footprint.Paths), func(path string) bool {
			return !sandbox.Within(sandbox.Resolve(path), sandbox.Resolve(s.Session.Dir)) || sandbox.Within(path, s.Dir)
		})
	case isRunning && (footprint.AnyFile || repository.HasBegun(shared)): // An edit too may be the first after a downtime.
		if err := repository.Begin(ctx, shared, snapshot.Footprint{AnyFile: true}); err != nil {
			return err
		}
		repository.NoteWork(shared, time.Now())
		footprint.AnyFile = false
	}
	if footprint.IsEmpty() {
		return nil
	}
	call.Label = text.OneLine(s.Caller.Redact(call.Label), 80)
	return repository.Begin(ctx, call, footprint)
}

// noteBranches records that a launch of a swarm has made branches, which an undo leaves.
func noteBranches(ctx context.Context, repository snapshot.Repository, launch snapshot.Call) error {
	launch.Key += "-branches"
	if launch.Owner == "" {
		return nil
	}
	if err := repository.Begin(ctx, launch, snapshot.Footprint{Lasting: []string{"the branches of " + launch.Label}}); err != nil {
		return err
	}
	return repository.End(ctx, launch, time.Time{})
}

// EndSpan takes the snapshot after a call, if it had one before. stopped is when it ended, if that is known.
func (s Scope) EndSpan(ctx context.Context, call snapshot.Call, stopped time.Time) error {
	repository := s.Snapshots()
	if shared, isRunning := swarmSpan(s.Home, swarmOf(call.Owner)); isRunning {
		repository.NoteWork(shared, stopped)
	}
	if repository.HasBegun(call) {
		return repository.End(ctx, call, stopped)
	}
	return nil
}

// RunInSpan runs a command that is no tool's call, or finds it again, between its two snapshots.
func (s Scope) RunInSpan(
	ctx context.Context, runner commands.Runner, command keeper.Command, spec keeper.Spec,
	span snapshot.Call, footprint snapshot.Footprint,
) (keeper.Exit, error) {
	if !commands.HasBegun(command) {
		if err := s.BeginSpan(ctx, span, footprint); err != nil {
			return keeper.Exit{}, err
		}
	}
	exit, err := runner.Run(ctx, command, spec)
	if err != nil {
		return exit, err
	}
	return exit, s.EndSpan(ctx, span, exit.LastAlive())
}

// CloseSpan is EndSpan for a call that was cut off. An attempt that has yet to hear of that then opens no span.
func (s Scope) CloseSpan(ctx context.Context, call snapshot.Call, stopped time.Time) error {
	if err := s.EndSpan(ctx, call, stopped); err != nil || !s.TakesSnapshots() {
		return err
	}
	return s.Snapshots().End(ctx, call, stopped)
}

// EndSwarmSpan takes the snapshot after a swarm's launch, whose agents have all ended.
func EndSwarmSpan(ctx context.Context, run runs.Run) error {
	scope, err := ScopeForCleanup(run)
	if err != nil {
		return err
	}
	shared, _ := swarmSpan(run.Home, run.ID)
	return scope.CloseSpan(ctx, shared, time.Time{})
}

// swarmOf names the swarm of an agent, or of an agent's task. It is empty if there is none.
func swarmOf(id skeptype.ID) skeptype.ID {
	for ; id != ""; id = wire.Parent(id) {
		if swarm, _, isMember := wire.Member(id); isMember {
			return swarm
		}
	}
	return ""
}

// swarmSpan names the span of a swarm's latest launch.
func swarmSpan(h home.Home, swarm skeptype.ID) (_ snapshot.Call, isRunning bool) {
	if swarm == "" {
		return snapshot.Call{}, false
	}
	record, found, _ := runs.RecordFile(h, swarm).Read()
	key := wire.EffectKey(wire.HashOf(string(swarm), strconv.Itoa(record.Launches)))
	return snapshot.Call{Owner: swarm, Key: key, Label: "swarm " + string(swarm)}, found && record.Outcome == nil
}

// Sight holds what an agent has seen of a file. The file tools keep it, and an undo forgets it with the messages.
func Sight(h home.Home, agent skeptype.ID, path string) store.Blob {
	return store.Work(h, agent).At("sight-" + string(wire.HashOf(sandbox.Resolve(path))))
}
