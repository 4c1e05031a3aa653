package runs

import (
	"context"
	"iter"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/skep/skep/skeptype"
)

// EventsBackward yields a run's events, newest first. A run that Temporal no longer has yields none.
func (c Client) EventsBackward(
	ctx context.Context, id skeptype.ID, run string,
) iter.Seq2[*history.HistoryEvent, error] {
	return func(yield func(*history.HistoryEvent, error) bool) {
		request := &workflowservice.GetWorkflowExecutionHistoryReverseRequest{
			Namespace: c.Home.Namespace(), Execution: &common.WorkflowExecution{WorkflowId: string(id), RunId: run},
			MaximumPageSize: 8,
		}
		for {
			page, err := c.Temporal.WorkflowService().GetWorkflowExecutionHistoryReverse(ctx, request)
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
