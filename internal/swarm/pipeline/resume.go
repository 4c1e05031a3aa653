package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "go.temporal.io/sdk/client"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Resumption asks for a pipeline to go on. If its ID is that of a stage's swarm, only that stage's failures are rerun.
// A pilot is always the whole pipeline's.
type Resumption struct {
	swarm.Resumption
	MaxItems int // raises a cap
}

// Resume has a pipeline rerun its agents that did not complete, and carry their results on.
func Resume(
	ctx context.Context, conn runs.Connection, id skeptype.ID, resume Resumption, settings skeptype.Settings,
) (skeptype.Receipt, error) {
	unlock, err := plan.LockPipeline(ctx, conn.Home, id)
	if err != nil {
		return skeptype.Receipt{}, err
	}
	defer unlock()
	p, change, err := prepareResume(conn, id, settings)
	if err == nil {
		err = resume.check(p)
	}
	if err != nil {
		return skeptype.Receipt{}, err
	}
	if resume.Redo != "" {
		change.Policy.Model = ""
	}
	if _, err := deliverIfOpen(ctx, conn, change, id); err != nil {
		return skeptype.Receipt{}, err
	}
	if err := resume.apply(ctx, conn, change, &p, settings.Model); err != nil {
		return skeptype.Receipt{}, err
	}
	return change.Receipt(id), wake(ctx, conn, change, p)
}

func prepareResume(conn runs.Connection, id skeptype.ID, settings skeptype.Settings) (Plan, *session.Prepared, error) {
	p, err := planFile(conn.Home, id).Require()
	if err != nil {
		return p, nil, err
	}
	p.Version, p.WokenBy = p.Version+1, ""
	change, err := session.Prepare(conn.Home, session.Request{ID: id, Settings: settings, Pooled: p.Pool != ""})
	return p, change, err
}

func (r Resumption) check(p Plan) error {
	switch {
	case r.ID != p.ID && p.stageOf(r.ID) < 0:
		return wire.Invalidf("an amendment has removed that stage from pipeline %s: put it back in the file, and give --amend", p.ID)
	case r.ID == p.ID && r.Redo != "":
		return wire.Invalidf("--redo is for one stage: name its swarm (%s)", text.Some(p.swarms(), 8))
	case r.MaxItems < 0 || r.MaxItems > config.MaxItems:
		return wire.Invalidf("the cap is %d items: it must be from 1 to %d", r.MaxItems, config.MaxItems)
	}
	return swarm.CheckConcurrency(r.Concurrency)
}

// apply changes the plan, and notes the reruns in the stages' own. The stages that are not named only go on.
func (r Resumption) apply(ctx context.Context, conn runs.Connection, change *session.Prepared, p *Plan, model string) error {
	if r.All {
		p.Limit = 0
	}
	reruns, lowestCap := 0, config.MaxItems
	for i := range p.Stages {
		s := &p.Stages[i]
		own := swarm.Resumption{OnlyInterrupted: true}
		if r.ID == p.ID || r.ID == s.SwarmID {
			own, lowestCap = r.Resumption, min(lowestCap, s.itemCap(0))
			s.AskedConcurrency, s.AskedCap = cmp.Or(r.Concurrency, s.AskedConcurrency), max(r.MaxItems, s.AskedCap)
			if model != "" && s.Model != "" && r.Redo == "" {
				change.Warnf("stage %s has a model of its own, %s, and keeps it", s.Name, s.Model)
			}
		}
		own.ID = s.SwarmID
		count, err := swarm.NoteReruns(ctx, conn, change, own, model)
		if err != nil {
			return err
		}
		if !own.OnlyInterrupted {
			reruns += count
		}
	}
	if r.MaxItems > 0 && r.MaxItems < lowestCap {
		change.Warnf("--max-items %d has no effect, since it only raises a cap: to lower one, set max_items in the file and give --amend",
			r.MaxItems)
	}
	if reruns == 0 && r.Instruction != "" {
		change.Warnf("the instruction has no effect: it is for agents that are rerun, and none is")
	}
	return nil
}

func noteReruns(ctx context.Context, conn runs.Connection, change *session.Prepared, p Plan, onlyInterrupted bool) error {
	for _, id := range p.swarms() {
		resume := swarm.Resumption{Resumption: subagent.Resumption{ID: id}, OnlyInterrupted: onlyInterrupted}
		if _, err := swarm.NoteReruns(ctx, conn, change, resume, ""); err != nil {
			return err
		}
	}
	return nil
}

// ResumeAgent has one agent of a stage go on, and the pipeline carry its result on.
// A pipeline that was stopped or paused stays so, since it would start much else.
func ResumeAgent(
	ctx context.Context, conn runs.Connection, id skeptype.ID, resume subagent.Resumption, settings skeptype.Settings,
	timeout time.Duration,
) (skeptype.Receipt, error) {
	unlock, err := plan.LockPipeline(ctx, conn.Home, id)
	if err != nil {
		return skeptype.Receipt{}, err
	}
	defer unlock()
	receipt, err := swarm.ResumeAgent(ctx, conn, resume, settings, timeout)
	if entry, _, _ := plan.FindMember(conn.Home, resume.ID); err != nil || entry.Superseded {
		return receipt, err
	}
	isOpen, err := runs.Get(ctx, conn, func(r runs.Client) (bool, error) { return r.IsOpen(ctx, id) })
	if err != nil {
		return receipt, err
	}
	settings.Model = "" // It was for that agent alone.
	p, change, err := prepareResume(conn, id, settings)
	if err != nil {
		return receipt, err
	}
	if p.isHalted(conn.Home, isOpen) {
		stays := fmt.Sprintf(`pipeline %s has been halted, so the result goes no further until "skep resume %[1]s"`, id)
		receipt.Warning = strings.TrimPrefix(receipt.Warning+"; "+stays, "; ")
		return receipt, nil
	}
	if !isOpen {
		p.WokenBy = resume.ID
	}
	return receipt, wake(ctx, conn, change, p)
}

// isHalted reports whether a pipeline has ended before its work did, or only waits for its last agents to do so.
func (p Plan) isHalted(h home.Home, isOpen bool) bool {
	if record, _, _ := runs.RecordFile(h, p.ID).Read(); !isOpen {
		return !hasRunToItsEnd(record.FinalOutcome().Status)
	}
	return slices.ContainsFunc(p.swarms(), func(id skeptype.ID) bool {
		record, _, _ := runs.RecordFile(h, id).Read()
		return record.Outcome != nil && record.Outcome.Error != ""
	})
}

// deliverIfOpen gives a running pipeline's session its settings first, so that an agent which goes on finds its larger budget.
func deliverIfOpen(ctx context.Context, conn runs.Connection, change *session.Prepared, id skeptype.ID) (bool, error) {
	isOpen, err := runs.Get(ctx, conn, func(r runs.Client) (bool, error) { return r.IsOpen(ctx, id) })
	if !isOpen || err != nil {
		return false, err
	}
	return true, change.Deliver(ctx, conn, wire.Delivery{})
}

// wake stores a plan, has the pipeline take it up, and returns once its stages run. The caller holds its lock.
func wake(ctx context.Context, conn runs.Connection, change *session.Prepared, p Plan) error {
	if err := planFile(conn.Home, p.ID).Write(p); err != nil {
		return err
	}
	if !change.IsNew {
		if isSteered, err := steer(ctx, conn, p); isSteered || err != nil {
			return err
		}
	}
	if err := change.Deliver(ctx, conn, wire.Delivery{Launch: p.launch()}); err != nil {
		return err
	}
	_, err := steer(ctx, conn, p)
	return err
}

// steer reports false if the pipeline has ended. One that is ending refuses, and Get asks again until it has.
func steer(ctx context.Context, conn runs.Connection, p Plan) (bool, error) {
	return runs.Get(ctx, conn, func(r runs.Client) (bool, error) {
		if isOpen, err := r.IsOpen(ctx, p.ID); !isOpen {
			return false, err
		}
		update, err := r.Temporal.UpdateWorkflow(ctx, sdk.UpdateWorkflowOptions{
			WorkflowID: string(p.ID), UpdateName: wire.UpdateSteer, Args: []any{p.Version},
			WaitForStage: sdk.WorkflowUpdateStageCompleted,
		})
		if err != nil {
			return false, err
		}
		return true, update.Get(ctx, nil)
	})
}
