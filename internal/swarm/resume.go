package swarm

import (
	"cmp"
	"context"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/jq"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Resumption asks for a swarm to go on.
type Resumption struct {
	subagent.Resumption
	Timeout     time.Duration
	Concurrency int
	All         bool   // It also runs the items that a pilot has left.
	Redo        string // a jq expression that picks completed agents to run again
	// OnlyInterrupted leaves out the agents that failed for a cause of their own. Only NoteReruns heeds it.
	OnlyInterrupted bool
}

// Resume has a swarm rerun its agents that did not complete, or that had calls refused.
// If it is running, they join its window. With Redo, a model in the settings is only for the agents that are rerun.
func Resume(
	ctx context.Context, conn runs.Connection, resume Resumption, settings skeptype.Settings,
) (skeptype.Receipt, error) {
	if err := CheckConcurrency(resume.Concurrency); err != nil {
		return skeptype.Receipt{}, err
	}
	first, _, _ := plan.FindMember(conn.Home, wire.MemberID(resume.ID, 0))
	change, err := session.Prepare(conn.Home, session.Request{
		ID: resume.ID, Settings: settings, Pooled: first.Agent.Pool != "",
	})
	if err != nil {
		return skeptype.Receipt{}, err
	}
	if resume.Redo != "" {
		change.Policy.Model = ""
	} else if settings.Model != "" && first.Agent.Model != "" {
		change.Warnf("the agents were started with a model of their own, %s, and keep it: "+
			"resume them one by one, or with --redo, to change that", first.Agent.Model)
	}
	unlock, err := plan.Lock(ctx, conn.Home, resume.ID)
	if err != nil {
		return skeptype.Receipt{}, err
	}
	defer unlock()
	r := resumer{Resumption: resume, change: change, model: settings.Model}
	next, err := r.plan(ctx, conn)
	if err == nil {
		_, err = next.steerOrLaunch(ctx, conn, change)
	}
	if err != nil {
		return skeptype.Receipt{}, err
	}
	return change.Receipt(resume.ID), nil
}

// NoteReruns is the part of Resume that a pipeline's stage needs, and returns how many agents are to run again.
// The pipeline then sees to it that they do.
func NoteReruns(
	ctx context.Context, conn runs.Connection, change *session.Prepared, resume Resumption, model string,
) (int, error) {
	unlock, err := plan.Lock(ctx, conn.Home, resume.ID)
	if err != nil {
		return 0, err
	}
	defer unlock()
	r := resumer{Resumption: resume, change: change, model: model}
	edits, err := r.readEdits(ctx, conn)
	if err != nil {
		return 0, err
	}
	return len(edits), plan.Edit(conn.Home, resume.ID, edits)
}

// resumer puts one resumption into a swarm's plan.
type resumer struct {
	Resumption
	change      *session.Prepared
	model       string
	instruction wire.Text
	reader      Reader
}

func (r *resumer) plan(ctx context.Context, conn runs.Connection) (next nextRun, err error) {
	planned, err := plan.File(conn.Home, r.ID).Require()
	if err != nil {
		return next, err
	}
	edits, err := r.readEdits(ctx, conn)
	if err != nil {
		return next, err
	}
	if r.reader.progress != nil && len(edits) == 0 && r.instruction != (wire.Text{}) {
		r.change.Warnf("the instruction has no effect: it is for agents that are rerun, and none has failed so far")
	}
	planned.Input.Concurrency = cmp.Or(r.Concurrency, planned.Input.Concurrency)
	if r.All {
		planned.Input.Size = planned.Total
		WarnIfLarge(r.change, r.reader.sums().project(planned, r.reader.progress != nil))
	}
	next = nextRunOf(planned, r.Timeout)
	next.steering.GoOn = true
	if r.All {
		next.steering.Size = planned.Total
	}
	if r.Redo == "" {
		next.input.Instruction, next.input.Instructed = r.instruction, planned.Count()
	}
	if err := plan.File(conn.Home, r.ID).Write(planned); err != nil {
		return next, err
	}
	return next, plan.Edit(conn.Home, r.ID, edits)
}

const redoPrompt = "Do your task again. Check what you did before, put right what is wrong, and give your whole answer."

func (r *resumer) readEdits(ctx context.Context, conn runs.Connection) (_ map[int]func(*plan.Entry), err error) {
	r.instruction, err = PlannerFor(runs.Client{}, r.change).Agents.Instruction(r.Resumption.Resumption)
	if err != nil {
		return nil, err
	}
	err = conn.Do(ctx, func(client runs.Client) error {
		r.reader = Reader{ID: r.ID}
		_, err := r.reader.Update(ctx, client, nil)
		return err
	})
	if err != nil {
		return nil, err
	}
	return r.edits(ctx)
}

// edits notes a rerun in the entries of the agents that a new run of the swarm would not find by itself.
func (r *resumer) edits(ctx context.Context) (map[int]func(*plan.Entry), error) {
	redo, err := r.chooseToRedo(ctx)
	startsOnlyDue := r.reader.progress != nil || r.reader.plan.IsFed()
	edits := map[int]func(*plan.Entry){}
	for i, agent := range r.reader.report.Agents {
		entry := r.reader.entries[i]
		switch {
		case r.OnlyInterrupted && !r.wasInterrupted(agent):
		case redo[agent.AgentID]:
			edits[entry.Number] = r.rerun(entry, cmp.Or(r.instruction, wire.InlineText(redoPrompt)))
		case hasFailed(agent) && (startsOnlyDue || r.Redo != "" || entry.Rerun.Instruction != wire.Text{}):
			edits[entry.Number] = r.rerun(entry, r.instruction)
		case hasFailed(agent) && r.model != "" && entry.Rerun.Model != "":
			edits[entry.Number] = func(entry *plan.Entry) { entry.Rerun.Model = "" }
		case startsOnlyDue && agent.Status == skeptype.Completed && agent.RefusedCalls > 0 && r.refusalsMayPass(agent):
			edits[entry.Number] = r.rerun(entry, cmp.Or(r.instruction, wire.InlineText(afterRefusals)))
		}
	}
	return edits, err
}

// wasInterrupted reports whether an agent was stopped, or failed for a cause that would fail any, such as a budget.
func (r *resumer) wasInterrupted(agent skeptype.SwarmAgent) bool {
	if !hasFailed(agent) {
		return false
	}
	record, _, _ := runs.RecordFile(r.change.Scope.Home, agent.AgentID).Read()
	return agent.Status == skeptype.Aborted || record.FinalOutcome().Fatal
}

func (r *resumer) refusalsMayPass(agent skeptype.SwarmAgent) bool {
	before := r.change.Scope.Policy
	after := before.With(r.change.Policy)
	if r.reader.progress != nil {
		return after.RightsHash() != before.RightsHash()
	}
	after.Attendance = r.change.Policy.Attendance // The earlier one has ended with the work.
	return subagent.RefusalsMayPassUnder(r.change.Scope.Home, agent.AgentID, after)
}

func (r *resumer) rerun(entry plan.Entry, instruction wire.Text) func(*plan.Entry) {
	model := entry.Rerun.Model
	if r.Redo != "" {
		model = cmp.Or(r.model, model)
	} else if r.model != "" {
		model = "" // The session's model is now the one that was asked for.
	}
	record, _, _ := runs.RecordFile(r.change.Scope.Home, entry.Agent.ID).Read()
	if entry.AwaitsRerun(record) {
		instruction = PlannerFor(runs.Client{}, r.change).Agents.JoinInstructions(entry.Rerun.Instruction, instruction)
	}
	return askForRerun(record, plan.Rerun{Instruction: instruction, Model: model, Timeout: r.Timeout})
}

// askForRerun is the edit that has an agent run once more. What it then does has not been rejected.
func askForRerun(record runs.Record, rerun plan.Rerun) func(*plan.Entry) {
	return func(entry *plan.Entry) {
		if rerun.Instruction != (wire.Text{}) && rerun.Instruction != entry.Rerun.Instruction {
			entry.Unresolved = nil
		}
		rerun.After = record.Launches
		entry.Rerun, entry.Review = rerun, plan.Review{}
	}
}

func (r *resumer) chooseToRedo(ctx context.Context) (map[skeptype.ID]bool, error) {
	if r.Redo == "" {
		return nil, nil
	}
	query, err := jq.Parse(r.Redo)
	if err != nil {
		return nil, wire.Invalidf("--redo: %w", err)
	}
	chosen := map[skeptype.ID]bool{}
	for _, agent := range r.reader.report.Agents {
		if agent.Status != skeptype.Completed {
			continue
		}
		isChosen, err := jq.IsTrue(ctx, query, agent)
		if err != nil {
			return nil, wire.Invalidf("--redo fails on agent %s, so none was rerun: %w", agent.AgentID, err)
		}
		if isChosen {
			chosen[agent.AgentID] = true
		}
	}
	if len(chosen) == 0 {
		r.change.Warnf("--redo is true for no completed agent: "+
			`"skep status %s --jq '.agents[0]'" shows what it is given`, r.ID)
	}
	return chosen, nil
}
