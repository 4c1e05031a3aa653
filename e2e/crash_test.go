package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
)

func TestTheMainJobSurvivesAKill(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		switch {
		case r.IsLead() && r.Step() == 0:
			return use("agent_swarm", args{
				"prompt_template": "{{item}}", "items": []string{"a/a.go", "b/b.go"}, "subagent_type": "Explore",
			})
		case r.IsLead():
			swarm := parse[client.Swarm](t, r.Last())
			return say("%s+%s", swarm.Agents[0].Output, swarm.Agents[1].Output)
		case r.Step() == 0:
			return use("read_file", args{"path": r.Prompt()})
		}
		hold(r, release)
		return say("%s", strings.Fields(r.Last())[2])
	})
	w.mayCut(2)
	w.write("a/a.go", "package alpha\n")
	w.write("b/b.go", "package beta\n")

	running := w.start("run", "--swarm", "Review each package, then summarise")
	w.untilRequests(5)
	w.killEngine()
	close(release)

	got := running.wait()
	assert.Equal(t, outcome{stdout: "alpha+beta\n", stderr: got.stderr}, got)
	assert.Len(t, w.model.Requests(), 8, "six calls, and the two that were in flight again")
}

func TestCommandsRunOnceAcrossThreeKills(t *testing.T) {
	const agents, commands, window = 40, 3, 16
	w := newWorld(t, func(r *request) reply {
		if r.Step() < commands {
			return sh(fmt.Sprintf("echo %s-%d >> log; sleep 0.2; echo out-%[1]s-%d", r.Prompt(), r.Step()))
		}
		return say("%s", strings.Join(r.Results(), ""))
	})
	w.mayCut(3 * window)
	running := w.swarm(agents, "--permission", "yolo")
	for _, lines := range []int{20, 55, 90} {
		w.until("more commands have run", func() bool { return strings.Count(w.read("log"), "\n") >= lines })
		w.killEngine()
	}
	swarm := result[client.Swarm](w, running, 0)

	var want []string
	for i, item := range items(agents) {
		want = append(want, item+"-0", item+"-1", item+"-2")
		assert.Equal(t, fmt.Sprintf("out-%s-0\nout-%[1]s-1\nout-%[1]s-2\n", item), swarm.Agents[i].Output)
		var asked []int
		for _, r := range w.asked(item) {
			asked = append(asked, r.Step())
		}
		assert.True(t, slices.IsSorted(asked), "%s went back to a step that it had finished: %v", item, asked)
		assert.LessOrEqual(t, len(asked), commands+1+3, "at most one call in flight at each kill")
	}
	assert.ElementsMatch(t, want, strings.Fields(w.read("log")))
	assert.LessOrEqual(t, len(w.model.Requests()), agents*(commands+1)+3*window)
}

func TestFinishedAgentsAreNotAskedAgain(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		if index := slices.Index(items(90), r.Prompt()); index == 0 || index > 70 {
			hold(r, release)
		}
		return say("done %s", r.Prompt())
	})
	w.mayCut(16)
	running := w.swarm(90)
	w.untilRequests(86) // 70 done, and a full window held
	during := status[client.Swarm](w, "s")
	require.Equal(t, 70, during.Summary.Completed)
	assert.Equal(t, client.Running, during.Status)
	assert.Equal(t, "done item70", during.Agents[70].Output)
	assert.Equal(t, []client.Status{client.Running, client.Queued}, []client.Status{
		during.Agents[0].Status, during.Agents[89].Status,
	})

	w.killEngine()
	close(release)
	swarm := result[client.Swarm](w, running, 0)
	for i, item := range items(90) {
		assert.Equal(t, "done "+item, swarm.Agents[i].Output)
		if i >= 1 && i <= 70 {
			assert.Len(t, w.asked(item), 1, item)
		}
	}
}

func TestDowntimeUsesUpNoTimeout(t *testing.T) {
	const timeout = 5 * time.Second
	outages := map[string]func(*world) (end func()){
		"down": func(w *world) func() { w.killEngine(); return func() {} },
		"frozen": func(w *world) func() {
			engine := w.engine().Process
			engine.Signal(syscall.SIGSTOP)
			return func() { engine.Signal(syscall.SIGCONT) }
		},
	}
	for name, begin := range outages {
		t.Run(name, func(t *testing.T) {
			release := make(chan struct{})
			w := newWorld(t, func(r *request) reply {
				if r.Prompt() == "item0" {
					hold(r, release)
					return say("thought")
				}
				// The command itself says when more than the timeout has passed.
				return steps(sh(
					"echo $$ > pid; sleep 7; touch late; until [ -e go ]; do sleep 0.05; done; echo survived"))(r)
			})
			w.mayCut(1)
			w.swarm(2, "--permission", "yolo", "--timeout", timeout.String(), "--detach").wait()
			command := w.processIn("pid")
			w.until("both agents are at work", func() bool { return len(w.asked("item0")) > 0 })

			end := begin(w)
			w.until("the timeout has passed", func() bool { return w.exists("late") })
			end()
			w.ok("engine", "start")
			assert.True(t, command.Alive())
			w.write("go", "")
			close(release)

			swarm := result[client.Swarm](w, w.start("wait", "s", "--json"), 0)
			assert.Equal(t, []string{"thought", "survived\n"}, []string{swarm.Agents[0].Output, swarm.Agents[1].Output})
		})
	}
}

func TestACommandLostWithItsKeeperIsReportedAndNotRunAgain(t *testing.T) {
	w := newWorld(t, steps(sh("echo ran >> log; echo partial; echo $PPID > keeper; echo $$ > pid; sleep 9999")))
	w.ok("run", "--session", "s", "--permission", "yolo", "--detach", "go")
	command := w.processIn("pid")
	w.killEngine()
	w.processIn("keeper").Signal(syscall.SIGKILL)

	assert.Contains(t, w.ok("wait", "s"), "Error: the command was interrupted, and may have partly run")
	assert.Equal(t, "ran\n", w.read("log"))
	assert.False(t, command.Alive())
}

func TestAgentsEditOneFileThroughKills(t *testing.T) {
	const agents = 24
	w := newWorld(t, func(r *request) reply {
		return steps(use("edit_file", args{"path": "list", "old_string": "END", "new_string": r.Prompt() + "\nEND"}))(r)
	})
	w.mayCut(2 * 8)
	w.write("list", "END")
	running := w.swarm(agents, "--permission", "yolo", "--concurrency", "8")
	for _, lines := range []int{3, 12} {
		w.until("more edits are made", func() bool { return strings.Count(w.read("list"), "\n") >= lines })
		w.killEngine()
	}
	swarm := result[client.Swarm](w, running, 0)
	assert.ElementsMatch(t, append(items(agents), "END"), strings.Fields(w.read("list")))
	assert.Equal(t, []string{"list"}, swarm.Agents[0].FilesChanged)
}

func TestKillingTheCommandLeavesTheWork(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply { hold(r, release); return say("still here") })
	running := w.start("run", "--session", "s", "go")
	w.untilRequests(1)
	require.NoError(t, running.Process.Signal(syscall.SIGHUP))
	running.wait()
	close(release)
	assert.Equal(t, "still here\n", w.ok("wait", "s"))
	assert.Len(t, w.model.Requests(), 1)
}
