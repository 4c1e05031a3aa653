// Package engine finds, starts, replaces and stops a home's engine: the one process that
// holds its Temporal server and its worker.
package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
)

// State is what a running engine says of itself.
type State struct {
	Process proc.Process `json:"process"`
	Address string       `json:"address"`
	Version string       `json:"version"`
	Built   time.Time    `json:"built"`
	Cluster home.Cluster `json:"cluster,omitzero"`
}

func stateFile(h home.Home) string { return h.Engine("state.json") }

// LogFile is where the engine logs.
func LogFile(h home.Home) string { return h.Engine("engine.log") }

// Find returns the home's engine, if it runs.
func Find(h home.Home) (State, bool) {
	state, _, _ := disk.ReadJSON[State](stateFile(h))
	return state, state.Process.Alive()
}

// Version is this build's version.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func builtAt(binary string) time.Time {
	info, err := os.Stat(binary)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Lock is the right to be a home's engine. It lasts as long as the process.
type Lock struct {
	home home.Home
	lock *flock.Flock
}

var errAlreadyRunning = errors.New("an engine is already running")

// A killed engine's lock can outlast it by a moment.
const lockWait = 2 * time.Second

// AcquireLock makes this process the home's engine, unless there is one.
func AcquireLock(ctx context.Context, h home.Home) (*Lock, error) {
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock, err := disk.Lock(ctx, h.Engine("run.lock"))
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf(`%w for %s: "skep engine stop" ends it`, errAlreadyRunning, h.Dir)
	}
	if err != nil {
		return nil, err
	}
	proc.Tree{Marker: h.ServerMarker()}.End(0) // that the last engine left
	return &Lock{home: h, lock: lock}, ensureIdentity(h)
}

// PublishAddress tells clients where the engine listens.
func (s *Lock) PublishAddress(address string) error {
	self, err := proc.Executable()
	if err != nil {
		return err
	}
	return disk.WriteJSONUnsynced(stateFile(s.home), State{Process: proc.Self(), Address: address, Version: Version(), Built: builtAt(self), Cluster: s.home.Cluster})
}

// Held is false once the home has been deleted under the engine.
func (s *Lock) Held() bool {
	state, _ := Find(s.home)
	return state.Process == proc.Self()
}

const (
	// The engine is built to be killed, so it gets little time to leave by itself.
	stopWait = 3 * time.Second
	// drainWait is for the one thing that a kill costs: the model calls in flight.
	drainWait = 30 * time.Second
)

func drainFile(h home.Home) string { return h.Engine("draining.lock") }

// Drain gives a function its time before the engine leaves, and has Stop wait for it.
func (s *Lock) Drain(wait func(context.Context)) {
	if !s.Held() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), drainWait)
	defer cancel()
	_ = disk.WriteJSONUnsynced(drainFile(s.home), proc.Self())
	wait(ctx)
}

// Stop ends the engine, if one runs. Its work goes on when the next one starts.
func Stop(ctx context.Context, h home.Home) error {
	state, running := Find(h)
	if !running || state.Process == proc.Self() {
		return nil
	}
	state.Process.Signal(syscall.SIGTERM)
	began := time.Now()
	if err := proc.Poll(ctx, func() (bool, error) {
		patience := stopWait
		if draining, _, _ := disk.ReadJSON[proc.Process](drainFile(h)); draining == state.Process {
			patience += drainWait
		}
		return !state.Process.Alive() || time.Since(began) > patience, nil
	}); err != nil {
		return err
	}
	state.Process.Signal(syscall.SIGKILL)
	defer proc.Tree{Marker: h.ServerMarker()}.End(0)
	return state.Process.Wait(ctx)
}
