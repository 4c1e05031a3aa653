package subagent

import (
	"cmp"
	"context"
	"strings"

	"github.com/skep/skep/internal/extension/agenttype"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Resumption asks for an agent to go on.
type Resumption struct {
	ID          skeptype.ID
	Instruction string // may be empty
}

// Resume plans another run of an agent, which keeps its id, type and conversation.
func (p *Planner) Resume(ctx context.Context, resume Resumption, options Options) (*wire.Launch, error) {
	if err := p.Check(options); err != nil {
		return nil, err
	}
	entry, err := p.ResumedEntry(ctx, resume, options)
	return &wire.Launch{Agent: &entry.Agent}, err
}

// ResumedEntry is the entry with which a swarm, or a session, launches an agent that has ended.
func (p *Planner) ResumedEntry(ctx context.Context, resume Resumption, options Options) (entry plan.Entry, err error) {
	id := resume.ID
	entry, err = p.find(id)
	if err != nil {
		return entry, err
	}
	current, err := Status(ctx, p.Runs, id)
	if err != nil {
		return entry, err
	}
	if !current.Status.Ended() {
		return entry, wire.Invalidf("agent %s is still running or queued: wait for it to end, or stop it", id)
	}
	record, _, err := runs.RecordFile(p.Scope.Home, id).Read()
	if err != nil {
		return entry, err
	}
	agent := entry.Launch(record)
	agent.Model = cmp.Or(options.Model, agent.Model)
	agent.Timeout = cmp.Or(options.Timeout, agent.Timeout)
	instruction, err := p.Instruction(resume)
	if instruction != (wire.Text{}) {
		agent.Instruction, agent.CheckFirst = p.JoinInstructions(agent.Instruction, instruction), nil
	}
	return plan.Entry{Agent: agent, Item: entry.Item, Row: entry.Row, Resumed: true, After: record.Launches}, err
}

// Instruction stores the instruction of a resume, if it has one.
func (p *Planner) Instruction(resume Resumption) (wire.Text, error) {
	if strings.TrimSpace(resume.Instruction) == "" {
		return wire.Text{}, nil
	}
	if err := session.CheckPrompt(resume.Instruction); err != nil {
		return wire.Text{}, err
	}
	return p.texts().SaveText(p.Scope.Caller.Redact(resume.Instruction))
}

// JoinInstructions keeps an instruction that an agent has yet to read, ahead of a new one. Either may be empty.
func (p *Planner) JoinInstructions(unread, next wire.Text) wire.Text {
	if unread == (wire.Text{}) || next == (wire.Text{}) || unread == next {
		return cmp.Or(next, unread)
	}
	first, firstErr := p.texts().LoadText(unread)
	second, secondErr := p.texts().LoadText(next)
	both, err := p.texts().SaveText(first + "\n\n" + second)
	if cmp.Or(firstErr, secondErr, err) != nil {
		return next // A damaged text must not keep the agent from going on.
	}
	return both
}

// TypeOf is the type of an agent that could be resumed.
func (p *Planner) TypeOf(id skeptype.ID) (agenttype.Type, error) {
	entry, err := p.find(id)
	return agenttype.Type{Name: entry.Agent.Type, Base: entry.Agent.BuiltIn()}, err
}

func (p *Planner) find(id skeptype.ID) (entry plan.Entry, err error) {
	found := false
	if wire.WellFormed(id) {
		entry, found, err = Find(p.Scope.Home, id)
		if err != nil {
			return entry, err
		}
	}
	if !found {
		return entry, wire.Invalidf("there is no agent %q to resume: use an agent_id from an earlier result",
			text.OneLine(string(id), 100))
	}
	if wire.Root(id) != wire.Root(p.Scope.Session.ID) {
		return entry, wire.Invalidf("agent %s belongs to another session, and only that one can resume it", id)
	}
	return entry, nil
}
