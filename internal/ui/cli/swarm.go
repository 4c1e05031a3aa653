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
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

const maxItemsBytes = 64 << 20

type swarmOptions struct {
	workOptions
	request      client.SwarmRequest
	itemsFile    string
	templateFile string
	schemaFile   string
	dryRun       bool
}

func (a *app) swarmCommand() *cobra.Command {
	var o swarmOptions
	command := &cobra.Command{
		Use:   "swarm --template T --items FILE",
		Short: "Run an agent for each line or row of a file, with no lead model",
		Example: `  go list ./... | skep swarm --type explore --template "Review {{item}}" --items -
  skep swarm --id port --permission yolo --template-file port.md --items files.txt --detach`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("concurrency") && o.request.Concurrency == 0 {
				return wire.Invalidf("the concurrency is 0: it must be from 1 to %d", config.MaxConcurrency)
			}
			request, err := a.swarmRequest(o)
			if err != nil {
				return err
			}
			if !slices.Contains([]string{o.itemsFile, o.templateFile, o.schemaFile}, "-") &&
				inputIsWaiting(os.Stdin, 0) {
				a.notef("Warning: standard input was not read. --items - takes the items from it.")
			}
			if o.dryRun {
				return a.dryRun(request)
			}
			return a.work(command.Context(), o.workOptions, request.ID,
				func(ctx context.Context, c *client.Client) (client.Receipt, error) {
					receipt, err := c.StartSwarm(ctx, request)
					if err == nil && request.Worktree {
						if found, _ := c.Status(ctx, receipt.ID); found.Swarm != nil {
							a.warn(found.Swarm.Warnings)
						}
					}
					if err == nil && request.Pool != "" {
						if served, _ := c.PoolServed(ctx, request.Pool); !served {
							a.notef(`Warning: pool %s has no worker, so the agents wait for `+
								`"skep worker --pool %[1]s".`, request.Pool)
						}
					}
					return receipt, err
				})
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.request.Template, "template", "",
		"each agent's `PROMPT`, with {{item}} or {{column}} where its item goes")
	flags.StringVar(&o.templateFile, "template-file", "", "read the template from `FILE`")
	flags.StringVar(&o.itemsFile, "items", "",
		"a `FILE` of lines, or a .csv, .tsv, .json or .jsonl; - for standard input")
	flags.StringVar((*string)(&o.request.ID), "id", "",
		"the swarm's `ID`; the same command with the same id attaches or resumes")
	flags.Var((*countFlag)(&o.request.Limit), "limit", "run only the first so many, as a pilot")
	flags.StringVar(&o.schemaFile, "schema", "", "a JSON Schema `FILE` that each answer must fit")
	flags.StringVar(&o.request.Verify, "verify", "",
		"a `COMMAND` that must pass for each item, which it gets as $SKEP_ITEM")
	flags.StringVar(&o.request.Out, "out", "", "keep the results in a .jsonl or .csv `FILE`")
	flags.BoolVar(&o.request.Worktree, "worktree", false, "give each agent its own git worktree and branch")
	flags.StringVar(&o.request.Pool, "pool", "", "run the agents on the workers of the pool with this `NAME`")
	flags.BoolVar(&o.dryRun, "dry-run", false, "show the count and the first prompts, and start nothing")
	flags.StringVar(&o.request.Type, "type", "",
		"the agents' `TYPE`: coder (the default), explore, plan, or one from a file")
	flags.IntVar(&o.request.Concurrency, "concurrency", 0, "agents at once (default 16)")
	flags.StringVar((*string)(&o.request.OnError), "on-error", "",
		"the `POLICY` when an agent fails: continue (the default) or abort_all")
	flags.Var((*durationFlag)(&o.request.Timeout), "timeout", "each agent's working time (default 2h)")
	o.addFlags(command, true)
	_ = command.MarkFlagRequired("items")
	command.MarkFlagsOneRequired("template", "template-file")
	command.MarkFlagsMutuallyExclusive("template", "template-file")
	return command
}

func (a *app) swarmRequest(o swarmOptions) (request client.SwarmRequest, err error) {
	request = o.request
	request.Settings = a.settings(o.workOptions)
	request.ID = cmp.Or(request.ID, client.NewID())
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
	if o.schemaFile != "" {
		schema, err := a.read(o.schemaFile, 1<<20)
		request.Schema = []byte(cmp.Or(schema, " "))
		if err != nil {
			return request, err
		}
	}
	source, _ := os.Stat(o.itemsFile)
	if results, _ := os.Stat(request.Out); os.SameFile(source, results) {
		return request, wire.Invalidf("the results would overwrite the items: name another file for --out")
	}
	content, err := a.read(o.itemsFile, maxItemsBytes)
	if err != nil {
		return request, err
	}
	err = request.ReadItems(o.itemsFile, content)
	if err == nil && len(request.Items)+len(request.Rows) == 0 {
		a.notef("There are no items, so no agent will run.")
	}
	return request, err
}

type preview struct {
	Count   int      `json:"count"`
	Prompts []string `json:"prompts"` // the first
}

func (a *app) dryRun(request client.SwarmRequest) error {
	const shown = 5
	prompts, err := request.Prompts()
	if err != nil {
		return err
	}
	first := prompts[:min(len(prompts), shown)]
	if a.json {
		return printJSON(a.console, preview{Count: len(prompts), Prompts: first})
	}
	a.printf("%s would run.", text.Plural(len(prompts), "agent"))
	for i, prompt := range first {
		a.printf("\n── %d ──\n%s", i, text.ClipMiddle(prompt, 4000))
	}
	return nil
}
