package worker

import (
	"context"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	service "go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/skep/skep/internal/cron"
	"github.com/skep/skep/internal/engine/webui"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session/details"
	"github.com/skep/skep/skeptype"
)

// This file has what an operator asks of Temporal, and skep answers or refuses before any workflow hears of it.

const (
	noReset = `skep does not follow a reset, since the conversation and the files would not go back with the history. ` +
		`"skep resume ID" goes on from where the work stopped.`
	noPause = `skep does not pause or change one step, since its command or model call would go on all the same. ` +
		`Request Cancellation stops the work, and "skep resume ID" goes on with it.`
	answerTimeout = 30 * time.Second
)

// interceptUI stands between skep's own Temporal UI and the server.
func (p *process) interceptUI(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker,
	options ...grpc.CallOption,
) (err error) {
	switch asked := request.(type) {
	case *service.ResetWorkflowExecutionRequest:
		return status.Error(codes.FailedPrecondition, noReset)
	case *service.StartBatchOperationRequest:
		if asked.GetResetOperation() != nil {
			return status.Error(codes.FailedPrecondition, noReset)
		}
	case *service.PauseWorkflowExecutionRequest, *service.PauseActivityRequest, *service.ResetActivityRequest,
		*service.UpdateActivityOptionsRequest:
		return status.Error(codes.FailedPrecondition, noPause)
	case *service.PatchScheduleRequest:
		for _, backfill := range asked.GetPatch().GetBackfillRequest() {
			if err := (cron.Crons{Client: p.Runs}).CheckBackfill(ctx, skeptype.CronID(asked.GetScheduleId()), backfill); err != nil {
				return status.Error(codes.FailedPrecondition, err.Error())
			}
		}
	case *service.QueryWorkflowRequest:
		if details.Answers(p.Runs.Home, asked.GetQuery().GetQueryType(), asked.GetExecution()) {
			reply.(*service.QueryWorkflowResponse).QueryResult, err = details.Answer(ctx, p.Runs, asked.GetExecution())
			return err
		}
	}
	err = invoke(ctx, method, request, reply, conn, options...)
	if page, isHistory := reply.(interface{ GetHistory() *history.History }); isHistory {
		webui.LabelSteps(page.GetHistory())
	}
	return err
}

// interceptTasks does the same for any other UI or program, which reaches a worker only by its tasks.
// The worker takes a task that has been emptied for a poll that found nothing.
func (p *process) interceptTasks(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker,
	options ...grpc.CallOption,
) error {
	err := invoke(ctx, method, request, reply, conn, options...)
	task, isTask := reply.(*service.PollWorkflowTaskQueueResponse)
	if !isTask || err != nil {
		return err
	}
	run := task.GetWorkflowExecution()
	switch {
	case details.Answers(p.Runs.Home, task.GetQuery().GetQueryType(), run):
		go p.answerQuery(task.GetTaskToken(), run)
		task.Reset()
	case task.GetQuery() == nil && isReset(task):
		task.Reset()
		// If this fails, the task times out and comes again.
		return runs.IgnoreNotFound(p.Runs.Temporal.TerminateWorkflow(ctx, run.GetWorkflowId(), run.GetRunId(), noReset))
	}
	return nil
}

func (p *process) answerQuery(token []byte, run *common.WorkflowExecution) {
	ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
	defer cancel()
	answer, err := details.Answer(ctx, p.Runs, run)
	if err == nil {
		_, err = p.Runs.Temporal.WorkflowService().RespondQueryTaskCompleted(ctx, &service.RespondQueryTaskCompletedRequest{
			Namespace: p.Runs.Home.Namespace(), TaskToken: token,
			CompletedType: enums.QUERY_RESULT_TYPE_ANSWERED, QueryResult: answer,
		})
	}
	if runs.IgnoreNotFound(err) != nil {
		p.logger.Warn("answering for a run's details failed", "error", err)
	}
}

// isReset reports whether a task is that of a run which begins with another's history.
func isReset(task *service.PollWorkflowTaskQueueResponse) bool {
	events := task.GetHistory().GetEvents()
	if len(events) == 0 {
		return false
	}
	original := events[0].GetWorkflowExecutionStartedEventAttributes().GetOriginalExecutionRunId()
	return original != "" && original != task.GetWorkflowExecution().GetRunId()
}
