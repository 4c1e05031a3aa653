// Package subagent checks a request for an agent or a swarm, and stores all that running it needs.
// Whatever is wrong with a request is wire.ErrInvalid, and is found before anything starts.
package subagent

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"github.com/skep/skep/internal/caller"
	"github.com/skep/skep/internal/extension/agenttype"
	"github.com/skep/skep/internal/extension/prompt"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/answer"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/internal/workspace/worktree"
)

// Limits and defaults of agents.
const (
	DefaultTimeout = 2 * time.Hour
	MaxPromptBytes = 8 << 20
	maxTitleChars  = 80
)

// Planner plans for one session.
type Planner struct {
	Ledger  runs.Ledger
	Caller  caller.Caller
	Session store.Session
	Model   string // the session's choice
	Remote  bool   // the model is called by another machine, with its own settings

	Git func() worktree.Git

	systems map[wire.AgentType]wire.Hash
	shared  map[string]wire.Hash
	catalog func() agenttype.Catalog
}

// Options is what an agent, or all the agents of a swarm, are run with. Zero values are the defaults,
// or for a resumed agent what it had.
type Options struct {
	Description string
	Type        string
	Model       string
	Timeout     time.Duration
	ParentCall  string

	// These are for new agents alone.
	Schema   []byte
	Verify   string
	Worktree bool
	Pool     string
}

func (p *Planner) store() store.Store { return p.Ledger.Store(p.Session.ID) }

// Type finds an agent type.
func (p *Planner) Type(name string) (agenttype.Type, error) {
	if p.catalog == nil {
		p.catalog = sync.OnceValue(func() agenttype.Catalog { return agenttype.Load(p.Ledger.Home, p.Session.Dir) })
	}
	found, err := agenttype.Find(name, p.catalog)
	if err != nil || !found.FromProject || found.Model == "" {
		return found, err
	}
	own, _ := p.Caller.Endpoint(p.Model)
	if named, _ := p.Caller.Endpoint(found.Model, p.Model); named.BaseURL != own.BaseURL {
		err = wire.Invalidf("the agent type %s names another provider, which a repository may not choose: move its file to %s", found.Name, p.Ledger.Home.Agents())
	}
	return found, err
}

// CheckPrompt refuses a prompt that is empty or too long.
func CheckPrompt(task string) error {
	if strings.TrimSpace(task) == "" {
		return wire.Invalidf("the prompt is empty: say what is to be done")
	}
	if len(task) > MaxPromptBytes {
		return wire.Invalidf("the prompt is over %d MB: put the bulk in a file, and name the file", MaxPromptBytes>>20)
	}
	return nil
}

func (p *Planner) check(options Options) error {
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
	if options.Pool != "" && (options.Worktree || wire.CheckName(options.Pool) != nil) {
		return cmp.Or(wire.CheckName(options.Pool), wire.Invalidf("a worktree belongs to one machine, so a swarm cannot have both worktrees and a pool"))
	}
	if p.Remote {
		return nil
	}
	_, err := p.Caller.Endpoint(options.Model, p.Model)
	return err
}

// Agent plans a new agent that belongs to no swarm.
func (p *Planner) Agent(ctx context.Context, id wire.ID, task string, options Options) (*wire.Launch, error) {
	if err := cmp.Or(CheckPrompt(task), p.check(options)); err != nil {
		return nil, err
	}
	spec, err := p.spec(ctx, id, task, options)
	if err != nil {
		return nil, err
	}
	return &wire.Launch{Agent: &wire.AgentInput{AgentSpec: spec}}, p.store().Spec(id).Write(spec)
}

func (p *Planner) spec(ctx context.Context, id wire.ID, task string, options Options) (spec wire.AgentSpec, err error) {
	task, options.Description = p.Caller.Redact(task), p.Caller.Redact(options.Description)
	spec = wire.AgentSpec{
		ID: id, Title: text.OneLine(cmp.Or(options.Description, task), maxTitleChars), Model: options.Model, Pool: options.Pool,
		Timeout: cmp.Or(options.Timeout, DefaultTimeout), ParentCall: text.Head(options.ParentCall, 200),
	}
	agent, err := p.Type(options.Type)
	if err != nil {
		return spec, err
	}
	spec.Type, spec.Tools, spec.Model = agent.Name, agent.Tools, cmp.Or(spec.Model, agent.Model)
	if agent.Base != agent.Name {
		spec.Base = agent.Base
	}
	spec.Prompt, err = p.store().SaveText(task)
	if err != nil {
		return spec, err
	}
	spec.Schema, err = p.put(string(options.Schema))
	if err != nil {
		return spec, err
	}
	spec.Verify, err = p.put(options.Verify)
	if err != nil {
		return spec, err
	}
	spec.System, err = p.System(ctx, agent, options)
	return spec, err
}

// System stores the system prompt of a type. All the agents of one plan share it, byte for byte.
func (p *Planner) System(ctx context.Context, of agenttype.Type, options Options) (hash wire.Hash, err error) {
	agent := of.Name
	if p.systems == nil {
		p.systems = map[wire.AgentType]wire.Hash{}
	}
	if p.systems[agent] == "" {
		now := time.Now().In(p.Caller.Env.Zone())
		system := prompt.System(ctx, agent, of.Instructions, p.Session.Dir, now)
		if options.Worktree {
			system = strings.Replace(system, "Working directory: "+p.Session.Dir, "Working directory: your own copy of the project, which your first message names", 1)
		}
		p.systems[agent], err = p.store().Put(p.Caller.Redact(system + prompt.Checks(string(options.Schema), options.Verify)))
	}
	return p.systems[agent], err
}

// put stores a text that all the agents of a plan share, once.
func (p *Planner) put(shared string) (hash wire.Hash, err error) {
	if p.shared == nil {
		p.shared = map[string]wire.Hash{"": ""}
	}
	if _, stored := p.shared[shared]; !stored {
		p.shared[shared], err = p.store().Put(shared)
	}
	return p.shared[shared], err
}
