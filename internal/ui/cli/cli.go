// Package cli is the skep command. Results go to standard output, and progress to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/engine"
)

// exitCode is the code that skep exits with. As an error, it means that nothing more is to be printed.
type exitCode int

const (
	exitFailed      exitCode = 1
	exitUsage       exitCode = 2
	exitPartial     exitCode = 3
	exitRefused     exitCode = 4
	exitInterrupted exitCode = 130
)

func (e exitCode) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// app is what the commands share.
type app struct {
	console
	json          bool
	flagsAreValid bool     // The command line has passed cobra's own checks.
	warned        []string // a swarm's warnings that its start has printed
}

// Main runs a command line, and returns the exit code.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends the command at once.
	a := &app{console: newConsole()}
	out := &watchedWriter{Writer: a.out}
	a.out = out
	root := a.root()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)

	if code, said := errors.AsType[exitCode](err); said || err == nil {
		return int(code)
	}
	if ctx.Err() != nil {
		return int(exitInterrupted)
	}
	// A mistyped command makes its flags unknown too, and cobra would complain of those.
	words := command.Flags().Args()
	if meant := meantCommand(command, words, false); meant != "" && !a.flagsAreValid {
		err = errUnknownCommand(command, words[0], meant)
	}
	a.notef("skep: %v", err)
	if !a.flagsAreValid {
		a.notef("Run \"%s --help\" for usage.", command.CommandPath())
	} else if !errors.Is(err, client.ErrInvalid) {
		return int(exitFailed)
	}
	if asksForJSON(args) && !out.used.Load() {
		_ = printJSON(a.console, usageError{Error: err.Error(), ExitCode: exitUsage})
	}
	return int(exitUsage)
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use: "skep", Short: "A terminal coding agent whose work cannot be lost", Version: engine.Version(),
		Example: `  skep
  skep demo
  skep run --swarm "Review each package, then summarise"
  git ls-files '*.md' | skep swarm --type explore --template "Proofread {{item}}" --items -`,
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			err := errors.Join(command.ValidateRequiredFlags(), command.ValidateFlagGroups())
			a.flagsAreValid = err == nil
			if a.flagsAreValid {
				a.warnOfUselessFlags(command)
			}
			return err
		},
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as one JSON value")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	cobra.EnableCommandSorting = false
	group("Start work:", a.runCommand(), a.chatCommands(root), a.swarmCommand(), a.pipelineCommand(), a.resumeCommand(),
		a.forkCommand(), a.cronCommand())
	group("Follow and end it:", a.lsCommand(), a.statusCommand(), a.logCommand(), a.waitCommand(), a.stopCommand(),
		a.rmCommand(), a.pruneCommand(), a.taskCommand())
	group("Review and land it:", a.diffCommand(), a.undoCommand(), a.redoCommand(), a.reviewCommand(), a.mergeCommand())
	group("Permit it:", a.approvalsCommand(), a.approveCommand(), a.denyCommand(), a.permissionCommand(),
		a.trustCommand(), a.untrustCommand())
	group("Operate it:", a.uiCommand(), a.workerCommand(), a.backupCommand())
	group("Set up:", a.demoCommand(), a.doctorCommand(), a.modelsCommand(), a.mcpCommand(), a.acpCommand(),
		a.engineCommand(), a.versionCommand())
	root.AddCommand(keeperCommand())
	return root
}

// commandGroup is a command that only holds others. Cobra would answer an unknown one with help, and success.
func commandGroup(use, short string, children ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs, RunE: func(c *cobra.Command, _ []string) error { return c.Help() },
	}
	command.AddCommand(children...)
	return command
}

// withClient adapts a function to cobra, and gives it a client of the user's home.
func withClient(run func(context.Context, *client.Client, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		c, err := newClient("")
		if err != nil {
			return err
		}
		defer c.Close()
		return run(command.Context(), c, args)
	}
}

func newClient(home string) (*client.Client, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return client.New(client.Options{Home: home, Binary: binary})
}
