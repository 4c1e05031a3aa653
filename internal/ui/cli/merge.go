package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func (a *app) mergeCommand() *cobra.Command {
	var (
		options client.MergeOptions
		only    []string
	)
	command := &cobra.Command{
		Use: "merge SWARM", Short: "Land the work of a swarm's worktrees that applies cleanly, and list the rest",
		Example: `  skep merge port --dry-run
  skep merge port --resolve --verify "npm test" --squash`,
		Args: cobra.ExactArgs(1),
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			for _, id := range only {
				options.Only = append(options.Only, client.ID(id))
			}
			return a.merge(ctx, c, client.ID(args[0]), options)
		}),
	}
	flags := command.Flags()
	flags.BoolVar(&options.DryRun, "dry-run", false, "say what would be merged, and change nothing")
	flags.StringSliceVar(&only, "only", nil, "merge only the work of the agent with this `ID`; may be repeated")
	flags.BoolVar(&options.Accepted, "accepted", false, `merge only what "skep review" has accepted`)
	flags.BoolVar(&options.Squash, "squash", false, "make one commit in all, in place of one for each agent")
	flags.StringVarP(&options.Message, "message", "m", "", "the `TEXT` that heads the commit which --squash makes")
	flags.StringVar(&options.Verify, "verify", "",
		"a `COMMAND` that the merged result must pass; a branch that breaks it is left out")
	flags.StringVar(&options.Setup, "setup", "", "the `COMMAND` that prepares the check's worktree (default: the swarm's)")
	flags.BoolVar(&options.Resolve, "resolve", false, "give each conflict back to its agent, on the new base")
	flags.StringVar(&options.Model, "model", "", "the model that resolves conflicts, as provider/`NAME` or a bare name")
	return command
}

func (a *app) merge(ctx context.Context, c *client.Client, id client.ID, options client.MergeOptions) error {
	if options.Model != "" && !options.Resolve {
		return wire.Invalidf("a model is only for resolving conflicts: give --resolve too")
	}
	view := newProgress(a.console, id, false)
	options.Settings = a.settings(workOptions{Settings: options.Settings})
	options.Progress = func(step string) { view.printLine("● " + step) }
	stopFollowing := func() {}
	if options.Resolve { // Those agents may need approvals.
		view.asks = a.keyboard() != nil
		stopFollowing = a.subscribe(ctx, c, id, view, workOptions{}, a.keyboard())
	}
	merge, err := c.MergeWith(ctx, id, options)
	stopFollowing()
	view.finish()
	if merge.Merged == nil && ctx.Err() != nil {
		a.notef("The merge was interrupted before anything landed. The same command takes it up again.")
		if options.Resolve {
			a.notef(`Agents that are resolving a conflict go on: "skep stop %s" ends them.`, id)
		}
	}
	if merge.Merged == nil {
		return err
	}
	if err := a.printMerge(merge); err != nil {
		return err
	}
	if err == nil && len(merge.Left) > 0 {
		return exitPartial
	}
	return err
}

func (a *app) printMerge(merge client.Merge) error {
	if a.json {
		return printJSON(a.console, merge)
	}
	merged, count := "merged", "%d merged, %d left."
	if merge.DryRun {
		merged, count = "would merge", "%d would be merged, %d left. Nothing was changed."
	}
	for _, branch := range merge.Merged {
		a.printf("%s %s (%s)", merged, branch.Branch, text.OneLine(branch.Item, 60))
	}
	for _, branch := range merge.Merged {
		if branch.Note != "" {
			a.notef("Warning: %s was merged, but %s.", branch.Branch, branch.Note)
			a.noteNext(branch)
		}
	}
	a.printSkipped(merge.Skipped)
	a.printStaying("left  ", merge.Left)
	a.warn(merge.Warnings)
	a.notef(count, len(merge.Merged), len(merge.Left))
	if len(merge.Commits) > 0 {
		passed := map[bool]string{true: ", which passed the check"}[merge.Verified]
		a.notef("%s landed. HEAD is now %.12s%s.", text.Plural(len(merge.Commits), "commit"),
			merge.Commits[len(merge.Commits)-1], passed)
	}
	switch {
	case len(merge.Gone) > 0:
		a.notef("The work of %s was merged before, or deleted.", text.Plural(len(merge.Gone), "agent"))
	case len(merge.Merged)+len(merge.Left)+len(merge.Skipped) == 0:
		a.notef("No agent has a branch: the swarm changed nothing, or was not given --worktree.")
	}
	return nil
}

// printStaying gives the next step once for branches in a row that share it.
func (a *app) printStaying(label string, branches []skeptype.Branch) {
	for i, branch := range branches {
		reason := branch.Reason
		if check, breaks := strings.CutPrefix(reason, "it breaks the check: "); breaks {
			reason = "it breaks the check: " + causeOf(check)
		}
		a.printf("%s %s (%s): %s", label, branch.Branch, text.OneLine(branch.Item, 60), text.OneLine(reason, 1000))
		if i == len(branches)-1 || branches[i+1].Next != branch.Next {
			a.noteNext(branch)
		}
	}
}

// printSkipped gives one line to the branches that share their next step, as those that were not asked for do.
func (a *app) printSkipped(branches []skeptype.Branch) {
	byNext := map[string][]skeptype.Branch{}
	for _, branch := range branches {
		byNext[branch.Next] = append(byNext[branch.Next], branch)
	}
	for _, branch := range branches {
		switch alike := byNext[branch.Next]; {
		case len(alike) == 1:
			a.printStaying("skip  ", alike)
		case alike[0] == branch:
			a.printf("skip   %s and %d more: %s", branch.Branch, len(alike)-1, branch.Reason)
			a.noteNext(branch)
		}
	}
}

func (a *app) noteNext(branch skeptype.Branch) {
	if branch.Next != "" {
		a.notef("       → %s", branch.Next)
	}
}
