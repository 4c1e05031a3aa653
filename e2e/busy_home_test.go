package e2e

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

var busyFixture = flag.String("busy-fixture", "", "a new `file` in which to keep a home at work, with its repository")

// Worktrees hold absolute paths, so a busy home is recorded and opened at the same path on every machine.
const busyPlace = "/tmp/skep-busy-home"

// busyWorld has two agents with worktrees, of which the second waits for release, and a session that counts lines.
func busyWorld(t *testing.T, release <-chan struct{}) *world {
	// The place is taken before the world is made, so that the wait for it does not count as a hang.
	t.Parallel()
	lock := flock.New(busyPlace + ".lock")
	require.NoError(t, lock.Lock())
	t.Cleanup(func() { assert.NoError(t, errors.Join(os.RemoveAll(busyPlace), lock.Unlock())) })
	require.NoError(t, os.RemoveAll(busyPlace))

	count := counting(30, 12_000)
	w := newWorldAlone(t, func(r *request) reply {
		item := itemOf(r)
		switch {
		case item == "draft":
			return steps(sh("echo draft > draft"), say("GOAL MET"))(r)
		case !strings.HasPrefix(item, "item") && strings.HasPrefix(r.Last(), "again"): // on a later day, the date comes with it
			return say("I remember: %s", r.From("user")[1])
		case !strings.HasPrefix(item, "item"):
			return count(r)
		case item == "item1" && r.Step() == 1:
			hold(r, release)
		}
		return steps(use("write_file", args{"path": item, "content": item}), say("done"))(r)
	})
	w.home.Dir, w.dir = busyPlace+"/home", busyPlace+"/project"
	w.env = append(w.withNoModel().env, "SKEP_HOME="+w.home.Dir, "OWN_KEY="+testKey, "SKEP_CONTEXT_TOKENS=12000")
	return w
}

func TestRecordingABusyHome(t *testing.T) {
	w := busyWorld(t, nil)
	w.configureModel()
	w.write("file", strings.Repeat(strings.Repeat("x", 1000)+"\n", 30))
	w.repository()
	skep := w.client()
	settings := client.Settings{Dir: w.dir, Permission: client.ModeYolo, BudgetTokens: 1_000_000}
	settings.Env = []string{"OWN_KEY=" + testKey, "PATH=/usr/bin:/bin", "TZ=UTC", "SKEP_CONTEXT_TOKENS=12000"}
	_, sendErr := skep.Send(w.ctx, client.Prompt{Settings: settings, Session: "long", Text: "count"})
	require.NoError(t, sendErr)
	assert.Equal(t, "counted 30\n", w.ok("wait", "long"))
	_, goalErr := skep.Send(w.ctx, client.Prompt{Settings: settings, Session: "undone", Text: "draft", Goal: true})
	require.NoError(t, goalErr)
	w.ok("wait", "undone")
	w.ok("fork", "undone", "--id", "forked")
	w.ok("undo", "undone")
	_, swarmErr := skep.StartSwarm(w.ctx, client.SwarmRequest{
		Settings: settings, ID: "s", Template: "{{item}}", Items: items(3), Concurrency: 1, Worktree: true,
		Verify: `test -e "$SKEP_ITEM"`, Setup: "touch lockfile",
	})
	require.NoError(t, swarmErr)
	w.until("the second agent has edited its worktree", func() bool {
		return itemOf(w.lastRequest()) == "item1" && w.lastRequest().Step() == 1
	})
	assert.True(t, slices.ContainsFunc(w.model.Requests(), summarising))

	copied := t.TempDir()
	w.unpack(strings.TrimSpace(w.ok("backup", filepath.Join(t.TempDir(), "home.tar"))), filepath.Join(copied, "home"))
	packed, err := exec.Command("tar", "-c", "--exclude", "*.sample", "-C", copied, "home", "-C", busyPlace,
		"project").Output()
	require.NoError(t, err)
	if *busyFixture != "" {
		writeGzip(t, *busyFixture, packed)
	}
}

func TestEveryCommittedBusyHomeFinishes(t *testing.T) {
	homes, _ := filepath.Glob("testdata/busy-homes/*.tar.gz")
	require.NotEmpty(t, homes)
	for _, archive := range homes {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			released := make(chan struct{})
			close(released)
			w := busyWorld(t, released)
			w.restore(archive, busyPlace)
			w.configureModel()

			assert.Equal(t, 3, result[client.Swarm](w, w.start("wait", "s", "--json"), 0).Summary.Completed)
			assert.Equal(t, 3, w.model.Count(), "the call that was in flight, and the last agent's two")
			assert.Len(t, result[client.Merge](w, w.start("merge", "s", "--json"), 0).Merged, 3)
			assert.Equal(t, "item0item1item2", w.read("item0")+w.read("item1")+w.read("item2"))
			assert.False(t, w.exists("lockfile"))

			amended := result[client.Swarm](w, w.swarmOf("item3 item0 item2", "--amend", "--worktree", "--verify",
				`test -e "$SKEP_ITEM"`), 0)
			assert.Equal(t, "s.3=item3 s.0=item0 s.2=item2", roster(amended))
			assert.Equal(t, 3+2, w.model.Count(), "only the new row has run")

			spent := status[client.Session](w, "long")
			assert.Equal(t, 1_000_000, spent.BudgetTokens)
			assert.Contains(t, w.skep("run", "--session", "long", "--budget-tokens",
				strconv.Itoa(spent.Usage.InputTokens), "more").stderr, "a larger --budget-tokens")
			assert.Contains(t, w.ok("run", "--session", "long", "--budget-tokens", "1000000", "again"),
				"A summary with no ids.")
			assert.Equal(t, 30, strings.Count(w.ok("log", "long"), strings.Repeat("x", 1000)))

			beforeUndo := []string{"first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"}
			if !slices.Contains(beforeUndo, strings.TrimSuffix(filepath.Base(archive), ".tar.gz")) {
				w.ok("redo", "undone")
				assert.Equal(t, "draft\n", w.read("draft"))
				assert.Equal(t, skeptype.GoalMet, status[client.Session](w, "undone").Goal.Status)
				assert.Contains(t, w.ok("diff", "undone"), "+draft")
				assert.Equal(t, []string{"draft"}, w.promptsOf("forked"))
			}
		})
	}
}

func TestASwarmThatTheFirstReleaseLeftRunningIsAmended(t *testing.T) {
	w := busyWorld(t, nil) // Its second agent never ends by itself.
	w.restore("testdata/busy-homes/first.tar.gz", busyPlace)
	w.configureModel()
	w.mayCut(1)
	amended := w.swarmOf("item3 item0 item2", "--amend", "--worktree", "--verify", `test -e "$SKEP_ITEM"`)
	ended := result[client.Swarm](w, amended, 0)
	assert.Equal(t, "s.3=item3 s.0=item0 s.2=item2", roster(ended))
	assert.Equal(t, []client.ID{"s.1"}, ended.Superseded)
	assert.Len(t, result[client.Merge](w, w.start("merge", "s", "--json"), 0).Merged, 3)
	assert.False(t, w.exists("item1"))
}
