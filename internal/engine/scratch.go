package engine

import (
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// Scratch makes a home that lasts only as long as this process. If the process is killed
// before it can call Discard, the home's engine does.
func Scratch() (home.Home, error) {
	dir, err := os.MkdirTemp("", "skep-")
	if err != nil {
		return home.Home{}, err
	}
	h, err := home.Open(dir)
	if err != nil {
		return h, err
	}
	return h, disk.WriteJSONUnsynced(h.ScratchOwnerFile(), proc.Self())
}

// Abandoned reports whether h is a scratch home whose maker has gone.
func Abandoned(h home.Home) bool {
	owner, scratch, _ := disk.ReadJSON[proc.Process](h.ScratchOwnerFile())
	return scratch && !owner.Alive()
}

// DiscardOwn is Discard for the home's own engine, whose activities would make files as fast as it deleted them.
// So the process executes itself again, which ends the activities, and then finds the home Abandoned.
func DiscardOwn(ctx context.Context, h home.Home) error {
	if self, err := os.Executable(); err == nil {
		_ = syscall.Exec(self, os.Args, os.Environ()) // This returns only if the binary has gone.
	}
	return Discard(ctx, h)
}

// Discard ends a home's engine and commands, and deletes it.
func Discard(ctx context.Context, h home.Home) error {
	if state, _ := Find(h); state.Process != proc.Self() && !state.Embedded {
		state.Process.Signal(syscall.SIGKILL) // Nobody needs its model calls to end.
	}
	stopErr := Stop(ctx, h)
	proc.Tree{Marker: h.ServerMarker()}.End(0)
	all := func(skeptype.ID) bool { return true }
	err := keeper.StopAll(ctx, h, "its home was discarded", 0, all)
	sessions, _ := disk.List(h.Store())
	git := worktree.Git{Env: os.Environ()}
	for _, session := range sessions {
		if err := git.Release(ctx, "", h.Worktrees(skeptype.ID(session)), all); err != nil {
			return err
		}
	}
	return errors.Join(stopErr, err, disk.RemoveAll(h.Dir))
}
