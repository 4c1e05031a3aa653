//go:build slow

package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/disk"
)

// stored is the path of a file in the store.
func (w *world) stored(key string) string { return filepath.Join(w.home.Store(), key) }

func TestACommandRunsOnceWhenItsHomeIsMovedOrDeleted(t *testing.T) {
	for _, fate := range []string{"moved", "deleted"} {
		t.Run(fate, func(t *testing.T) {
			w := newWorld(t, steps(sh("echo ran >> log; echo $$ > pid; "+gate("go")+"; echo whole")))
			w.detach()
			command, engine, former := w.processIn("pid"), w.engine().Process, w.home.Dir
			w.noteUsage()
			w.home.Dir = filepath.Join(t.TempDir(), "moved")
			w.env = append(w.env, "SKEP_HOME="+w.home.Dir)
			if fate == "moved" {
				require.NoError(t, os.Rename(former, w.home.Dir))
			} else {
				w.until("the home is deleted", func() bool { return os.RemoveAll(former) == nil })
			}
			require.NoError(t, engine.Wait(w.ctx))
			w.write("go", "")
			require.NoError(t, command.Wait(w.ctx))
			if fate == "moved" {
				assert.Equal(t, "whole\n", w.ok("wait", "s"))
			}
			assert.Equal(t, "ran\n", w.read("log"))
			assert.NoDirExists(t, former)
		})
	}
}

func (w *world) deleteHistory() {
	databases, _ := filepath.Glob(filepath.Join(strings.NewReplacer("?", `\?`).Replace(w.home.Dir), "engine", "*.db*"))
	require.NotEmpty(w, databases)
	for _, file := range databases {
		require.NoError(w, os.Remove(file))
	}
}

func TestAConversationOutlivesItsHistory(t *testing.T) {
	var lost atomic.Bool
	w := newWorld(t, func(r *request) reply {
		switch {
		case r.Last() == "delegate":
			return use("agent", args{"prompt": fmt.Sprint("task ", r.Step())})
		case strings.Contains(r.Last(), "s.a2") && !lost.Load():
			hold(r, nil)
		}
		return say("heard %s", strings.Join(r.From("user"), ","))
	})
	w.mayCut(1)
	w.ok("run", "--session", "s", "--permission", "auto", "delegate")
	w.ok("run", "--session", "s", "--detach", "delegate")
	w.untilRequests(6)
	w.killEngine()
	w.deleteHistory()
	lost.Store(true)

	assert.Contains(t, w.ok("log", "s"), "task 2", "the turn that was cut off is there too")
	assert.Equal(t, "heard delegate,delegate,delegate\n", w.ok("run", "--session", "s", "delegate"))
	assert.Equal(t, []client.ID{"s.a1", "s.a2", "s.a3"}, status[client.Session](w, "s").Agents, "no id is used twice")
	assert.Equal(t, "heard task 0,more\n", w.ok("resume", "s.a1", "more"))
}

func TestAReleasedConversationOutlivesItsHistory(t *testing.T) {
	w := fixtureWorld(t, false)
	w.restore("testdata/homes/first.tar.gz", w.home.Dir)
	w.deleteHistory()
	w.configureModel()
	assert.Equal(t, "done\n", w.withNoModel().with("OWN_KEY="+testKey).ok("resume", "swarm.1"))
	assert.Equal(t, 1, w.model.Requests()[0].Step(), "it kept its conversation")
}

func TestAHalfRemovedSessionIsSaidToBeAndCanBeRemoved(t *testing.T) {
	w := newWorld(t, echo)
	w.ok("run", "--session", "s", "one")
	w.noteUsage()
	require.NoError(t, session.Removal{ID: "s", Session: "s"}.Begin(w.home))
	for _, gone := range []string{"s/turns", "s/session.json", "s"} {
		require.NoError(t, os.RemoveAll(w.stored(gone)))
		for _, command := range [][]string{{"run", "--session", "s", "two"}, {"status", "s"}, {"log", "s"}, {"ls"}} {
			assert.Contains(t, w.skep(command...).stderr, `"skep rm s" finishes that`, command)
		}
	}
	assert.Contains(t, w.skep("prune").stderr, "Removed s")
	assert.Equal(t, "heard anew\n", w.ok("run", "--session", "s", "anew"))
}

func TestDamageIsNamedAndHoldsUpNothingElse(t *testing.T) {
	for _, pattern := range []string{"work/s/record.json", "work/s/node-*", "texts/*", "policy.json", "session.json"} {
		t.Run(pattern, func(t *testing.T) {
			w := newWorld(t, func(r *request) reply {
				if strings.HasPrefix(r.Last(), "busy") { // The change of mode comes with it.
					return sh("echo $$ > pid; sleep 9999")
				}
				return echo(r)
			})
			w.mayLog("is damaged")
			w.ok("run", "--session", "other", "fine")
			w.untilClosed("other")
			w.ok("run", "--session", "s", "one")
			w.ok("run", "--session", "s", "--permission", "yolo", "--detach", "busy")
			command := w.processIn("pid")
			w.killEngine() // which has the nodes in memory
			w.noteUsage()
			names, _ := fs.Glob(os.DirFS(w.stored("s")), pattern)
			path := w.stored("s/" + names[0])
			whole, err := os.ReadFile(path)
			require.NoError(t, errors.Join(err, os.Truncate(path, 0)))

			w.ok("stop", "s")
			assert.False(t, command.Alive())
			got := w.skep("run", "--session", "s", "two")
			assert.Equal(t, 1, got.code)
			assert.Contains(t, got.stderr, path+" is damaged")
			w.ok("status", "s")
			assert.Len(t, parse[[]client.Session](t, w.ok("ls", "--json")), 2)
			assert.Contains(t, w.skep("prune", "--older-than", "0s").stderr, "Removed other")

			require.NoError(t, os.WriteFile(path, whole, 0o600))
			assert.Regexp(t, "(?s)^heard one,busy.*,three", w.ok("run", "--session", "s", "three"))
			w.noteUsage()
			require.NoError(t, os.Truncate(path, 0))
			w.ok("rm", "s")
			assert.NoDirExists(t, w.stored("s"))
		})
	}
}

func TestOneDamagedAgentHoldsUpNoOther(t *testing.T) {
	var mended atomic.Bool
	w := newWorld(t, func(*request) reply {
		if mended.Load() {
			return say("done")
		}
		return fail(400, "no")
	})
	w.mayLog("is damaged")
	w.swarm(3).wait()
	mended.Store(true)
	require.NoError(t, os.Truncate(w.stored("s/work/s.1/record.json"), 0))
	swarm := result[client.Swarm](w, w.start("resume", "s", "--json"), 3)
	assert.Equal(t, []client.Status{client.Completed, client.Failed, client.Completed}, statuses(swarm))
	assert.Contains(t, swarm.Agents[1].Error, "s.1/record.json is damaged")
}

func TestAnErrorThatCanBeCuredShowsWhileItIsRetried(t *testing.T) {
	w := newWorld(t, steps(sh("echo $$ > pid; "+gate("go")), say("done")))
	w.mayLog("is a directory")
	w.detach()
	w.processIn("pid")
	policy := w.stored("s/policy.json")
	require.NoError(t, errors.Join(os.Rename(policy, policy+".away"), os.Mkdir(policy, 0o700)))
	w.write("go", "")
	w.untilWaiting("s")
	assert.Regexp(t, "another try.*policy.json: is a directory", status[client.Session](w, "s").WaitingFor)
	require.NoError(t, errors.Join(os.Remove(policy), os.Rename(policy+".away", policy)))
	assert.Equal(t, "done\n", w.ok("wait", "s"))
}

func TestADamagedFileOfTheEngineIsNamedWithAWayOutThatWorks(t *testing.T) {
	w := newWorld(t, echo)
	w.mayLog(`"level":"error"`) // the server's own, as it fails to start
	w.ok("run", "--session", "s", "one")
	for file, remedy := range map[string]func(){
		"temporal.db": w.deleteHistory, "visibility.db": w.deleteHistory, "identity.pem": func() {
			require.NoError(t, os.Remove(w.home.Engine("identity.pem")))
		},
	} {
		w.ok("engine", "stop")
		require.NoError(t, errors.Join(os.WriteFile(w.home.Engine(file), []byte("garbage"), 0o600),
			disk.Remove(w.home.Engine(file+"-wal"))))
		assert.Contains(t, w.skep("ls").stderr, w.home.Engine(file)+" is damaged")
		remedy()
		assert.Contains(t, w.ok("run", "--session", "s", file), "heard one,")
	}
}
