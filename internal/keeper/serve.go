package keeper

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/proc"
)

// request needs no version: a keeper is the same build as the engine that writes to it.
type request struct {
	Command Command `json:"command"`
	Spec    Spec    `json:"spec"`
}

// Serve is the keeper. It runs what it is sent, and returns when the engine is gone and the last command has ended.
func Serve(requests io.Reader) {
	var commands sync.WaitGroup
	defer commands.Wait()
	for decoder := json.NewDecoder(requests); ; {
		var next request
		if decoder.Decode(&next) != nil {
			return
		}
		commands.Go(func() {
			if won, err := next.Command.claim(); won && err == nil {
				files := next.Command.openFolder()
				next.Command.recordIn(files, run(files, next.Spec))
			} else if won {
				next.Command.record(Exit{Cause: NotStarted, Reason: err.Error()})
			}
		})
	}
}

// pipeGrace is how long what a command left behind may hold its output open.
const pipeGrace = 250 * time.Millisecond

func run(files folder, spec Spec) Exit {
	command := files.Command
	stdout := &cappedFile{files: files, stream: Stdout, header: header{Half: spec.OutputCap / 2}}
	stderr := &cappedFile{files: files, stream: Stderr, header: stdout.header}
	defer stdout.close()
	defer stderr.close()

	shell := exec.Command(shellPath(), "-c", spec.Script)
	shell.Dir = spec.Dir
	shell.Env = append(unattended(spec.Env), "PWD="+spec.Dir, command.marker())
	if spec.Input != "" {
		shell.Stdin = strings.NewReader(spec.Input)
	}
	shell.Stdout, shell.Stderr = stdout, stdout
	if spec.SeparateStderr {
		shell.Stderr = stderr
	}
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	shell.WaitDelay = pipeGrace
	start := (*exec.Cmd).Start
	if spec.Sandbox != nil {
		start = spec.Sandbox.Start
	}
	if err := start(shell); err != nil {
		return Exit{Cause: NotStarted, Reason: err.Error()}
	}
	live := Started{Command: command, Process: proc.Find(shell.Process.Pid), Started: time.Now()}
	_ = disk.WriteJSONUnsynced(command.liveFile(), live) // Without this file, the marker still finds the processes.
	exit := supervise(files, live, shell, spec.Timeout)
	exit.Started, exit.Code = live.Started, exitCode(shell.ProcessState)
	return exit
}

func supervise(files folder, live Started, shell *exec.Cmd, timeout time.Duration) Exit {
	tree := proc.Tree{Leader: live.Process, Marker: live.marker()}
	var ending sync.WaitGroup
	if order, ordered := files.stopOrder(); ordered {
		ending.Go(func() { tree.End(order.Grace) })
	}
	done := make(chan error, 1)
	go func() { done <- shell.Wait() }()

	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	exit := Exit{Cause: Exited}
	var err error
	select {
	case err = <-done:
	case <-expired:
		exit = Exit{Cause: TimedOut, Reason: fmt.Sprintf("timed out after %v", timeout)}
		tree.End(Grace)
		err = <-done
	}
	ending.Wait()
	if order, ordered := files.stopOrder(); ordered && exit.Cause == Exited {
		exit = Exit{Cause: Stopped, Reason: order.Reason}
	}
	tree.Reaped = true
	if leftBehind := len(tree.Members()) > 0; leftBehind || errors.Is(err, exec.ErrWaitDelay) {
		tree.End(Grace)
		if exit.Cause == Exited {
			exit.Reason = "the processes that it left running were ended with it"
		}
	}
	return exit
}

var shellPath = sync.OnceValue(func() string {
	if path, err := exec.LookPath("bash"); err == nil {
		return path
	}
	return "/bin/sh"
})

func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
