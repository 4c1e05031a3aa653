package runs

import (
	"context"
	"fmt"
	"time"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/answer"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const errTerminated = "terminated in Temporal"

// Outcome is how id's last launch ended. Its run must have closed.
func (l Ledger) Outcome(id wire.ID) (wire.Outcome, error) {
	record, _, err := l.Store(id).Record(id).Read()
	return outcomeOf(record), err
}

// outcomeOf reads the record of a closed run. Only a Terminate closes one without writing its outcome.
func outcomeOf(record store.Record) wire.Outcome {
	if record.Outcome == nil {
		return wire.Outcome{Status: wire.Aborted, Error: errTerminated}
	}
	return *record.Outcome
}

// Agent reports on an agent. One whose files are damaged has failed, unless it still runs.
func (l Ledger) Agent(ctx context.Context, id wire.ID) (skeptype.Agent, error) {
	agent, err := l.readAgent(ctx, id)
	if !disk.IsDamage(err) {
		return agent, err
	}
	entry, _, _ := l.Spec(id)
	entry.Agent.ID = id
	open, openErr := l.IsOpen(ctx, id)
	return damagedAgent(entry.Agent.AgentSpec, open, err), openErr
}

func damagedAgent(spec wire.AgentSpec, open bool, damage error) skeptype.Agent {
	agent := blankAgent(spec, wire.Failed)
	if open {
		agent = blankAgent(spec, wire.Running)
	}
	agent.Error = damage.Error()
	return agent
}

func (l Ledger) readAgent(ctx context.Context, id wire.ID) (skeptype.Agent, error) {
	entry, _, err := l.Spec(id)
	if err != nil {
		return skeptype.Agent{}, err
	}
	open, err := l.IsOpen(ctx, id)
	if err != nil {
		return skeptype.Agent{}, err
	}
	record, ran, err := l.Store(id).Record(id).Read()
	if err != nil {
		return skeptype.Agent{}, err
	}
	if open {
		return l.runningAgent(entry.Agent.AgentSpec, record), nil
	}
	if ran {
		return l.endedAgent(entry.Agent.AgentSpec, record)
	}
	queued := false
	if swarm, _, member := wire.Member(id); member {
		queued, err = l.IsOpen(ctx, swarm)
	}
	return unstartedAgent(entry.Agent.AgentSpec, queued), err
}

func blankAgent(spec wire.AgentSpec, status wire.Status) skeptype.Agent {
	agent := skeptype.Agent{
		AgentID: spec.ID, Type: spec.Type, Description: spec.Title, Status: status,
		ParentToolCallID: spec.ParentCall, ToolCalls: []skeptype.CallSummary{}, FilesChanged: []string{},
	}
	if status == wire.Failed || status == wire.TimedOut || status == wire.Aborted {
		agent.ResumeHint = fmt.Sprintf("Resume it with the agent tool's resume_agent_id, or with: skep resume %s", spec.ID)
	}
	return agent
}

func unstartedAgent(spec wire.AgentSpec, queued bool) skeptype.Agent {
	if queued {
		return blankAgent(spec, wire.Queued)
	}
	agent := blankAgent(spec, wire.Aborted)
	agent.Error = "never started"
	return agent
}

func (l Ledger) runningAgent(spec wire.AgentSpec, record store.Record) skeptype.Agent {
	agent := blankAgent(spec, wire.Running)
	if record.Launches == 0 || record.Outcome != nil {
		return agent // between its start and its first activity, or its last and its close
	}
	progress, _ := l.Store(spec.ID).Progress(spec.ID).Read()
	agent.TokensUsed, agent.Usage = progress.Usage.Total(), skeptype.UsageOf(progress.Usage)
	agent.Action, agent.DurationMS = progress.Action, time.Since(record.Started).Milliseconds()
	agent.ActiveAt, agent.WaitCause = progress.Since, progress.Cause
	agent.WaitingFor = waitingFor(progress)
	if agent.WaitingFor != "" {
		agent.Status = wire.Waiting
	}
	return agent
}

func waitingFor(progress store.Progress) string {
	if progress.Waiting == "" {
		return ""
	}
	return progress.Waiting + ", since " + progress.Since.Format(time.RFC3339)
}

func (l Ledger) endedAgent(spec wire.AgentSpec, record store.Record) (agent skeptype.Agent, err error) {
	outcome := outcomeOf(record)
	agent = blankAgent(spec, outcome.Status)
	agent.Error, agent.DurationMS, agent.RefusedCalls = outcome.Error, outcome.Duration.Milliseconds(), outcome.Tally.Refused
	agent.Warning, agent.CutOffTokens = record.Work.Warning, record.Work.CutOff
	agent.FilesChanged = append(agent.FilesChanged, record.Work.FilesChanged...)
	if record.Outcome == nil {
		progress, _ := l.Store(spec.ID).Progress(spec.ID).Read()
		record.Work.Usage = progress.Usage
	}
	agent.TokensUsed, agent.Usage = record.Work.Usage.Total(), skeptype.UsageOf(record.Work.Usage)
	if outcome.Diffstat != "" {
		agent.Branch, agent.Diffstat = spec.Worktree.Branch, outcome.Diffstat
	}
	for _, call := range record.Work.ToolCalls {
		agent.ToolCalls = append(agent.ToolCalls, skeptype.CallSummary(call))
	}
	agent.Output, err = l.Store(spec.ID).LoadText(outcome.Output)
	if spec.Schema != "" && agent.Status == wire.Completed {
		agent.Data = answer.Data(agent.Output)
	}
	return agent, err
}
