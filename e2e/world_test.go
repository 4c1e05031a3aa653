// Package e2e tests the built binary as a person would use it: on the real embedded Temporal, with real
// files and processes, and a scripted model over HTTP.
package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/standin"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
)

const (
	testKey = "sk-test-7f3a9c1e5b"
)

var binary string

func TestMain(m *testing.M) {
	if signal.Ignored(syscall.SIGHUP) { // under nohup: children inherit an ignored signal, but not a caught one
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	dir, err := os.MkdirTemp("", "skep-e2e")
	if err == nil {
		binary = filepath.Join(dir, "skep")
		err = build(binary, "../cmd/skep")
	}
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Println(err)
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

func build(output, pkg string) error {
	if said, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", output, pkg).CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", pkg, err, said)
	}
	return nil
}

type (
	request = standin.Request
	reply   = standin.Reply
	args    = standin.Args
)

var (
	say  = standin.Say
	use  = standin.Use
	fail = standin.Fail
)

// world is a home, a project and a model of one test's own.
type world struct {
	testing.TB
	ctx        context.Context
	home       home.Home
	dir        string
	env        []string
	model      *standin.Model
	books      *books
	waitsEnded *atomic.Int64 // counts towards the test's progress

	user          *syscall.Credential // of the commands; nil for the test's own
	afterTeardown func()              // may be nil
}

func newWorld(t testing.TB, script func(*request) reply) *world {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	return newWorldAlone(t, script)
}

// newWorldAlone does not mark its test as parallel, so that one which needs the whole machine can run beside no other.
func newWorldAlone(t testing.TB, script func(*request) reply) *world {
	t.Helper()
	ctx, cancel := context.WithCancelCause(context.Background())
	// Every test has a home whose path would break a careless URI or command line.
	w := &world{
		TB: t, ctx: ctx, home: home.Home{Dir: filepath.Join(t.TempDir(), "mön skep #1 100%?")}, dir: t.TempDir(),
	}
	w.model = standin.Start(testKey, delayed(script))
	w.waitsEnded = new(atomic.Int64)
	w.books = &books{usage: map[string]standin.Tokens{}}
	marker := "SKEP_TEST_WORLD=" + w.dir
	w.env = append(w.model.Env(), "PATH="+os.Getenv("PATH"), "HOME="+t.TempDir(), "TMPDIR="+t.TempDir(),
		"SKEP_HOME="+w.home.Dir, marker)
	stopWatching := w.watchForHang(cancel)
	t.Cleanup(func() {
		stopWatching()
		cancel(nil)
		w.books.homes = append(w.books.homes, w.home)
		w.audit()
		if log, _ := os.ReadFile(engine.LogFile(w.home)); t.Failed() {
			t.Logf("the engine's log ends:\n%s", log[max(len(log)-4000, 0):])
		}
		assert.NoError(t, engine.Discard(context.Background(), w.home))
		w.model.Close()
		assert.Empty(t, w.model.Refused(), "requests that a provider would refuse")
		left := proc.Tree{Marker: marker}
		// The keeper exits only once it has seen its engine go.
		exiting, giveUp := context.WithTimeout(context.Background(), time.Minute)
		defer giveUp()
		_ = proc.Poll(exiting, func() (bool, error) { return len(left.Members()) == 0, nil })
		assert.Empty(t, left.Members(), "processes left behind")
		left.End(0)
		if w.afterTeardown != nil {
			w.afterTeardown()
		}
	})
	return w
}

// steps is a script that gives the replies in order, and then repeats the last result as its answer.
func steps(replies ...reply) func(*request) reply {
	return func(r *request) reply {
		if r.Step() < len(replies) {
			return replies[r.Step()]
		}
		return say("%s", r.Last())
	}
}

// A delay exposes the tests that act before a call has ended, which otherwise fail only on a crowded machine.
var replyDelay = flag.Duration("reply-delay", 0, "how long the model waits before every reply")

func delayed(script func(*request) reply) func(*request) reply {
	if *replyDelay == 0 {
		return script
	}
	return func(r *request) reply {
		select {
		case <-time.After(*replyDelay):
		case <-r.Done():
		}
		return script(r)
	}
}

// hold blocks a script until release closes, or the engine hangs up.
func hold(r *request, release <-chan struct{}) {
	select {
	case <-release:
	case <-r.Done():
	}
}

// sh is a command that no slowness of the test can time out.
func sh(command string) reply {
	return use("bash", args{"command": command, "timeout": time.Hour.Milliseconds()})
}

type outcome struct {
	stdout, stderr string
	code           int
}

// process is a skep command that runs.
type process struct {
	*exec.Cmd
	wait func() outcome
}

func (w *world) startWith(stdin string, arguments ...string) *process {
	return w.launch(exec.CommandContext(w.ctx, binary, arguments...), stdin)
}

func (w *world) launch(command *exec.Cmd, stdin string) *process {
	var stdout, stderr bytes.Buffer
	command.Dir, command.Env, command.Stdin, command.Stdout, command.Stderr = w.dir, w.env, strings.NewReader(stdin),
		&stdout, &stderr
	if w.user != nil {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: w.user}
	}
	if slices.Contains(command.Args, "rm") || slices.Contains(command.Args, "prune") {
		w.noteUsage()
	}
	require.NoError(w, command.Start())
	p := &process{Cmd: command, wait: sync.OnceValue(func() outcome {
		_ = command.Wait()
		w.waitsEnded.Add(1)
		return outcome{stdout: stdout.String(), stderr: stderr.String(), code: command.ProcessState.ExitCode()}
	})}
	w.Cleanup(func() {
		_ = command.Process.Kill()
		if said := p.wait().stderr; slices.Contains(command.Args, "worker") {
			w.books.workerLogs += said
		}
	})
	return p
}

func (w *world) start(arguments ...string) *process { return w.startWith("", arguments...) }
func (w *world) skep(arguments ...string) outcome   { return w.start(arguments...).wait() }

// ok runs a command that must succeed, and returns what it printed.
func (w *world) ok(arguments ...string) string {
	w.Helper()
	got := w.skep(arguments...)
	require.NoError(w, w.ctx.Err(), "waiting for skep %v", arguments)
	require.Zero(w, got.code, "skep %v: %s", arguments, got.stderr)
	return got.stdout
}

func parse[T any](t testing.TB, encoded string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(encoded), &value), "%.500s", encoded)
	return value
}

// result decodes what a command printed, once it has exited with the code.
func result[T any](w *world, p *process, code int) T {
	w.Helper()
	got := p.wait()
	require.Equal(w, code, got.code, "%.2000s\n%s", got.stdout, got.stderr)
	return parse[T](w, got.stdout)
}

func status[T any](w *world, id client.ID) T {
	w.Helper()
	return parse[T](w, w.ok("status", string(id), "--json"))
}

// swarm starts "skep swarm" with the id s, on the items item0, item1 and so on.
func (w *world) swarm(count int, flags ...string) *process {
	return w.startWith(strings.Join(items(count), "\n"),
		slices.Concat([]string{"swarm", "--id", "s", "--json", "--template", "{{item}}", "--items", "-"}, flags)...)
}

func items(count int) []string {
	all := make([]string, count)
	for i := range all {
		all[i] = "item" + strconv.Itoa(i)
	}
	return all
}

// itemOf is the item of a swarm's agent, without what skep adds about its worktree.
func itemOf(r *request) string { return strings.Fields(r.Prompt())[0] }

func statuses(swarm client.Swarm) (all []client.Status) {
	for _, agent := range swarm.Agents {
		all = append(all, agent.Status)
	}
	return all
}

// until waits for something that another process does.
func (w *world) until(what string, happened func() bool) {
	w.Helper()
	require.NoError(w, proc.Poll(w.ctx, func() (bool, error) { return happened(), nil }), "waiting until %s", what)
	w.waitsEnded.Add(1)
}

// asked lists the requests of the conversation that began with a prompt.
func (w *world) asked(prompt string) []*request {
	return slices.DeleteFunc(w.model.Requests(), func(r *request) bool { return r.Prompt() != prompt })
}

func (w *world) lastRequest() *request {
	all := w.model.Requests()
	return all[len(all)-1]
}

func (w *world) untilRequests(count int) {
	w.Helper()
	w.until(fmt.Sprintf("the model has had %d requests", count), func() bool { return w.model.Count() >= count })
}

// untilEachCalls waits for so many agents to call the model, past its first skipped requests.
func (w *world) untilEachCalls(agents, skipped int) {
	w.Helper()
	w.until("every agent has called the model", func() bool {
		going := map[string]bool{}
		for _, r := range w.model.Requests()[skipped:] {
			going[r.Prompt()] = true
		}
		return len(going) == agents
	})
}

func (w *world) write(name, content string) {
	path := filepath.Join(w.dir, name)
	require.NoError(w, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(w, os.WriteFile(path, []byte(content), 0o644))
}

// read is a project file's content, or nothing if there is no such file.
func (w *world) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(w.dir, name))
	return string(content)
}

func (w *world) linesOf(name string) int { return strings.Count(w.read(name), "\n") }

func (w *world) configure(toml string) {
	require.NoError(w, os.MkdirAll(w.home.Dir, 0o700))
	require.NoError(w, os.WriteFile(w.home.Config(), []byte(toml), 0o600))
}

// processIn waits for a command to write a pid to a file.
func (w *world) processIn(name string) proc.Process {
	w.until(name+" holds a pid", func() bool { return strings.HasSuffix(w.read(name), "\n") })
	pid, err := strconv.Atoi(strings.TrimSpace(w.read(name)))
	require.NoError(w, err)
	return proc.Find(pid)
}

func (w *world) engine() (state engine.State) {
	w.until("the engine runs", func() (running bool) {
		state, running = engine.Find(w.home)
		return running
	})
	return state
}

func (w *world) killEngine() {
	process := w.engine().Process
	process.Signal(syscall.SIGKILL)
	require.NoError(w, process.Wait(w.ctx))
}

func (w *world) client() *client.Client {
	c, err := client.New(client.Options{Home: w.home.Dir, Binary: binary})
	require.NoError(w, err)
	w.Cleanup(c.Close)
	return c
}

func (w *world) settings() client.Settings { return client.Settings{Dir: w.dir, Env: w.env} }

func (w *world) exists(name string) bool {
	_, err := os.Stat(filepath.Join(w.dir, name))
	return err == nil
}

// databaseMegabytes is what the engine's databases take on disk, with their logs.
func databaseMegabytes(t testing.TB, h home.Home) (megabytes float64) {
	files, err := os.ReadDir(h.Engine(""))
	require.NoError(t, err)
	for _, file := range files {
		if info, err := file.Info(); err == nil && strings.Contains(file.Name(), ".db") {
			megabytes += float64(info.Size()) / (1 << 20)
		}
	}
	return megabytes
}
