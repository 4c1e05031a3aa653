package runs

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"github.com/skep/skep/internal/wire"
)

// Latest finds a conversation's newest checkpoint in the given runs, and returns the runs from
// the one that held it. It reads events and replays nothing, so it works after an upgrade or a Terminate.
// Where a run's history is gone, it goes by the store, from the head that the last turn left.
func (l Ledger) Latest(ctx context.Context, id wire.ID, runs []string, head *wire.Checkpoint) (wire.ResumePoint, []string, error) {
	var scan backwardScan
	for i, run := range slices.Backward(runs) {
		scan.replies = map[int64]*common.Payloads{}
		gone := true
		for event, err := range l.eventsBackward(ctx, id, run) {
			gone = false
			if err == nil {
				err = scan.read(event)
			}
			if err != nil {
				return wire.ResumePoint{}, nil, fmt.Errorf("reading the history of %s: %w", id, err)
			}
			if scan.checkpoint != nil {
				return scan.result(), runs[i:], nil
			}
		}
		if gone {
			break
		}
	}
	recovered, err := l.Store(id).Conversation(id).Recover(*cmp.Or(head, &wire.Checkpoint{Version: wire.CheckpointVersion}))
	scan.checkpoint = &recovered
	return scan.result(), runs, err
}

// Checkpoint is a conversation as it stands, running or not.
func (l Ledger) Checkpoint(ctx context.Context, id wire.ID) (wire.Checkpoint, error) {
	record, _, err := l.Store(id).Record(id).Read()
	if err != nil {
		return wire.Checkpoint{}, err
	}
	latest, _, err := l.Latest(ctx, id, record.Runs, record.Head)
	return latest.Checkpoint, err
}

func (l Ledger) eventsBackward(ctx context.Context, id wire.ID, run string) iter.Seq2[*history.HistoryEvent, error] {
	return func(yield func(*history.HistoryEvent, error) bool) {
		request := &workflowservice.GetWorkflowExecutionHistoryReverseRequest{
			Namespace: l.Home.Namespace(), Execution: &common.WorkflowExecution{WorkflowId: string(id), RunId: run}, MaximumPageSize: 8,
		}
		for {
			page, err := l.Temporal.WorkflowService().GetWorkflowExecutionHistoryReverse(ctx, request)
			if IgnoreNotFound(err) != nil {
				yield(nil, err)
				return
			}
			for _, event := range page.GetHistory().GetEvents() {
				if !yield(event, nil) {
					return
				}
			}
			request.NextPageToken = page.GetNextPageToken()
			if len(request.NextPageToken) == 0 {
				return
			}
		}
	}
}

// backwardScan collects what happened after a checkpoint, until it comes to that checkpoint.
type backwardScan struct {
	replies    map[int64]*common.Payloads // activity results, by the event that scheduled them
	accepted   []wire.Message             // newest first
	open       []wire.CallInfo
	checkpoint *wire.Checkpoint
}

// carrier matches every payload that can hold a checkpoint.
type carrier struct {
	Checkpoint *wire.Checkpoint `json:"checkpoint"`
	Carried    *wire.Checkpoint `json:"carried"`
}

func (s *backwardScan) read(event *history.HistoryEvent) error {
	switch attributes := event.GetAttributes().(type) {
	case *history.HistoryEvent_WorkflowExecutionCompletedEventAttributes:
		return s.take(attributes.WorkflowExecutionCompletedEventAttributes.GetResult())
	case *history.HistoryEvent_WorkflowExecutionFailedEventAttributes:
		return s.take(attributes.WorkflowExecutionFailedEventAttributes.GetFailure().GetApplicationFailureInfo().GetDetails())
	case *history.HistoryEvent_WorkflowExecutionCanceledEventAttributes:
		return s.take(attributes.WorkflowExecutionCanceledEventAttributes.GetDetails())
	case *history.HistoryEvent_WorkflowExecutionContinuedAsNewEventAttributes:
		return s.take(attributes.WorkflowExecutionContinuedAsNewEventAttributes.GetInput())
	case *history.HistoryEvent_WorkflowExecutionUpdateCompletedEventAttributes:
		message, err := decode[wire.Message](attributes.WorkflowExecutionUpdateCompletedEventAttributes.GetOutcome().GetSuccess())
		s.accepted = append(s.accepted, message)
		return err
	case *history.HistoryEvent_ActivityTaskCompletedEventAttributes:
		completed := attributes.ActivityTaskCompletedEventAttributes
		s.replies[completed.GetScheduledEventId()] = completed.GetResult()
	case *history.HistoryEvent_ActivityTaskScheduledEventAttributes:
		if scheduled := attributes.ActivityTaskScheduledEventAttributes; scheduled.GetActivityType().GetName() == wire.CallModel.Name {
			return s.takeModelCall(scheduled.GetInput(), s.replies[event.GetEventId()])
		}
	}
	return nil
}

func (s *backwardScan) take(payloads *common.Payloads) error {
	found, err := decode[carrier](payloads)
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
	s.open = reply.Calls
	return err
}

func (s *backwardScan) result() wire.ResumePoint {
	for _, message := range slices.Backward(s.accepted) {
		if message.ID != "" && !slices.Contains(s.checkpoint.Seen, message.ID) {
			s.checkpoint.Seen = append(s.checkpoint.Seen, message.ID)
			s.checkpoint.Inbox = append(s.checkpoint.Inbox, message)
		}
	}
	return wire.ResumePoint{Checkpoint: *s.checkpoint, Open: s.open}
}

func decode[T any](payloads *common.Payloads) (value T, err error) {
	err = converter.GetDefaultDataConverter().FromPayloads(payloads, &value)
	return value, err
}
