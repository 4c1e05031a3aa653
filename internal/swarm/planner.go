package swarm

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// Planner checks requests for one session's swarms, and stores their plans.
// Whatever is wrong with a request is wire.ErrInvalid, and is found before anything starts.
type Planner struct {
	Agents *subagent.Planner
	// Git looks at the repository, if the agents are to have worktrees.
	Git func() worktree.Git
}

func (p Planner) home() home.Home { return p.Agents.Scope.Home }

func (p Planner) check(request Request) error {
	return cmp.Or(request.Check(), p.Agents.Check(request.Options))
}

// Plan plans a new swarm: the resumed agents, then the new ones, in one queue.
func (p Planner) Plan(ctx context.Context, id skeptype.ID, request Request) (*wire.Launch, error) {
	var origin worktree.Origin
	err := p.check(request)
	if err == nil && request.Worktree {
		origin, err = p.Git().Inspect(p.Agents.Scope.Session.Dir)
	}
	if err != nil {
		return nil, err
	}
	entries, err := p.entries(ctx, id, request, origin)
	if err != nil {
		return nil, err
	}
	planned := plan.Plan{
		Total: len(entries), Fingerprint: request.fingerprint(), Columns: request.Columns, Out: request.Out,
		Warnings: planWarnings(request, origin),
		Input: wire.SwarmInput{
			ID: id, Size: request.size(len(entries)), Out: request.Out != "",
			Description: text.OneLine(request.Description, subagent.MaxTitleChars),
			Concurrency: cmp.Or(request.Concurrency, p.Agents.Scope.Caller.Config.Swarm.Concurrency),
			OnError:     cmp.Or(request.OnError, skeptype.Continue),
		},
	}
	if err := plan.WriteEntries(p.home(), id, entries); err != nil {
		return nil, err
	}
	return &wire.Launch{Swarm: &planned.Input}, plan.File(p.home(), id).Write(planned)
}

func planWarnings(request Request, origin worktree.Origin) (warnings []string) {
	if origin.Dirty {
		warnings = append(warnings,
			"The working tree has changes that are not committed. "+
				"The worktrees are made from HEAD, and do not have them.")
	}
	shapesAgents := request.Worktree || len(request.Schema) > 0 || request.Verify+request.Type+request.Pool != ""
	if len(request.Resume) > 0 && shapesAgents {
		warnings = append(warnings,
			"The agents that were resumed keep the type, schema, check, pool and worktree setting that they were "+
				"started with.")
	}
	return warnings
}

func (p Planner) entries(
	ctx context.Context, id skeptype.ID, request Request, origin worktree.Origin,
) (entries []plan.Entry, err error) {
	for _, resume := range request.Resume {
		entry, err := p.Agents.ResumedEntry(ctx, resume, request.Options)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	for _, job := range request.Jobs {
		entry, err := p.newEntry(ctx, wire.MemberID(id, len(entries)), job, request.Options)
		if err != nil {
			return nil, err
		}
		entry.Agent.Index = len(entries)
		if request.Worktree {
			entry.Agent.Worktree = p.planWorktree(entry.Agent.ID, origin)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func (p Planner) newEntry(ctx context.Context, id skeptype.ID, job Job, options subagent.Options) (plan.Entry, error) {
	options.Type = cmp.Or(job.Type, options.Type)
	options.Description = job.Item
	spec, err := p.Agents.Spec(ctx, id, job.Prompt, options)
	if err != nil {
		return plan.Entry{}, err
	}
	entry := plan.Entry{Agent: wire.AgentInput{AgentSpec: spec}}
	redact := p.Agents.Scope.Caller.Redact
	for _, cell := range job.Row {
		entry.Row = append(entry.Row, redact(cell))
	}
	entry.Item, err = store.Of(p.home(), id).SaveText(redact(job.Item))
	return entry, err
}

// planWorktree names a branch that differs from that of an earlier swarm with the same id, which may still hold work.
func (p Planner) planWorktree(agent skeptype.ID, origin worktree.Origin) *wire.Worktree {
	return &wire.Worktree{
		Path: filepath.Join(p.home().Worktrees(agent), string(agent)), Folder: origin.Folder, Base: origin.Head,
		Branch: fmt.Sprintf("skep/%s-%s", agent, wire.HashOf(p.Agents.Scope.Session.Created.UTC().String())[:4]),
	}
}

// Types checks a request, and lists the types of agent that it would run.
func (p Planner) Types(request Request) (types []skeptype.AgentType, err error) {
	if err := p.check(request); err != nil {
		return nil, err
	}
	for _, job := range request.Jobs {
		agent, err := p.Agents.Type(cmp.Or(job.Type, request.Type))
		if err != nil {
			return nil, err
		}
		types = append(types, agent.Name)
	}
	for _, resume := range request.Resume {
		agent, err := p.Agents.TypeOf(resume.ID)
		if err != nil {
			return nil, err
		}
		types = append(types, agent.Name)
	}
	slices.Sort(types)
	return slices.Compact(types), nil
}
