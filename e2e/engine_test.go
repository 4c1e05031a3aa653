package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/ui/demo"
)

type engineStatus struct {
	Running bool
	PID     int
	Address string
}

func TestTenCommandsStartOneEngine(t *testing.T) {
	w := newWorld(t, steps(say("hello")))
	assert.False(t, parse[engineStatus](t, w.ok("engine", "status", "--json")).Running)
	var racers []*process
	for i := range 10 {
		racers = append(racers, w.start("run", "prompt", strconv.Itoa(i)))
	}
	for _, racer := range racers {
		assert.Equal(t, "hello\n", racer.wait().stdout, racer.wait().stderr)
	}
	log, err := os.ReadFile(engine.LogFile(w.home))
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(log), "engine started"))

	second := w.skep("engine", "run")
	assert.Equal(t, 1, second.code)
	assert.Contains(t, second.stderr, "already running")

	running := w.engine()
	assert.Equal(t, engineStatus{Running: true, PID: running.Process.PID, Address: running.Address},
		parse[engineStatus](t, w.ok("engine", "status", "--json")))
	w.ok("engine", "stop")
	assert.False(t, running.Process.Alive())
}

// listening finds the engine's own ports. Only Linux shows the three that are not announced.
func listening(w *world) []string {
	state := w.engine()
	if runtime.GOOS != "linux" {
		return []string{state.Address}
	}
	sockets, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", state.Process.PID))
	table, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/tcp", state.Process.PID))
	require.NoError(w, err)
	var addresses []string
	for _, row := range regexp.MustCompile(
		`(?m)^\s*\d+: (\w+):(\w+) \S+ 0A(?:\s+\S+){5}\s+(\d+)`).FindAllStringSubmatch(
		string(table), -1) {
		for _, socket := range sockets {
			if target, _ := os.Readlink(socket); target == "socket:["+row[3]+"]" {
				require.Equal(w, "0100007F", row[1], "listens beyond loopback")
				port, _ := strconv.ParseInt(row[2], 16, 32)
				addresses = append(addresses, fmt.Sprintf("127.0.0.1:%d", port))
			}
		}
	}
	require.Contains(w, addresses, state.Address)
	return addresses
}

func TestOnlyTheOwnerGetsIn(t *testing.T) {
	w := newWorld(t, nil)
	require.NoError(t, os.MkdirAll(w.home.Dir, 0o755))
	w.ok("engine", "start")
	info, err := os.Stat(w.home.Dir)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())

	owner, err := tls.LoadX509KeyPair(engine.IdentityFile(w.home), engine.IdentityFile(w.home))
	require.NoError(t, err)
	// A gRPC server that lets a client in answers the HTTP/2 preface with its settings.
	greeted := func(connection net.Conn, err error) bool {
		if err != nil {
			return false
		}
		defer connection.Close()
		_, _ = io.WriteString(connection, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
		frame := make([]byte, 9)
		_, err = io.ReadFull(connection, frame)
		return err == nil && frame[3] == 4
	}
	for _, address := range listening(w) {
		anonymous := &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h2"}}
		known := anonymous.Clone()
		known.Certificates = []tls.Certificate{owner}
		assert.True(t, greeted(tls.Dial("tcp", address, known)), "the owner at %s", address)
		assert.False(t, greeted(tls.Dial("tcp", address, anonymous)), "no certificate at %s", address)
		assert.False(t, greeted(net.Dial("tcp", address)), "no TLS at %s", address)
	}
}

func TestALaterBuildTakesOver(t *testing.T) {
	w := newWorld(t, steps(sh("echo $$ > pid; until [ -e go ]; do sleep 0.05; done; echo kept")))
	waiting := w.start("run", "--permission", "yolo", "go")
	command, old := w.processIn("pid"), w.engine().Process

	later := filepath.Join(t.TempDir(), "skep")
	require.NoError(t, exec.Command("cp", binary, later).Run())
	upgrade := w.launch(exec.CommandContext(w.ctx, later, "ls"), "").wait()
	require.Zero(t, upgrade.code, upgrade.stderr)
	current := w.engine().Process
	assert.False(t, old.Alive())
	assert.True(t, command.Alive())

	w.write("go", "")
	assert.Equal(t, "kept\n", waiting.wait().stdout)
	w.ok("ls")
	assert.True(t, current.Alive(), "an earlier build replaces nothing")
}

func TestANewerHomeIsRefused(t *testing.T) {
	w := newWorld(t, nil)
	w.ok("ls")
	require.NoError(t, os.WriteFile(filepath.Join(w.home.Dir, "format.json"), []byte(`{"format":99}`), 0o600))
	got := w.skep("run", "go")
	assert.Equal(t, 1, got.code)
	assert.Contains(t, got.stderr, "has format 99")
	assert.NoDirExists(t, w.home.Engine(""))
}

func TestAnIdleEngineExits(t *testing.T) {
	w := newWorld(t, nil)
	assert.Contains(t, w.skep("engine", "run", "--idle-exit", "1ms").stderr, "engine stopped")
}

func scratchHomes(w *world) []string {
	for _, variable := range w.env {
		if dir, ok := strings.CutPrefix(variable, "TMPDIR="); ok {
			homes, _ := filepath.Glob(filepath.Join(dir, "skep-*"))
			return homes
		}
	}
	return nil
}

func TestNothingOutlivesAnEphemeralRun(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if !r.IsLead() { // it keeps the engine writing to its home
			return use("read_file", args{"path": "file", "offset": r.Step() + 1})
		}
		return steps(sh(r.Prompt()))(r)
	})
	w.mayCut(16)
	w.maySpendElsewhere(math.MaxInt32) // every call is a scratch home's
	assert.Equal(t, "hi\n", w.ok("run", "--ephemeral", "--permission", "yolo", "echo hi"))
	assert.Empty(t, scratchHomes(w))

	kill := func(killed *process) {
		require.Len(t, scratchHomes(w), 1)
		state, _ := engine.Find(home.Home{Dir: scratchHomes(w)[0]})
		require.NoError(t, killed.Process.Signal(syscall.SIGKILL))
		w.until("its engine has cleared up", func() bool { return !state.Process.Alive() })
		assert.Empty(t, scratchHomes(w))
	}
	waiting := w.start("run", "--ephemeral", "--permission", "yolo", "echo $$ > pid; sleep 9999")
	command := w.processIn("pid")
	kill(waiting)
	assert.False(t, command.Alive())

	busy := w.swarm(8, "--ephemeral")
	w.untilRequests(w.model.Count() + 24)
	kill(busy)
	assert.NoDirExists(t, w.home.Dir)
}

func TestAHangupEndsAnEphemeralRunUnlessUnderNohup(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply { hold(r, release); return say("still here") })
	w.mayCut(1)
	w.maySpendElsewhere(1)
	plain := w.start("run", "--ephemeral", "go")
	w.untilRequests(1)
	require.NoError(t, plain.Process.Signal(syscall.SIGHUP))
	assert.Equal(t, 130, plain.wait().code)
	assert.Empty(t, scratchHomes(w))

	shielded := w.launch(exec.CommandContext(w.ctx, "nohup", binary, "run", "--ephemeral", "go"), "")
	w.untilRequests(2)
	require.NoError(t, shielded.Process.Signal(syscall.SIGHUP))
	close(release)
	got := shielded.wait()
	assert.Zero(t, got.code, got.stderr)
	assert.Equal(t, "still here\n", got.stdout)
	assert.Empty(t, scratchHomes(w))
}

func TestTheDemoNeedsNoKey(t *testing.T) {
	w := newWorld(t, nil)
	w.env = w.env[len(w.model.Env()):]
	for i := range 6 {
		w.write(fmt.Sprintf("f%d.txt", i), strings.Repeat("// TODO\n", i)+"end\n")
	}
	type report struct {
		demo.Count
		Output string
	}
	running := w.start("demo", "--json")
	got := result[report](w, running, 0)
	assert.Contains(t, running.wait().stderr, "scripted stand-in")
	assert.Regexp(t, `f3.txt +4 lines, 3 TODOs`, got.Output)
	assert.Equal(t, 1, got.Kills)
	assert.Regexp(t, `(?s)^6 of 6 agents completed.*f5.txt +6 lines, 5 TODOs \(once resumed\)`, got.Output)
	assert.Regexp(t, `(?s)✗ demo.s1.5: .*Resume demo.s1.5`, running.wait().stderr)
	assert.Equal(t, 3+6*3+1, got.Calls-got.RepeatedInFlight-got.RepeatedAnswered)
	assert.Empty(t, scratchHomes(w))
}
