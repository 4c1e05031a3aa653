package e2e

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/skeptype"
	"github.com/skep/skep/worker"
)

func TestACommandThatPrintsErrorAndPassesShowsAsASuccess(t *testing.T) {
	w := newWorld(t, steps(sh("printf 'Err%s: only words' or"), use("read_file", args{"path": "missing"}), say("done")))
	shown := w.skep("run", "--session", "s", "--permission", "yolo", "go").stderr
	assert.NotContains(t, shown, "Error: only words")
	assert.Regexp(t, "Error: .*missing", shown)
	messages := parse[[]client.Message](t, w.ok("log", "s", "--json"))
	assert.Equal(t, "Error: only words", messages[2].Content)
	assert.False(t, messages[2].IsError)
	assert.True(t, messages[4].IsError)
}

func TestASubscriptionStaysTrueThroughAKill(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		if itemOf(r) != "item0" {
			hold(r, release)
		}
		return say("did %s", itemOf(r))
	})
	var (
		mu       sync.Mutex
		snapshot skeptype.Snapshot
		last     int64
	)
	subscription := w.client().Subscribe("s", func(event client.Event) {
		mu.Lock()
		defer mu.Unlock()
		assert.Equal(t, last+1, event.Seq)
		snapshot, last = snapshot.Apply(event), event.Seq
	}, skeptype.TopicAgents)
	defer subscription.Close()
	w.mayCut(2)
	running := w.swarm(4, "--concurrency", "2")
	w.untilRequests(3)
	w.killEngine()
	close(release)
	ended := result[client.Swarm](w, running, 0)
	require.NoError(t, subscription.Sync(w.ctx))
	subscription.Close()
	followed, err := json.Marshal(snapshot.Swarm)
	require.NoError(t, err)
	assert.Equal(t, ended, parse[client.Swarm](t, string(followed)))
}

// embed makes the test's own process the engine. The channel gets the result of worker.Run.
func (w *world) embed() <-chan error {
	returned := make(chan error, 1)
	go func() { returned <- worker.Run(w.ctx, worker.Options{Home: w.home.Dir, Binary: binary}) }()
	require.Equal(w, proc.Self(), w.engine().Process)
	return returned
}

func TestAProgramThatEmbedsTheEngineIsLeftInPeace(t *testing.T) {
	w := newWorld(t, steps(sh("echo ran")))
	memoryLimit := debug.SetMemoryLimit(-1)
	returned := w.embed()
	assert.Equal(t, memoryLimit, debug.SetMemoryLimit(-1))

	later := filepath.Join(t.TempDir(), "skep")
	require.NoError(t, exec.Command("cp", binary, later).Run())
	got := w.launch(exec.CommandContext(w.ctx, later, "run", "--session", "s", "--permission", "yolo", "go"), "").wait()
	assert.Equal(t, "ran\n", got.stdout, got.stderr)
	assert.Equal(t, proc.Self(), w.engine().Process, "a later build replaces nothing")

	w.ok("engine", "stop")
	require.NoError(t, <-returned)
	assert.Equal(t, "ran\n", w.ok("wait", "s"), "the next engine has the work")
}
