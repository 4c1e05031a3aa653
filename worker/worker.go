// Package worker runs skep's engine: Temporal on SQLite, and the worker that does its work, in one process.
//
// Package client starts an engine when it needs one, so most programs never call this. One that calls [Run] embeds
// the engine. Then no skep command kills or replaces the program, and its runtime settings are left alone.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	sdkworker "go.temporal.io/sdk/worker"
	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/engine/metrics"
	"github.com/skep/skep/internal/engine/server"
	"github.com/skep/skep/internal/runs/gate"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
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
	// Ready is closed once the engine takes work, so each call of Run needs a new one. It may be nil.
	// A client that is used before then may start an engine of its own.
	Ready chan<- struct{}
	// Dedicated says that the process does nothing else, and exits when Run returns, as "skep engine run" does.
	// Run then tunes the garbage collector and does not shut Temporal down, and a newer skep replaces the process.
	Dedicated bool
}

const (
	logMegabytes = 5 // in the log, and in the one before it
	memoryLimit  = 1 << 30
	ballastBytes = 64 << 20
)

// ballast counts as heap, so a small heap is collected seldom, and a large one grows no more than it would anyway.
// It is never touched, and so takes no memory.
var ballast []byte //nolint:unused // Only the garbage collector looks at it.

// Run is a home's engine until ctx ends, it has been idle for long enough, or "skep engine stop" asks it to stop.
// It fails if the home has an engine already.
//
// Before it returns, it gives the model calls in flight up to 30 seconds to end, so that they are not paid for again.
// Whatever was running goes on under the next engine.
func Run(ctx context.Context, options Options) (err error) {
	born := time.Now()
	h, err := home.Open(options.Home)
	if err != nil {
		return err
	}
	if engine.Abandoned(h) {
		return engine.Discard(ctx, h)
	}
	lock, err := engine.AcquireLock(ctx, h)
	if err != nil {
		return err
	}
	e := &runningEngine{Options: options, home: h, lock: lock, born: born}
	// A dedicated process just exits: shutting down takes seconds, and saves nothing.
	if options.Dedicated {
		tuneRuntime()
	} else {
		defer func() { err = errors.Join(err, e.shutDown()) }()
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := e.start(ctx); err != nil {
		return err
	}
	defer e.endHelpers()
	go func() {
		// An engine whose home has been moved makes way for the one at the new place.
		_ = proc.Poll(ctx, func() (bool, error) {
			return !e.Dependencies.Home.InPlace() || !e.Dedicated && lock.StopRequested(), nil
		})
		stop()
	}()
	if options.Ready != nil {
		close(options.Ready)
	}
	e.keepHouse(ctx)
	lock.Drain(e.Steps.InFlight.Drain)
	e.logger.Info("engine stopped")
	return nil
}

// tuneRuntime changes settings of the whole process.
func tuneRuntime() {
	if os.Getenv("GOMEMLIMIT") == "" && os.Getenv("GOGC") == "" {
		ballast = make([]byte, ballastBytes)
		debug.SetMemoryLimit(memoryLimit)
	}
	sdkworker.SetBinaryChecksum(engine.Version()) // This spares each start a hash of the whole binary.
}

// runningEngine is one call of Run. Its later fields stay nil if it fails to start.
type runningEngine struct {
	Options
	home    home.Home
	lock    *engine.Lock
	born    time.Time
	address string // of Temporal

	logFile *lumberjack.Logger
	server  *server.Server
	*process
	worker sdkworker.Worker
}

func (e *runningEngine) start(ctx context.Context) (err error) {
	h := e.home
	e.logFile = &lumberjack.Logger{Filename: engine.LogFile(h), MaxSize: logMegabytes, MaxBackups: 1}
	logs := io.MultiWriter(e.logFile, cmp.Or(e.Log, io.Discard))
	e.address = h.Cluster.Address
	if !h.External() {
		e.server, err = server.Start(h, logs)
		if err != nil {
			return err
		}
		e.address = e.server.Address
	}
	locate := func() (string, error) { return e.address, nil }
	e.process, err = connect(ctx, h, slog.New(slog.NewJSONHandler(logs, nil)), cmp.Or(e.Binary, "skep"), locate)
	if err != nil {
		return err
	}
	if !h.External() {
		e.Gate = gate.New()
	}
	e.Tools.Hub.Marker = h.ServerMarker()
	e.Tools.Commands.Queue = h.Queue()
	e.Steps.Worker = cmp.Or(h.Name, "local")
	e.Steps.Metrics = metrics.New(e.Runs, &e.Steps.Limiters, e.countApprovals, h.Queue())
	if settings, _ := config.Load(h.Config()); settings.Metrics.Listen != "" {
		// The work matters more than its metrics, so a failure here is only logged.
		listening, err := e.Steps.Metrics.Serve(ctx, settings.Metrics.Listen)
		e.logger.Info("metrics", "address", fmt.Sprint(listening), "error", err)
	}
	e.worker = e.newWorker(h.Queue(), e.workerOptions())
	if err := e.worker.Start(); err != nil {
		return err
	}
	if err := e.lock.PublishAddress(e.address, !e.Dedicated); err != nil {
		return err
	}
	e.logger.Info("engine started", "address", e.address, "version", engine.Version(), "pid", os.Getpid())
	return nil
}

// shutDown leaves nothing running in a program that lives on, and lets the next engine start.
func (e *runningEngine) shutDown() (err error) {
	if e.worker != nil {
		e.worker.Stop()
	}
	if e.process != nil {
		e.close()
	}
	if e.server != nil {
		err = e.server.Stop()
	}
	return errors.Join(err, e.logFile.Close(), e.lock.Release())
}
