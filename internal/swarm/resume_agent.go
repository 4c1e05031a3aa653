package swarm

import (
	"cmp"
	"context"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// ResumeAgent has an agent that has ended go on, for a person. If its swarm is running, it joins that swarm's window.
// A model in the settings is for that agent alone. A swarm's agent keeps it until a resume names another.
func ResumeAgent(
	ctx context.Context, conn runs.Connection, resume subagent.Resumption, settings skeptype.Settings,
	timeout time.Duration,
) (skeptype.Receipt, error) {
	id, _, isMember := wire.Member(resume.ID)
	if isMember {
		unlock, err := plan.Lock(ctx, conn.Home, id)
		if err != nil {
			return skeptype.Receipt{}, err
		}
		defer unlock()
	}
	entry, _, _ := subagent.Find(conn.Home, resume.ID)
	record, _, _ := runs.RecordFile(conn.Home, resume.ID).Read()
	change, err := session.Prepare(conn.Home, session.Request{
		ID: resume.ID, Settings: settings, Pooled: entry.Agent.Pool != "",
	})
	if err != nil {
		return skeptype.Receipt{}, err
	}
	change.Policy.Model = ""
	rerun := plan.Rerun{Model: cmp.Or(settings.Model, entry.Rerun.Model), Timeout: timeout}
	// A rerun that is noted already makes the agent look queued, though its swarm may not have heard of it.
	if entry.AwaitsRerun(record) && resume.Instruction == "" && !entry.Superseded {
		rerun.Instruction = entry.Rerun.Instruction
		if joined, err := joinSwarm(ctx, conn, change, entry, record, rerun); joined || err != nil {
			return change.Receipt(resume.ID), err
		}
	}
	launch, err := runs.Get(ctx, conn, func(r runs.Client) (*wire.Launch, error) {
		return PlannerFor(r, change).Agents.Resume(ctx, resume, subagent.Options{Model: settings.Model, Timeout: timeout})
	})
	if err != nil {
		return skeptype.Receipt{}, err
	}
	if entry.Superseded {
		change.Warnf("agent %s has been superseded, so its work stays out of its swarm's report and merge", resume.ID)
	} else if isMember && record.Launches > 0 {
		rerun.Instruction = launch.Agent.Instruction
		if joined, err := joinSwarm(ctx, conn, change, entry, record, rerun); joined || err != nil {
			return change.Receipt(resume.ID), err
		}
	}
	if isMember {
		if err := noteExportDue(conn.Home, resume.ID); err != nil {
			return skeptype.Receipt{}, err
		}
	}
	return change.Receipt(resume.ID), change.Deliver(ctx, conn, wire.Delivery{Launch: launch})
}

// joinSwarm notes an agent's rerun in its entry. It reports whether the swarm is running, and has taken that up.
func joinSwarm(
	ctx context.Context, conn runs.Connection, change *session.Prepared, entry plan.Entry, record runs.Record,
	rerun plan.Rerun,
) (bool, error) {
	id := wire.Parent(entry.Agent.ID)
	if err := plan.Edit(conn.Home, id, map[int]func(*plan.Entry){entry.Number: askForRerun(record, rerun)}); err != nil {
		return false, disk.IgnoreDamage(err) // An agent whose swarm is damaged can still go on alone.
	}
	progress, err := runs.Get(ctx, conn, func(r runs.Client) (*wire.SwarmProgress, error) {
		return progressIfOpen(ctx, r, id)
	})
	if err != nil || progress == nil || progress.Halted != "" || entry.Number >= cmp.Or(progress.End, progress.Size) {
		return false, err
	}
	_, steered, err := steer(ctx, conn, change, id, wire.Steering{})
	return steered, err
}
