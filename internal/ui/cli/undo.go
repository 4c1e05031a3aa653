package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/ui/undos"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// undoFlags is the flags that undo and redo share.
type undoFlags struct{ dryRun, yes bool }

func (f *undoFlags) addTo(command *cobra.Command) {
	command.Flags().BoolVar(&f.dryRun, "dry-run", false, "show what would change, and change nothing")
	command.Flags().BoolVarP(&f.yes, "yes", "y", false, "on a terminal, do not ask first")
}

func (a *app) undoCommand() *cobra.Command {
	var (
		options client.UndoOptions
		shared  undoFlags
	)
	command := &cobra.Command{
		Use: "undo ID", Short: "Take back a session's last prompt, with its messages and its changes to files",
		Long: "Take back a session's last prompt, with its messages and its changes to files.\n\n" +
			"On a terminal it shows the files first, and asks. A file that has changed since is skipped and named, " +
			"and the exit code is then 3. Git's index, stash and branches stay as they are. So do the files that git ignores, " +
			"and all that commands did outside the project.",
		Example: `  skep undo fix
  skep undo fix --turns 3 --dry-run
  skep redo fix`,
		Args: oneID,
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			id := client.ID(args[0])
			return a.confirmAndUndo(ctx, shared, undoWords{verb: "Undo", done: "Undone", wayBack: "redo"},
				func(step client.Confirmation) (skeptype.Undo, error) {
					options.Confirmation = step
					return c.Undo(ctx, id, options)
				})
		}),
	}
	flags := command.Flags()
	flags.Var((*countFlag)(&options.Turns), "turns", "take back the last `N` prompts (default 1)")
	flags.BoolVar(&options.KeepFiles, "keep-files", false, "take back only the messages")
	flags.BoolVar(&options.KeepMessages, "keep-messages", false, "take back only the changes to files")
	command.MarkFlagsMutuallyExclusive("keep-files", "keep-messages")
	shared.addTo(command)
	return command
}

func (a *app) redoCommand() *cobra.Command {
	var (
		options client.RedoOptions
		shared  undoFlags
	)
	command := &cobra.Command{
		Use: "redo ID", Short: "Take back a session's last undo",
		Long: "Take back a session's last undo. If the session has had a prompt since, only the files come back.",
		Args: oneID,
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			return a.confirmAndUndo(ctx, shared, undoWords{verb: "Redo", done: "Redone"},
				func(step client.Confirmation) (skeptype.Undo, error) {
					options.Confirmation = step
					return c.Redo(ctx, client.ID(args[0]), options)
				})
		}),
	}
	command.Flags().Var((*countFlag)(&options.Skip), "skip", "pass over the latest `N` undos, and take back the one before them")
	shared.addTo(command)
	return command
}

type undoWords struct{ verb, done, wayBack string }

// confirmAndUndo asks a person first, and then does only what they were shown.
func (a *app) confirmAndUndo(
	ctx context.Context, flags undoFlags, words undoWords, do func(client.Confirmation) (skeptype.Undo, error),
) error {
	var shown skeptype.Undo
	if keyboard := a.keyboard(); keyboard != nil && !flags.yes && !flags.dryRun {
		var err error
		if shown, err = do(client.Confirmation{DryRun: true}); err != nil {
			return err
		}
		a.notef("%s", strings.Join(undoLines(shown), "\n"))
		if !a.confirm(ctx, keyboard, fmt.Sprintf("%s %s?", words.verb, undos.Count(shown))) {
			a.notef("Nothing was changed.")
			return cmp.Or(ctx.Err(), error(exitFailed))
		}
	}
	result, err := do(client.Confirmation{DryRun: flags.dryRun, Cursor: shown.Cursor})
	if err != nil {
		if ctx.Err() != nil && !flags.dryRun {
			a.notef("If it had begun, the engine finishes it.")
		}
		return err
	}
	if a.json {
		err = printJSON(a.console, result)
	} else if lines := undoLines(result); !slices.Equal(lines, undoLines(shown)) {
		a.printf("%s", strings.Join(lines, "\n"))
	}
	if flags.dryRun {
		a.notef("That would %s %s. Nothing was changed.", strings.ToLower(words.verb), undos.Count(result))
		return err
	}
	a.notef("%s: %s.", words.done, undos.Count(result))
	if words.wayBack != "" {
		a.notef("To take that back: skep %s %s", words.wayBack, wire.Root(result.SessionID))
	}
	if err == nil && result.Incomplete {
		return exitPartial
	}
	return err
}

// undoLines has the caveats last, where a long list of files does not scroll them away.
func undoLines(undo skeptype.Undo) []string {
	return slices.Concat(undos.Prompts(undo), undos.Files(undo), undos.Caveats(undo))
}

// confirm is false for anything but a yes, and for Ctrl-C.
func (a *app) confirm(ctx context.Context, keyboard *os.File, question string) bool {
	fmt.Fprint(a.err, question+" y or n: ")
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(keyboard).ReadString('\n')
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-typed:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}

func (a *app) forkCommand() *cobra.Command {
	var options client.ForkOptions
	command := &cobra.Command{
		Use: "fork ID", Short: "Make a new session with a copy of another's conversation, and print its id",
		Long: "Make a new session with a copy of another's conversation and settings, and print its id.\n\n" +
			"The two work in the same directory, whose files stay as they are. Either can be removed without harm to the other.",
		Example: `  skep fork fix --id fix-b
  skep attach "$(skep fork fix --turns 2)"`,
		Args: oneID,
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			fork := func(ctx context.Context, c *client.Client) (client.Receipt, error) {
				return c.Fork(ctx, client.ID(args[0]), options)
			}
			receipt, err := a.withWarning(fork)(ctx, c)
			if err != nil {
				return err
			}
			return a.printID(ctx, c, receipt.ID)
		}),
	}
	command.Flags().StringVar((*string)(&options.NewID), "id", "", "the new session's `ID`")
	command.Flags().Var((*countFlag)(&options.Turns), "turns", "leave out the last `N` prompts")
	return command
}
