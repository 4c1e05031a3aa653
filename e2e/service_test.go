package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
)

// server starts once the file "go" is there, and fails once "crash" is.
var server = "echo $$ > pid; " + gate("go") + `; printf '\033[32mready\033[0m on 3000\n'; ` + gate("crash") +
	"; echo 'out of memory' >&2; exit 9"

func TestAServiceOutlivesItsTurnAndTheEngine(t *testing.T) {
	w := newWorld(t, steps(use("bash", service(server)),
		use("task_output", args{"task_id": "s.t1", "block": true, "until": "^ready on", "timeout": 3_600_000})))
	w.configure("[tasks]\ntimeout = '1ms'")
	run := w.start("run", "--session", "s", "--permission", "auto", "go")
	process := w.processIn("pid")
	w.untilRequests(2)
	w.write("go", "")
	got := run.wait()
	require.Zero(t, got.code, got.stderr)
	output := parse[client.TaskOutput](t, got.stdout)
	assert.Equal(t, []string{"until matched: ready on 3000", "ready on 3000\n"}, []string{output.Note, output.Stdout})
	assert.Regexp(t, `Service s.t1 \(.*\) is still running. To end it: skep task stop s.t1`, got.stderr)
	assert.Equal(t, client.Idle, status[client.Session](w, "s").Status)

	w.killEngine()
	w.ok("prune", "--older-than", "0s")
	assert.Equal(t, "again\n", w.ok("run", "--session", "s", "again"))
	assert.True(t, process.Alive())

	calls := w.model.Count()
	w.write("crash", "")
	w.untilClosed("s")
	assert.Equal(t, calls, w.model.Count(), "its end wakes nobody")
	w.ok("run", "--session", "s", "and now")
	assert.Regexp(t, "(?s)exit code: 9.*stdout:\nready on 3000\n.*stderr:\nout of memory$",
		w.lastRequest().From("user")[2])
}

func TestStoppingASessionEndsItsService(t *testing.T) {
	w := newWorld(t, steps(use("bash", service(server)), say("up")))
	w.yolo()
	process := w.processIn("pid")
	w.ok("stop", "s")
	assert.False(t, process.Alive())
	assert.Equal(t, client.Completed, status[client.Session](w, "s").LastTurn.Status)
}

func TestTheServicesOfAnAgentAndOfAFireEndWithThem(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.Prompt() == "go" {
			return steps(use("agent", args{"prompt": "agent"}))(r)
		}
		pid := itemOf(r) + ".pid"
		return steps(use("bash", service("echo $$ > "+pid+"; sleep 9999")), sh(gate(pid)), say("done"))(r)
	})
	assert.Equal(t, client.Completed, parse[client.Agent](t, w.yolo()).Status)
	assert.False(t, w.processIn("agent.pid").Alive())

	w.ok("cron", "create", "fire", "--id", "c", "--at", "+0s", "--permission", "yolo")
	assert.Equal(t, client.Completed, w.untilRuns("c", 1).Runs[0].Status)
	assert.False(t, w.processIn("fire.pid").Alive())
}
