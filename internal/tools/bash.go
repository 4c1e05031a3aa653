package tools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
)

type bashArgs struct {
	Line    string `json:"command" jsonschema:"The command, for bash -c."`
	Cwd     string `json:"cwd,omitempty" jsonschema:"Where to run it; the working directory by default."`
	Name    string `json:"name,omitempty" jsonschema:"A few words that name a background task."`
	Timeout millis `json:"timeout,omitempty"`

	Background  bool `json:"run_in_background,omitempty" jsonschema:"Return a task at once, and be told when it ends."`
	Unsandboxed bool `json:"unsandboxed,omitempty"`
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
			"timeout": fmt.Sprintf(
				"In milliseconds; %d by default, and longer in the background, where you may ask for days.",
				foregroundTimeout.Milliseconds()),
			"unsandboxed": "Ask the person to let this one command run outside the sandbox.",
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
			return name != "command" && name != "cwd" && name != "timeout"
		})
		parameters["command"] = schema{
			Type: "string", Description: "The command, for bash -c. It can only read, and has no network.",
		}
	}
	return true
}

func (a bashArgs) action(in *Invocation) permission.RunCommand {
	return permission.RunCommand{Line: a.Line, Dir: in.abs(a.Cwd), Unsandboxed: a.Unsandboxed}
}

func concludeBash(ctx context.Context, in *Invocation, a bashArgs) (Result, error) {
	if a.Background {
		return in.taskStarted(ctx, in.taskID())
	}
	exit, err := in.Commands.Stop(ctx, in.command(), "interrupted")
	if err != nil {
		return Result{}, err
	}
	return commandResult(in.command(), exit)
}

func (in *Invocation) command() keeper.Command {
	return keeper.Command{Home: in.Home, Owner: in.Agent, Key: in.Key}
}

func runBash(ctx context.Context, in *Invocation, a bashArgs) (Result, error) {
	if a.Background {
		return in.startCommand(a)
	}
	spec := in.CommandSpec(a.action(in))
	spec.Timeout = cmp.Or(a.Timeout.duration(), foregroundTimeout)
	spec.OutputCap = foregroundCap
	exit, err := in.Commands.Run(ctx, in.command(), spec)
	if err != nil {
		return Result{}, err
	}
	result, err := commandResult(in.command(), exit)
	if spec.Sandbox != nil && exit.Code != 0 && sandboxDenial.MatchString(result.Text) {
		result.Text += "\n[Note: the sandbox may be the cause.]"
	}
	return result, err
}

var sandboxDenial = regexp.MustCompile(`(?i)permission denied|not permitted|EACCES`)

func bashNeeds(_ context.Context, in *Invocation, a bashArgs) (need, error) {
	if commands.HasBegun(in.command()) {
		return need{}, nil // A command that was started is found again, whatever has changed since.
	}
	detail := a.Line
	if a.Cwd != "" {
		detail = fmt.Sprintf("# in %q\n%s", in.abs(a.Cwd), detail)
	}
	return permissionTo(a.action(in), detail), a.check(in)
}

func (a bashArgs) check(in *Invocation) error {
	if strings.TrimSpace(a.Line) == "" {
		return wire.Invalidf("the command is empty")
	}
	if len(a.Line) > maxCommandBytes {
		return wire.Invalidf("the command is over %d KB: write it to a file, and run that", (maxCommandBytes+1)>>10)
	}
	if info, err := os.Stat(in.abs(a.Cwd)); err != nil || !info.IsDir() {
		return wire.Invalidf("%s is not a folder: give a cwd that exists", in.abs(a.Cwd))
	}
	if session.IsReadOnly(in.Type) && (a.Background || a.Unsandboxed) {
		return wire.Invalidf("you may only read, so your commands run in the foreground and in the sandbox")
	}
	return notNegative("timeout", a.Timeout)
}

func commandResult(command keeper.Command, exit keeper.Exit) (Result, error) {
	output, err := command.Output(keeper.Stdout)
	printed := output.String()
	result := Result{Text: cmp.Or(printed, "(The command succeeded, with no output.)")}
	if problem := commandProblem(exit); problem != "" {
		result = failure(strings.TrimSuffix(problem+"\n"+printed, "\n"))
	}
	if exit.Cause == keeper.Exited && exit.Reason != "" {
		result.Text += "\n[Note: " + exit.Reason + ".]"
	}
	return result, err
}

func commandProblem(exit keeper.Exit) string {
	switch exit.Cause {
	case keeper.TimedOut:
		return "the command " + exit.Reason +
			", and was killed. If it needs longer, raise its timeout or use run_in_background."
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
