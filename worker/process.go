package worker

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	sdkworker "go.temporal.io/sdk/worker"

	"github.com/skep/skep/activities"
	"github.com/skep/skep/internal/conversation/step"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/extension/mcphub"
	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/model/provider"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/task"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/tools"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
	"github.com/skep/skep/workflows"
)

// process is what the workers, activities and housekeeping of one engine, or of one member of a pool, share.
type process struct {
	activities.Dependencies
	logger *slog.Logger
	// wasBusy is set by every activity. Listing the open runs would miss what starts and ends between two looks.
	wasBusy atomic.Bool
}

// connect makes a process for a home's Temporal, whose address locate gives. It refuses a cluster that could
// run nothing, while there is still someone to tell.
func connect(
	ctx context.Context, h home.Home, logger *slog.Logger, binary string, locate func() (string, error),
) (*process, error) {
	p := &process{logger: logger}
	temporal, err := engine.Dial(h, logger, locate, p.interceptTasks)
	if err != nil {
		return nil, err
	}
	p.Runs = runs.Client{Home: h, Temporal: temporal}
	p.Home = h.Watch()
	p.OnActivity = p.noteBusy
	p.Tools = tools.Dispatcher{Commands: commands.Runner{Keeper: &keeper.Keeper{Binary: binary}}, Hub: &mcphub.Hub{}}
	p.Steps = &step.Runner{Models: &provider.Client{Memory: provider.Memory(h.Models())}, Tools: &p.Tools, Home: p.Home}
	p.HeartbeatThrottle = 5 * time.Second
	if !h.External() {
		return p, nil
	}
	p.HeartbeatThrottle = 2 * time.Second // In a cluster, a cancellation arrives only with a heartbeat.
	if err := checkCluster(ctx, p.Runs); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func checkCluster(ctx context.Context, r runs.Client) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	missing, err := r.MissingAttributes(ctx)
	if err := cmp.Or(err, store.Check(r.Home)); err != nil {
		return fmt.Errorf(`cannot use %v: %w. "skep doctor" says more`, r.Home.Cluster, err)
	}
	if len(missing) > 0 {
		return r.ErrAttributes(missing)
	}
	return nil
}

func (p *process) noteBusy() { p.wasBusy.Store(true) }

func (p *process) countApprovals() (int, error) {
	ids, err := session.ApprovalIDs(p.Runs.Home, "")
	return len(ids), err
}

// endHelpers ends the MCP servers, and lets the keeper exit once its commands have.
func (p *process) endHelpers() {
	p.Tools.Hub.Close()
	p.Tools.Commands.Keeper.Close()
}

// close also closes the connection to Temporal, so the workers must have stopped.
func (p *process) close() {
	p.endHelpers()
	p.Runs.Temporal.Close()
}

func (p *process) newWorker(queue string, options sdkworker.Options) sdkworker.Worker {
	worker := sdkworker.New(p.Runs.Temporal, queue, options)
	activities.Register(worker, &p.Dependencies)
	if !options.DisableWorkflowWorker {
		workflows.Register(worker, func(id skeptype.ID) (wire.TaskSnapshot, error) {
			return task.Snapshot(p.Runs.Home, id)
		})
	}
	return worker
}

func (p *process) workerOptions() sdkworker.Options {
	const pollers = 8
	return sdkworker.Options{
		// Autoscaling keeps some pollers for new runs. Under a plain maximum, they starve while running ones have a
		// backlog.
		WorkflowTaskPollerBehavior: sdkworker.NewPollerBehaviorAutoscaling(sdkworker.PollerBehaviorAutoscalingOptions{
			InitialNumberOfPollers: pollers, MinimumNumberOfPollers: pollers, MaximumNumberOfPollers: pollers,
		}),
		MaxConcurrentActivityTaskPollers: pollers,
		// Few run at once, so that each ends well within its short timeout however many are queued.
		MaxConcurrentWorkflowTaskExecutionSize: 32,
		// Activities mostly wait, and swarms do the limiting.
		MaxConcurrentActivityExecutionSize: 100_000,
		MaxHeartbeatThrottleInterval:       p.HeartbeatThrottle,
		StickyScheduleToStartTimeout:       time.Second,
		// A frozen process is not a deadlocked one.
		DeadlockDetectionTimeout: time.Hour,
	}
}
