package subagent

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/extension/agenttype"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/answer"
	"github.com/skep/skep/internal/swarm/items"
	"github.com/skep/skep/internal/swarm/sheet"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
)

const maxSwarmBytes = 256 << 20

// Job is the work of one new agent.
type Job struct {
	Item   string
	Prompt string
	Type   string // empty: the swarm's
	Row    []string
}

// Swarm is a request for a swarm.
type Swarm struct {
	Options
	Jobs        []Job
	Resume      []Resume
	Concurrency int
	OnError     wire.OnError
	Columns     []string // of the jobs' rows
	Limit       int      // of the jobs to run for now; zero for all
	Out         string
}

// fingerprint is equal for requests whose results can stand for each other.
func (s Swarm) fingerprint() wire.Hash {
	parts := []string{string(agenttype.Normal(s.Type)), string(answer.Data(string(s.Schema))), s.Verify, s.Pool, strconv.FormatBool(s.Worktree)}
	for _, job := range s.Jobs {
		parts = append(append(parts, job.Prompt), job.Row...)
	}
	return wire.HashOf(parts...)
}

func (s Swarm) size(total int) int { return min(cmp.Or(s.Limit, total), total) }

// Expand makes a job of each item. An item's own text is never expanded.
func Expand(template string, list items.List) ([]Job, error) {
	rows := list.Rows
	for _, item := range list.Items {
		rows = append(rows, []string{item})
	}
	bound, err := items.Template(template).Bind(list.Columns)
	if err != nil && (len(rows) > 0 || !strings.Contains(template, "{{")) {
		return nil, err
	}
	if len(rows) > config.MaxItems {
		return nil, wire.Invalidf("there are %d items, and a swarm takes at most %d: split them", len(rows), config.MaxItems)
	}
	jobs, size := make([]Job, len(rows)), 0
	for i, row := range rows {
		if len(row) != max(len(list.Columns), 1) {
			return nil, wire.Invalidf("the row at index %d does not have a cell for each column", i)
		}
		jobs[i] = (Job{Item: bound.Label(row), Prompt: bound.Prompt(row, MaxPromptBytes)})
		if jobs[i].Item == "" {
			return nil, wire.Invalidf("the item at index %d is empty: remove it", i)
		}
		size += len(jobs[i].Prompt)
		if size > maxSwarmBytes {
			return nil, wire.Invalidf("the prompts come to over %d MB: put the bulk in files, and name the files", maxSwarmBytes>>20)
		}
		if list.Columns != nil {
			jobs[i].Row = row
		}
	}
	return jobs, nil
}

// Check finds all that is wrong with a request, and stores nothing.
func (p *Planner) Check(request Swarm) (origin worktree.Origin, err error) {
	err = cmp.Or(request.Check(), p.check(request.Options))
	if err == nil && request.Worktree {
		return p.Git().Inspect(p.Session.Dir)
	}
	return origin, err
}

// Check finds what is wrong with the request itself. It stores nothing.
func (s Swarm) Check() error {
	if s.OnError != "" && s.OnError != wire.Continue && s.OnError != wire.AbortAll {
		return wire.Invalidf("unknown error policy %q: use continue or abort_all", text.OneLine(string(s.OnError), 40))
	}
	if s.Concurrency < 0 || s.Concurrency > config.MaxConcurrency {
		return wire.Invalidf("the concurrency is %d: it must be from 1 to %d", s.Concurrency, config.MaxConcurrency)
	}
	if s.Limit < 0 {
		return wire.Invalidf("the limit is %d: it must be 1 or more", s.Limit)
	}
	if s.Out != "" {
		if err := sheet.Check(s.Out); err != nil {
			return err
		}
	}
	first := map[string]int{}
	for i, job := range s.Jobs {

		if err := CheckPrompt(job.Prompt); err != nil {
			return wire.Invalidf("at index %d, %w", i, err)
		}
		if earlier, seen := first[job.Prompt]; seen {
			return wire.Invalidf("the items at index %d and %d (%q) give the same prompt: remove the duplicate", earlier, i, text.OneLine(job.Item, 60))
		}
		first[job.Prompt] = i
	}
	resumed := map[wire.ID]bool{}
	for _, resume := range s.Resume {
		if resumed[resume.ID] {
			return wire.Invalidf("agent %s is to be resumed twice: name it once", text.OneLine(string(resume.ID), 100))
		}
		resumed[resume.ID] = true
	}
	return nil
}

// Swarm plans a swarm: the resumed agents, then the new ones, in one queue.
func (p *Planner) Swarm(ctx context.Context, id wire.ID, request Swarm) (*wire.Launch, error) {
	origin, err := p.Check(request)
	if err != nil {
		return nil, err
	}
	var entries []store.Entry
	for _, resume := range request.Resume {
		entry, err := p.resumed(ctx, resume, request.Options)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	for _, job := range request.Jobs {
		entry, err := p.entry(ctx, id, len(entries), job, request.Options)
		if err != nil {
			return nil, err
		}
		if request.Worktree {
			entry.Agent.Worktree = p.worktree(entry.Agent.ID, origin)
		}
		entries = append(entries, entry)
	}
	plan := store.Plan{Total: len(entries), Fingerprint: request.fingerprint(), Columns: request.Columns, Out: request.Out, Input: wire.SwarmInput{
		ID: id, Description: text.OneLine(request.Description, maxTitleChars), Size: request.size(len(entries)), Out: request.Out != "",
		Concurrency: cmp.Or(request.Concurrency, p.Caller.Config.Swarm.Concurrency), OnError: cmp.Or(request.OnError, wire.Continue),
	}}
	if origin.Dirty {
		plan.Warnings = []string{"The working tree has changes that are not committed. The worktrees are made from HEAD, and do not have them."}
	}
	shapesAgents := request.Worktree || len(request.Schema) > 0 || request.Verify != "" || request.Type != "" || request.Pool != ""
	if len(request.Resume) > 0 && shapesAgents {
		plan.Warnings = append(plan.Warnings,
			"The agents that were resumed keep the type, schema, check, pool and worktree setting that they were started with.")
	}
	if err := p.store().WriteEntries(id, entries); err != nil {
		return nil, err
	}
	return &wire.Launch{Swarm: &plan.Input}, p.store().Plan(id).Write(plan)
}

// worktree's branch differs from that of an earlier swarm with the same id, which may still hold work.
func (p *Planner) worktree(agent wire.ID, origin worktree.Origin) *wire.Worktree {
	return &wire.Worktree{
		Path: filepath.Join(p.Ledger.Home.Worktrees(agent), string(agent)), Folder: origin.Folder, Base: origin.Head,
		Branch: fmt.Sprintf("skep/%s-%s", agent, wire.HashOf(p.Session.Created.UTC().String())[:4]),
	}
}

// Repeat plans another run of a swarm that is asked for a second time. It returns nil if that is running.
func (p *Planner) Repeat(ctx context.Context, id wire.ID, request Swarm) (*wire.Launch, error) {
	plan, err := p.store().Plan(id).Require()
	err = cmp.Or(err, request.Check(), p.check(request.Options))
	if err != nil {
		return nil, err
	}
	if plan.Fingerprint != request.fingerprint() {
		return nil, wire.Invalidf(`the id %s is taken by a swarm with another template, other items, or another type, schema, check, pool or worktree setting: `+
			`choose another id, or "skep rm %[1]s"`, id)
	}
	size := request.size(plan.Total)
	if open, err := p.Ledger.IsOpen(ctx, id); open && (size > plan.Input.Size || cmp.Or(request.Out, plan.Out) != plan.Out) {
		return nil, wire.Invalidf(`swarm %s is still running, with a smaller limit or another results file: "skep wait %[1]s" waits for it`, id)
	} else if open || err != nil {
		return nil, err
	}
	input := &plan.Input
	plan.Out, input.Size = cmp.Or(request.Out, plan.Out), max(input.Size, size)
	input.Out, input.Concurrency, input.OnError = plan.Out != "", cmp.Or(request.Concurrency, input.Concurrency), cmp.Or(request.OnError, input.OnError)
	run := *input
	run.Size, run.Timeout = size, request.Timeout
	return &wire.Launch{Swarm: &run}, p.store().Plan(id).Write(plan)
}

// IgnoredSettings names what a request asks of a running swarm that the swarm cannot take up. It is empty if there is nothing.
func (p *Planner) IgnoredSettings(id wire.ID, request Swarm) string {
	plan, _, _ := p.store().Plan(id).Read()
	first, _, _ := p.Ledger.Spec(wire.MemberID(id, 0))
	var kept []string
	for name, differs := range map[string]bool{
		"concurrency":  request.Concurrency != 0 && request.Concurrency != plan.Input.Concurrency,
		"error policy": request.OnError != "" && request.OnError != plan.Input.OnError,
		"timeout":      request.Timeout != 0 && request.Timeout != first.Agent.Timeout,
		"limit":        request.size(plan.Total) < plan.Input.Size,
	} {
		if differs {
			kept = append(kept, name)
		}
	}
	slices.Sort(kept)
	return strings.Join(kept, " and ")
}

func (p *Planner) entry(ctx context.Context, swarm wire.ID, index int, job Job, options Options) (entry store.Entry, err error) {
	options.Type, options.Description = cmp.Or(job.Type, options.Type), job.Item
	entry.Agent.AgentSpec, err = p.spec(ctx, wire.MemberID(swarm, index), job.Prompt, options)
	if err != nil {
		return entry, err
	}
	entry.Agent.Index = index
	for _, cell := range job.Row {
		entry.Row = append(entry.Row, p.Caller.Redact(cell))
	}
	entry.Item, err = p.store().SaveText(p.Caller.Redact(job.Item))
	return entry, err
}

// Types checks a request, and lists the types of agent that it would run.
func (p *Planner) Types(request Swarm) (types []wire.AgentType, err error) {
	if err := cmp.Or(request.Check(), p.check(request.Options)); err != nil {
		return nil, err
	}
	for _, job := range request.Jobs {
		agent, err := p.Type(cmp.Or(job.Type, request.Type))
		if err != nil {
			return nil, err
		}
		types = append(types, agent.Name)
	}
	for _, resume := range request.Resume {
		agent, err := p.TypeOf(resume.ID)
		if err != nil {
			return nil, err
		}
		types = append(types, agent.Name)
	}
	slices.Sort(types)
	return slices.Compact(types), nil
}
