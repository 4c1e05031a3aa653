// Package hooks runs a session's hooks through the keeper, so that each runs once however often it is asked for.
package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/skep/skep/internal/extension/hook"
	"github.com/skep/skep/internal/extension/trust"
	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/skeptype"
)

// Runner runs the hooks of one agent.
type Runner struct {
	Scope    session.Scope
	Commands commands.Runner
	Agent    skeptype.ID
}

// Occasion is one moment at which hooks run.
type Occasion struct {
	// Key is the same at each attempt, and at no other occasion.
	Key   wire.EffectKey
	Input hook.Input
	// Names are what a matcher is held to.
	Names []string
}

const outputCap = 4 << 20

func (r Runner) matching(at Occasion) []hook.Hook {
	return r.Scope.Hooks().Matching(at.Input.Event, at.Names...)
}

// readyHook is a hook that may run, with the script that is to run for it.
type readyHook struct {
	hook.Hook
	script string
}

// runnable lists the hooks that are trusted, or have begun. One that two files have is listed once.
func (r Runner) runnable(at Occasion) (hooks []readyHook) {
	for _, each := range r.matching(at) {
		command := r.command(at, each)
		if slices.ContainsFunc(hooks, func(other readyHook) bool { return r.command(at, other.Hook) == command }) {
			continue
		}
		if each.Folder == "" || commands.HasBegun(command) {
			hooks = append(hooks, readyHook{each, each.Command})
		} else if standing := r.checkTrust(each); standing.Status == skeptype.Trusted {
			hooks = append(hooks, readyHook{each, standing.Script})
		}
	}
	return hooks
}

func (r Runner) command(at Occasion, h hook.Hook) keeper.Command {
	key := wire.HashOf(string(at.Key), string(h.Event), h.Folder, h.Command, strconv.FormatBool(h.IsAsync))
	return keeper.Command{Home: r.Scope.Home, Owner: r.Agent, Key: wire.EffectKey(key)}
}

// Run runs an occasion's hooks side by side, or finds them again. If ctx ends, they go on.
func (r Runner) Run(ctx context.Context, at Occasion) (hook.Verdict, error) {
	return r.runAll(ctx, at, r.runnable(at))
}

func (r Runner) runAll(ctx context.Context, at Occasion, hooks []readyHook) (all hook.Verdict, _ error) {
	verdicts := make([]hook.Verdict, len(hooks))
	var running errgroup.Group
	for i, each := range hooks {
		running.Go(func() (err error) {
			verdicts[i], err = r.runOne(ctx, at, each)
			return err
		})
	}
	err := running.Wait()
	for _, verdict := range verdicts {
		all = all.With(verdict)
	}
	return all, err
}

// RunInSpan is Run between two snapshots, so that an undo also takes back what a formatter has done.
func (r Runner) RunInSpan(ctx context.Context, at Occasion, footprint snapshot.Footprint) (hook.Verdict, error) {
	hooks := r.runnable(at)
	if len(hooks) == 0 {
		return hook.Verdict{}, nil
	}
	if err := r.Scope.BeginSpan(ctx, r.span(at), footprint); err != nil {
		return hook.Verdict{}, err
	}
	verdict, err := r.runAll(ctx, at, hooks)
	if err != nil {
		return verdict, err
	}
	return verdict, r.endSpan(ctx, at)
}

func (r Runner) span(at Occasion) snapshot.Call {
	key := wire.HashOf(string(at.Key), string(at.Input.Event))
	return snapshot.Call{Owner: r.Agent, Key: wire.EffectKey(key), Label: string(at.Input.Event) + " hooks"}
}

// endSpan ends it as of the last hook's exit, which may be long before the engine came back.
func (r Runner) endSpan(ctx context.Context, at Occasion) error {
	var last time.Time
	for _, each := range r.matching(at) {
		if exit, ended, _ := r.command(at, each).Exit(); ended && exit.LastAlive().After(last) {
			last = exit.LastAlive()
		}
	}
	return r.Scope.EndSpan(ctx, r.span(at), last)
}

// Stop ends an occasion's hooks, or sees to it that they never start.
func (r Runner) Stop(ctx context.Context, at Occasion) (err error) {
	matching := r.matching(at)
	for _, each := range matching {
		_, stopErr := r.Commands.Stop(ctx, r.command(at, each), "interrupted")
		err = cmp.Or(err, stopErr)
	}
	if err != nil || len(matching) == 0 {
		return err
	}
	return r.endSpan(ctx, at)
}

func (r Runner) runOne(ctx context.Context, at Occasion, h readyHook) (hook.Verdict, error) {
	command := r.command(at, h.Hook)
	isFoundAgain := commands.HasBegun(command)
	spec := r.spec(h, at.Input)
	if h.Event == wire.SessionStart {
		variables := r.envFile(command)
		spec.Env = append(spec.Env, "CLAUDE_ENV_FILE="+variables)
		defer r.warnOfVariables(h.Hook, variables)
	}
	exit, err := r.Commands.Run(ctx, command, spec)
	if err != nil {
		return hook.Verdict{}, err
	}
	stdout, outErr := commands.Find(command).Output(keeper.Stdout)
	stderr, errErr := commands.Find(command).Output(keeper.Stderr)
	if err := cmp.Or(outErr, errErr); err != nil {
		return hook.Verdict{}, err
	}
	verdict, failure := judge(h.Hook, exit, r.Scope.Caller.Redact(stdout.String()), r.Scope.Caller.Redact(stderr.String()))
	if failure != nil {
		said := fmt.Sprintf("%s has failed, and blocks nothing: %v", h.Name(), failure)
		if blame := spec.Sandbox.Blame(stderr.String()); blame != "" {
			said += " (" + blame + ")"
		}
		r.Scope.WarnOfFailure(h.Name(), said)
	}
	if verdict.Notice != "" && !isFoundAgain {
		r.Scope.Tell(h.Name() + " says: " + verdict.Notice)
	}
	return verdict, nil
}

func judge(h hook.Hook, exit keeper.Exit, stdout, stderr string) (hook.Verdict, error) {
	isGuard := (h.Event == wire.PreToolUse || h.Event == wire.UserPromptSubmit) && !h.IsAsync
	switch {
	case exit.Cause == keeper.Exited:
		return h.Judge(exit.Code, stdout, stderr)
	case isGuard && exit.Cause != keeper.TimedOut && exit.Cause != keeper.NotStarted:
		// It cannot run twice, and a reboot must not be a way past it.
		return hook.Verdict{Block: "it was interrupted before it had answered, so try again"}, nil
	}
	return hook.Verdict{}, errors.New(cmp.Or(exit.Reason, "it was interrupted"))
}

// envFile is where a hook for Claude Code leaves variables for later commands.
func (r Runner) envFile(command keeper.Command) string {
	_ = os.MkdirAll(r.Scope.Home.Temp(r.Agent), 0o700) // Without the folder, only a hook that writes there fails.
	return filepath.Join(r.Scope.Home.Temp(r.Agent), "env-"+string(command.Key))
}

// warnOfVariables is all that skep does with them. An agent can write where a hook can, and so could choose what the
// commands that a person approves really run.
func (r Runner) warnOfVariables(h hook.Hook, file string) {
	if disk.Exists(file) {
		r.Scope.WarnOnce(h.Name() + " has written to CLAUDE_ENV_FILE, which has no effect: export those variables before you start skep")
	}
}

// checkTrust warns of a repository's hook that is not trusted.
func (r Runner) checkTrust(h hook.Hook) trust.Standing {
	item := trust.OfHook(h)
	standing := trust.Check(r.Scope.Places(), item, r.cwd(h))
	switch standing.Status {
	case skeptype.TrustChanged:
		r.Scope.WarnOnce(item.Warning(standing))
	case skeptype.Untrusted:
		r.Scope.WarnOnce(r.Scope.RunnableWarnings()...)
	}
	return standing
}

// cwd is the hook's own folder, or the copy of that in the agent's worktree.
func (r Runner) cwd(h hook.Hook) string {
	up, _ := filepath.Rel(r.Scope.Session.Dir, cmp.Or(h.Folder, r.Scope.Session.Dir))
	return filepath.Join(r.Scope.Dir, up)
}

// spec confines a repository's hook as the session's own commands are, even for an agent that may only read.
// The person's own hooks run as they would in their shell.
func (r Runner) spec(h readyHook, input hook.Input) keeper.Spec {
	spec := keeper.Spec{Script: h.script, Dir: r.cwd(h.Hook), Env: r.Scope.Caller.CommandEnv()}
	project := r.Scope.Session.Dir // A hook with no sandbox must not take its scripts from an agent's worktree.
	if h.Folder != "" {
		project = spec.Dir
		writer := r.Scope
		writer.Type = skeptype.TypeCoder
		spec = writer.CommandSpec(permission.RunCommand{Line: h.script, Dir: spec.Dir})
	}
	if spec.Sandbox != nil && r.Scope.Dir != r.Scope.Session.Dir {
		spec.Sandbox.Write = append(slices.Clip(spec.Sandbox.Write), sandbox.Resolve(r.Scope.Session.Dir))
	}
	spec.Env = append(spec.Env, "CLAUDE_PROJECT_DIR="+project, "SKEP_CHECKOUT="+r.Scope.Session.Dir)
	spec.Timeout, spec.OutputCap, spec.SeparateStderr = h.Timeout, outputCap, true
	input.Session, input.Cwd, input.TranscriptPath = wire.Root(r.Agent), r.Scope.Dir, os.DevNull
	input.PermissionMode = hook.ModeNames[r.Scope.Policy.Mode]
	if r.Agent != r.Scope.Session.ID {
		input.Agent, input.AgentType = r.Agent, r.agentType()
	}
	spec.Input = text.JSON(input, "") + "\n"
	return spec
}

// agentType is the agent's own, which a file may have defined.
func (r Runner) agentType() skeptype.AgentType {
	entry, _, _ := subagent.Find(r.Scope.Home, r.Agent) // A hook can do without it.
	return entry.Agent.Type
}
