//go:build slow

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
)

func blockOn(task string) reply { return use("task_output", args{"task_id": task, "block": true}) }

func notices(r *request) []string {
	return slices.DeleteFunc(r.From("user"), func(m string) bool {
		return !strings.HasPrefix(m, "[Task Notification]")
	})
}

func (w *world) taskOutput(id string) client.TaskOutput {
	return parse[client.TaskOutput](w, w.ok("task", "output", id, "--json"))
}

func (w *world) taskStates() (states []client.Status) {
	for _, task := range parse[[]client.Task](w, w.ok("task", "list", "--json")) {
		states = append(states, task.Status)
	}
	return states
}

func TestATaskEndsWhileTheEngineIsDown(t *testing.T) {
	build := background("echo ran >> log; echo $$ > pid; seq 3; " + gate("go") + "; seq 4 6; echo oops >&2; exit 7")
	build["name"] = "build"
	w := newWorld(t, steps(use("bash", build)))
	w.detach()
	command := w.processIn("pid")
	w.untilWaiting("s")
	assert.Equal(t, client.Running, parse[client.Task](t, w.lastRequest().Last()).Status)
	assert.Contains(t, status[client.Session](w, "s").WaitingFor, "s.t1 (build)")
	w.killEngine()
	assert.Contains(t, w.skep("engine", "stop").stderr, "task s.t1 (build) is still running")
	w.write("go", "")
	require.NoError(t, command.Wait(w.ctx))

	const notice = "[Task Notification]\nname: build\ntask_id: s.t1\nstatus: failed\nexit code: 7\noutput: " +
		"17 bytes (stdout 12, stderr 5); task_output reads it\n" +
		"the last of stdout:\n1\n2\n3\n4\n5\n6\nthe last of stderr:\noops"
	assert.Equal(t, notice+"\n", w.ok("wait", "s"))
	assert.Equal(t, outcome{stdout: "1\n2\n3\n4\n5\n6\n", stderr: "oops\n"}, w.skep("task", "output", "s.t1"))
	assert.Equal(t, "ran\n", w.read("log"))
	w.ok("run", "--session", "s", "again")
	assert.Equal(t, []string{notice}, notices(w.lastRequest()))
}

func TestATaskLostInARebootFailsAndAStrangerIsLeftAlone(t *testing.T) {
	w := newWorld(t,
		steps(use("bash", background("echo ran >> log; echo $PPID > keeper; echo $$ > pid; exec sleep 9999"))))
	w.detach()
	command, watcher := w.processIn("pid"), w.processIn("keeper")
	w.untilWaiting("s")
	w.killEngine()
	watcher.Signal(syscall.SIGKILL)
	require.NoError(t, watcher.Wait(w.ctx))
	command.Signal(syscall.SIGKILL)

	// No test can choose a pid, so the record is made to name the stranger's.
	stranger := exec.CommandContext(w.ctx, "sleep", "9999")
	stranger.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	require.NoError(t, stranger.Start())
	running, err := keeper.Running(w.home)
	require.NoError(t, err)
	running[0].Process.PID, running[0].Process.Start = stranger.Process.Pid, "before the reboot"
	require.NoError(t, disk.WriteJSONUnsynced(w.home.Engine("commands/"+string(running[0].Key)), running[0]))

	assert.Regexp(t, "status: failed\n.*\nreason: interrupted.*reboot", w.ok("wait", "s"))
	assert.Equal(t, "ran\n", w.read("log"))
	require.NoError(t, stranger.Process.Signal(syscall.SIGHUP))
	assert.EqualError(t, stranger.Wait(), "signal: hangup")
}

func TestTasksWaitInOrderAndAPendingOneNeverStarts(t *testing.T) {
	var start reply
	for i := 1; i <= 8; i++ {
		start = start.And("task_list", args{"command": fmt.Sprintf("echo %d >> log; %s", i, gate(fmt.Sprint("go", i)))})
	}
	w := newWorld(t, steps(start, use("task_stop", args{"task_id": "s.t6"}),
		use("task_list", args{"status": "pending"})))
	w.detach()
	w.untilWaiting("s")
	run, pending := client.Running, client.Pending
	assert.Len(t, parse[[]client.Task](t, w.lastRequest().Last()), 2)
	assert.Equal(t, []client.Status{run, run, run, run, run, client.Stopped, pending, pending}, w.taskStates())

	calls := w.model.Count()
	w.killEngine()
	w.write("go2", "")
	w.ok("engine", "start")
	w.until("the next has started", func() bool { return strings.Contains(w.read("log"), "7") })
	assert.Equal(t, []client.Status{run, client.Completed, run, run, run, client.Stopped, run, pending}, w.taskStates())

	w.untilRequests(calls + 1) // The model is told that the second task has ended.
	w.untilWaiting("s")
	w.ok("stop", "s")
	assert.ElementsMatch(t, strings.Fields("1 2 3 4 5 7"), strings.Fields(w.read("log")))
	w.ok("run", "--session", "s", "again")
	assert.Len(t, notices(w.lastRequest()), 7, "one for each task but the one that the model stopped")
}

func TestEndlessOutputLosesOnlyItsMiddle(t *testing.T) {
	w := newWorld(t, steps(use("bash", background("echo start; yes | head -c 2000000000; echo end")), blockOn("s.t1")))
	w.yolo()
	shown := w.lastRequest().Results()[1]
	assert.True(t, parse[client.TaskOutput](t, shown).Truncated)
	assert.LessOrEqual(t, len(shown), 50_100)
	whole := w.taskOutput("s.t1")
	assert.EqualValues(t, 2_000_000_010-1<<20, whole.DroppedBytes)
	assert.Regexp(t, `(?s)^start\ny\n.* 1998951434 bytes dropped .*y\nend\n$`, whole.Stdout)
	assert.Equal(t, whole.Stdout, w.ok("task", "output", "s.t1", "-f"))
}

func TestAwkwardOutputReachesTheModel(t *testing.T) {
	commands := []string{"printf abc", `printf 'a\377b\033[2J'`, "cat; echo read"}
	var start, read reply
	for i, command := range commands {
		start = start.And("bash", background(command))
		read = read.And("task_output", args{"task_id": fmt.Sprint("s.t", i+1), "block": true})
	}
	w := newWorld(t, steps(start, read))
	w.yolo()
	for i, want := range []string{"abc", "a\ufffdb", "read\n"} {
		assert.Equal(t, want, parse[client.TaskOutput](t, w.lastRequest().Results()[len(commands)+i]).Stdout)
	}
	assert.Equal(t, "a\ufffdb\x1b[2J", w.taskOutput("s.t2").Stdout, "a person's own program gets the codes")
}

func TestOutputIsFilteredAndPaged(t *testing.T) {
	w := newWorld(t, steps(use("bash", background("seq 20; seq 3 >&2")), blockOn("s.t1"),
		use("task_output", args{"task_id": "s.t1", "filter": "^1", "offset": 1, "limit": 2}),
		use("task_output", args{"task_id": "s.t1", "filter": "("})))
	w.yolo()
	results := w.lastRequest().Results()
	assert.Equal(t, "1\n2\n3\n", parse[client.TaskOutput](t, results[1]).Stderr)
	page := parse[client.TaskOutput](t, results[2])
	assert.Equal(t, "10\n11\n", page.Stdout)
	assert.Empty(t, page.Stderr)
	assert.Regexp(t, "^Error: .*missing closing", results[3])
}

func TestAnUnknownTaskIsRefused(t *testing.T) {
	w := newWorld(t, steps(use("task_output", args{"task_id": "../s.t5"}).And("task_stop", args{"task_id": "s.t99"})))
	w.yolo()
	assert.Regexp(t, "^Error: there is no task", w.lastRequest().Results()[0])
	assert.Regexp(t, "^Error: there is no task", w.lastRequest().Results()[1])
	assert.Equal(t, 2, w.skep("task", "output", "nothing").code)
}

func TestTheCapHoldsWhileTheEngineIsDown(t *testing.T) {
	w := newWorld(t, steps(use("bash", background("echo $$ > pid; "+gate("go")+"; seq 1000000"))))
	w.configure("[tasks]\noutput_bytes = 16")
	w.detach()
	command := w.processIn("pid")
	w.untilWaiting("s")
	w.killEngine()
	w.write("go", "")
	require.NoError(t, command.Wait(w.ctx))
	kept, _ := filepath.Glob(filepath.Join(strings.ReplaceAll(w.home.Commands("s.t1"), "?", `\?`), "*.out"))
	info, err := os.Stat(kept[0])
	require.NoError(t, err)
	assert.Less(t, info.Size(), int64(100))
	assert.Equal(t, "1\n2\n3\n4\n\n[… 6888880 bytes dropped …]\n1000000\n", w.ok("task", "output", "s.t1", "-f"))
}

func TestStoppingAndTimingOut(t *testing.T) {
	stubborn := func(name string) args {
		return background("trap '' TERM; nohup sleep 9999 >/dev/null 2>&1 & echo $! > " + name + "; wait")
	}
	w := newWorld(t, steps(
		use("bash", stubborn("one")).And("bash", stubborn("two")).
			And("bash", background("trap 'echo tidied; exit' TERM; touch three; sleep 9999 & wait")).
			And("bash", args{"command": "sleep 9999", "run_in_background": true, "timeout": 1}),
		sh(gate("one")+";"+gate("two")+";"+gate("three")).And("task_output", args{
			"task_id": "s.t1", "block": true, "timeout": 10,
		}),
		use("task_stop", args{"task_id": "s.t1"}).And("task_stop", args{"task_id": "s.t2", "force": true}).And(
			"task_stop", args{"task_id": "s.t3"}),
	))
	w.yolo()
	assert.Equal(t, client.Running, parse[client.Task](t, w.lastRequest().Results()[5]).Status,
		"a block that times out gives the state so far")
	assert.Equal(t, slices.Repeat([]client.Status{client.Stopped}, 4), w.taskStates())
	assert.False(t, w.processIn("one").Alive() || w.processIn("two").Alive())
	assert.Equal(t, []int{137, 137}, []int{*w.taskOutput("s.t1").ExitCode, *w.taskOutput("s.t2").ExitCode})
	assert.Equal(t, "tidied\n", w.taskOutput("s.t3").Stdout)
	require.Len(t, notices(w.lastRequest()), 1)
	assert.Contains(t, notices(w.lastRequest())[0], "reason: timed out after 1s")
}

func TestTheCombinedFlow(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		switch {
		case !r.IsLead():
			return steps(use("write_file", args{"path": r.Prompt() + ".seen", "content": ""}),
				say("%s is fine", r.Prompt()))(r)
		case r.Step() < 3:
			return steps(
				use("bash", background(gate("a.seen")+";"+gate("b.seen")+";"+gate("go")+"; echo PASS")),
				use("agent_swarm", args{"prompt_template": "{{item}}", "items": []string{"a", "b"}}),
				sh("touch go").And("task_output", args{"task_id": "s.t1", "block": true}),
			)(r)
		}
		swarm := parse[client.Swarm](t, r.Results()[1])
		return say("%s, %s, %s", swarm.Agents[0].Output, swarm.Agents[1].Output,
			parse[client.TaskOutput](t, r.Last()).Stdout)
	})
	assert.Equal(t, "a is fine, b is fine, PASS\n", w.yolo())
	assert.Len(t, w.asked("go"), 4, "the model read the ending, so no notice woke it")
}

func TestABackgroundAgentIsATask(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if !r.IsLead() {
			return steps(sh("echo $$ > pid; sleep 9999"), say("found it"))(r)
		}
		return steps(
			use("agent", args{"prompt": "look", "run_in_background": true}), sh(gate("pid")),
			use("task_stop", args{"task_id": "s.a1"}),
			use("agent", args{"resume_agent_id": "s.a1", "run_in_background": true}),
		)(r)
	})
	assert.Contains(t, w.yolo(), "task_id: s.a1\nstatus: completed")
	results := w.lastRequest().Results()
	assert.Equal(t, []client.Status{client.Running, client.Stopped}, []client.Status{
		parse[client.Task](t, results[0]).Status, parse[client.Task](t, results[2]).Status,
	})
	assert.Len(t, notices(w.lastRequest()), 1)
	assert.Equal(t, "found it", w.ok("task", "output", "s.a1"))
}

func TestAnAgentIsNotDoneUntilItsTasksAre(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		return steps(use("bash", background("echo $$ > "+r.Prompt()+"; "+gate("go"))),
			use("task_stop", args{"task_id": "s.2.t1"}))(r)
	})
	running := w.swarm(2, "--permission", "yolo")
	aborted := w.processIn("item1")
	w.untilWaiting("s.0")
	w.untilWaiting("s.1")
	assert.Contains(t, w.asked("item0")[2].Last(), "Error: there is no task")
	w.ok("stop", "s.1")
	assert.False(t, aborted.Alive())
	w.write("go", "")
	swarm := result[client.Swarm](w, running, 3)
	assert.Equal(t, []client.Status{client.Completed, client.Aborted}, statuses(swarm))
	assert.Contains(t, swarm.Agents[0].Output, "task_id: s.0.t1\nstatus: completed")
}

func TestAnOperatorSeesATaskAndCanTerminateIt(t *testing.T) {
	w := newWorld(t, steps(use("bash", background("seq 100; echo $$ > pid; sleep 9999"))))
	running := w.start("run", "--session", "s", "--permission", "yolo", "go")
	command, temporal := w.processIn("pid"), w.operator().Temporal
	var beat, answer wire.TaskSnapshot
	w.until("a heartbeat has the output", func() bool {
		description, err := temporal.DescribeWorkflowExecution(w.ctx, "s.t1", "")
		require.NoError(t, err)
		require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(
			description.GetPendingActivities()[0].GetHeartbeatDetails(), &beat))
		return beat.StdoutBytes > 0
	})
	encoded, err := temporal.QueryWorkflow(w.ctx, "s.t1", "", wire.QueryState)
	require.NoError(t, err)
	require.NoError(t, encoded.Get(&answer))
	want := wire.TaskSnapshot{
		Status: client.Running, StdoutBytes: 292, Stdout: "91\n92\n93\n94\n95\n96\n97\n98\n99\n100\n",
	}
	assert.Equal(t, []wire.TaskSnapshot{want, want}, []wire.TaskSnapshot{beat, answer})

	w.untilWaiting("s")
	w.terminate("s.t1")
	got := running.wait()
	assert.Contains(t, got.stdout, "status: stopped")
	assert.Contains(t, got.stderr, "waiting for 1 task: s.t1")
	assert.False(t, command.Alive())
}

func (w *world) sessionFiles() (files []string) {
	for _, part := range []string{"store", "host", "files", "engine/commands"} {
		_ = filepath.WalkDir(filepath.Join(w.home.Dir, part), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && path != w.stored(".index/complete") { // That stamp is the home's own.
				files = append(files, path)
			}
			return nil
		})
	}
	return files
}

// withAnEndedAndARunningTask returns the process of the one that runs, once the model has given its last reply.
func withAnEndedAndARunningTask(t *testing.T) (*world, proc.Process) {
	w := newWorld(t, steps(use("bash", background("seq 99999")), blockOn("s.t1"),
		use("bash", background("echo $$ > pid; sleep 9999")), say("both are started")))
	w.detach()
	command := w.processIn("pid")
	w.until("the turn has ended", func() bool { return strings.Contains(w.ok("log", "s"), "both are started") })
	return w, command
}

func TestCleanAndPruneSpareWhatRuns(t *testing.T) {
	w, _ := withAnEndedAndARunningTask(t)
	w.ok("task", "clean")
	assert.Equal(t, []client.Status{client.Running}, w.taskStates())
	assert.NoDirExists(t, w.home.Commands("s.t1"))
	assert.JSONEq(t, `{"removed":[]}`, w.ok("prune", "--older-than", "0s", "--resumable", "--json"))
}

func TestRemovingASessionEndsItsTasks(t *testing.T) {
	w, command := withAnEndedAndARunningTask(t)
	w.ok("rm", "s")
	assert.False(t, command.Alive())
	assert.Empty(t, w.sessionFiles())
}

func TestPruneGoesByAgeAndKeepsWhatCanBeResumed(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.Prompt() == "fail" {
			return fail(400, "no")
		}
		return steps(use("bash", background("seq 99999")), blockOn("s.t1"))(r)
	})
	w.yolo()
	w.skep("run", "--session", "failed", "fail")
	w.untilClosed("s")
	w.untilClosed("failed")
	assert.JSONEq(t, `{"removed":[]}`, w.ok("prune", "--older-than", "1d", "--json"))
	assert.JSONEq(t, `{"removed":["s"]}`, w.ok("prune", "--older-than", "0s", "--json"))
	assert.JSONEq(t, `{"removed":["failed"]}`, w.ok("prune", "--older-than", "0s", "--resumable", "--json"))
	assert.Empty(t, w.sessionFiles())
}
