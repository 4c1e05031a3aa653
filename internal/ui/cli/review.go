package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/ui/tui"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func (a *app) diffCommand() *cobra.Command {
	var (
		stat  bool
		turns int
	)
	command := &cobra.Command{
		Use: "diff ID", Short: "Show what a session, a swarm or an agent has changed, as a unified diff",
		Long: "Show what a session, a swarm or an agent has changed, as a unified diff.\n\n" +
			"Each agent that has a worktree has a diff of its own. Other work has one diff, which leaves out what has " +
			"been undone, and what people and other sessions changed between its calls.",
		Args: oneID,
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			read := c.Diff
			if turns > 0 {
				read = func(ctx context.Context, id client.ID) ([]skeptype.Diff, error) { return c.DiffTurns(ctx, id, turns) }
			}
			diffs, err := read(ctx, client.ID(args[0]))
			if err != nil {
				return err
			}
			return a.printDiffs(diffs, stat)
		}),
	}
	command.Flags().BoolVar(&stat, "stat", false, "show only the files, and how many lines of each")
	command.Flags().Var((*countFlag)(&turns), "turns", "show only the work of a session's last `N` prompts")
	return command
}

// printDiffs heads each with a line that git apply passes over.
func (a *app) printDiffs(diffs []skeptype.Diff, statOnly bool) error {
	for i := range diffs {
		if statOnly {
			diffs[i].Patch = ""
		}
	}
	if a.json {
		return printJSON(a.console, diffs)
	}
	if len(diffs) == 0 {
		a.notef("Nothing has been changed.")
	}
	for _, diff := range diffs {
		if diff.Branch != "" {
			state := strings.TrimSuffix(fmt.Sprintf("%s, %s", diff.Status, diff.Review), ", ")
			a.printf("# %s (%s): %s", diff.AgentID, text.OneLine(diff.Item, 80), state)
		}
		for note := range strings.Lines(diff.Note) {
			a.printf("# %s", text.OneLine(note, 500))
		}
		if statOnly {
			a.answer(diff.Stat)
		} else {
			a.answer(diff.Patch)
		}
	}
	return nil
}

func (a *app) reviewCommand() *cobra.Command {
	var accept, reject bool
	command := &cobra.Command{
		Use:   "review SWARM | review AGENT... --accept | review AGENT... --reject",
		Short: "Go through a swarm's diffs, and accept, reject or send back each",
		Long: "Go through a swarm's diffs, and accept, reject or send back each. A merge leaves out what is rejected.\n\n" +
			`With no terminal, use "skep diff", these flags, and "skep resume AGENT COMMENT".`,
		Args: cobra.MinimumNArgs(1),
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			switch {
			case accept:
				return a.judge(ctx, c, args, skeptype.Accepted)
			case reject:
				return a.judge(ctx, c, args, skeptype.Rejected)
			}
			return a.review(ctx, c, args)
		}),
	}
	command.Flags().BoolVar(&accept, "accept", false, "accept the work of the agents that are named")
	command.Flags().BoolVar(&reject, "reject", false, "reject the work of the agents that are named")
	command.MarkFlagsMutuallyExclusive("accept", "reject")
	return command
}

func (a *app) judge(ctx context.Context, c *client.Client, ids []string, verdict skeptype.Verdict) error {
	for _, id := range ids {
		if err := c.Review(ctx, client.ID(id), verdict); err != nil {
			return err
		}
		a.notef("%s is %s.", id, verdict)
	}
	if a.json {
		return printJSON(a.console, map[skeptype.Verdict][]string{verdict: ids})
	}
	return nil
}

func (a *app) review(ctx context.Context, c *client.Client, args []string) error {
	found, err := c.WithMostAgents(0).Status(ctx, client.ID(args[0]))
	switch {
	case err != nil:
		return err
	case found.Pipeline != nil:
		return wire.Invalidf(`%s is a pipeline: name the swarm of one of its stages, which "skep status %[1]s" lists`, args[0])
	case found.Swarm == nil || len(args) > 1:
		return wire.Invalidf("name one swarm to go through, or give --accept or --reject for agents")
	case !a.outTerm || !isTerminal(os.Stdin) || a.json:
		return wire.Invalidf(`the review list needs a terminal: use "skep diff %s", and then "skep review AGENT `+
			`--accept" or --reject`, args[0])
	}
	options := tui.Options{Session: found.Swarm.SessionID, Review: found.Swarm.SwarmID}
	if _, err := tui.Run(ctx, tui.Connect(c), options); err != nil {
		return err
	}
	a.printf("To land all that is not rejected: skep merge %s", found.Swarm.SwarmID)
	return nil
}
