package engine

import (
	"context"
	"math"

	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
)

// replayWholeForQueries has a worker treat all the history that it reads for a query as a replay.
//
// Temporal says where the replay ends before that history is read. If the run moves on in between, the SDK takes its
// newest events for work still to be done, and fails the query as nondeterministic. That is likeliest after a crash,
// when no run is cached. See https://github.com/temporalio/sdk-go/issues/755.
func replayWholeForQueries(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker,
	options ...grpc.CallOption,
) error {
	err := invoke(ctx, method, request, reply, conn, options...)
	if task, ok := reply.(*workflowservice.PollWorkflowTaskQueueResponse); ok && task.GetQuery() != nil {
		task.PreviousStartedEventId = math.MaxInt64
	}
	return err
}
