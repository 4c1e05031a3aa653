package client

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/answer"
	"github.com/skep/skep/internal/swarm/items"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// SwarmRequest asks for a swarm with no lead model.
type SwarmRequest struct {
	Settings
	// ID, if empty, is a new one. Asking again under an id attaches to that swarm, or reruns what it did not complete.
	ID ID
	// Template is each agent's prompt, with {{item}} where its item goes, or {{column}} where a cell does.
	Template string
	// Items may be up to 100,000, none empty and no two alike.
	Items []string
	// Columns and Rows take the place of Items.
	Columns []string
	Rows    [][]string
	// Tasks takes the place of Template and Items, where each agent has a prompt of its own.
	Tasks []SwarmJob
	// Resume has agents of one earlier swarm go on, ahead of the new ones.
	// The new swarm then joins their session, and ID is ignored.
	Resume []SwarmResume
	// Description is a few words for whoever watches, by default the template's first.
	Description string
	// Limit runs only the first so many, as a pilot.
	Limit int
	// Type is coder (the default), explore, plan, or one that a file defines.
	Type string
	// Concurrency is by default that of config.toml, or else 16.
	Concurrency int
	// OnError is Continue by default.
	OnError OnError
	// Timeout is each agent's working time, by default two hours.
	Timeout time.Duration
	// Schema is a JSON Schema that each answer must fit.
	Schema json.RawMessage
	// Verify is a command that must pass for an item, which it gets as $SKEP_ITEM, to be complete.
	Verify string
	// Out is a .jsonl or .csv file that is kept up with the results.
	Out string
	// Worktree gives each agent a git worktree and a branch. [Client.Merge] applies them.
	Worktree bool
	// Pool spreads the agents over the workers that have joined it. They use their own model settings.
	Pool string

	// Copy has globs of the ignored files, such as .env, to bring into each worktree.
	Copy []string
	// Setup is a command that then runs once in each worktree. Like Verify, it gets $SKEP_CHECKOUT.
	Setup string
	// FromModel says that a model chose those two, and not a person.
	// They are then refused unless the session may run that command and read those files, unasked.
	FromModel bool

	// Amend accepts other items, or another Template, Schema, Verify, Copy or Setup, than the swarm with this ID has.
	// Only what is new or changed runs.
	Amend bool
	// Keep has an amendment keep the completed items, even if their prompt has changed.
	Keep bool

	notes []string // on what was left out of the items' source
}

// SwarmJob is the work of one agent. An empty Type means the swarm's.
type SwarmJob struct{ Item, Prompt, Type string }

// SwarmResume is an agent that is to go on, with a further instruction or none.
type SwarmResume struct {
	ID          ID
	Instruction string
}

func (r SwarmRequest) expand() (request swarm.Request, err error) {
	request = swarm.Request{
		Options: subagent.Options{
			Description: r.Description, Type: r.Type, Timeout: r.Timeout, Schema: r.Schema, Verify: r.Verify,
			Worktree: r.Worktree, Pool: r.Pool, Copy: r.Copy, Setup: r.Setup, FromModel: r.FromModel,
		},
		Concurrency: r.Concurrency, OnError: r.OnError, Columns: r.Columns, Limit: r.Limit, Amend: r.Amend, Keep: r.Keep,
	}
	if r.Out != "" {
		request.Out, err = filepath.Abs(r.Out)
		if err != nil {
			return request, err
		}
	}
	for _, resume := range r.Resume {
		request.Resume = append(request.Resume, subagent.Resumption(resume))
	}
	for _, task := range r.Tasks {
		request.Jobs = append(request.Jobs, swarm.Job{
			Item: cmp.Or(task.Item, task.Prompt), Prompt: task.Prompt, Type: task.Type,
		})
	}
	switch listed := len(r.Tasks) + len(r.Resume); {
	case listed > config.MaxItems, len(r.Tasks) > 0 && r.Template != "":
		return request, wire.Invalidf("give up to %d tasks, or else a template with items", config.MaxItems)
	case r.Template == "" && listed > 0 && len(r.Items)+len(r.Rows) > 0, len(r.Items) > 0 && len(r.Rows) > 0:
		return request, wire.Invalidf("give a template with either items or rows, or else tasks")
	case listed > 0 && r.Template == "":
		return request, nil
	}
	request.Jobs, err = swarm.Expand(r.Template, items.List{Items: r.Items, Columns: r.Columns, Rows: r.Rows})
	return request, err
}

// Prompts checks a request, and lists the prompts that it would run. It needs no engine and no model.
func (r SwarmRequest) Prompts() ([]string, error) {
	request, err := r.expand()
	if err == nil && len(r.Schema) > 0 {
		_, err = answer.Compile(r.Schema)
	}
	err = cmp.Or(err, request.Check())
	if err != nil {
		return nil, err
	}
	prompts := []string{}
	for _, job := range request.Jobs[:min(cmp.Or(r.Limit, len(request.Jobs)), len(request.Jobs))] {
		prompts = append(prompts, job.Prompt)
	}
	return prompts, nil
}

// ReadItems sets the request's items from the content of a file: lines, a list that is separated by NULs, CSV, TSV,
// JSON, JSON Lines or an .xlsx workbook.
// The file's name picks the format. Where it does not, the request's Template does, so set that first.
func (r *SwarmRequest) ReadItems(name, content string) error {
	list, err := items.Parse(name, content, items.Template(r.Template))
	r.setItems(list)
	return err
}

func (r *SwarmRequest) setItems(list items.List) {
	r.Items, r.Columns, r.Rows, r.notes = list.Items, list.Columns, list.Rows, list.Notes
}

// SelectItems sets a request's items to what a jq expression makes of each completed agent's JSON in another swarm.
// An object's keys are columns. An empty expression gives each agent's fields and output. Set the Template first.
func (c *Client) SelectItems(ctx context.Context, request *SwarmRequest, from ID, expression string) error {
	if err := c.checkIsSwarm(from); err != nil {
		return err
	}
	found, err := c.WithMostAgents(0).Status(ctx, from)
	if err != nil {
		return err
	}
	list, err := swarm.Select(ctx, *found.Swarm, c.Agents(ctx, from, AgentsOptions{}), expression,
		items.Template(request.Template))
	request.setItems(list)
	return err
}

// PreviewSwarm says what [Client.StartSwarm] would run and cost, and how the request differs from the swarm that has
// its ID. It stores nothing, and needs no engine and no model.
func (c *Client) PreviewSwarm(request SwarmRequest) (skeptype.SwarmPreview, error) {
	id := cmp.Or(request.ID, NewID())
	expanded, err := request.expand()
	if err := cmp.Or(wire.CheckName(string(id)), err); err != nil {
		return skeptype.SwarmPreview{}, err
	}
	preview, err := swarm.Preview(c.home, id, expanded, request.Settings)
	preview.Warnings = append(preview.Warnings, request.notes...)
	return preview, err
}

// StartSwarm starts an agent for each item, and returns once the swarm runs.
// If the swarm with its ID is running, that takes up the request's concurrency, error policy and budgets at once.
func (c *Client) StartSwarm(ctx context.Context, request SwarmRequest) (Receipt, error) {
	id := cmp.Or(request.ID, NewID())
	expanded, err := request.expand()
	if err := cmp.Or(wire.CheckName(string(id)), err); err != nil {
		return Receipt{}, err
	}
	if len(expanded.Resume) > 0 {
		return swarm.StartWithResumed(ctx, c.conn, expanded, request.Settings)
	}
	expanded.Description = cmp.Or(request.Description, request.Template, "A swarm")
	receipt, err := swarm.Start(ctx, c.conn, id, expanded, request.Settings)
	receipt.Warning = strings.Trim(strings.Join(append(slices.Clip(request.notes), receipt.Warning), "; "), "; ")
	return receipt, err
}

// PoolServed reports whether any worker has joined a pool.
func (c *Client) PoolServed(ctx context.Context, pool string) (bool, error) {
	return runs.Get(ctx, c.conn, func(r runs.Client) (bool, error) { return r.Served(ctx, wire.PoolPrefix+pool) })
}
