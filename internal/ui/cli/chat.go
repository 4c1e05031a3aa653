package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/ui/tui"
	"github.com/skep/skep/internal/wire"
)

// chatCommands makes the root command open the terminal interface, and returns attach.
func (a *app) chatCommands(root *cobra.Command) *cobra.Command {
	var (
		options tui.Options
		latest  bool
	)
	root.Use, root.Args = "skep [PROMPT]", cobra.ArbitraryArgs
	root.RunE = withClient(func(ctx context.Context, c *client.Client, args []string) (err error) {
		meant := meantCommand(root, args, a.outTerm)
		if meant != "" || len(args) > 0 && !strings.Contains(args[0], " ") && !a.outTerm {
			return errUnknownCommand(root, args[0], meant)
		}
		options.Prompt = strings.Join(args, " ")
		if latest {
			options.Session, err = latestChat(ctx, c, options.Settings.Dir)
			if err != nil {
				return err
			}
		}
		return a.chat(ctx, c, options)
	})
	root.Flags().BoolVarP(&latest, "continue", "c", false, "open this directory's latest chat, or else its latest session")
	addSettingsFlags(root, &options.Settings)

	attach := &cobra.Command{
		Use: "attach ID", Short: "Open a session in the terminal interface", Args: cobra.ExactArgs(1),
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			session, err := c.Session(ctx, client.ID(args[0]))
			if err != nil {
				return err
			}
			options.Session = session.SessionID
			return a.chat(ctx, c, options)
		}),
	}
	addSettingsFlags(attach, &options.Settings)
	return attach
}

// latestChat prefers a chat, since a script may have run in the same directory since the person left it.
func latestChat(ctx context.Context, c *client.Client, dir string) (client.ID, error) {
	chats, err := c.ListWith(ctx, client.ListOptions{Limit: 1, Dir: cmp.Or(dir, "."), OnlyChats: true})
	if err != nil || len(chats) == 0 {
		return latestSession(ctx, c, dir)
	}
	return chats[0].SessionID, nil
}

func latestSession(ctx context.Context, c *client.Client, dir string) (client.ID, error) {
	sessions, err := c.ListWith(ctx, client.ListOptions{Limit: 1, Dir: cmp.Or(dir, ".")})
	if err != nil || len(sessions) == 0 {
		return "", cmp.Or(err, wire.Invalidf(`this directory has no session yet: leave out -c to start one`))
	}
	return sessions[0].SessionID, nil
}

func (a *app) chat(ctx context.Context, c *client.Client, options tui.Options) error {
	if !a.outTerm || !isTerminal(os.Stdin) {
		return wire.Invalidf(
			`the interface needs a terminal: "skep run PROMPT" works without one, and "skep --help" lists the commands`)
	}
	id := cmp.Or(options.Session, client.NewID())
	if _, err := c.Preview(id, options.Settings); errors.Is(err, client.ErrNoModel) {
		if err := tui.SetUp(ctx, c); err != nil {
			return err
		}
	}
	left, err := tui.Run(ctx, tui.Connect(c), options)
	if left != "" {
		a.printf("Detached. Whatever is running goes on. To come back: skep attach %s", wire.Root(left))
	}
	return err
}
