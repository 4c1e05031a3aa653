package activities

import (
	"context"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/tools"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// beginRun adds this run to its workflow's record, and finds where the runs before it left off.
func (a *activities) beginRun(ctx context.Context, id wire.ID, begin wire.RunStart) (begun wire.ResumePoint, err error) {
	info, file := activity.GetInfo(ctx), a.ledger.Store(id).Record(id)
	run, kind := info.WorkflowExecution.RunID, wire.Kind(info.WorkflowType.Name)
	record, _, err := file.Read()
	if err != nil {
		return begun, err
	}
	again := slices.Contains(record.Runs, run)
	earlier := slices.DeleteFunc(record.Runs, func(other string) bool { return other == run })
	if begin.Continued || kind != wire.KindSession && kind != wire.KindAgent {
		earlier = earlier[max(len(earlier)-1, 0):]
	} else {
		begun, earlier, err = a.ledger.Latest(ctx, id, earlier, record.Head)
		if err != nil {
			return begun, err
		}
	}
	record.Kind, record.Runs = kind, append(earlier, run)
	if begin.Continued {
		return begun, file.Write(record)
	}
	if !again {
		record.Launches, record.Started = record.Launches+1, time.Now()
	}
	switch kind {
	case wire.KindSession:
		err = a.openSession(ctx, id, &begun.Checkpoint)
	case wire.KindSwarm:
		record.Outcome = nil
		a.publish(skeptype.Event{Type: skeptype.EventSwarmStarted, ID: id})
	case wire.KindAgent:
		record.Outcome = nil
		a.publish(skeptype.Event{Type: skeptype.EventAgentStarted, ID: id})
	}
	if err != nil {
		return begun, err
	}
	return begun, file.Write(record)
}

// endTurn stores a turn's last messages and its outcome, and returns the conversation's head.
func (a *activities) endTurn(ctx context.Context, id wire.ID, end wire.TurnEnd) (head wire.Hash, err error) {
	at, conversation := end.Checkpoint, a.ledger.Store(id).Conversation(id)
	head = at.Head
	if len(at.Pending) > 0 {
		head, err = conversation.Append(store.Node{Parent: at.Head, Messages: at.Pending})
		if err != nil {
			return "", err
		}
	}
	activity.GetLogger(ctx).Info("turn ended", "session", wire.Root(id), "status", end.Outcome.Status, "error", end.Outcome.Error)
	// The workflow never hears of calls that were paid for and gave no reply.
	waste, _ := conversation.LostTokens(id).Read()
	end.Outcome.Tally.Usage = end.Outcome.Tally.Usage.Plus(waste.In(at.Turn.ID()))
	var work store.Work
	rest := at
	rest.Head, rest.Pending, rest.Turn = head, nil, nil
	if wire.Kind(activity.GetInfo(ctx).WorkflowType.Name) == wire.KindSession {
		err = a.closeTurn(ctx, id, end)
		defer a.publish(skeptype.Event{Type: skeptype.EventTurnEnded, ID: id, Status: end.Outcome.Status, Text: end.Outcome.Error})
	} else {
		work, err = sumUp(conversation, at)
		if disk.IsDamage(err) {
			work.Warning, err = err.Error(), nil // the outcome must be recorded all the same
		}
		work.Usage, work.CutOff = work.Usage.Plus(waste.Usage), waste.CutOff
		defer a.publish(skeptype.Event{Type: skeptype.EventAgentEnded, ID: id, Status: end.Outcome.Status, Text: end.Outcome.Error})
	}
	if err != nil {
		return "", err
	}
	return head, a.recordOutcome(ctx, id, end.Outcome, work, &rest)
}

func (a *activities) recordOutcome(ctx context.Context, id wire.ID, outcome wire.Outcome, work store.Work, head *wire.Checkpoint) error {
	file := a.ledger.Store(id).Record(id)
	record, found, err := file.Read()
	if !found || record.LastRun() != activity.GetInfo(ctx).WorkflowExecution.RunID {
		return err // this run was terminated, and has been removed or succeeded by another
	}
	a.endWait(id)
	record.Outcome, record.Work, record.Head = &outcome, work, head
	return file.Write(record)
}

func sumUp(conversation store.Conversation, at wire.Checkpoint) (store.Work, error) {
	work := store.Work{Usage: at.Usage}
	nodes, err := conversation.Nodes(at)
	for _, node := range nodes {
		for _, message := range node.Messages {
			if message.Changed != "" {
				work.FilesChanged = append(work.FilesChanged, message.Changed)
			}
		}
		if node.Reply != nil {
			for _, call := range node.Reply.Calls {
				work.ToolCalls = append(work.ToolCalls, store.ToolCall{Name: call.Name, Summary: tools.Summary(call)})
			}
		}
	}
	slices.Sort(work.FilesChanged)
	work.FilesChanged = slices.Compact(work.FilesChanged)
	return work, err
}

// awaitChild waits for a child that cannot report to this run.
func (a *activities) awaitChild(ctx context.Context, _ wire.ID, child wire.Child) (wire.Outcome, error) {
	if err := a.ledger.Await(ctx, child.ID); err != nil {
		return wire.Outcome{}, err
	}
	return a.ledger.Outcome(child.ID)
}
