package e2e

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/skeptype"
)

var fixture = flag.String("fixture", "", "a new `file` in which to keep a home that later builds must open")

func (w *world) unpack(archive, dir string) {
	require.NoError(w, os.MkdirAll(dir, 0o700))
	said, err := exec.Command("tar", "-xf", archive, "--no-same-owner", "-C", dir).CombinedOutput()
	require.NoError(w, err, "%s", said)
}

func TestABackupOfARunningSwarmFinishesElsewhere(t *testing.T) {
	w := newWorld(t, steps(use("glob", args{"pattern": "a"}), sh("echo ran"), say("done")))
	w.mayRepeat(100) // what ran after the backup runs again
	running := w.swarm(40, "--permission", "auto", "--concurrency", "4")
	w.untilRequests(40)
	archive := filepath.Join(t.TempDir(), "backup.tar")
	w.ok("backup", archive)
	result[client.Swarm](w, running, 0)
	assert.Equal(t, 120, w.model.Count(), "the work did not notice")

	w.noteUsage()
	require.NoError(t, engine.Discard(w.ctx, w.home))
	w.restore(archive, w.home.Dir)
	assert.Equal(t, 40, result[client.Swarm](w, w.start("wait", "s", "--json"), 0).Summary.Completed)
	assert.Less(t, w.model.Count(), 120+100)
}

func TestAnOlderSchemaIsBackedUpAndMigrated(t *testing.T) {
	w := newWorld(t, echo)
	w.ok("run", "--session", "s", "one")
	w.ok("engine", "stop")
	database, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: w.home.Engine("temporal.db")}).String())
	require.NoError(t, err)
	defer database.Close()
	_, err = database.Exec("DROP TABLE current_chasm_executions") // which 0.11 added
	require.NoError(t, err)

	require.NoError(t, disk.Write(w.home.Engine("schema.json"), []byte(`{"main":"0.99","visibility":"0.1"}`)))
	assert.Contains(t, w.skep("engine", "start").stderr, "upgrade skep")
	assert.NoDirExists(t, w.home.Backups())
	for range 2 { // the second time as after a crash, before the version was written
		require.NoError(t, disk.Write(w.home.Engine("schema.json"), []byte(`{"main":"0.10","visibility":"0.1"}`)))
		assert.Contains(t, w.ok("run", "--session", "s", "two"), "heard one,two")
		w.ok("engine", "stop")
	}
	_, err = database.Exec("SELECT * FROM current_chasm_executions")
	assert.NoError(t, err)
	backups, _ := disk.List(w.home.Backups())
	assert.Len(t, backups, 2)
}

// fixtureWorld names its model in the config, and works in a folder that every machine has, so that its home can
// travel.
func fixtureWorld(t *testing.T, refusing bool) *world {
	return newWorld(t, func(r *request) reply {
		if r.Prompt() == "item1" && r.Step() == 1 && refusing {
			return fail(400, "no")
		} else if r.Prompt() == "ask" {
			first := sh("echo approved")
			first.Reasoning = "It needs an approval."
			return steps(first)(r)
		}
		return steps(use("todo", args{"todos": []string{}}), say("done"))(r)
	})
}

func (w *world) configureModel() {
	w.configure(fmt.Sprintf("model = 'own/scripted'\n[providers.own]\nbase_url = %q\napi_key_env = 'OWN_KEY'",
		config.Env(w.model.Env()).Get("SKEP_BASE_URL")))
}

func TestRecordingAHome(t *testing.T) {
	w := fixtureWorld(t, true)
	w.configureModel()
	skep, settings := w.client(), client.Settings{
		Dir: "/usr", Env: []string{"OWN_KEY=" + testKey, "PATH=/usr/bin:/bin", "TZ=UTC"},
	}
	swarm, err := skep.StartSwarm(w.ctx, client.SwarmRequest{
		Settings: settings, ID: "swarm", Template: "{{item}}", Items: items(2),
	})
	require.NoError(t, err)
	_, waitErr := skep.Wait(w.ctx, swarm)
	for _, rows := range [][]string{{"gone", "kept"}, {"new", "kept", "later"}} {
		amended, err := skep.StartSwarm(w.ctx, client.SwarmRequest{
			Settings: settings, ID: "amended", Template: "{{item}}", Items: rows, Limit: 2, Amend: true,
		})
		require.NoError(t, err)
		_, err = skep.Wait(w.ctx, amended)
		require.NoError(t, err)
	}
	w.write("p.yaml", "items: [item0, item1, item2]\nstages:\n- {name: find, template: '{{item}} of a pipeline'}\n"+
		"- {name: report, gather: true, template: 'report {{items}}'}")
	pilot, err := skep.StartPipeline(w.ctx, client.PipelineRequest{Settings: settings, ID: "pipeline", Path: w.dir + "/p.yaml", Limit: 2})
	require.NoError(t, err)
	_, err = skep.Wait(w.ctx, pilot)
	require.NoError(t, err)
	asking := client.Prompt{Settings: settings, Session: "asking", Text: "ask", Images: [][]byte{[]byte(screenshot(t))}}
	asking.Env = append(slices.Clip(settings.Env), "SKEP_PROTOCOL=messages")
	asking.Model, asking.Effort, asking.Budget = "own/claude-sonnet-5-6", "low", 5
	_, sendErr := skep.Send(w.ctx, asking)
	_, cronErr := skep.CreateCron(w.ctx, client.CronRequest{
		Settings: settings, ID: "cron", Prompt: "fire", RRule: "FREQ=YEARLY", From: "2099-01-01",
	})
	w.write("watch.yaml", "items: [item0]\nstages: [{name: look, template: 'look at {{item}}'}]")
	_, watchErr := skep.CreateCron(w.ctx, client.CronRequest{
		Settings: settings, ID: "watch", Pipeline: w.dir + "/watch.yaml", RRule: "FREQ=YEARLY", From: "2099-01-01",
		NotifyOn: skeptype.NotifyChange, KeepRuns: 5,
	})
	require.NoError(t, errors.Join(waitErr, sendErr, cronErr, watchErr))
	w.fire("watch")
	w.untilAsked(1)
	archive := filepath.Join(t.TempDir(), "home.tar")
	w.ok("backup", archive)
	if *fixture != "" {
		packed, err := exec.Command("gzip", "-9", "-n", "-c", archive).Output()
		require.NoError(t, errors.Join(err, os.WriteFile(*fixture, packed, 0o644)))
	}
	t.Run("and opening it", func(t *testing.T) { finishHome(t, archive) })
}

func TestEveryCommittedHomeOpensAndFinishes(t *testing.T) {
	homes, _ := filepath.Glob("testdata/homes/*.tar.gz")
	require.NotEmpty(t, homes)
	for _, archive := range homes {
		t.Run(filepath.Base(archive), func(t *testing.T) { finishHome(t, archive) })
	}
}

func finishHome(t *testing.T, archive string) {
	w := fixtureWorld(t, false)
	w.restore(archive, w.home.Dir)
	w.configureModel()
	w = w.withNoModel().with("OWN_KEY=" + testKey)
	assert.Equal(t, []client.Status{client.Completed, client.Failed}, statuses(status[client.Swarm](w, "swarm")))
	assert.Equal(t, "done\n", w.ok("resume", "swarm.1"))
	assert.Equal(t, 1, w.model.Requests()[0].Step(), "it kept its conversation")
	w.ok("approve", string(w.untilAsked(1)[0].ApprovalID))
	assert.Equal(t, "approved\n", w.ok("wait", "asking"))
	assert.Empty(t, w.history("cron").Warnings, "its Schedule is neither edited nor gone")
	w.ok("cron", "trigger", "cron")
	assert.Equal(t, "done", w.untilRuns("cron", 1).Runs[0].Output)

	beforeAmending := []string{"first", "second", "third", "fourth", "fifth"}
	name := strings.TrimSuffix(filepath.Base(archive), ".tar.gz")
	if !slices.Contains(beforeAmending, name) {
		calls := w.model.Count()
		amended := result[client.Swarm](w, w.start("resume", "amended", "--all", "--json"), 0)
		assert.Equal(t, "amended.2=new amended.1=kept amended.3=later", roster(amended))
		assert.Equal(t, calls+2, w.model.Count())
	}
	if !slices.Contains(append(beforeAmending, "sixth", "seventh"), name) {
		calls := w.model.Count()
		w.ok("resume", "pipeline")
		assert.Equal(t, calls, w.model.Count(), "each result is still found by its key")
		assert.Equal(t, "find completed 3+0, report completed 1+0", outline(result[client.Pipeline](w, w.start("resume", "pipeline", "--all", "--json"), 0)))
		assert.Equal(t, calls+2*2, w.model.Count())
	}
	if !slices.Contains(append(beforeAmending, "sixth", "seventh", "eighth"), name) {
		assert.True(t, w.fire("watch").Quiet, "it has its pipeline, and knows its last result")
	}
}

func writeGzip(t testing.TB, path string, content []byte) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(content)
	require.NoError(t, errors.Join(err, writer.Close(), os.MkdirAll(filepath.Dir(path), 0o755)))
	require.NoError(t, os.WriteFile(path, packed.Bytes(), 0o644))
}
