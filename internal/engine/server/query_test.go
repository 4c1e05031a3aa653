package server

import (
	"context"
	"io"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"go.temporal.io/server/temporal"
	"google.golang.org/grpc"

	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/sys/home"
)

// counter counts its signals. Each one also issues a command, as a swarm does when it starts an agent.
func counter(ctx workflow.Context) error {
	count := 0
	if err := workflow.SetQueryHandler(ctx, "count", func() (int, error) { return count, nil }); err != nil {
		return err
	}
	for workflow.GetSignalChannel(ctx, "add").Receive(ctx, nil) {
		count++
		workflow.NewTimer(ctx, time.Hour)
	}
	return nil
}

// serveAndDial runs Temporal in a new home, and connects to it as the engine does.
func serveAndDial(t *testing.T, intercept grpc.UnaryServerInterceptor) client.Client {
	h := home.Home{Dir: t.TempDir()}
	lock, err := engine.AcquireLock(t.Context(), h)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, lock.Release()) })
	persistence, databases, err := openDatabases(h)
	t.Cleanup(func() { assert.NoError(t, closeAll(databases)) })
	require.NoError(t, err)
	server, err := Serve(persistence, reservePorts(len(temporal.DefaultServices)), engine.IdentityFile(h), io.Discard,
		temporal.WithDynamicConfigClient(tuning), temporal.WithChainedFrontendGrpcInterceptors(intercept))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Stop()) })
	connected, err := engine.Dial(h, slog.New(slog.DiscardHandler), func() (string, error) { return server.Address, nil })
	require.NoError(t, err)
	t.Cleanup(connected.Close)
	return connected
}

func TestAQueryIsAnsweredThoughItsRunMovesOnBeforeTheHistoryIsRead(t *testing.T) {
	var overtake atomic.Pointer[func()] // It runs once, while a query is on its way to the worker.
	connected := serveAndDial(t, func(
		ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler,
	) (any, error) {
		response, err := handle(ctx, request)
		// A task with no events is meant for a worker that has the run cached, and reads the history if it has not.
		task, _ := response.(*workflowservice.PollWorkflowTaskQueueResponse)
		if task.GetQuery() != nil && len(task.GetHistory().GetEvents()) == 0 {
			if meanwhile := overtake.Swap(nil); meanwhile != nil {
				(*meanwhile)()
			}
		}
		return response, err
	})
	running := worker.New(connected, "queue", worker.Options{
		MaxConcurrentWorkflowTaskPollers: 8, StickyScheduleToStartTimeout: time.Minute,
	})
	running.RegisterWorkflow(counter)
	require.NoError(t, running.Start())
	defer running.Stop()
	_, err := connected.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: "w", TaskQueue: "queue"}, counter)
	require.NoError(t, err)
	count := func() (count int) {
		answer, err := connected.QueryWorkflow(t.Context(), "w", "", "count")
		if assert.NoError(t, err) {
			assert.NoError(t, answer.Get(&count))
		}
		return count
	}

	require.Equal(t, 0, count())
	overtake.Store(new(func() {
		assert.NoError(t, connected.SignalWorkflow(t.Context(), "w", "", "add", nil))
		assert.Equal(t, 1, count())
		worker.PurgeStickyWorkflowCache() // A new engine has nothing cached either.
	}))
	var answer int
	for overtake.Load() != nil && !t.Failed() { // A query comes with its history until the worker polls for its own runs.
		answer = count()
	}
	assert.Equal(t, 1, answer)
}
