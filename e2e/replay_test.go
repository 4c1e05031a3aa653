//go:build slow

package e2e

import (
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/workflows"
)

var record = flag.String("record", "", "a new `folder` in which to keep the histories")

// The scenario leaves runs that completed, failed and were stopped, and runs in the middle of their work.
func TestEveryWorkflowReplays(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if fired(r, "sleep") {
			return sh("echo $$ > fired; sleep 9999")
		}
		switch itemOf(r) {
		case "lead":
			return steps(
				use("read_file", args{"path": "file"}).And("glob", args{"pattern": "*"}).And("write_file", args{
					"path": "new", "content": "x",
				}),
				use("agent", args{"prompt": "answer"}),
				use("bash", background("false")).And("bash", background("sleep 9999")).And("bash", background("true")).
					And("agent", args{"prompt": "answer", "run_in_background": true}),
				use("agent_swarm", args{
					"prompt_template": "{{item}}", "items": []string{"answer", "fail", "sleep"}, "concurrency": 1,
				}),
			)(r)
		case "ask":
			return steps(sh("true").And("bash", args{"command": "false"}).And("bash", args{"command": "exit 2"}))(r)
		case "serve":
			return steps(use("bash", service("sleep 9999")), use("agent", args{"prompt": "answer"}))(r)
		case "checked":
			return steps(say("no JSON"), say("{}"))(r)
		case "fail":
			return fail(400, "no")
		case "sleep":
			return sh(fmt.Sprintf("echo $$ > pid%d; sleep 9999", r.Step()))
		}
		return say("done")
	})
	w.mayRepeat(4)
	w.configure("[tasks]\nconcurrency = 1")
	w.ok("run", "--session", "s", "--permission", "yolo", "--detach", "lead")
	w.processIn("pid0")
	w.ok("wait", "s.a8")
	w.ok("stop", "s")
	w.ok("resume", "s.s9", "--detach")
	w.processIn("pid1")

	h := w.hook()
	h.status.Store(http.StatusServiceUnavailable)
	w.cron("create", "sleep", "--id", "busy", "--at", "+0s", "--permission", "yolo")
	w.cron("create", "answer", "--id", "over", "--at", "+0s")
	w.ok("run", "--session", "asks", "--detach", "--notify", h.url, "ask")
	w.untilAsked(3)
	w.ok("approve", "asks.q2")
	w.ok("approve", "asks.q1")
	w.untilAsked(1)
	w.ok("run", "--session", "serves", "--permission", "yolo", "serve")
	w.ok("resume", "serves.a2")
	w.ok("run", "--session", "serves", "again")
	require.NoError(t, w.client().Compact(w.ctx, "asks"))
	w.repository()
	w.write("schema", "{}")
	w.startWith("checked", "swarm", "--id", "w", "--template", "{{item}}", "--items", "-", "--worktree", "--schema",
		"schema", "--out", "out.csv").wait()
	w.processIn("fired")
	w.runs("WorkflowType = 'CronRun' AND ExecutionStatus = 'Completed'", 1)
	w.replay("short", w.runs("", 28))
}

// replay checks that this build replays the runs. With -record it keeps their histories, under the scenario's name.
func (w *world) replay(scenario string, runs []run) {
	for i, run := range runs {
		replayer := worker.NewWorkflowReplayer()
		workflows.Register(replayer, nil)
		assert.NoError(w, replayer.ReplayWorkflowHistoryWithOptions(
			log.NewStructuredLogger(slog.New(slog.DiscardHandler)), run.history,
			worker.ReplayWorkflowHistoryOptions{OriginalExecution: workflow.Execution{ID: run.id}}), run.id)
		if *record == "" {
			continue
		}
		encoded, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(run.history)
		require.NoError(w, err)
		name := fmt.Sprintf("%s-%s-%d-%s.json.gz", scenario, run.kind, i, strings.ReplaceAll(run.id, ":", ""))
		writeGzip(w, filepath.Join(*record, name), encoded)
	}
}

// having picks the runs whose history has an event that matches. There must be some.
func (w *world) having(runs []run, what string, matches func(*history.HistoryEvent) bool) (picked []run) {
	for _, run := range runs {
		if slices.ContainsFunc(run.history.GetEvents(), matches) {
			picked = append(picked, run)
		}
	}
	require.NotEmpty(w, picked, "no run has %s", what)
	return picked
}

func awaitsAChild(event *history.HistoryEvent) bool {
	return event.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName() == wire.AwaitChild.Name
}

func TestRunsThatContinueAsNewReplay(t *testing.T) {
	const longEnough = 320 // steps, or items, for a history that Temporal finds long
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		switch {
		case r.Prompt() == "item0":
			hold(r, release)
			return say("done")
		case strings.HasPrefix(r.Prompt(), "item"), r.Step() > longEnough:
			return say("done")
		case r.IsLead() && r.Step() == 0:
			return use("bash", background(gate("go")))
		}
		return use("read_file", args{"path": "file", "limit": r.Step() + 1})
	})
	w.configure(neverStalls)
	w.write("file", "text\n")
	w.ok("run", "--session", "lead", "--permission", "yolo", "--detach", "count")
	w.startWith("count alone", "swarm", "--id", "one", "--template", "{{item}}", "--items", "-", "--detach").wait()
	w.swarm(2*longEnough, "--detach").wait()
	for _, id := range []string{"lead", "one.0", "s"} {
		w.runs("WorkflowId = '"+id+"'", 2)
	}
	w.write("go", "")
	close(release)
	for _, id := range []string{"lead", "one", "s"} {
		w.ok("wait", id)
		runs := w.runs("WorkflowId = '"+strings.Replace(id, "one", "one.0", 1)+"'", 2)
		w.having(runs, "continued as new", ofType(enums.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW))
		if id != "one" {
			w.having(runs, "waited for an earlier run's child", awaitsAChild)
		}
		w.replay("long", runs)
	}
}

func TestTimersAndAChildThatHadStartedReplay(t *testing.T) {
	var mended atomic.Bool
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		switch {
		case r.IsLead():
			return steps(sh("touch m"))(r)
		case !mended.Load():
			return fail(400, "no")
		}
		hold(r, release)
		return say("done")
	})
	w.swarm(1).wait()
	mended.Store(true)
	w.ok("resume", "s.0", "--detach")
	w.ok("resume", "s", "--detach")
	w.until("the swarm has found its agent running", func() bool {
		return slices.ContainsFunc(w.runs("WorkflowId = 's'", 2)[0].history.GetEvents(), awaitsAChild)
	})
	close(release)
	w.ok("wait", "s")

	w.cronByHand("answered", "answered")
	w.ok("cron", "trigger", "answered")
	w.ok("approve", string(w.untilAsked(1)[0].ApprovalID))
	w.untilRuns("answered", 1)
	w.cron("create", "lapses", "--id", "lapses", "--rrule", "FREQ=DAILY", "--from",
		time.Now().Add(20*time.Second).Format(time.RFC3339))
	w.ok("cron", "trigger", "lapses")
	w.until("it has lapsed", func() bool { return strings.Contains(w.ok("cron", "show", "lapses"), "nobody answered") })

	runs := w.runs("", 8)
	w.replay("started", w.having(runs, "a child that had started",
		ofType(enums.EVENT_TYPE_START_CHILD_WORKFLOW_EXECUTION_FAILED)))
	w.having(runs, "a timer that fired", ofType(enums.EVENT_TYPE_TIMER_FIRED))
	w.replay("timer", w.having(runs, "a timer", ofType(enums.EVENT_TYPE_TIMER_STARTED)))
}

// The world's own engine stands for the cluster, and two workers for its hosts.
func TestARetryOnAnotherHostReplays(t *testing.T) {
	w := newWorld(t, steps(sh("echo $$ > pid; sleep 9999")))
	w.ok("engine", "start")
	identity := engine.IdentityFile(w.home)
	cluster := w.with("SKEP_TEMPORAL=external", "TEMPORAL_ADDRESS="+w.engine().Address, "SKEP_STORE="+w.home.Store(),
		"TEMPORAL_TLS_CLIENT_CERT_PATH="+identity, "TEMPORAL_TLS_CLIENT_KEY_PATH="+identity,
		"TEMPORAL_TLS_SERVER_CA_CERT_PATH="+identity, "TEMPORAL_TLS_SERVER_NAME="+engine.ServerName)
	host, doomed := cluster.machine("host"), cluster.machine("doomed")
	doomed.start("worker", "--pool", "p")
	running := host.swarm(1, "--pool", "p", "--permission", "auto")
	w.processIn("pid")
	proc.Tree{Marker: "SKEP_HOME=" + doomed.home.Dir}.End(0)
	cluster.machine("survivor").start("worker", "--pool", "p")

	assert.Contains(t, result[client.Swarm](w, running, 0).Agents[0].Output, "the command was interrupted")
	w.replay("elsewhere", w.having(w.runs("WorkflowId = 's.0'", 1), "asked another host",
		ofType(enums.EVENT_TYPE_ACTIVITY_TASK_TIMED_OUT)))
}

func TestAStopDuringACheckReplays(t *testing.T) {
	w := newWorld(t, steps(say("done")))
	w.swarm(1, "--permission", "yolo", "--verify", "echo $$ > pid; sleep 9999", "--detach").wait()
	check := w.processIn("pid")
	w.ok("stop", "s")
	assert.False(t, check.Alive())
	w.replay("stopped-check", w.runs("WorkflowId = 's.0'", 1))
}

func TestAnApprovedEditAndASkippedOneReplay(t *testing.T) {
	w := newWorld(t, steps(
		use("edit_file", migration("file")),
		sh("echo $$ > pid; sleep 9999").And("edit_file", migration("file")),
	))
	w.write("file", "END")
	w.ok("run", "--session", "s", "--permission", "manual", "--detach", "go")
	w.untilAsked(1)
	w.ok("approve", "s.q1")
	w.untilAsked(2)
	w.ok("approve", "s.q2")
	w.processIn("pid")
	w.ok("stop", "s")
	w.replay("skipped-edit", w.runs("ExecutionStatus = 'Canceled'", 1))

	w.ok("run", "--session", "s", "next")
	assert.Equal(t, "Error: not run: the turn was interrupted before this call.", w.lastRequest().Results()[2])
	assert.Equal(t, "migrated END", w.read("file"))
	w.untilAsked(0)
}

func TestFiresThatAreCheckedRunAPipelineAndPruneReplay(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if jobOf(r) == "find item1" {
			return fail(400, "no")
		}
		return staged(r)
	})
	w.cronByHand("checked", "go", "--verify", "test -e green", "--keep-runs", "1", "--permission", "yolo")
	assert.Equal(t, client.Failed, w.fire("checked").Status)
	w.write("green", "")
	assert.Equal(t, client.Completed, w.fire("checked").Status)
	w.write("p.yaml", "items: {command: cat list}"+threeStages)
	w.cronByHand("staged", "--pipeline", "p.yaml", "--permission", "yolo")
	assert.Equal(t, client.Failed, w.fire("staged").Status)
	w.write("list", "item0\nitem1")
	assert.Equal(t, client.PartialFailure, w.fire("staged").Status)
	w.replay("fires", w.runs("WorkflowType != 'Agent'", 14))
}

func TestHistoryGrowsByTheSameAtEveryStep(t *testing.T) {
	sizes := historyPerStep(t)
	assert.InEpsilon(t, sizes[9], sizes[99], 0.15)
}

func TestGoalsTimeoutsAndUndosReplay(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if strings.HasPrefix(r.Prompt(), "hang") {
			return steps(use("bash", background("sleep 9999")), sh("sleep 9999"))(r)
		}
		return counter(r)
	})
	w.repository()
	result[client.Turn](w, w.pursue("--verify", "[ $(wc -l < lines) = 2 ]", "--timeout", "1h"), 0)
	w.ok("undo", "s")
	assert.Equal(t, 2, w.skep("undo", "s").code)
	require.NoError(t, w.client().ShowCommand(w.ctx, "s", "ls", "lines", w.settings()))
	w.ok("redo", "s")
	w.mayCut(1)
	assert.Contains(t, w.skep("run", "--session", "late", "--permission", "yolo", "--timeout", "3s", "hang").stderr, "timed out")
	w.ok("run", "--session", "open", "--permission", "yolo", "--detach", "--goal", "--verify", "echo $$ > pid; sleep 9999", "count on")
	w.processIn("pid")
	w.replay("terms", w.runs("WorkflowId IN ('late', 'open')", 2))
	w.replay("undos", w.having(w.runs("WorkflowId = 's'", 3), "an update", ofType(enums.EVENT_TYPE_WORKFLOW_EXECUTION_UPDATE_COMPLETED)))
}

// The scenario has each hook that is an activity of its own: passed, blocking, and still running.
func TestRunsWithHooksReplay(t *testing.T) {
	w := newWorld(t, func(r *request) reply { return say("answer %d", r.Step()) })
	w.write(".claude/commands/fix.md", "Mend $ARGUMENTS.")
	w.trustHooks(map[string]string{
		"UserPromptSubmit": `case $(cat) in *secret*) exit 2;; *hang*) echo $$ > "pid$(ls pid* | wc -l)"; sleep 9999;; esac`,
		"SessionStart":     "echo context",
		"Stop":             `grep -q '"stop_hook_active":true' || exit 2`,
		"SubagentStop":     `grep -q '"stop_hook_active":true' || exit 2`,
	})
	assert.Equal(t, "answer 1\n", w.prompt("s", "/fix it"))
	w.untilClosed("s")
	assert.Equal(t, 1, w.skep("run", "--session", "s", "secret").code)
	w.untilClosed("s")
	require.NoError(t, w.client().Compact(w.ctx, "s"))
	w.untilClosed("s")
	w.ok("resume", "s")
	assert.Contains(t, w.ok("log", "s"), "[A hook adds this:]")
	assert.Equal(t, 3, w.startWith("one\nsecret", "swarm", "--id", "w", "--template", "/fix {{item}}", "--items", "-").wait().code)
	w.ok("run", "--session", "stopped", "--detach", "hang")
	w.processIn("pid0")
	w.ok("stop", "stopped")
	w.ok("resume", "stopped", "--detach")
	w.processIn("pid1")
	w.replay("hooks", w.runs("", 10))
}
