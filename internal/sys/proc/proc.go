// Package proc knows processes by pid and start time, so that a stranger who got a pid is never touched.
package proc

import (
	"context"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Process identifies one process, even after its pid has been given to another. Its zero value is never alive.
type Process struct {
	PID   int    `json:"pid"`
	Start string `json:"start"`
}

type entry struct {
	Process
	parent  int
	zombie  bool
	stopped bool
}

// Find identifies the process that has a pid now.
func Find(pid int) Process {
	found, _ := inspect(pid)
	return found.Process
}

// Self is this process.
func Self() Process { return Find(os.Getpid()) }

// Alive reports whether the process still runs.
func (p Process) Alive() bool {
	found, ok := inspect(p.PID)
	return ok && found.Process == p && !found.zombie
}

// Signal signals the process if it still runs.
func (p Process) Signal(signal syscall.Signal) {
	if p.Alive() {
		_ = syscall.Kill(p.PID, signal)
	}
}

// Tree is a command's processes: those in its leader's session, those that inherited its marker (which
// finds a daemon that left the session), and the descendants of both.
type Tree struct {
	Leader Process
	Marker string // NAME=value, in the environment
	Reaped bool   // The leader's pid still names its session, though it may have ended.
}

// Members lists the living processes of the tree.
func (t Tree) Members() []Process {
	ownSession := t.Reaped || t.Leader.Alive()
	var members []Process
	var others []int
	for _, pid := range pids() {
		session, _ := unix.Getsid(pid)
		if inSession := ownSession && session == t.Leader.PID; !inSession && !hasVariable(pid, t.Marker) {
			others = append(others, pid)
		} else if found, ok := inspect(pid); ok && !found.zombie {
			members = append(members, found.Process)
		}
	}
	if len(members) == 0 {
		return nil
	}
	children := map[int][]Process{}
	for _, pid := range others {
		if found, ok := inspect(pid); ok && !found.zombie {
			children[found.parent] = append(children[found.parent], found.Process)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i].PID]...)
	}
	return members
}

// killRounds bounds the attempts on a process that cannot be killed, such as another user's.
const killRounds = 50

// End sends the tree SIGTERM, and SIGKILL to whatever is left after grace.
func (t Tree) End(grace time.Duration) {
	members := t.Members()
	if len(members) == 0 {
		return
	}
	t.Reaped = t.Reaped || t.Leader.Alive()
	if grace > 0 {
		signalAndWait(members, syscall.SIGTERM, grace)
	}
	for range killRounds {
		members = slices.DeleteFunc(members, func(p Process) bool { return !p.Alive() })
		members = append(members, t.Members()...)
		if len(members) == 0 {
			return
		}
		signalAndWait(members, syscall.SIGKILL, 100*time.Millisecond)
	}
}

func signalAndWait(processes []Process, signal syscall.Signal, limit time.Duration) {
	for _, p := range processes {
		p.Signal(signal)
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for _, p := range processes {
		_ = p.Wait(ctx)
	}
}

// Wait returns once the process has ended.
func (p Process) Wait(ctx context.Context) error {
	return Poll(ctx, func() (bool, error) { return !p.Alive(), nil })
}

// Freeze stops the process, until SIGCONT.
func (p Process) Freeze(ctx context.Context) error {
	p.Signal(syscall.SIGSTOP)
	return Poll(ctx, func() (bool, error) {
		found, _ := inspect(p.PID)
		return found.stopped || !p.Alive(), nil
	})
}
