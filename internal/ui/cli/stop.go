package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
)

func (a *app) stopCommand() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use: "stop ID", Short: "Stop a session, pipeline, swarm or agent, so that it can be resumed",
		Args: func(_ *cobra.Command, args []string) error {
			if all && len(args) > 0 || !all && len(args) != 1 {
				return errors.New("name one thing to stop, or give --all")
			}
			return nil
		},
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			defer a.sayIfSlow(windingDown)()
			if all {
				return a.stopAll(ctx, c)
			}
			id := client.ID(args[0])
			if err := c.Stop(ctx, id); err != nil {
				return err
			}
			if a.json {
				return a.printID(ctx, c, id)
			}
			a.notef("%s is stopped.", id)
			return nil
		}),
	}
	command.Flags().BoolVar(&all, "all", false, "stop all that is running; crons stay scheduled")
	return command
}

const (
	windingDown = "Nothing new starts. Waiting for what runs to wind down…"
	deleting    = "Deleting takes a moment for each agent…"
)

// sayIfSlow tells a person at a terminal why they are waiting, if it comes to that.
func (a *app) sayIfSlow(why string) (done func()) {
	timer := time.AfterFunc(3*time.Second, func() {
		if a.errTerm {
			a.notef("%s", why)
		}
	})
	return func() { timer.Stop() }
}

func (a *app) stopAll(ctx context.Context, c *client.Client) error {
	stopped, err := c.StopAll(ctx)
	switch {
	case err != nil:
		return err
	case a.json:
		return printJSON(a.console, struct {
			Stopped []client.ID `json:"stopped"`
		}{stopped})
	case len(stopped) == 0:
		a.notef("Nothing is running.")
	}
	for _, id := range stopped {
		a.notef("%s is stopped.", id)
	}
	return nil
}

type removal struct {
	Removed []client.ID `json:"removed"`
}

func (a *app) rmCommand() *cobra.Command {
	return &cobra.Command{
		Use: "rm ID...", Short: "Stop a session, pipeline, swarm or agent, and delete its history and conversations",
		Args: cobra.MinimumNArgs(1),
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			defer a.sayIfSlow(deleting)()
			// One that cannot be removed holds up no other, so a command that was interrupted can be run again as it
			// was.
			var removed []client.ID
			var failures error
			for _, arg := range args {
				err := a.remove(ctx, c, client.ID(arg))
				failures = errors.Join(failures, err)
				if err == nil {
					removed = append(removed, client.ID(arg))
				}
			}
			if len(removed) == 0 {
				return failures
			}
			return errors.Join(a.printRemoved(removed), failures)
		}),
	}
}

// remove says which worktrees had files that no branch has.
func (a *app) remove(ctx context.Context, c *client.Client, id client.ID) error {
	var agents []string
	for _, agent := range c.WithIgnoredFiles(id) {
		agents = append(agents, string(agent))
	}
	err := c.Remove(ctx, id)
	if err == nil && len(agents) > 0 {
		a.notef("The files that git ignores went with the worktrees of %s.",
			text.OneLine(strings.Join(agents, ", "), 300))
	}
	return err
}

func (a *app) pruneCommand() *cobra.Command {
	options := client.PruneOptions{OlderThan: 30 * 24 * time.Hour}
	command := &cobra.Command{
		Use: "prune", Short: "Delete old sessions and swarms, but for those with work that can be resumed",
		Args: cobra.NoArgs,
		RunE: withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			defer a.sayIfSlow(deleting)()
			removed, spared, err := c.Prune(ctx, options)
			for _, id := range spared {
				a.notef("Kept %s, which has work that can be resumed, repaired or taken from a worktree: "+
					"--resumable deletes it too.", id)
			}
			return errors.Join(a.printRemoved(removed), err)
		}),
	}
	command.Flags().Var((*durationFlag)(&options.OlderThan), "older-than",
		"how long a session must have been idle, such as 12h or 7d")
	command.Flags().BoolVar(&options.Resumable, "resumable", false,
		"also delete the sessions with work that failed or was stopped")
	return command
}

func (a *app) printRemoved(ids []client.ID) error {
	if a.json {
		return printJSON(a.console, removal{Removed: append([]client.ID{}, ids...)})
	}
	for _, id := range ids {
		a.notef("Removed %s.", id)
	}
	return nil
}
