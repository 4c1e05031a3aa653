package tools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/edit"
)

type bashArgs struct {
	Line    string `json:"command"`
	Cwd     string `json:"cwd,omitempty"`
	Name    string `json:"name,omitempty" jsonschema:"A few words for a task."`
	Timeout millis `json:"timeout,omitempty"`
	// TimeoutMS is in milliseconds however small it is.
	TimeoutMS millis `json:"timeout_ms,omitempty" jsonschema:"-"`

	Background  bool `json:"run_in_background,omitempty"`
	Service     bool `json:"service,omitempty"`
	Unsandboxed bool `json:"unsandboxed,omitempty" jsonschema:"Ask the person to run it outside the sandbox."`
}

const (
	foregroundTimeout = 2 * time.Minute
	foregroundCap     = 32 << 20
	// Linux takes no longer argument.
	maxCommandBytes = 128<<10 - 1
)

var bash = tool[bashArgs]{
	definition: definition{
		name: "bash", customize: customizeBash,
		parameters: schemaOf[bashArgs](described{
			"timeout": fmt.Sprintf("In milliseconds; %d by default in the foreground.", foregroundTimeout.Milliseconds()),
		}),
	},
	traits:   func(a bashArgs) callTraits { return callTraits{summary: a.Line} },
	needs:    bashNeeds,
	run:      runBash,
	conclude: concludeBash,
}

func customizeBash(parameters fields, scope session.Scope) (offered bool) {
	if session.IsReadOnly(scope.Type) {
		maps.DeleteFunc(parameters, func(name string, _ schema) bool {
			return !slices.Contains([]string{"command", "cwd", "timeout"}, name)
		})
	}
	return true
}

// timeout is zero if none was given. Kimi Code counts in seconds, and nobody means a command to get less than one.
func (a bashArgs) timeout() time.Duration {
	if 0 < a.Timeout && a.Timeout < 1000 {
		return time.Duration(a.Timeout) * time.Second
	}
	return cmp.Or(a.Timeout, a.TimeoutMS).duration()
}

func (a bashArgs) isTask() bool { return a.Background || a.Service }

func (a bashArgs) action(in *Invocation) permission.RunCommand {
	return permission.RunCommand{Line: a.Line, Dir: in.abs(a.Cwd), Unsandboxed: a.Unsandboxed, ReadOnly: in.onlyReads}
}

func concludeBash(ctx context.Context, in *Invocation, a bashArgs) (Result, error) {
	if a.isTask() {
		return in.taskStarted(ctx, in.taskID())
	}
	exit, err := in.Commands.Stop(ctx, in.command(), "interrupted")
	if err != nil {
		return Result{}, err
	}
	return in.commandResult(exit)
}

func (in *Invocation) command() keeper.Command {
	return keeper.Command{Home: in.Home, Owner: in.Agent, Key: in.Key}
}

func runBash(ctx context.Context, in *Invocation, a bashArgs) (Result, error) {
	if a.isTask() {
		return in.startCommand(a)
	}
	spec := in.CommandSpec(a.action(in))
	spec.Timeout = cmp.Or(a.timeout(), foregroundTimeout)
	spec.OutputCap = foregroundCap
	exit, err := in.Commands.Run(ctx, in.command(), spec)
	if err != nil {
		return Result{}, err
	}
	result, err := in.commandResult(exit)
	if note := in.noteOn(a, spec, exit, result.Text); note != "" {
		result.Text = strings.TrimSuffix(result.Text, "\n") + "\n[Note: " + note + ".]"
	}
	return result, err
}

var bareCd = regexp.MustCompile(`^\s*cd +[^\s;&|]+\s*$`)

// noteOn tells the model what a command's own output does not.
func (in *Invocation) noteOn(a bashArgs, spec keeper.Spec, exit keeper.Exit, output string) string {
	// A later command, such as the tail that it is piped into, hides the exit code of one that failed.
	mayHaveFailed := exit.Code != 0 || strings.ContainsAny(a.Line, "|;\n") && !in.onlyReads
	var blame string
	if mayHaveFailed {
		blame = spec.Sandbox.Blame(output)
	}
	switch {
	case strings.Contains(a.Line, edit.PatchStart) && strings.Contains(output, "apply_patch: command not found"):
		return "the patch was not applied: send it in a call that does nothing else"
	case blame != "":
		return blame + in.wayOutOfSandbox()
	case bareCd.MatchString(a.Line):
		return "each call is a new shell, so a cd does not last: give cwd instead"
	case exit.Cause == keeper.TimedOut && a.Timeout >= 1000 && a.Timeout < 10_000:
		return "a timeout of 1000 or more is in milliseconds"
	}
	return ""
}

func (in *Invocation) wayOutOfSandbox() string {
	if session.IsReadOnly(in.Type) {
		return ". To build what writes in the project, copy that to $TMPDIR"
	}
	return ". If the task needs more, call again with unsandboxed"
}

func bashNeeds(ctx context.Context, in *Invocation, a bashArgs) (need, error) {
	if commands.HasBegun(in.command()) {
		return need{}, nil // A command that was started is found again, whatever has changed since.
	}
	detail := a.Line
	if a.Cwd != "" {
		detail = fmt.Sprintf("# in %q\n%s", sandbox.Resolve(in.abs(a.Cwd)), detail)
	}
	if a.Service {
		detail = "# as a service, which runs until it is stopped\n" + detail
	}
	if err := a.check(ctx, in); err != nil {
		return need{}, err
	}
	in.onlyReads = in.Guard().OnlyReads(a.action(in))
	needed := permissionTo(a.action(in), detail)
	if a.isTask() {
		return needed, nil // The task takes its own snapshots.
	}
	return needed.changing(in.FootprintOf(a.action(in))), nil
}

func (a bashArgs) check(ctx context.Context, in *Invocation) error {
	info, err := os.Stat(in.abs(a.Cwd))
	switch {
	case strings.TrimSpace(a.Line) == "":
		return wire.Invalidf("the command is empty")
	case len(a.Line) > maxCommandBytes:
		return wire.Invalidf("the command is over %d KB: write it to a file, and run that", (maxCommandBytes+1)>>10)
	case err != nil:
		return fmt.Errorf("the cwd is not a folder: %w", in.explainPathError(ctx, in.abs(a.Cwd), err))
	case !info.IsDir():
		return wire.Invalidf("%s is not a folder: give a cwd that is", in.abs(a.Cwd))
	case session.IsReadOnly(in.Type) && (a.isTask() || a.Unsandboxed):
		return wire.Invalidf("you may only read, so your commands run in the foreground and in the sandbox")
	case a.Timeout != 0 && a.TimeoutMS != 0 && a.timeout() != a.TimeoutMS.duration():
		return wire.Invalidf("there are two timeouts: give only timeout, in milliseconds")
	}
	return notNegative("timeout", min(a.Timeout, a.TimeoutMS))
}

func (in *Invocation) commandResult(exit keeper.Exit) (Result, error) {
	output, err := in.command().Output(keeper.Stdout)
	printed := keeper.ForModel(output.String())
	result := Result{Text: cmp.Or(printed, "(The command succeeded, with no output.)")}
	if problem := in.commandProblem(exit); problem != "" {
		result = failure(strings.TrimSuffix(problem+"\n"+printed, "\n"))
	}
	if exit.Cause == keeper.Exited && exit.Reason != "" {
		result.Text += "\n[Note: " + exit.Reason + ".]"
	}
	result.stopped = exit.LastAlive()
	return result, err
}

func (in *Invocation) commandProblem(exit keeper.Exit) string {
	switch exit.Cause {
	case keeper.TimedOut:
		problem := "the command " + exit.Reason + ", and was killed. If it needs longer, raise its timeout"
		if session.IsReadOnly(in.Type) {
			return problem + "."
		}
		return problem + " or use run_in_background. For a server, use service."
	case keeper.Stopped, keeper.Lost:
		return "the command was interrupted, and may have partly run. Check what it did before you run it again."
	case keeper.NotStarted, keeper.Prevented:
		return "the command did not start: " + exit.Reason
	}
	if exit.Code != 0 {
		return fmt.Sprintf("exit code %d", exit.Code)
	}
	return ""
}
