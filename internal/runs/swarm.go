package runs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Progress asks a running swarm how far it is.
func (l Ledger) Progress(ctx context.Context, id wire.ID) (progress wire.SwarmProgress, err error) {
	answer, err := l.Temporal.QueryWorkflow(ctx, string(id), "", wire.QueryProgress)
	if err == nil {
		err = answer.Get(&progress)
	}
	return progress, err
}

// Swarm reports on a swarm. Each agent's own last run is the truth, so one that was resumed alone counts.
// Damage to the swarm's own files is the report's error.
func (l Ledger) Swarm(ctx context.Context, id wire.ID) (skeptype.Swarm, error) {
	open, err := l.IsOpen(ctx, id)
	if err != nil {
		return skeptype.Swarm{}, err
	}
	swarm, err := l.readSwarm(ctx, id, open)
	if !disk.IsDamage(err) {
		return swarm, err
	}
	swarm.Status, swarm.Error = wire.Aborted, err.Error()
	if open {
		swarm.Status = wire.Running
	}
	return swarm, nil
}

func (l Ledger) readSwarm(ctx context.Context, id wire.ID, open bool) (skeptype.Swarm, error) {
	var progress *wire.SwarmProgress
	if open {
		current, err := l.Progress(ctx, id)
		if err != nil {
			return skeptype.Swarm{}, err
		}
		progress = &current
	}
	swarm, err := l.Members(ctx, id, progress)
	if err != nil {
		return swarm, err
	}
	if open {
		swarm.Status, swarm.DurationMS = progress.Phase, time.Since(progress.Started).Milliseconds()
		return swarm, nil
	}
	outcome, err := l.Outcome(id)
	swarm.Status, swarm.DurationMS = Verdict(swarm, outcome.Status == wire.Aborted), outcome.Duration.Milliseconds()
	if swarm.Status == wire.Aborted {
		swarm.Error = outcome.Error
	}
	if left := len(swarm.Agents) - swarm.Summary.Completed; left > 0 {
		swarm.ResumeHint = fmt.Sprintf("%s did not complete. Resume them, with their conversations, by passing "+
			"their ids to agent_swarm as resume_agent_ids, or with: skep resume %s", text.Plural(left, "agent"), id)
	} else if HasRefusals(swarm) {
		swarm.ResumeHint = "Some agents had calls refused, so their work may not be done. To rerun them: skep resume " + string(id) + " --permission MODE"
	}
	return swarm, err
}

// HasRefusals reports whether any of a swarm's agents had a call refused for want of someone to ask.
func HasRefusals(swarm skeptype.Swarm) bool {
	return slices.ContainsFunc(swarm.Agents, func(agent skeptype.SwarmAgent) bool { return agent.RefusedCalls > 0 })
}

// Verdict is the status of a swarm that has ended.
func Verdict(swarm skeptype.Swarm, aborted bool) wire.Status {
	switch {
	case swarm.Summary.Completed == len(swarm.Agents):
		return wire.Completed
	case aborted:
		return wire.Aborted
	}
	return wire.PartialFailure
}

// Members is a swarm's report without its own status. progress is nil unless the swarm runs.
func (l Ledger) Members(ctx context.Context, id wire.ID, progress *wire.SwarmProgress) (skeptype.Swarm, error) {
	session, sessionErr := l.SessionID(id)
	plan, err := l.Store(id).Plan(id).Require()
	swarm := skeptype.Swarm{SwarmID: id, SessionID: session, Description: plan.Input.Description, Agents: []skeptype.SwarmAgent{}}
	err = cmp.Or(sessionErr, err)
	if err != nil {
		return swarm, err
	}
	entries, err := l.Store(id).Entries(plan)
	if err != nil {
		return swarm, err
	}
	swarm.Warnings, swarm.Remaining = l.warnings(id, plan), plan.Total-len(entries)
	running := map[wire.ID]bool{}
	if progress != nil {
		own, _ := l.Store(id).Progress(id).Read()
		swarm.WaitingFor = waitingFor(own)
		for _, child := range progress.Running {
			running[child.ID] = true
		}
	}
	for index, entry := range entries {
		member, err := l.member(ctx, entry, running[entry.Agent.ID], progress != nil && progress.Halted == "" && index >= progress.Cursor)
		if disk.IsDamage(err) {
			member.Agent = damagedAgent(entry.Agent.AgentSpec, running[entry.Agent.ID], err)
		} else if err != nil {
			return swarm, err
		}
		member.Index, member.ResumeHint = index, "" // the swarm's one hint serves them all
		wire.CountAgent(&swarm.Summary, member.Status)
		swarm.CutOffTokens += member.CutOffTokens
		swarm.TokensUsed, swarm.Usage = swarm.TokensUsed+member.TokensUsed, swarm.Usage.Plus(member.Usage)
		swarm.WaitingFor = cmp.Or(swarm.WaitingFor, member.WaitingFor)
		if entry.Row != nil {
			member.Fields = map[string]string{}
			for i, column := range plan.Columns {
				member.Fields[column] = entry.Row[i]
			}
		}
		swarm.Agents = append(swarm.Agents, member)
	}
	return swarm, nil
}

func (l Ledger) warnings(id wire.ID, plan store.Plan) []string {
	warnings := plan.Warnings
	if own, _, _ := l.Store(id).Record(id).Read(); own.Outcome != nil && own.Work.Warning != "" {
		warnings = append(warnings, own.Work.Warning)
	}
	export, _ := l.Store(id).Export(id).Read()
	for _, aside := range export.SetAside {
		warnings = append(warnings, fmt.Sprintf("The results file held something that skep has no record of writing. That is now in %s.", aside))
	}
	if export.Error != "" {
		warnings = append(warnings, fmt.Sprintf("The results file was not written (%s). The same command writes it, at no cost.", export.Error))
	}
	return warnings
}

func (l Ledger) member(ctx context.Context, entry store.Entry, running, queued bool) (member skeptype.SwarmAgent, err error) {
	spec := entry.Agent.AgentSpec
	member.Item, err = l.Store(spec.ID).LoadText(entry.Item)
	if err != nil {
		return member, err
	}
	record, _, err := l.Store(spec.ID).Record(spec.ID).Read()
	if err != nil {
		return member, err
	}
	member.Started, member.Resumed = running || record.Launches > entry.After, entry.Resumed || record.Launches > 1
	switch {
	case Done(entry, record):
		member.Agent, err = l.endedAgent(spec, record)
	case running:
		member.Agent = l.runningAgent(spec, record)
	case queued || !member.Started:
		member.Agent = unstartedAgent(spec, queued)
	case record.Outcome != nil:
		member.Agent, err = l.endedAgent(spec, record)
	default: // terminated, or running for someone else
		member.Agent, err = l.Agent(ctx, spec.ID)
	}
	return member, err
}

// Done reports whether an agent has completed what a plan asks of it.
func Done(entry store.Entry, record store.Record) bool {
	return record.Launches > entry.After && record.Outcome != nil && record.Outcome.Status == wire.Completed
}
