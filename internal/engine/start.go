package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

const (
	idleExit  = 30 * time.Minute
	startWait = time.Minute
)

// Ensure returns the home's engine. It starts one from binary if none runs, or if the one that
// runs was built earlier and is not embedded in another program.
// Of several callers at once, one starts it and the others wait.
func Ensure(ctx context.Context, h home.Home, binary string) (State, error) {
	if state, running := Find(h); running && state.Cluster != h.Cluster {
		return state, wire.Invalidf(`the engine of %s uses %v, and this shell asks for %v: `+
			`"skep engine stop" ends it, or use another SKEP_HOME`, h.Dir, state.Cluster, h.Cluster)
	}
	if state, running := Find(h); running && state.Embedded && state.Format < home.Format {
		return state, fmt.Errorf(
			`the engine of %s runs inside another program (pid %d), whose skep is too old for this one: `+
				`rebuild that program, or "skep engine stop" ends its engine`, h.Dir, state.Process.PID)
	}
	current := func() (State, bool) {
		state, running := Find(h)
		isOutdated := !state.Embedded && builtAt(binary).After(state.Built)
		return state, running && !isOutdated && !Paused(h)
	}
	if state, ok := current(); ok {
		return state, nil
	}
	if !disk.Exists(h.Dir) {
		return State{}, fmt.Errorf("%s has been deleted", h.Dir)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startWait,
		fmt.Errorf("the engine did not start within %v: see %s", startWait, LogFile(h)))
	defer cancel()
	lock, err := disk.Lock(ctx, h.Engine("start.lock"))
	if err != nil {
		return State{}, fmt.Errorf("waiting for another skep to start the engine: %w", err)
	}
	defer func() { _ = lock.Unlock() }()
	thaw(h) // A backup that was killed may have left the engine frozen.
	if state, ok := current(); ok {
		return state, nil
	}
	if err := Stop(ctx, h); err != nil {
		return State{}, err
	}
	return spawn(ctx, h, binary)
}

func spawn(ctx context.Context, h home.Home, binary string) (state State, err error) {
	// Only a failure to start and a panic go here, so it stays small.
	stderr, err := os.OpenFile(h.Engine("stderr.log"), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return state, err
	}
	defer stderr.Close()
	settings, _ := config.Load(h.Config()) // A broken file is reported by whatever needs it.
	process := exec.Command(binary, "engine", "run", "--quiet")
	if !h.External() { // In a cluster it never exits, since another machine may resume its work at any time.
		process.Args = append(process.Args, "--idle-exit", idleExit.String())
	}
	process.Args[0] = "skep"
	process.Dir = "/"
	process.Stderr = stderr
	process.Env = append(settings.WithoutKeys(engineEnv(h)), "SKEP_HOME="+h.Dir)
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := process.Start(); err != nil {
		return state, fmt.Errorf("starting the engine: %w", err)
	}
	started := proc.Find(process.Process.Pid)
	go func() { _ = process.Wait() }()

	err = proc.Poll(ctx, func() (running bool, err error) {
		state, running = Find(h)
		if running || started.Alive() {
			return running, nil
		}
		said, _ := os.ReadFile(stderr.Name())
		if strings.Contains(string(said), errAlreadyRunning.Error()) {
			return false, nil // An "engine run" has the lock, and is still starting.
		}
		return false, errors.New("the engine did not start: " + text.ClipMiddle(ownError(string(said)), 1000))
	})
	return state, err
}

// ownError is the engine's own error, without what Temporal printed before it.
func ownError(stderr string) string {
	parts := strings.Split("\n"+stderr, "\nskep: ")
	return strings.TrimSpace(parts[len(parts)-1])
}

// engineEnv leaves out the starting shell's time zone and certificates, which must not pass for other shells' own.
// In a cluster the engine needs the certificates itself.
func engineEnv(h home.Home) config.Env {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "TZ=") || strings.HasPrefix(variable, "SSL_CERT_") && !h.External()
	})
}

// KeeperCommand is the hidden command with which an engine starts its keeper. That command must call ServeKeeper.
const KeeperCommand = keeper.Subcommand

// ServeKeeper runs the commands that an engine sends, until that engine and the last of them have ended.
func ServeKeeper(requests io.Reader) { keeper.Serve(requests) }
