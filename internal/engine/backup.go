package engine

import (
	"context"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/skep/skep/internal/engine/archive"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
)

func frozenFile(h home.Home) string { return h.Engine("frozen") }

func thaw(h home.Home) {
	if disk.Exists(frozenFile(h)) {
		state, _ := Find(h)
		state.Process.Signal(syscall.SIGCONT)
		_ = disk.Remove(frozenFile(h))
	}
}

// Paused reports whether a backup holds the engine frozen.
func Paused(h home.Home) bool { return disk.Exists(frozenFile(h)) }

// Backup archives a home as of one moment. The engine is frozen meanwhile, so the copy is what a crash would
// have left, which every engine can go on from. It returns a warning for each file that it had to leave out.
func Backup(ctx context.Context, h home.Home, path string) (warnings []string, err error) {
	if h.External() {
		return nil, wire.Invalidf(
			"in a cluster, the work is in Temporal's database and in the store: back those up with their own tools")
	}
	lock, err := disk.Lock(ctx, h.Engine("start.lock"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = lock.Unlock() }()

	if state, running := Find(h); running {
		release, err := thawOnExit(h, state.Process)
		if err != nil {
			return nil, err
		}
		defer release()
		if err := disk.Write(frozenFile(h), nil); err != nil {
			return nil, err
		}
		if err := state.Process.Freeze(ctx); err != nil {
			return nil, err
		}
	}
	return archive.Home(ctx, h, path)
}

// thawOnExit starts a shell that thaws the engine once its input closes, which happens however this process ends.
func thawOnExit(h home.Home, engine proc.Process) (release func(), err error) {
	shell := exec.Command("/bin/sh", "-c", `read -r _; kill -CONT "$1"; rm -f "$2"`, "skep-thaw",
		strconv.Itoa(engine.PID), frozenFile(h))
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := shell.StdinPipe()
	if err == nil {
		err = shell.Start()
	}
	return func() {
		_ = input.Close()
		_ = shell.Wait()
		thaw(h)
	}, err
}
