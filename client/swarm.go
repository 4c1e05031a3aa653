package client

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"time"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm/answer"
	"github.com/skep/skep/internal/swarm/items"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
)

// SwarmRequest asks for a swarm with no lead model.
type SwarmRequest struct {
	Settings
	// ID, if empty, is a new one. Asking again under an id attaches to that swarm, or reruns what it did not complete.
	ID ID
	// Template is each agent's prompt, with {{item}} where its item goes, or {{column}} where a cell does.
	Template string
	// Items may be up to 10,000, none empty and no two alike.
	Items []string
	// Columns and Rows take the place of Items.
	Columns []string
	Rows    [][]string
	// Tasks takes the place of Template and Items, where each agent has a prompt of its own.
	Tasks []SwarmJob
	// Resume has agents of one earlier swarm go on, ahead of the new ones. The new swarm then joins their session, and ID is ignored.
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
}

// SwarmJob is the work of one agent. An empty Type means the swarm's.
type SwarmJob struct{ Item, Prompt, Type string }

// SwarmResume is an agent that is to go on, with a further instruction or none.
type SwarmResume struct {
	ID          ID
	Instruction string
}

func (r SwarmRequest) expand() (swarm subagent.Swarm, err error) {
	swarm = subagent.Swarm{
		Options:     subagent.Options{Type: r.Type, Timeout: r.Timeout, Schema: r.Schema, Verify: r.Verify, Worktree: r.Worktree, Pool: r.Pool},
		Concurrency: r.Concurrency, OnError: r.OnError, Columns: r.Columns, Limit: r.Limit,
	}
	if r.Out != "" {
		swarm.Out, err = filepath.Abs(r.Out)
		if err != nil {
			return swarm, err
		}
	}
	for _, resume := range r.Resume {
		swarm.Resume = append(swarm.Resume, subagent.Resume(resume))
	}
	for _, task := range r.Tasks {
		swarm.Jobs = append(swarm.Jobs, subagent.Job{Item: cmp.Or(task.Item, task.Prompt), Prompt: task.Prompt, Type: task.Type})
	}
	switch listed := len(r.Tasks) + len(r.Resume); {
	case listed > config.MaxItems, len(r.Tasks) > 0 && r.Template != "":
		return swarm, wire.Invalidf("give up to %d tasks, or else a template with items", config.MaxItems)
	case r.Template == "" && listed > 0 && len(r.Items)+len(r.Rows) > 0, len(r.Items) > 0 && len(r.Rows) > 0:
		return swarm, wire.Invalidf("give a template with either items or rows, or else tasks")
	case listed > 0 && r.Template == "":
		return swarm, nil
	}
	swarm.Jobs, err = subagent.Expand(r.Template, items.List{Items: r.Items, Columns: r.Columns, Rows: r.Rows})
	return swarm, err
}

// Prompts checks a request, and lists the prompts that it would run. It needs no engine and no model.
func (r SwarmRequest) Prompts() ([]string, error) {
	swarm, err := r.expand()
	if err == nil && len(r.Schema) > 0 {
		_, err = answer.Compile(r.Schema)
	}
	err = cmp.Or(err, swarm.Check())
	if err != nil {
		return nil, err
	}
	prompts := []string{}
	for _, job := range swarm.Jobs[:min(cmp.Or(r.Limit, len(swarm.Jobs)), len(swarm.Jobs))] {
		prompts = append(prompts, job.Prompt)
	}
	return prompts, nil
}

// StartSwarm starts an agent for each item, and returns once the swarm runs.
func (c *Client) StartSwarm(ctx context.Context, request SwarmRequest) (Receipt, error) {
	id := cmp.Or(request.ID, NewID())
	swarm, err := request.expand()
	err = cmp.Or(wire.CheckName(string(id)), err)
	if err != nil {
		return Receipt{}, err
	}
	if len(swarm.Resume) > 0 {
		return c.startBeside(ctx, swarm, request)
	}
	// Of two commands at once, one plans and the other attaches.
	lock, err := disk.Lock(ctx, c.home.Engine("swarm-"+string(wire.HashOf(id)[:1])+".lock"))
	if err != nil {
		return Receipt{}, err
	}
	defer func() { _ = lock.Unlock() }()
	if kind, _ := c.stored().Kind(id); kind == wire.KindSession {
		return Receipt{}, errTaken(id)
	}
	v, err := c.prepare(wire.HostSessionID(id), cmp.Or(request.Description, request.Template, "A swarm"), request.Settings, request.Pool != "")
	if err != nil {
		return Receipt{}, err
	}
	var planned *wire.Launch
	swarm.Description = v.session.Title
	if v.isNew {
		planned, err = v.planner(c.stored()).Swarm(ctx, id, swarm)
	} else {
		planned, err = ask(ctx, c, func(l runs.Ledger) (*wire.Launch, error) { return v.planner(l).Repeat(ctx, id, swarm) })
	}
	if err != nil {
		return Receipt{}, err
	}
	if planned == nil {
		if ignored := v.planner(c.stored()).IgnoredSettings(id, swarm); ignored != "" {
			v.warn("swarm %s is running, and keeps its %s: stop it first to change that", id, ignored)
		}
	}
	return v.receipt(id), c.deliver(ctx, v, wire.Delivery{ID: newMessageID(), Launch: planned})
}

// startBeside starts a swarm in the session of the agents that it resumes.
func (c *Client) startBeside(ctx context.Context, swarm subagent.Swarm, request SwarmRequest) (Receipt, error) {
	first := swarm.Resume[0].ID
	if _, err := c.stored().Kind(first); err != nil {
		return Receipt{}, err
	}
	v, err := c.prepare(first, "", request.Settings, request.Pool != "")
	if err != nil {
		return Receipt{}, err
	}
	id := wire.ChildID(wire.Root(first), wire.KindSwarm, int(time.Now().UnixMilli())) // past the number of any tool call
	swarm.Description = cmp.Or(request.Description, v.session.Title)
	planned, err := ask(ctx, c, func(l runs.Ledger) (*wire.Launch, error) { return v.planner(l).Swarm(ctx, id, swarm) })
	if err != nil {
		return Receipt{}, err
	}
	return v.receipt(id), c.deliver(ctx, v, wire.Delivery{ID: newMessageID(), Launch: planned})
}

// PoolServed reports whether any worker has joined a pool.
func (c *Client) PoolServed(ctx context.Context, pool string) (bool, error) {
	return ask(ctx, c, func(l runs.Ledger) (bool, error) { return l.Served(ctx, wire.PoolPrefix+pool) })
}
