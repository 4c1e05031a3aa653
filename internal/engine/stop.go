package engine

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
)

const (
	// The engine is built to be killed, so it gets little time to leave by itself.
	stopWait = 3 * time.Second
	// drainWait is for the one thing that a kill costs: the model calls in flight.
	drainWait = 30 * time.Second
)

func drainFile(h home.Home) string { return h.Engine("draining.lock") }

// Stop ends the engine, if one runs. Its work goes on when the next one starts.
func Stop(ctx context.Context, h home.Home) error {
	state, running := Find(h)
	if running && state.Embedded {
		return requestStop(ctx, h, state)
	}
	if !running || state.Process == proc.Self() {
		return nil
	}
	state.Process.Signal(syscall.SIGTERM)
	began := time.Now()
	err := proc.Poll(ctx, func() (bool, error) {
		limit := stopWait
		if draining, _, _ := disk.ReadJSON[proc.Process](drainFile(h)); draining == state.Process {
			limit += drainWait
		}
		return !state.Process.Alive() || time.Since(began) > limit, nil
	})
	if err != nil {
		return err
	}
	state.Process.Signal(syscall.SIGKILL)
	defer proc.Tree{Marker: h.ServerMarker()}.End(0)
	return state.Process.Wait(ctx)
}

func stopRequestFile(h home.Home) string { return h.Engine("stop.lock") }

// requestStop asks an embedded engine to stop. It sends no signal, since the process is another program's.
func requestStop(ctx context.Context, h home.Home, state State) error {
	if err := disk.Write(stopRequestFile(h), nil); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 2*drainWait, fmt.Errorf(
		"the engine runs inside another program (pid %d), and has not stopped when asked: end that program",
		state.Process.PID))
	defer cancel()
	return proc.Poll(ctx, func() (bool, error) {
		now, running := Find(h)
		return !running || now.Process != state.Process, nil
	})
}
