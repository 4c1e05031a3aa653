package subagent

import (
	"cmp"
	"context"
	"time"

	"github.com/skep/skep/internal/notify"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/answer"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// specFile says how an agent that belongs to no swarm was made.
func specFile(h home.Home, id skeptype.ID) store.File[wire.AgentSpec] {
	return store.FileAt[wire.AgentSpec](store.AgentSpec(h, id))
}

// Find reads how an agent was made, alone or in a swarm. The entry's item is that of its first swarm.
func Find(h home.Home, id skeptype.ID) (entry plan.Entry, found bool, err error) {
	if _, _, member := wire.Member(id); member {
		return plan.FindMember(h, id)
	}
	entry.Agent.AgentSpec, found, err = specFile(h, id).Read()
	return entry, found, err
}

// Status reports on an agent. One whose files are damaged has failed, unless it still runs.
func Status(ctx context.Context, r runs.Client, id skeptype.ID) (skeptype.Agent, error) {
	agent, err := readStatus(ctx, r, id)
	if !disk.IsDamage(err) {
		return agent, err
	}
	entry, _, _ := Find(r.Home, id)
	entry.Agent.ID = id
	open, openErr := r.IsOpen(ctx, id)
	return ReportDamaged(entry.Agent.AgentSpec, open, err), openErr
}

func readStatus(ctx context.Context, r runs.Client, id skeptype.ID) (skeptype.Agent, error) {
	entry, _, err := Find(r.Home, id)
	if err != nil {
		return skeptype.Agent{}, err
	}
	open, err := r.IsOpen(ctx, id)
	if err != nil {
		return skeptype.Agent{}, err
	}
	record, hasRun, err := runs.RecordFile(r.Home, id).Read()
	switch {
	case err != nil:
		return skeptype.Agent{}, err
	case open:
		return ReportRunning(r.Home, entry.Agent.AgentSpec, record), nil
	}
	queued := false
	if swarm, _, member := wire.Member(id); member && entry.IsDue(record) && !entry.Superseded {
		queued, err = r.IsOpen(ctx, swarm)
	}
	if !hasRun || err != nil {
		return ReportUnstarted(entry.Agent.AgentSpec, queued), err
	}
	return ReportMember(r.Home, entry, record, queued)
}

func newReport(spec wire.AgentSpec, status skeptype.Status) skeptype.Agent {
	agent := skeptype.Agent{
		AgentID: spec.ID, Type: spec.Type, Description: spec.Title, Status: status,
		ParentToolCallID: spec.ParentCall, ToolCalls: []skeptype.CallSummary{}, FilesChanged: []string{},
	}
	if status == skeptype.Failed || status == skeptype.TimedOut || status == skeptype.Aborted {
		agent.ResumeHint = "Resume it with the agent tool's resume_agent_id, or with: skep resume " + string(spec.ID)
	}
	return agent
}

// The reports below ask Temporal nothing, so that a swarm can report on thousands of agents.

// ReportDamaged reports on an agent whose files cannot be read.
func ReportDamaged(spec wire.AgentSpec, open bool, damage error) skeptype.Agent {
	agent := newReport(spec, skeptype.Failed)
	if open {
		agent = newReport(spec, skeptype.Running)
	}
	agent.Error = damage.Error()
	return agent
}

// ReportUnstarted reports on an agent that its swarm has yet to start, or never will.
func ReportUnstarted(spec wire.AgentSpec, queued bool) skeptype.Agent {
	if queued {
		return newReport(spec, skeptype.Queued)
	}
	agent := newReport(spec, skeptype.Aborted)
	agent.Error = "never started"
	return agent
}

// ReportRunning reports on an agent that has an open run.
func ReportRunning(h home.Home, spec wire.AgentSpec, record runs.Record) skeptype.Agent {
	agent := newReport(spec, skeptype.Running)
	if record.Launches == 0 || record.Outcome != nil {
		return agent // It is between its start and its first activity, or between its last and its close.
	}
	progress, _ := runs.ProgressFile(h, spec.ID).Read()
	agent.TokensUsed = progress.Usage.Total()
	agent.Usage = wire.ReportUsage(progress.Usage)
	agent.Action, agent.ActiveAt = progress.Action, progress.Since
	agent.DurationMS = time.Since(record.Started).Milliseconds()
	if wait := progress.Wait(); wait.Text != "" {
		agent.Status, agent.Wait = skeptype.Waiting, wait
		agent.WaitCause, agent.WaitingFor = wait.Cause, wait.String()
	}
	return agent
}

// ReportEnded reports on an agent whose last run has closed.
func ReportEnded(h home.Home, spec wire.AgentSpec, record runs.Record) (agent skeptype.Agent, err error) {
	outcome, work := record.FinalOutcome(), record.Work
	if record.Outcome == nil { // A Terminate left no sum.
		progress, _ := runs.ProgressFile(h, spec.ID).Read()
		work.Usage = progress.Usage
	}
	agent = newReport(spec, outcome.Status)
	agent.Error, agent.Warning = outcome.Error, work.Warning
	agent.DurationMS = outcome.Duration.Milliseconds()
	agent.RefusedCalls = outcome.Tally.Refused
	agent.TokensUsed = work.Usage.Total()
	agent.Usage = wire.ReportUsage(work.Usage)
	agent.CutOffTokens = work.CutOff
	agent.FilesChanged = append(agent.FilesChanged, work.FilesChanged...)
	agent.ToolCalls = append(agent.ToolCalls, work.ToolCalls...)
	if outcome.Diffstat != "" {
		agent.Branch, agent.Diffstat = spec.Worktree.Branch, outcome.Diffstat
	}
	agent.Output, err = store.Of(h, spec.ID).LoadText(outcome.Output)
	if spec.Schema != "" && agent.Status == skeptype.Completed {
		agent.Data = answer.Data(agent.Output)
	}
	return agent, err
}

// ReportMember is ReportEnded, with what has been asked of the agent or said of its work since.
func ReportMember(h home.Home, entry plan.Entry, record runs.Record, queued bool) (skeptype.Agent, error) {
	agent, err := ReportEnded(h, entry.Agent.AgentSpec, record)
	if entry.Resumed && agent.Branch != "" { // The verdict is with the swarm that made it.
		first, _, _ := Find(h, agent.AgentID)
		entry.Review = first.Review
	}
	agent.Review = entry.Verdict(record)
	void := func(status skeptype.Status, why string) {
		agent.Status, agent.Error, agent.Output, agent.Data = status, why, "", nil
		agent.ResumeHint = newReport(entry.Agent.AgentSpec, status).ResumeHint
	}
	switch {
	case entry.Superseded:
		agent.Warning = cmp.Or(agent.Warning, "an amendment has superseded it, so its work is never merged")
	case queued:
		void(skeptype.Queued, "")
	case agent.Status == skeptype.Completed && entry.AwaitsRerun(record):
		void(skeptype.Aborted, "it was to run again, and has not been started")
	case entry.AwaitsCheck(record):
		void(skeptype.Aborted, "the changed check has not been tried on its work")
	}
	return agent, err
}

// Figures reports only how an agent has ended, and what it has used.
func Figures(record runs.Record) skeptype.Agent {
	outcome, usage := record.FinalOutcome(), record.Work.Usage
	return skeptype.Agent{
		Status: outcome.Status, DurationMS: outcome.Duration.Milliseconds(), TokensUsed: usage.Total(),
		Usage: wire.ReportUsage(usage),
	}
}

// NotifyOfEnd tells the session's channels how an agent that a person resumed has ended.
func NotifyOfEnd(ctx context.Context, r runs.Client, id skeptype.ID) error {
	return session.NotifyOfLaunch(ctx, r, id, func() (notify.Message, error) {
		agent, err := Status(ctx, r, id)
		return notify.Message{
			Type: notify.AgentEnded, Status: agent.Status, Error: agent.Error, Output: agent.Output,
		}, err
	})
}

// CheckNotQueued refuses to stop an agent that has no run yet, since its swarm would start it all the same.
func CheckNotQueued(ctx context.Context, r runs.Client, id skeptype.ID) error {
	agent, err := Status(ctx, r, id)
	if swarm, _, _ := wire.Member(id); err == nil && agent.Status == skeptype.Queued {
		return wire.Invalidf(`agent %s has not started: "skep stop %s" stops its swarm`, id, swarm)
	}
	return err
}
