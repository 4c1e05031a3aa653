// Package worker runs skep's engine: Temporal on SQLite, and the worker that does its work, in one process.
//
// Package client starts an engine when it needs one, so most programs never call this.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	sdk "go.temporal.io/sdk/worker"
	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/skep/skep/activities"
	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/engine/metrics"
	"github.com/skep/skep/internal/engine/server"
	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/machine"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/workflows"
)

// Options configures an engine. The zero value serves the user's own home until it is cancelled.
type Options struct {
	// Home is the folder of all state. The default is $SKEP_HOME, or else ~/.skep.
	Home string
	// Binary is the skep program, which runs commands so that they outlive the engine. The default is the one on PATH.
	Binary string
	// IdleExit ends the engine after so long with no open work and no active cron. Zero means never.
	IdleExit time.Duration
	// Log receives a copy of the engine's log, as JSON lines.
	Log io.Writer
}

const (
	logMegabytes = 5 // in the log, and in the one before it
	// The engine is short of CPU long before it is short of memory.
	gcPercent   = 150
	memoryLimit = 1 << 30
)

// Run is a home's engine until ctx ends or it has been idle for long enough. It fails if the home has one already.
//
// It first gives the model calls in flight up to 30 seconds to end, so that they are not paid for again.
// Then it returns without shutting Temporal down, which takes seconds and saves nothing: the process should
// exit. Whatever was running goes on under the next engine.
func Run(ctx context.Context, options Options) error {
	born := time.Now()
	h, err := home.Open(options.Home)
	if err != nil {
		return err
	}
	if engine.Abandoned(h) {
		return engine.Discard(ctx, h)
	}
	seat, err := engine.AcquireLock(ctx, h)
	if err != nil {
		return err
	}
	if os.Getenv("GOMEMLIMIT") == "" && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
		debug.SetMemoryLimit(memoryLimit)
	}
	logs := io.MultiWriter(&lumberjack.Logger{Filename: engine.LogFile(h), MaxSize: logMegabytes, MaxBackups: 1}, cmp.Or(options.Log, io.Discard))
	logger, address := slog.New(slog.NewJSONHandler(logs, nil)), h.Cluster.Address
	if !h.External() {
		temporal, err := server.Start(h, logs)
		if err != nil {
			return err
		}
		address = temporal.Address
	}
	on, err := connect(ctx, h, logger, cmp.Or(options.Binary, "skep"), func() (string, error) { return address, nil })
	if err != nil {
		return err
	}
	defer on.Commands.Keeper.Close()
	on.Hub.Marker = h.ServerMarker()
	defer on.Hub.Close()
	on.Name, on.Commands.Queue, on.Metrics = cmp.Or(h.Name, "local"), h.Queue(), metrics.New(on.Ledger, &on.Limiters, h.Queue())
	if settings, _ := config.Load(h.Config()); settings.Metrics.Listen != "" {
		// The work matters more than its metrics.
		listening, err := on.Metrics.Serve(settings.Metrics.Listen)
		logger.Info("metrics", "address", fmt.Sprint(listening), "error", err)
	}
	if err := newWorker(on, h.Queue(), workerOptions(on)).Start(); err != nil {
		return err
	}
	if err := seat.PublishAddress(address); err != nil {
		return err
	}
	logger.Info("engine started", "address", address, "version", engine.Version(), "pid", os.Getpid())
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	go func() { // An engine whose home has been moved makes way for the one at the new place.
		_ = proc.Poll(ctx, func() (bool, error) { return !on.InPlace(), nil })
		leave()
	}()
	runHousekeeping(ctx, housekeeping{Machine: on, seat: seat, logger: logger, born: born, idleExit: options.IdleExit, address: address})
	seat.Drain(on.Calls.Drain)
	logger.Info("engine stopped")
	return nil
}

// connect refuses a cluster that could run nothing, while there is still someone to tell.
func connect(ctx context.Context, h home.Home, logger *slog.Logger, binary string, locate func() (string, error)) (*machine.Machine, error) {
	client, err := engine.Dial(h, logger, locate)
	on := &machine.Machine{
		Ledger: runs.Ledger{Home: h, Temporal: client}, Commands: commands.Runner{Keeper: &keeper.Keeper{Binary: binary}}, InPlace: h.Watch(),
	}
	if err != nil || !h.External() {
		return on, err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	missing, err := on.Ledger.MissingAttributes(ctx)
	err = cmp.Or(err, store.Check(h))
	if err != nil {
		return nil, fmt.Errorf(`cannot use %v: %w. "skep doctor" says more`, h.Cluster, err)
	}
	if len(missing) > 0 {
		return nil, runs.ErrAttributes(missing)
	}
	return on, nil
}

func newWorker(on *machine.Machine, queue string, options sdk.Options) sdk.Worker {
	sdk.SetBinaryChecksum(engine.Version()) // spares each start a hash of the whole binary
	worker := sdk.New(on.Ledger.Temporal, queue, options)
	activities.Register(worker, on)
	if !options.DisableWorkflowWorker {
		workflows.Register(worker, on.Ledger.Peek)
	}
	return worker
}

func workerOptions(on *machine.Machine) sdk.Options {
	const pollers = 8
	return sdk.Options{
		// This kind keeps pollers for new runs. Under a plain maximum, they starve while running ones have a backlog.
		WorkflowTaskPollerBehavior: sdk.NewPollerBehaviorAutoscaling(sdk.PollerBehaviorAutoscalingOptions{
			InitialNumberOfPollers: pollers, MinimumNumberOfPollers: pollers, MaximumNumberOfPollers: pollers,
		}),
		MaxConcurrentActivityTaskPollers: pollers,
		// Few at once, so that each ends well within its short timeout however many are queued.
		MaxConcurrentWorkflowTaskExecutionSize: 32,
		// Activities mostly wait, and swarms do the limiting.
		MaxConcurrentActivityExecutionSize: 100_000,
		MaxHeartbeatThrottleInterval:       on.HeartbeatThrottle(),
		StickyScheduleToStartTimeout:       time.Second,
		// A frozen process is not a deadlocked one.
		DeadlockDetectionTimeout: time.Hour,
	}
}
