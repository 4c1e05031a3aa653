package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

type pipelineOptions struct {
	workOptions
	request client.PipelineRequest
	dryRun  bool
}

func (a *app) pipelineCommand() *cobra.Command {
	var o pipelineOptions
	command := &cobra.Command{
		Use:   "pipeline FILE",
		Short: "Run the stages of a YAML file, each a swarm on the results of the one before",
		Long: `Run the stages of a YAML file, each a swarm on the results of the one before. For example:

  items: packages.csv
  stages:
    - name: find
      type: explore
      template: List the faults in {{package}}.
      schema: {type: object, required: [findings]}
    - name: report
      select: .data.findings[]
      gather: true
      template: Write one report from {{items}}

The commands in the file run unasked, as a swarm's --verify does. --dry-run runs none.`,
		Example: `  skep pipeline audit.yaml --dry-run
  skep pipeline audit.yaml --id audit --limit 3
  skep pipeline audit.yaml --id audit --amend --budget 20`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			o.request.Path = args[0]
			return a.pipeline(command.Context(), o)
		},
	}
	flags := command.Flags()
	flags.StringVar((*string)(&o.request.ID), "id", "",
		"the pipeline's `ID`; the same command with the same id attaches or resumes")
	flags.BoolVar(&o.request.Amend, "amend", false, "let the pipeline that --id names take a changed file, and run what is new or changed")
	flags.Var((*countFlag)(&o.request.Limit), "limit", "give each stage only its first `N` items, as a pilot")
	flags.StringVar(&o.request.Out, "out", "", "keep the last stage's results in a .jsonl or .csv `FILE`")
	flags.StringVar(&o.request.Pool, "pool", "", "run the agents on the workers of the pool with this `NAME`")
	flags.Var((*countFlag)(&o.request.Concurrency), "concurrency", "how many agents run at once in each stage, whatever the file says")
	flags.BoolVar(&o.dryRun, "dry-run", false, "check the file, show the stages and the likely cost, and start nothing")
	o.addFlags(command, true)
	return command
}

func (a *app) pipeline(ctx context.Context, o pipelineOptions) error {
	request := o.request
	if request.Amend && request.ID == "" {
		return wire.Invalidf("--amend changes a pipeline that exists: name it with --id")
	}
	request.Settings, request.ID = a.settings(o.workOptions), cmp.Or(request.ID, client.NewID())
	if inputIsWaiting(os.Stdin, 0) {
		a.notef("Warning: standard input was not read. A pipeline's file names its items.")
	}
	if o.dryRun {
		return a.dryRunPipeline(ctx, request)
	}
	return a.work(ctx, o.workOptions, request.ID, func(ctx context.Context, c *client.Client) (client.Receipt, error) {
		return a.startPipeline(ctx, c, request)
	})
}

func (a *app) startPipeline(ctx context.Context, c *client.Client, request client.PipelineRequest) (client.Receipt, error) {
	var amending skeptype.PipelinePreview
	if request.Amend {
		amending, _ = c.PreviewPipeline(ctx, request) // The start gives any error.
	}
	receipt, err := c.StartPipeline(ctx, request)
	if err != nil {
		return receipt, err
	}
	if len(amending.Differences) > 0 {
		a.notef("Amended: %s.", strings.Join(amending.Differences, "; "))
	}
	if found, _ := c.Status(ctx, receipt.ID); found.Pipeline != nil {
		a.warned = found.Pipeline.Warnings
		a.warn(a.warned)
	}
	a.warnIfUnserved(ctx, c, request.Pool)
	return receipt, nil
}

func (a *app) dryRunPipeline(ctx context.Context, request client.PipelineRequest) error {
	c, err := newClient("")
	if err != nil {
		return err
	}
	defer c.Close()
	preview, err := c.PreviewPipeline(ctx, request)
	if err != nil {
		return err
	} else if a.json {
		return printJSON(a.console, preview)
	}
	if len(preview.Differences) > 0 {
		a.printf("It differs from %s, which --amend would change:\n  %s\n", request.ID, strings.Join(preview.Differences, "\n  "))
	}
	for i, stage := range preview.Stages {
		a.printf("%d. %s: %s.\n   %s", i+1, stage.Name, stage.Outline, formatStagePreview(stage))
	}
	if preview.Projection != nil {
		a.printf("\nTo pay for: %s.\nThat takes each agent to select one item, where no result says otherwise.", preview.Projection)
	}
	for _, stage := range preview.Stages {
		if stage.Prompt != "" {
			a.printf("\n── the first prompt of %s ──\n%s", stage.Name, text.ClipMiddle(stage.Prompt, 4000))
		}
	}
	a.warn(preview.Warnings)
	return nil
}

func formatStagePreview(stage skeptype.StagePreview) string {
	said := text.Plural(stage.ToRun, "agent") + " would run."
	if stage.MoreMayCome && stage.ToRun == 0 {
		said = "What it runs depends on what comes before."
	} else if stage.MoreMayCome {
		said = text.Plural(stage.ToRun, "agent") + " would run, and more as items come."
	}
	if stage.Kept > 0 {
		said += fmt.Sprintf(" It keeps %s.", text.Plural(stage.Kept, "result"))
	}
	if stage.Rechecked > 0 {
		said += " The changed check is tried on those, with no model. Each agent that fails it has up to three more tries, which are paid for."
	}
	return said
}
