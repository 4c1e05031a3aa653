package subagent

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/skep/skep/internal/extension/agenttype"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// Resume asks for an agent to go on.
type Resume struct {
	ID          wire.ID
	Instruction string // may be empty
}

// ResumeAgent plans another run of an agent, which keeps its id, type and conversation.
func (p *Planner) ResumeAgent(ctx context.Context, resume Resume, options Options) (*wire.Launch, error) {
	if err := p.check(options); err != nil {
		return nil, err
	}
	entry, err := p.resumed(ctx, resume, options)
	return &wire.Launch{Agent: &entry.Agent}, err
}

// ResumeSwarm plans another run of a swarm, for its agents that did not complete, or had calls refused.
func (p *Planner) ResumeSwarm(ctx context.Context, resume Resume, timeout time.Duration) (*wire.Launch, error) {
	if open, err := p.Ledger.IsOpen(ctx, resume.ID); open || err != nil {
		return nil, cmp.Or(err, wire.Invalidf(`swarm %s is still running: "skep wait %[1]s" waits for it`, resume.ID))
	}
	plan, err := p.store().Plan(resume.ID).Require()
	if err != nil {
		return nil, err
	}
	plan.Input.Timeout = max(timeout, 0)
	plan.Input.Instruction, err = p.instruction(resume)
	return &wire.Launch{Swarm: &plan.Input}, err
}

func (p *Planner) resumed(ctx context.Context, resume Resume, options Options) (entry store.Entry, err error) {
	id := resume.ID
	entry, err = p.find(id)
	if err != nil {
		return entry, err
	}
	current, err := p.Ledger.Agent(ctx, id)
	if err != nil {
		return entry, err
	}
	if !wire.Ended(current.Status) {
		return entry, wire.Invalidf("agent %s is still running or queued: wait for it to end, or stop it", id)
	}
	record, _, err := p.store().Record(id).Read()
	if err != nil {
		return entry, err
	}
	entry.Resumed, entry.After = true, record.Launches
	agent := &entry.Agent
	agent.FollowUp = current.Status == wire.Completed
	agent.Model, agent.Timeout = cmp.Or(options.Model, agent.Model), cmp.Or(options.Timeout, agent.Timeout)
	agent.Instruction, err = p.instruction(resume)
	return entry, err
}

func (p *Planner) instruction(resume Resume) (wire.Text, error) {
	if strings.TrimSpace(resume.Instruction) == "" {
		return wire.Text{}, nil
	}
	if err := CheckPrompt(resume.Instruction); err != nil {
		return wire.Text{}, err
	}
	return p.store().SaveText(p.Caller.Redact(resume.Instruction))
}

// TypeOf is the type of an agent that could be resumed.
func (p *Planner) TypeOf(id wire.ID) (agenttype.Type, error) {
	entry, err := p.find(id)
	return agenttype.Type{Name: entry.Agent.Type, Base: entry.Agent.BuiltIn()}, err
}

func (p *Planner) find(id wire.ID) (entry store.Entry, err error) {
	found := false
	if wire.WellFormed(id) {
		entry, found, err = p.Ledger.Spec(id)
		if err != nil {
			return entry, err
		}
	}
	if !found {
		return entry, wire.Invalidf("there is no agent %q to resume: use an agent_id from an earlier result", text.OneLine(string(id), 100))
	}
	if wire.Root(id) != wire.Root(p.Session.ID) {
		return entry, wire.Invalidf("agent %s belongs to another session, and only that one can resume it", id)
	}
	return entry, nil
}
