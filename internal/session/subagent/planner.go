// Package subagent owns subagents: planning and resuming one, checking its answer, its worktree, and its status.
package subagent

import (
	"cmp"
	"context"
	"time"

	"github.com/skep/skep/internal/extension/agenttype"
	"github.com/skep/skep/internal/extension/prompt"
	"github.com/skep/skep/internal/extension/skill"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/answer"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/skeptype"
)

// DefaultTimeout is an agent's working time, unless another is asked for.
const DefaultTimeout = 2 * time.Hour

// MaxTitleChars bounds the few words that describe an agent or a swarm.
const MaxTitleChars = 80

// Planner checks requests for one session's agents, and stores all that running them needs.
// Whatever is wrong with a request is wire.ErrInvalid, and is found before anything starts.
type Planner struct {
	Runs  runs.Client
	Scope session.Scope
	// Remote says that the model is called by another machine, with its own settings.
	Remote bool

	systemPrompts map[systemKey]wire.Hash
	sharedTexts   map[string]wire.Hash
}

// Options is what an agent, or all the agents of a swarm, are run with. Zero values are the defaults,
// or for a resumed agent what it had.
type Options struct {
	Description string
	Type        string
	Model       string
	Timeout     time.Duration
	ParentCall  string // the provider's id of the call that asks

	// These apply only to new agents.
	Schema   []byte
	Verify   string
	Worktree bool
	Pool     string
	NoTools  bool

	// These prepare each worktree.
	Copy  []string
	Setup string
	// FromModel says that a model has chosen them, and not a person.
	FromModel bool
}

func (p *Planner) texts() store.Store { return store.Of(p.Scope.Home, p.Scope.Session.ID) }

// Type finds an agent type by its name.
func (p *Planner) Type(name string) (agenttype.Type, error) {
	found, err := agenttype.Find(name, p.Scope.AgentTypes)
	if err != nil || found.Model == "" {
		return found, err
	}
	own, _ := p.Scope.Caller.Endpoint(p.Scope.Policy.Model)
	if found.Model = found.ModelBeside(own.Model); !found.FromProject {
		return found, nil
	}
	if named, _ := p.Scope.Caller.Endpoint(found.Model, p.Scope.Policy.Model); named.BaseURL != own.BaseURL {
		err = wire.Invalidf(
			"the agent type %s names another provider, which a repository may not choose: move its file to %s",
			found.Name, p.Scope.Home.Agents())
	}
	return found, err
}

// Check finds what is wrong with options.
func (p *Planner) Check(options Options) error {
	if options.Timeout < 0 {
		return wire.Invalidf("the timeout is negative: leave it out for %v of working time", DefaultTimeout)
	}
	if len(options.Model) > 200 {
		return wire.Invalidf("the model's name is too long: leave it out to use the session's")
	}
	if _, err := p.Type(options.Type); err != nil {
		return err
	}
	if len(options.Schema) > 0 {
		if _, err := answer.Compile(options.Schema); err != nil {
			return err
		}
	}
	if _, err := rule.Parse(options.Verify); err != nil {
		return wire.Invalidf("the command to verify with is not valid: %w", err)
	}
	if _, err := rule.Parse(options.Setup); err != nil {
		return wire.Invalidf("the command to set up with is not valid: %w", err)
	}
	if err := wire.CheckName(options.Pool); err != nil && options.Pool != "" {
		return err
	}
	if p.Remote {
		return nil
	}
	_, err := p.Scope.Caller.Endpoint(options.Model, p.Scope.Policy.Model)
	return err
}

// Agent plans a new agent that belongs to no swarm.
func (p *Planner) Agent(ctx context.Context, id skeptype.ID, task string, options Options) (*wire.Launch, error) {
	if err := cmp.Or(session.CheckPrompt(task), p.Check(options)); err != nil {
		return nil, err
	}
	spec, err := p.Spec(ctx, id, task, options)
	if err != nil {
		return nil, err
	}
	if err := p.Scope.Session.AddChild(p.Scope.Home, id, wire.KindAgent); err != nil {
		return nil, err
	}
	return &wire.Launch{Agent: &wire.AgentInput{AgentSpec: spec}}, specFile(p.Scope.Home, id).Write(spec)
}

// Spec makes the spec of a new agent from options that have been checked, and stores its long texts.
func (p *Planner) Spec(ctx context.Context, id skeptype.ID, task string, options Options) (wire.AgentSpec, error) {
	agentType, err := p.Type(options.Type)
	if err != nil {
		return wire.AgentSpec{}, err
	}
	task = p.Scope.Caller.Redact(task)
	spec := wire.AgentSpec{
		ID: id, Type: agentType.Name, Tools: agentType.Tools, Pool: options.Pool,
		Title:      text.OneLine(cmp.Or(p.Scope.Caller.Redact(options.Description), task), MaxTitleChars),
		Model:      cmp.Or(options.Model, agentType.Model),
		Timeout:    cmp.Or(options.Timeout, DefaultTimeout),
		ParentCall: text.Head(options.ParentCall, 200),
	}
	if agentType.Base != agentType.Name {
		spec.Base = agentType.Base
	}
	if options.NoTools {
		spec.Tools = wire.Toolset{Limited: true}
	}
	var errs [6]error
	spec.Prompt, errs[0] = p.texts().SaveText(task)
	spec.Skill, errs[5] = p.skillOf(task, options)
	spec.Schema, errs[1] = p.putShared(string(options.Schema))
	spec.Verify, errs[2] = p.putShared(options.Verify)
	spec.System, errs[3] = p.systemPrompt(ctx, agentType, options)
	if options.Worktree { // Its swarm says where it is.
		spec.Worktree = &wire.Worktree{Copy: options.Copy, FromModel: options.FromModel && len(options.Copy) > 0}
		spec.Worktree.Setup, errs[4] = p.putShared(options.Setup)
	}
	return spec, cmp.Or(errs[:]...)
}

// skillOf stores the skill that an agent's task begins by naming. It is zero if there is none.
func (p *Planner) skillOf(task string, options Options) (wire.Skill, error) {
	use, _, err := skill.Invoked(task, options.FromModel || options.ParentCall != "", p.Scope.Skills)
	if err != nil {
		return wire.Skill{}, err
	}
	return p.Scope.SaveSkill(use)
}

// systemKey is all that the system prompts of one planner differ by.
type systemKey struct {
	agentType      skeptype.AgentType
	schema, verify string
	worktree       bool
}

// systemPrompt stores that of a type. All the agents of one plan share it, byte for byte, so that it is cached.
func (p *Planner) systemPrompt(ctx context.Context, agentType agenttype.Type, options Options) (wire.Hash, error) {
	key := systemKey{agentType.Name, string(options.Schema), options.Verify, options.Worktree}
	if hash := p.systemPrompts[key]; hash != "" {
		return hash, nil
	}
	system := prompt.System(ctx, agentType.Name, agentType.Instructions, p.Scope.Surroundings(options.Worktree))
	hash, err := p.texts().Put(p.Scope.Caller.Redact(system + prompt.Checks(string(options.Schema), options.Verify)))
	if p.systemPrompts == nil {
		p.systemPrompts = map[systemKey]wire.Hash{}
	}
	p.systemPrompts[key] = hash
	return hash, err
}

// putShared stores a text that all the agents of a plan share, once. An empty text has an empty hash.
func (p *Planner) putShared(shared string) (hash wire.Hash, err error) {
	if p.sharedTexts == nil {
		p.sharedTexts = map[string]wire.Hash{"": ""}
	}
	if _, stored := p.sharedTexts[shared]; !stored {
		p.sharedTexts[shared], err = p.texts().Put(shared)
	}
	return p.sharedTexts[shared], err
}
