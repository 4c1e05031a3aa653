package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	sdk "go.temporal.io/sdk/worker"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/engine/metrics"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// PoolOptions configures a worker of a pool.
type PoolOptions struct {
	// Pool is the name that swarms ask for.
	Pool string
	// Home, Binary and Log are as in [Options].
	Home, Binary string
	Log          io.Writer
	// Ceiling is the freest permission mode that agents get here, by default auto.
	Ceiling skeptype.Mode
	// MaxCalls is how many model calls it makes at once, by default 64.
	MaxCalls int
	// Drain is how long it waits for the calls and commands in hand once ctx has ended.
	Drain time.Duration
	// Metrics is the address at which Prometheus can read them. Empty means none.
	Metrics string
}

// Join runs a pool's agents, with this process's variables and model, until ctx ends. Then it drains.
func Join(ctx context.Context, options PoolOptions) error {
	h, err := home.Open(options.Home)
	if err != nil {
		return err
	}
	options.Ceiling = cmp.Or(options.Ceiling, skeptype.ModeAuto)
	options.Binary = cmp.Or(options.Binary, "skep")
	settings, configErr := config.Load(h.Config())
	_, modelErr := settings.Endpoint(os.Environ())
	if err := cmp.Or(wire.CheckName(options.Pool), wire.CheckMode(options.Ceiling), configErr, modelErr); err != nil {
		return err
	}
	sdk.SetBinaryChecksum(engine.Version()) // This spares each start a hash of the whole binary.
	locate := func() (string, error) {
		state, err := engine.Ensure(context.Background(), h, options.Binary)
		return state.Address, err
	}
	if !h.External() {
		if _, err := locate(); err != nil {
			return err
		}
	}
	logger := slog.New(slog.NewJSONHandler(cmp.Or(options.Log, io.Discard), nil))
	queue := wire.PoolPrefix + options.Pool
	p, err := connect(ctx, h, logger, options.Binary, locate)
	if err != nil {
		return err
	}
	defer p.close()
	p.PoolCeiling = options.Ceiling
	p.Steps.Worker = "pool-" + rand.Text()[:8]
	p.Tools.Commands.Queue = queue + "@" + cmp.Or(h.Name, "local")
	metricsCtx, stopMetrics := context.WithCancel(context.WithoutCancel(ctx)) // The metrics stay up through the drain.
	defer stopMetrics()
	p.Steps.Metrics = metrics.New(p.Runs, &p.Steps.Limiters, p.countApprovals, queue, queue+wire.ModelSuffix)
	if options.Metrics != "" {
		if _, err := p.Steps.Metrics.Serve(metricsCtx, options.Metrics); err != nil {
			return err
		}
	}
	var draining sync.WaitGroup
	defer draining.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for _, worker := range p.poolWorkers(queue, options) {
		if err := worker.Start(); err != nil {
			return err
		}
		draining.Go(func() { <-ctx.Done(); worker.Stop() })
	}
	logger.Info("worker started", "pool", options.Pool, "ceiling", options.Ceiling, "version", engine.Version())
	for ctx.Err() == nil && p.Home.InPlace() {
		if open, err := p.Runs.List(ctx, runs.QueryQueue(queue)); err == nil {
			_ = reap(ctx, p.Runs, open)
		}
		_ = proc.Sleep(ctx, clusterRoundEvery)
	}
	logger.Info("worker draining")
	return nil
}

// poolWorkers serve the pool's queue, its model calls, and the retries of commands that are on this host.
func (p *process) poolWorkers(queue string, options PoolOptions) []sdk.Worker {
	shared := p.workerOptions()
	shared.WorkerStopTimeout = options.Drain
	own := shared
	own.DisableWorkflowWorker = true
	calls := own
	calls.MaxConcurrentActivityExecutionSize = cmp.Or(options.MaxCalls, 64)
	return []sdk.Worker{
		p.newWorker(queue, shared), p.newWorker(queue+wire.ModelSuffix, calls),
		p.newWorker(p.Tools.Commands.Queue, own),
	}
}
