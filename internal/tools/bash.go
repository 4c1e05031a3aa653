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
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
)

type bashArgs struct {
	Command string `json:"command"`
	Cwd     string `json:"cwd"`
	Timeout millis `json:"timeout"`

	Background bool   `json:"run_in_background"`
	Name       string `json:"name"`
	Outside    bool   `json:"unsandboxed"`
}

const (
	foregroundTimeout = 2 * time.Minute
	foregroundCap     = 32 << 20
	// Linux takes no longer argument.
	maxCommandBytes = 128<<10 - 1
)

var (
	cwdField  = str("Where to run it; the working directory by default.")
	nameField = str("A few words that name a background task.")
)

var bash = tool[bashArgs]{
	definition: definition{name: "bash", customize: customizeBash, parameters: object(fields{
		"command": str("The command, for bash -c."),
		"cwd":     cwdField,
		"timeout": integer(fmt.Sprintf("In milliseconds; %d by default, and longer in the background, where you may ask for days.", foregroundTimeout.Milliseconds())),

		"run_in_background": boolean("Return a task at once, and be told when it ends."),
		"name":              nameField,
		"unsandboxed":       boolean("Ask the person to let this one command run outside the sandbox."),
	}, "command")},
	traits:   func(a bashArgs) callTraits { return callTraits{summary: a.Command} },
	run:      runBash,
	conclude: concludeBash,
}

func customizeBash(parameters fields, setting Setting) (offered bool) {
	if ReadOnly(setting.Type) {
		maps.DeleteFunc(parameters, func(name string, _ schema) bool { return name != "command" && name != "cwd" && name != "timeout" })
		parameters["command"] = str("The command, for bash -c. It can only read, and has no network.")
	}
	return true
}

func (a bashArgs) command(in *Invocation) permission.RunCommand {
	return permission.RunCommand{Line: a.Command, Dir: in.abs(a.Cwd), Unsandboxed: a.Outside}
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
	return keeper.Command{Home: in.Ledger.Home, Owner: in.Agent, Key: in.Key}
}

func runBash(ctx context.Context, in *Invocation, a bashArgs) (Result, error) {
	// A command that was started is found again, whatever has changed since.
	if !commands.HasBegun(in.command()) {
		if err := in.checkCommand(a); err != nil {
			return Result{}, err
		}
	}
	if a.Background {
		return in.startCommand(a)
	}
	spec := in.Command(in.Ledger.Home, a.command(in))
	spec.Timeout, spec.OutputCap = cmp.Or(a.Timeout.duration(), foregroundTimeout), foregroundCap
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

func (in *Invocation) checkCommand(a bashArgs) error {
	if strings.TrimSpace(a.Command) == "" {
		return wire.Invalidf("the command is empty")
	}
	if len(a.Command) > maxCommandBytes {
		return wire.Invalidf("the command is over %d KB: write it to a file, and run that", (maxCommandBytes+1)>>10)
	}
	if info, err := os.Stat(in.abs(a.Cwd)); err != nil || !info.IsDir() {
		return wire.Invalidf("%s is not a folder: give a cwd that exists", in.abs(a.Cwd))
	}
	if ReadOnly(in.Type) && (a.Background || a.Outside) {
		return wire.Invalidf("you may only read, so your commands run in the foreground and in the sandbox")
	}
	if err := notNegative("timeout", a.Timeout); err != nil {
		return err
	}
	shown := a.Command
	if a.Cwd != "" {
		shown = fmt.Sprintf("# in %q\n%s", in.abs(a.Cwd), shown)
	}
	return in.permit(in.guard().Run(a.command(in)), showing(shown))
}

func commandResult(command keeper.Command, exit keeper.Exit) (Result, error) {
	output, err := command.Output(keeper.Stdout)
	printed := output.String()
	if problem := commandProblem(exit); problem != "" {
		printed = strings.TrimSuffix("Error: "+problem+"\n"+printed, "\n")
	} else if printed == "" {
		printed = "(The command succeeded, with no output.)"
	}
	if exit.Cause == keeper.Exited && exit.Reason != "" {
		printed += "\n[Note: " + exit.Reason + ".]"
	}
	return Result{Text: printed}, err
}

func commandProblem(exit keeper.Exit) string {
	switch exit.Cause {
	case keeper.TimedOut:
		return "the command " + exit.Reason + ", and was killed. If it needs longer, raise its timeout or use run_in_background."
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
