package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/pipeline/definition"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Request asks for a pipeline. For one that exists, a zero Out, Pool or Concurrency keeps what it had.
type Request struct {
	Limit       int // how many items each stage takes for now; zero means all
	Concurrency int // of every stage
	Out, Pool   string
	Amend       bool // Its file may differ from that of the pipeline that has its id.
	FromModel   bool
	ParentCall  string
}

func (r Request) check() error {
	if err := wire.CheckName(r.Pool); err != nil && r.Pool != "" {
		return err
	}
	return swarm.Request{Concurrency: r.Concurrency, Limit: r.Limit, Out: r.Out}.Check()
}

// Planner checks requests for one session's pipelines, and stores their plans.
// Whatever is wrong with a request is wire.ErrInvalid, and is found before anything starts.
type Planner struct{ swarm.Planner }

func (p Planner) home() home.Home { return p.Agents.Scope.Home }

// draft is a plan that has yet to be stored.
type draft struct {
	Plan
	items string // the JSON that the plan has the hash of
	// differences says what a file has changed that could change a result.
	differences []string
	// rechecked has the swarms of the stages whose check has changed.
	rechecked []skeptype.ID
	isRepeat  bool // The plan differs in nothing but its version.
}

// draft makes the next plan of a pipeline. stored is zero but for its id if there is none yet.
func (p Planner) draft(stored Plan, file definition.Pipeline, request Request) (draft, error) {
	if err := request.check(); err != nil {
		return draft{}, err
	}
	redact := p.Agents.Scope.Caller.Redact
	next := draft{Plan: stored}
	next.Version, next.WokenBy = stored.Version+1, ""
	next.Description = text.OneLine(redact(file.Description), subagent.MaxTitleChars)
	next.Out, next.Pool = cmp.Or(request.Out, stored.Out), cmp.Or(request.Pool, stored.Pool)
	if !request.FromModel { // Only a person ends a pilot.
		next.Limit = request.Limit
	}
	next.FromModel, next.ParentCall = request.FromModel, request.ParentCall
	next.Items, next.Command = "", file.Command
	if file.Command == "" {
		next.items = redact(text.JSON(file.Items, ""))
		next.Items = wire.HashOf(next.items)
	} else if request.Amend || file.Command != stored.Command {
		next.ListedFor = next.Version
	}
	next.Stages, next.Former = stored.placeStages(file.Stages)
	for i := range next.Stages {
		next.Stages[i].Template = redact(next.Stages[i].Template)
		next.Stages[i].AskedConcurrency = cmp.Or(request.Concurrency, next.Stages[i].AskedConcurrency)
	}
	if stored.Version > 0 {
		next.differences = differences(stored, next.Plan)
		next.rechecked = withOtherChecks(stored, next.Plan)
		next.isRepeat = len(next.differences) == 0 && hasSameSettings(stored, next.Plan)
	}
	return next, p.inspect(&next, file)
}

// placeStages gives each stage its swarm: that of its name, or else that of the stage it has taken the place of.
func (p Plan) placeStages(written []definition.Stage) (stages []Stage, former []skeptype.ID) {
	named := func(name string) func(definition.Stage) bool {
		return func(s definition.Stage) bool { return strings.EqualFold(s.Name, name) }
	}
	stages = make([]Stage, len(written))
	for i, s := range written {
		stages[i].Stage = s
		old := slices.IndexFunc(p.Stages, func(old Stage) bool { return named(s.Name)(old.Stage) })
		if old < 0 && i < len(p.Stages) && !slices.ContainsFunc(written, named(p.Stages[i].Name)) {
			old = i
		}
		if old < 0 {
			continue
		}
		stages[i].SwarmID = p.Stages[old].SwarmID
		stages[i].HadFewerVotes = p.Stages[old].HadFewerVotes || stages[i].votes() > p.Stages[old].votes()
		if s.Concurrency == p.Stages[old].Concurrency {
			stages[i].AskedConcurrency = p.Stages[old].AskedConcurrency
		}
		if s.MaxItems == p.Stages[old].MaxItems {
			stages[i].AskedCap = p.Stages[old].AskedCap
		}
	}
	isTaken := func(id skeptype.ID) bool { return Plan{Stages: stages}.stageOf(id) >= 0 }
	for i, s := range stages {
		id := p.ID + "." + skeptype.ID(strings.ToLower(s.Name))
		for n := 2; stages[i].SwarmID == ""; n++ {
			if !isTaken(id) {
				stages[i].SwarmID = id
			}
			id = skeptype.ID(fmt.Sprintf("%s.%s-%d", p.ID, strings.ToLower(s.Name), n))
		}
	}
	return stages, slices.DeleteFunc(slices.Concat(p.Former, p.swarms()), isTaken)
}

// inspect finds what is wrong with the stages in this session, and looks at the repository if any has worktrees.
func (p Planner) inspect(next *draft, file definition.Pipeline) error {
	next.Warnings = file.Doubts()
	for _, s := range next.Stages {
		if _, err := p.Agents.Type(s.Type); err != nil {
			return file.ErrorAt(s.Line(definition.KeyType), err)
		}
		if err := p.Agents.Check(next.options(s)); err != nil {
			return file.ErrorAt(s.Line(definition.KeyModel), err)
		}
		origin, warnings, err := p.Inspect(swarm.Request{Options: next.options(s)})
		if err != nil && len(s.Copy) > 0 {
			return file.ErrorAt(s.Line(definition.KeyCopy), err)
		} else if err != nil {
			return file.ErrorAt(s.Line(definition.KeyWorktree), err)
		}
		// Worktrees that a resume adds are made from the same commit as the others.
		if s.Worktree && (next.Origin.Head == "" || len(next.differences) > 0) {
			next.Origin.Head, next.Origin.Folder = origin.Head, origin.Folder
		}
		next.Warnings = addWarnings(next.Warnings, warnings...)
	}
	return nil
}

// addWarnings leaves out those that are there already.
func addWarnings(all []string, more ...string) []string {
	for _, warning := range more {
		if !slices.Contains(all, warning) {
			all = append(all, warning)
		}
	}
	return all
}

// Types lists the types of agent that a file would run.
func (p Planner) Types(file definition.Pipeline) (types []skeptype.AgentType, _ error) {
	for _, s := range file.Stages {
		agent, err := p.Agents.Type(s.Type)
		if err != nil {
			return nil, file.ErrorAt(s.Line(definition.KeyType), err)
		}
		types = append(types, agent.Name)
	}
	slices.Sort(types)
	return slices.Compact(types), nil
}

// Need is something that a line of a file has skep do by itself, with no agent.
type Need struct {
	Line   int
	Action permission.Action
}

// Needs lists a file's commands, and the files that it has copied.
func (p Planner) Needs(file definition.Pipeline) (needs []Need, _ error) {
	run := func(line int, command string) {
		if command != "" {
			needs = append(needs, Need{line, permission.RunCommand{Line: command, Dir: p.Agents.Scope.Session.Dir}})
		}
	}
	run(file.CommandLine, file.Command)
	for _, s := range file.Stages {
		run(s.Line(definition.KeySetup), s.Setup)
		run(s.Line(definition.KeyVerify), s.Verify)
		reads, err := p.Preparations(swarm.Request{Options: subagent.Options{Copy: s.Copy}})
		if err != nil {
			return nil, file.ErrorAt(s.Line(definition.KeyCopy), err)
		}
		needs = append(needs, Need{s.Line(definition.KeyCopy), reads})
	}
	return needs, nil
}

// storeParts writes all that a draft's plan refers to, and not that plan. The caller holds the pipeline's lock.
func (p Planner) storeParts(ctx context.Context, next draft) error {
	if next.Items != "" {
		if _, err := store.Of(p.home(), next.ID).Put(next.items); err != nil {
			return err
		}
	}
	if err := p.Agents.Scope.Session.AddChild(p.home(), next.ID, wire.KindPipeline); err != nil {
		return err
	}
	for i, s := range next.Stages {
		if err := p.storeStage(ctx, next.Plan, i, s); err != nil {
			return err
		}
	}
	return nil
}

func (p Planner) storeStage(ctx context.Context, next Plan, i int, s Stage) error {
	unlock, err := plan.Lock(ctx, p.home(), s.SwarmID)
	if err != nil {
		return err
	}
	defer unlock()
	stored, _, err := plan.File(p.home(), s.SwarmID).Read()
	if err != nil {
		return err
	}
	stored.Stage, stored.Input.ID, stored.Input.OnError = i+1, s.SwarmID, skeptype.Continue
	stored.HasVotes = s.votes() > 1
	stored.Input.Description = text.OneLine(s.Name+": "+s.Template, subagent.MaxTitleChars)
	stored.Input.Concurrency = s.concurrency(p.Agents.Scope.Caller.Config)
	return plan.File(p.home(), s.SwarmID).Write(stored)
}
