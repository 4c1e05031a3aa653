// Package activities adapts skep's subjects to Temporal. Each activity hands its argument to the package that owns
// the work, and is safe to run again. Programs that embed skep want package worker.
package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"github.com/skep/skep/internal/conversation/step"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/runs/gate"
	"github.com/skep/skep/internal/runs/heartbeat"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/tools"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Dependencies is what a worker lends to its activities. Only package worker can fill it in.
type Dependencies struct {
	Runs  runs.Client
	Steps *step.Runner
	Tools tools.Dispatcher
	Home  home.Watcher
	// PoolCeiling is the freest permission mode that a pool's worker gives. It is empty for an engine's own.
	PoolCeiling skeptype.Mode
	// HeartbeatThrottle is the worker's least time between two heartbeats.
	HeartbeatThrottle time.Duration
	// Gate is nil unless Temporal is the engine's own.
	Gate *gate.Gate
	// OnActivity is called as each attempt starts.
	OnActivity func()
}

// Register adds the activities to a worker.
func Register(registry worker.ActivityRegistry, dependencies *Dependencies) {
	a := adapter{registry, dependencies}
	a.registerConversation()
	a.registerAgent()
	a.registerSwarm()
	a.registerPipeline()
	a.registerTask()
	a.registerCron()
	a.registerNotification()
}

type adapter struct {
	registry worker.ActivityRegistry
	*Dependencies
}

// register gives an activity the run that it serves and a heartbeat, and classifies its error.
func register[In, Out any](
	a adapter, name wire.Activity[In, Out], do func(context.Context, runs.Run, In) (Out, error),
) {
	a.registry.RegisterActivityWithOptions(func(ctx context.Context, in In) (Out, error) {
		a.OnActivity()
		a.Home.BlockIfGone()
		ctx, stop := heartbeat.Start(ctx, a.HeartbeatThrottle)
		defer stop()
		run := a.runOf(activity.GetInfo(ctx))
		a.Gate.Leave(run.ID)
		out, err := do(ctx, run, in)
		a.Home.BlockIfGone()
		return out, run.ClassifyError(ctx, err)
	}, activity.RegisterOptions{Name: name.Name})
}

// registerEffect is register for an activity that has no result.
func registerEffect[In any](
	a adapter, name wire.Activity[In, wire.None], do func(context.Context, runs.Run, In) error,
) {
	register(a, name, func(ctx context.Context, run runs.Run, in In) (wire.None, error) {
		return wire.None{}, do(ctx, run, in)
	})
}

func (a adapter) runOf(info activity.Info) runs.Run {
	return runs.Run{
		Client: a.Runs, ID: skeptype.ID(info.WorkflowExecution.ID), RunID: info.WorkflowExecution.RunID,
		Kind: wire.Kind(info.WorkflowType.Name), Attempt: int(info.Attempt), PoolCeiling: a.PoolCeiling,
	}
}
