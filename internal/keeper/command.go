// Package keeper runs commands so that they outlive the engine, and run once however often they are asked for.
//
// The engine sends requests down a pipe to its keeper, a process that caps output, enforces timeouts and
// records exit codes. When the engine dies the keeper finishes what it has, beside the next engine's.
// All that is known of a command is in files, which any process can read:
//
//	KEY.claim  a link that names the keeper; made once, before the command starts
//	KEY.out    its output, and KEY.err its errors if they are kept apart
//	KEY.stop   why it should stop
//	KEY.exit   how it ended
package keeper

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Grace is how long a command has between SIGTERM and SIGKILL.
const Grace = 5 * time.Second

// markerVariable is in the environment of all that a command starts.
const markerVariable = "SKEP_COMMAND"

// Command names one command, which may not have started.
type Command struct {
	Home  home.Home      `json:"home"`
	Owner skeptype.ID    `json:"owner"` // the workflow that waits for it
	Key   wire.EffectKey `json:"key"`
}

// Spec says what to run, and how.
type Spec struct {
	Script         string           `json:"script"`
	Input          string           `json:"input,omitempty"` // its standard input
	Dir            string           `json:"dir"`
	Env            []string         `json:"env"`
	Timeout        time.Duration    `json:"timeout"`    // zero for none
	OutputCap      int64            `json:"output_cap"` // bytes kept of each stream
	SeparateStderr bool             `json:"apart"`      // keep stderr apart from stdout
	Sandbox        *sandbox.Profile `json:"sandbox,omitempty"`
}

// Cause is why a command ended.
type Cause string

// These are the causes.
const (
	Exited     Cause = "exited"
	TimedOut   Cause = "timed_out"
	Stopped    Cause = "stopped"
	Prevented  Cause = "withheld" // stopped before it started
	NotStarted Cause = "not_started"
	Lost       Cause = "lost" // with its keeper, as in a reboot: it may have partly run
)

// Exit is how a command ended.
type Exit struct {
	Cause   Cause     `json:"cause"`
	Code    int       `json:"code"` // 128 + the signal, if one killed it
	Reason  string    `json:"reason,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended"`
}

// LastAlive is the latest time at which the command is known to have been running. One that was lost may have ended at
// any time after its start, and one that never started has a time long past.
func (e Exit) LastAlive() time.Time {
	switch {
	case e.Cause == Prevented || e.Cause == NotStarted || e.Cause == Lost && e.Started.IsZero():
		return time.Unix(0, 0)
	case e.Cause == Lost:
		return e.Started
	}
	return e.Ended
}

// Started describes a command that has started and has no exit record.
type Started struct {
	Command
	Process proc.Process `json:"process"`
	Started time.Time    `json:"started"`
}

type stopOrder struct {
	Reason string        `json:"reason"`
	Grace  time.Duration `json:"grace"`
}

func (c Command) file(suffix string) string {
	return filepath.Join(c.Home.Commands(c.Owner), string(c.Key)+suffix)
}

func liveDir(h home.Home) string   { return h.Engine("commands") }
func (c Command) liveFile() string { return filepath.Join(liveDir(c.Home), string(c.Key)) }
func (c Command) marker() string   { return markerVariable + "=" + string(c.Key) }

// Running lists the live commands of a home.
func Running(h home.Home) ([]Started, error) {
	keys, err := disk.List(liveDir(h))
	var all []Started
	for _, key := range keys {
		if live, ok := (Command{Home: h, Key: wire.EffectKey(key)}).Started(); ok {
			live.Home = h
			all = append(all, live)
		}
	}
	return all, err
}

// Started describes the command while it runs.
func (c Command) Started() (Started, bool) {
	live, found, _ := disk.ReadJSON[Started](c.liveFile())
	return live, found
}

func (c Command) tree() proc.Tree {
	live, _ := c.Started()
	return proc.Tree{Leader: live.Process, Marker: c.marker()}
}

// claim wins the right to start the command, or to say that it never will. A link is made
// whole or not at all, and only once.
func (c Command) claim() (won bool, err error) {
	if _, err := os.Stat(c.Home.Dir); err != nil {
		return false, err // A home that has been moved took its claims along.
	}
	path := c.file(".claim")
	if err := disk.MakeDir(filepath.Dir(path)); err != nil {
		return false, err
	}
	self, _ := json.Marshal(proc.Self())
	if err := os.Symlink(string(self), path); errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, disk.Sync(filepath.Dir(path))
}

// claimant is the process that claimed the command, and so must record its exit.
func (c Command) claimant() (claimant proc.Process, claimed bool) {
	target, err := os.Readlink(c.file(".claim"))
	_ = json.Unmarshal([]byte(target), &claimant)
	return claimant, err == nil
}

// record stores the exit. It keeps trying while the disk is full, since others wait for the record.
func (c Command) record(exit Exit) Exit { return c.recordIn(c.openFolder(), exit) }

func (c Command) recordIn(files folder, exit Exit) Exit {
	defer files.close()
	exit.Ended = time.Now()
	_ = proc.Poll(context.Background(), func() (bool, error) {
		return !files.has(".claim") || files.writeExit(exit) == nil, nil
	})
	_ = disk.Remove(c.liveFile())
	return exit
}

// Exit says how the command ended, if it has. If its keeper died first, it ends what is left of it.
func (c Command) Exit() (exit Exit, ended bool, err error) {
	claimant, claimed := c.claimant()
	abandoned := claimed && !claimant.Alive() // This is asked first, since a keeper records the exit before it ends.
	exit, ended, err = disk.ReadJSON[Exit](c.file(".exit"))
	if ended || err != nil || !abandoned {
		return exit, ended, err
	}
	live, _ := c.Started()
	c.tree().End(0)
	return c.record(Exit{Cause: Lost, Started: live.Started}), true, nil
}

// Stop ends the command's whole tree, or sees to it that the command never starts.
func (c Command) Stop(ctx context.Context, reason string, grace time.Duration) (exit Exit, err error) {
	if exit, ended, err := c.Exit(); ended || err != nil {
		if err != nil {
			c.tree().End(grace)
		}
		return exit, errors.Join(err, disk.Remove(c.liveFile()))
	}
	if won, err := c.claim(); won {
		return c.record(Exit{Cause: Prevented, Reason: reason}), nil
	} else if err != nil {
		return exit, err
	}
	// A keeper that is only now starting it looks for this order once the command is live.
	// If the disk is too full for the order, the command must end all the same.
	_ = disk.WriteJSONUnsynced(c.file(".stop"), stopOrder{Reason: reason, Grace: grace})
	c.tree().End(grace)
	err = proc.Poll(ctx, func() (ended bool, err error) {
		exit, ended, err = c.Exit()
		return ended || !c.Claimed(), err
	})
	return exit, err
}

// Claimed reports whether the command has started, or been kept from starting.
func (c Command) Claimed() bool { return disk.Exists(c.file(".claim")) }

// IsInside reports whether this process is, or descends from, one that a keeper has started.
func IsInside(h home.Home) bool {
	running, _ := Running(h)
	return os.Getenv(markerVariable) != "" || slices.ContainsFunc(running, func(command Started) bool {
		return slices.Contains(command.tree().Members(), proc.Self())
	})
}

// StopAll ends the commands on this host whose owners are picked, all at once.
func StopAll(
	ctx context.Context, h home.Home, reason string, grace time.Duration, picked func(owner skeptype.ID) bool,
) error {
	running, err := Running(h)
	var stopping errgroup.Group
	for _, command := range running {
		if picked(command.Owner) {
			stopping.Go(func() error {
				_, err := command.Stop(ctx, reason, grace)
				return err
			})
		}
	}
	return errors.Join(err, stopping.Wait())
}
