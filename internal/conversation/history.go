package conversation

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/converter"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// FindResumePoint finds a conversation's newest checkpoint in the runs that its record lists. It also returns those
// runs from the one that held it. It reads events and replays nothing, so it works after an upgrade or a Terminate.
// Where a run's history is gone, it goes by the store, from the head that the last turn left.
func FindResumePoint(
	ctx context.Context, r runs.Client, id skeptype.ID, record runs.Record,
) (point wire.ResumePoint, runIDs []string, err error) {
	var scan backwardScan
	for i, run := range slices.Backward(record.Runs) {
		scan.replies = map[int64]*common.Payloads{}
		hasHistory := false
		for event, err := range r.EventsBackward(ctx, id, run) {
			hasHistory = true
			if err == nil {
				err = scan.read(event)
			}
			if err != nil {
				return wire.ResumePoint{}, nil, fmt.Errorf("reading the history of %s: %w", id, err)
			}
			if scan.checkpoint != nil {
				if record.Head != nil && record.Head.Epoch > scan.checkpoint.Epoch {
					scan.checkpoint, scan.unanswered = new(*record.Head), nil // It has been undone since.
				}
				return scan.result(), record.Runs[i:], nil
			}
		}
		if !hasHistory {
			break
		}
	}
	recovered, err := Open(r.Home, id).Recover(*cmp.Or(record.Head, &wire.Checkpoint{Version: wire.CheckpointVersion}))
	scan.checkpoint = &recovered
	return scan.result(), record.Runs, err
}

// Checkpoint is a conversation as it stands, running or not.
func Checkpoint(ctx context.Context, r runs.Client, id skeptype.ID) (wire.Checkpoint, error) {
	record, _, err := runs.RecordFile(r.Home, id).Read()
	if err != nil {
		return wire.Checkpoint{}, err
	}
	point, _, err := FindResumePoint(ctx, r, id, record)
	return point.Checkpoint, err
}

// backwardScan collects what happened after a checkpoint, until it comes to that checkpoint.
type backwardScan struct {
	replies    map[int64]*common.Payloads // activity results, by the event that scheduled them
	accepted   []wire.Message             // newest first
	unanswered []wire.CallInfo
	checkpoint *wire.Checkpoint
}

// checkpointHolder matches every payload that can hold a checkpoint.
type checkpointHolder struct {
	Checkpoint *wire.Checkpoint `json:"checkpoint"`
	Carried    *wire.Checkpoint `json:"carried"`
}

func (s *backwardScan) read(event *history.HistoryEvent) error {
	switch attributes := event.GetAttributes().(type) {
	case *history.HistoryEvent_WorkflowExecutionCompletedEventAttributes:
		return s.take(attributes.WorkflowExecutionCompletedEventAttributes.GetResult())
	case *history.HistoryEvent_WorkflowExecutionFailedEventAttributes:
		failure := attributes.WorkflowExecutionFailedEventAttributes.GetFailure()
		return s.take(failure.GetApplicationFailureInfo().GetDetails())
	case *history.HistoryEvent_WorkflowExecutionCanceledEventAttributes:
		return s.take(attributes.WorkflowExecutionCanceledEventAttributes.GetDetails())
	case *history.HistoryEvent_WorkflowExecutionContinuedAsNewEventAttributes:
		return s.take(attributes.WorkflowExecutionContinuedAsNewEventAttributes.GetInput())
	case *history.HistoryEvent_WorkflowExecutionUpdateCompletedEventAttributes:
		message, err := decode[wire.Message](
			attributes.WorkflowExecutionUpdateCompletedEventAttributes.GetOutcome().GetSuccess())
		s.accepted = append(s.accepted, message)
		return err
	case *history.HistoryEvent_ActivityTaskCompletedEventAttributes:
		completed := attributes.ActivityTaskCompletedEventAttributes
		s.replies[completed.GetScheduledEventId()] = completed.GetResult()
	case *history.HistoryEvent_ActivityTaskScheduledEventAttributes:
		scheduled := attributes.ActivityTaskScheduledEventAttributes
		if scheduled.GetActivityType().GetName() == wire.CallModel.Name {
			return s.takeModelCall(scheduled.GetInput(), s.replies[event.GetEventId()])
		}
	}
	return nil
}

func (s *backwardScan) take(payloads *common.Payloads) error {
	found, err := decode[checkpointHolder](payloads)
	s.checkpoint = found.Checkpoint
	if s.checkpoint == nil {
		s.checkpoint = found.Carried
	}
	return err
}

func (s *backwardScan) takeModelCall(request, result *common.Payloads) error {
	if err := s.take(request); err != nil || result == nil {
		return err
	}
	reply, err := decode[wire.ModelReply](result)
	s.checkpoint.ApplyReply(reply)
	s.unanswered = reply.Calls
	return err
}

func (s *backwardScan) result() wire.ResumePoint {
	for _, message := range slices.Backward(s.accepted) {
		if message.ID != "" && !slices.Contains(s.checkpoint.Seen, message.ID) {
			s.checkpoint.Seen = append(s.checkpoint.Seen, message.ID)
			s.checkpoint.Inbox = append(s.checkpoint.Inbox, message)
		}
	}
	return wire.ResumePoint{Checkpoint: *s.checkpoint, Unanswered: s.unanswered}
}

func decode[T any](payloads *common.Payloads) (value T, err error) {
	err = converter.GetDefaultDataConverter().FromPayloads(payloads, &value)
	return value, err
}
