package keeper

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/proc"
)

// Subcommand makes the skep binary call Serve on its standard input.
const Subcommand = "keeper"

// resendAfter is needed where a keeper died with a request unread. The claim makes a second copy harmless.
const resendAfter = time.Second

// Keeper is the engine's end of the pipe. It starts the process when the first command needs it.
type Keeper struct {
	Binary string

	mu       sync.Mutex
	requests io.WriteCloser
}

// Run starts a command unless that has been done, and waits for it. If ctx ends, the command goes on.
func (k *Keeper) Run(ctx context.Context, command Command, spec Spec) (exit Exit, err error) {
	var sent time.Time
	seenClaimed := false
	err = proc.Poll(ctx, func() (ended bool, err error) {
		claimed := command.Claimed()
		if seenClaimed && !claimed {
			// Sending it again would run it again.
			return false, &disk.Damage{Path: command.file(".claim"), Cause: fs.ErrNotExist}
		}
		seenClaimed = claimed
		if !claimed && time.Since(sent) > resendAfter {
			sent = time.Now()
			return false, k.send(request{Command: command, Spec: spec})
		}
		exit, ended, err = command.Exit()
		return ended, err
	})
	return exit, err
}

// Close lets the keeper exit once its commands have ended.
func (k *Keeper) Close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.requests != nil {
		_ = k.requests.Close()
		k.requests = nil
	}
}

func (k *Keeper) send(r request) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.requests != nil && json.NewEncoder(k.requests).Encode(r) == nil {
		return nil
	}
	if err := k.start(); err != nil {
		return fmt.Errorf("starting the keeper: %w", err)
	}
	return json.NewEncoder(k.requests).Encode(r)
}

func (k *Keeper) start() error {
	process := exec.Command(k.Binary, Subcommand)
	process.Args[0] = "skep"
	process.Dir = "/"
	process.Env = []string{"PATH=" + os.Getenv("PATH")}
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	requests, err := process.StdinPipe()
	if err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	go func() { _ = process.Wait() }()
	k.requests = requests
	return nil
}
