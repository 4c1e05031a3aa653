package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

type swarmOptions struct {
	workOptions
	request         client.SwarmRequest
	itemsFile       string
	templateFile    string
	schemaFile      string
	from, selection string
	dryRun          bool
}

func (a *app) swarmCommand() *cobra.Command {
	var o swarmOptions
	command := &cobra.Command{
		Use:   "swarm --template T --items FILE",
		Short: "Run an agent for each line or row of a file, with no lead model",
		Example: `  go list ./... | skep swarm --type explore --template "Review {{item}}" --items -
  skep swarm --id port --permission yolo --template-file port.md --items files.txt --detach
  skep swarm --id esm --worktree --copy .env --setup "npm ci" --template-file esm.md --items modules.csv
  skep swarm --from audit --select '.data.findings[]' --template "Is this real? {{title}}"`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("concurrency") && o.request.Concurrency == 0 {
				return wire.Invalidf("the concurrency is 0: it must be from 1 to %d", config.MaxConcurrency)
			}
			return a.swarm(command.Context(), o)
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.request.Template, "template", "",
		"each agent's `PROMPT`, with {{item}} or {{column}} where its item goes")
	flags.StringVar(&o.templateFile, "template-file", "", "read the template from `FILE`")
	flags.StringVar(&o.itemsFile, "items", "",
		"the `FILE` of items: one on each line, or a .csv, .tsv, .xlsx, .json or .jsonl; - for standard input")
	flags.StringVar(&o.from, "from", "", "take the items from the results of the swarm with this `ID`")
	flags.StringVar(&o.selection, "select", "",
		"a jq `EXPRESSION` that makes items from each completed agent of the --from swarm (default: the agent's fields and output)")
	flags.StringVar((*string)(&o.request.ID), "id", "",
		"the swarm's `ID`; the same command with the same id attaches or resumes")
	flags.BoolVar(&o.request.Amend, "amend", false,
		"let the swarm that --id names take other items, or another template or check, and run what is new or changed")
	flags.BoolVar(&o.request.Keep, "keep", false, "with --amend, keep completed items even if their prompt changed")
	flags.Var((*countFlag)(&o.request.Limit), "limit", "run only the first `N` items, as a pilot")
	flags.StringVar(&o.schemaFile, "schema", "", "a JSON Schema `FILE` that each answer must fit")
	flags.StringVar(&o.request.Verify, "verify", "",
		"a `COMMAND` that must pass for each item, which it gets as $SKEP_ITEM")
	flags.StringVar(&o.request.Out, "out", "", "keep the results in a .jsonl or .csv `FILE`")
	flags.BoolVar(&o.request.Worktree, "worktree", false, "give each agent its own git worktree and branch")
	flags.StringArrayVar(&o.request.Copy, "copy", nil,
		"copy the ignored files that match a `GLOB`, such as .env, into each worktree; may be repeated")
	flags.StringVar(&o.request.Setup, "setup", "", "a `COMMAND` to run once in each worktree, such as npm ci")
	flags.StringVar(&o.request.Pool, "pool", "", "run the agents on the workers of the pool with this `NAME`")
	flags.BoolVar(&o.dryRun, "dry-run", false, "show the count, the likely cost and the first prompts, and start nothing")
	flags.StringVar(&o.request.Type, "type", "",
		"the agents' `TYPE`: coder (the default), explore, plan, or one from a file")
	flags.IntVar(&o.request.Concurrency, "concurrency", 0, "how many agents run at once (default 16)")
	flags.StringVar((*string)(&o.request.OnError), "on-error", "",
		"the `POLICY` when an agent fails: continue (the default) or abort_all")
	flags.Var((*durationFlag)(&o.request.Timeout), "timeout", "each agent's working time (default 2h)")
	o.addFlags(command, true)
	command.MarkFlagsOneRequired("items", "from")
	command.MarkFlagsMutuallyExclusive("items", "from")
	command.MarkFlagsOneRequired("template", "template-file")
	command.MarkFlagsMutuallyExclusive("template", "template-file")
	return command
}

func (a *app) swarm(ctx context.Context, o swarmOptions) error {
	request, err := a.swarmRequest(ctx, o)
	if err != nil {
		return err
	}
	if len(request.Items)+len(request.Rows) == 0 && !request.Amend {
		a.notef("There are no items, so no agent will run.")
	}
	if !slices.Contains([]string{o.itemsFile, o.templateFile, o.schemaFile}, "-") && inputIsWaiting(os.Stdin, 0) {
		a.notef("Warning: standard input was not read. --items - takes the items from it.")
	}
	if o.dryRun {
		return a.dryRun(request)
	}
	return a.work(ctx, o.workOptions, request.ID, func(ctx context.Context, c *client.Client) (client.Receipt, error) {
		return a.startSwarm(ctx, c, request)
	})
}

func (a *app) startSwarm(ctx context.Context, c *client.Client, request client.SwarmRequest) (client.Receipt, error) {
	var amending skeptype.SwarmPreview
	if request.Amend {
		amending, _ = c.PreviewSwarm(request) // The start gives any error.
	}
	receipt, err := c.StartSwarm(ctx, request)
	if err != nil {
		return receipt, err
	}
	if amending.Amendment != nil {
		a.notef("Amended: %s", formatAmendment(*amending.Amendment))
	}
	if request.Worktree {
		if found, _ := c.WithMostAgents(0).Status(ctx, receipt.ID); found.Swarm != nil {
			a.warned = found.Swarm.Warnings
			a.warn(a.warned)
		}
	}
	a.warnIfUnserved(ctx, c, request.Pool)
	return receipt, nil
}

func (a *app) warnIfUnserved(ctx context.Context, c *client.Client, pool string) {
	if pool == "" {
		return
	}
	if served, _ := c.PoolServed(ctx, pool); !served {
		a.notef(`Warning: pool %s has no worker, so the agents wait for "skep worker --pool %[1]s".`, pool)
	}
}

func (a *app) swarmRequest(ctx context.Context, o swarmOptions) (request client.SwarmRequest, err error) {
	request = o.request
	request.Settings = a.settings(o.workOptions)
	request.ID = cmp.Or(request.ID, client.NewID())
	if o.request.Amend && o.request.ID == "" {
		return request, wire.Invalidf("--amend changes a swarm that exists: name it with --id")
	}
	if o.selection != "" && o.from == "" {
		return request, wire.Invalidf("--select picks among another swarm's results: name it with --from")
	}
	if o.templateFile == "-" && o.itemsFile == "-" {
		return request,
			wire.Invalidf("the template and the items cannot both come from standard input: put one in a file")
	}
	if o.templateFile != "" {
		request.Template, err = a.read(o.templateFile, config.MaxPromptBytes)
		if err != nil {
			return request, err
		}
		request.Template = strings.TrimSpace(request.Template)
	}
	if request.Schema, err = a.readSchema(o.schemaFile); err != nil {
		return request, err
	}
	if o.from != "" {
		err = selectItems(ctx, &request, o)
		return request, err
	}
	source, _ := os.Stat(o.itemsFile)
	if results, _ := os.Stat(request.Out); os.SameFile(source, results) {
		return request, wire.Invalidf("the results would overwrite the items: name another file for --out")
	}
	content, err := a.source(o.itemsFile).Items()
	if err == nil {
		err = request.ReadItems(o.itemsFile, content)
	}
	return request, err
}

func selectItems(ctx context.Context, request *client.SwarmRequest, o swarmOptions) error {
	c, err := newClient("")
	if err != nil {
		return err
	}
	defer c.Close()
	return c.SelectItems(ctx, request, client.ID(o.from), o.selection)
}
