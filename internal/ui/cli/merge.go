package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
)

func (a *app) mergeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "merge SWARM", Short: "Apply the branches of a swarm's worktrees that merge cleanly, and list the rest",
		Args: cobra.ExactArgs(1),
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			merge, err := c.Merge(ctx, client.ID(args[0]))
			if err != nil && merge.Merged == nil {
				return err
			}
			if printErr := a.printMerge(merge); printErr != nil {
				return printErr
			}
			switch {
			case err != nil:
				a.notef("The merge was interrupted. The same command does the rest.")
			case len(merge.Left) > 0:
				return exitPartial
			}
			return err
		}),
	}
}

func (a *app) printMerge(merge client.Merge) error {
	if a.json {
		return printJSON(a.console, merge)
	}
	for _, branch := range merge.Merged {
		a.printf("merged %s (%s)", branch.Branch, text.OneLine(branch.Item, 60))
		if branch.Note != "" {
			a.notef("       Warning: %s.", branch.Note)
		}
	}
	for _, branch := range merge.Left {
		a.printf("left   %s (%s): %s", branch.Branch, text.OneLine(branch.Item, 60), branch.Reason)
	}
	a.notef("%d merged, %d left.", len(merge.Merged), len(merge.Left))
	switch {
	case len(merge.Gone) > 0:
		a.notef("The branches of %s are gone: they were merged before, or deleted.",
			text.Plural(len(merge.Gone), "agent"))
	case len(merge.Merged)+len(merge.Left) == 0:
		a.notef("No agent has a branch: the swarm changed nothing, or was not given --worktree.")
	}
	return nil
}
