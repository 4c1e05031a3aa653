package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gofrs/flock"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
)

// Lock is the right to be a home's engine. It lasts until it is released, or the process ends.
type Lock struct {
	hasServedUI bool

	home home.Home
	lock *flock.Flock
}

var errAlreadyRunning = errors.New("an engine is already running")

// lockWait is needed because a killed engine's lock can outlast it by a moment.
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
	proc.Tree{Marker: h.ServerMarker()}.End(0) // These are the MCP servers that the last engine left.
	_ = disk.Remove(stopRequestFile(h))
	if err := ensureIdentity(h); err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return &Lock{home: h, lock: lock}, nil
}

// PublishAddress tells clients where the engine listens.
func (l *Lock) PublishAddress(address string, embedded bool) error {
	self, err := proc.Executable()
	if err != nil {
		return err
	}
	return disk.WriteJSONUnsynced(stateFile(l.home), State{
		Process: proc.Self(), Address: address, Version: Version(), Built: builtAt(self), Cluster: l.home.Cluster,
		Embedded: embedded, Format: home.Format,
	})
}

// Held is false once the home has been deleted under the engine.
func (l *Lock) Held() bool {
	state, _ := Find(l.home)
	return state.Process == proc.Self()
}

// Drain gives a function some time before the engine stops, and has Stop wait for it.
func (l *Lock) Drain(wait func(context.Context)) {
	if !l.Held() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), drainWait)
	defer cancel()
	_ = disk.WriteJSONUnsynced(drainFile(l.home), proc.Self())
	wait(ctx)
}

// StopRequested reports whether an embedded engine has been asked to stop.
func (l *Lock) StopRequested() bool { return disk.Exists(stopRequestFile(l.home)) }

// Release lets another engine start while this process lives on.
func (l *Lock) Release() error {
	var err error
	if l.Held() {
		err = errors.Join(disk.Remove(uiFile(l.home)), disk.Remove(stateFile(l.home)))
	}
	return errors.Join(err, l.lock.Unlock())
}
