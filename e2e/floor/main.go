// Floor times bare Temporal, set up as skep sets it up, on agents that only wait. The benchmarks are read against it.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/engine/server"
	"github.com/skep/skep/internal/sys/home"
)

var (
	agents  = flag.Int("agents", 128, "agents, all at once")
	steps   = flag.Int("steps", 5, "model calls for each, with a tool call between each two")
	latency = flag.Duration("latency", time.Second, "length of a model call")
)

func model(ctx context.Context) error {
	activity.RecordHeartbeat(ctx)
	time.Sleep(*latency)
	return nil
}

func tool(context.Context) error { return nil }

func agent(ctx workflow.Context) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: time.Hour, HeartbeatTimeout: time.Minute,
	})
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{StartToCloseTimeout: time.Minute})
	for step := 1; ; step++ {
		if err := workflow.ExecuteActivity(ctx, model).Get(ctx, nil); err != nil || step == *steps {
			return err
		}
		if err := workflow.ExecuteLocalActivity(ctx, tool).Get(ctx, nil); err != nil {
			return err
		}
	}
}

func swarm(ctx workflow.Context) error {
	children := make([]workflow.Future, *agents)
	for i := range children {
		children[i] = workflow.ExecuteChildWorkflow(ctx, agent)
	}
	for _, child := range children {
		if err := child.Get(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

func main() {
	flag.Parse()
	ctx := context.Background()
	h := must(home.Open(""))
	must(engine.AcquireLock(ctx, h))
	address := must(server.Start(h, io.Discard)).Address
	temporal := must(engine.Dial(h, slog.New(slog.DiscardHandler), func() (string, error) { return address, nil }))
	pollers := worker.NewPollerBehaviorAutoscaling(worker.PollerBehaviorAutoscalingOptions{
		InitialNumberOfPollers: 8, MinimumNumberOfPollers: 8, MaximumNumberOfPollers: 8,
	})
	w := worker.New(temporal, "floor", worker.Options{
		WorkflowTaskPollerBehavior: pollers, MaxConcurrentActivityTaskPollers: 8,
	})
	w.RegisterWorkflow(swarm)
	w.RegisterWorkflow(agent)
	w.RegisterActivity(model)
	w.RegisterActivity(tool)
	check(w.Start())

	began := time.Now()
	check(must(temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: "floor"}, swarm)).Get(ctx, nil))
	fmt.Print(time.Since(began))
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
