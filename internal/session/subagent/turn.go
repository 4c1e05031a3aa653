package subagent

import (
	"context"
	"slices"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// BeginRun enters an agent's run in its record, and finds where the earlier runs left off.
func BeginRun(ctx context.Context, run runs.Run, start wire.RunStart) (point wire.ResumePoint, err error) {
	var isFirst bool
	err = run.Enter(start, func(record *runs.Record) (err error) {
		isFirst = record.Launches == 0
		point, record.Runs, err = conversation.FindResumePoint(ctx, run.Client, run.ID, *record)
		record.Outcome = nil
		return err
	})
	if err != nil || start.Continued {
		return point, err
	}
	if scope, err := session.ScopeForCleanup(run); err == nil && scope.HasHooks(wire.UserPromptSubmit, wire.SessionStart) {
		point.Hooks = wire.AgentHooks{OnInstructions: true, OnTask: !wire.Within(run.ID, scope.Session.ID)}
	}
	defer run.Publish(skeptype.Event{Type: skeptype.EventAgentStarted})
	return point, plan.MarkLaunch(run.Home, run.ID, isFirst)
}

// EndTurn stores an agent's last messages, its outcome and the sum of its work, and returns the new head.
func EndTurn(run runs.Run, end wire.TurnEnd, summarise conversation.Summariser) (wire.Hash, error) {
	said := conversation.Open(run.Home, run.ID)
	between, err := said.EndTurn(end.Checkpoint)
	if err != nil {
		return "", err
	}
	work, err := sumUp(said, end.Checkpoint, summarise)
	if disk.IsDamage(err) {
		work.Warning = err.Error() // The outcome must be recorded all the same.
	} else if err != nil {
		return "", err
	}
	outcome, lost := session.AddLostTokens(run, end)
	work.Usage, work.CutOff = work.Usage.Plus(lost.Usage), lost.CutOff
	defer run.Publish(skeptype.Event{Type: skeptype.EventAgentEnded, Status: outcome.Status, Text: outcome.Error})
	return between.Head, run.RecordOutcome(outcome, work, &between)
}

func sumUp(said conversation.Conversation, at wire.Checkpoint, summarise conversation.Summariser) (runs.Work, error) {
	work := runs.Work{Usage: at.Usage}
	nodes, err := said.Nodes(at)
	for _, node := range nodes {
		for _, message := range node.Messages {
			if message.Changed != "" {
				work.FilesChanged = append(work.FilesChanged, message.Changed)
			}
			work.FilesChanged = append(work.FilesChanged, message.AlsoChanged...)
		}
		if node.Reply != nil {
			for _, call := range node.Reply.Calls() {
				work.ToolCalls = append(work.ToolCalls, summarise(call))
			}
		}
	}
	slices.Sort(work.FilesChanged)
	work.FilesChanged = slices.Compact(work.FilesChanged)
	return work, err
}
