package swarm

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/skep/skep/internal/permission"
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
	if err := p.check(request); err != nil {
		return nil, err
	}
	origin, err := p.inspect(request)
	if err != nil {
		return nil, err
	}
	entries, err := p.entries(ctx, id, request, origin)
	if err != nil {
		return nil, err
	}
	if err := p.Agents.Scope.Session.AddChild(p.home(), id, wire.KindSwarm); err != nil {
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
	return &wire.Launch{Swarm: &planned.Input}, planned.Write(p.home(), entries)
}

// inspect looks at what the request's worktrees are to be made from, if it has any.
func (p Planner) inspect(request Request) (worktree.Origin, error) {
	if !request.Worktree {
		return worktree.Origin{}, nil
	}
	origin, err := p.Git().Inspect(p.Agents.Scope.Session.Dir)
	if err == nil && len(request.Copy) > 0 {
		_, err = p.Git().FilesToCopy(p.Agents.Scope.Session.Dir, request.Copy)
	}
	return origin, err
}

// Preparations is what a model must be allowed, to have each worktree prepared as it asks: to run the set-up, and to
// read each file that is copied.
func (p Planner) Preparations(request Request) (actions permission.All, err error) {
	dir := p.Agents.Scope.Session.Dir
	if request.Setup != "" {
		actions = append(actions, permission.RunCommand{Line: request.Setup, Dir: dir})
	}
	if len(request.Copy) == 0 {
		return actions, nil
	}
	files, err := p.Agents.Scope.Git().FilesToCopy(dir, request.Copy)
	for _, file := range files {
		actions = append(actions, permission.ReadPath(file))
	}
	return actions, err
}

// Inspect checks a request that has no jobs yet. It returns what its worktrees would be made from, and the warnings.
func (p Planner) Inspect(request Request) (worktree.Origin, []string, error) {
	if err := p.check(request); err != nil {
		return worktree.Origin{}, nil, err
	}
	origin, err := p.inspect(request)
	request.FromModel = true // The warnings then name the keys, and not the flags.
	return origin, planWarnings(request, origin), err
}

func planWarnings(request Request, origin worktree.Origin) (warnings []string) {
	if origin.Dirty {
		warnings = append(warnings,
			"The working tree has changes that are not committed. "+
				"The worktrees are made from HEAD, and do not have them.")
	}
	if lack := ignoredFilesWarning(request, origin); lack != "" && request.FromModel { // A person is told at the start.
		warnings = append(warnings, "Note that "+lack+".")
	}
	if len(origin.MissingSubmodules) > 0 {
		warnings = append(warnings, fmt.Sprintf("The worktrees lack the submodules that your checkout lacks: %s. "+
			`"git submodule update --init" fetches them.`, text.Some(origin.MissingSubmodules, 8)))
	}
	shapesAgents := request.Worktree || len(request.Schema) > 0 || request.Verify+request.Type+request.Pool != ""
	if len(request.Resume) > 0 && shapesAgents {
		warnings = append(warnings,
			"The agents that were resumed keep the type, schema, check, pool and worktree setting that they were "+
				"started with.")
	}
	return warnings
}

// ignoredFilesWarning is empty if there are none, or if the request provides for them.
func ignoredFilesWarning(request Request, origin worktree.Origin) string {
	if len(origin.Ignored) == 0 || request.Setup != "" || len(request.Copy) > 0 {
		return ""
	}
	remedy := "bring them with --copy, or make them with --setup"
	if request.FromModel {
		remedy = "give copy or setup"
	}
	return fmt.Sprintf("the worktrees lack the files that git ignores: %s. If the agents need them, %s",
		text.Some(origin.Ignored, 8), remedy)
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
		entry, err := p.newEntry(ctx, wire.MemberID(id, len(entries)), job, request.Options, origin)
		if err != nil {
			return nil, err
		}
		entry.Agent.Index = len(entries)
		entries = append(entries, entry)
	}
	return entries, nil
}

func (p Planner) newEntry(
	ctx context.Context, id skeptype.ID, job Job, options subagent.Options, origin worktree.Origin,
) (plan.Entry, error) {
	options.Type = cmp.Or(job.Type, options.Type)
	options.Description = job.Item
	spec, err := p.Agents.Spec(ctx, id, job.Prompt, options)
	if err != nil {
		return plan.Entry{}, err
	}
	if options.Worktree {
		p.placeWorktree(spec, origin)
	}
	entry := plan.Entry{Agent: wire.AgentInput{AgentSpec: spec}}
	redact := p.Agents.Scope.Caller.Redact
	for _, cell := range job.Row {
		entry.Row = append(entry.Row, redact(cell))
	}
	entry.Item, err = store.Of(p.home(), id).SaveText(redact(job.Item))
	return entry, err
}

// placeWorktree names a branch that differs from that of an earlier swarm with the same id, which may still hold work.
func (p Planner) placeWorktree(agent wire.AgentSpec, origin worktree.Origin) {
	owner, planned := p.Agents.Scope.Session, agent.Worktree
	planned.Path = filepath.Join(p.home().Worktrees(agent.ID), string(agent.ID))
	if agent.Pool != "" {
		planned.Path = filepath.Join(owner.SharedWorktrees(), string(agent.ID))
	}
	planned.Folder, planned.Base = origin.Folder, origin.Head
	planned.Branch = fmt.Sprintf("skep/%s-%s", agent.ID, owner.Stamp())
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
