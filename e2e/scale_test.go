//go:build slow

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

func TestALargeSwarmContinuesAsNewWithItsAgents(t *testing.T) {
	const size = 450
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		if r.Prompt() == "item0" {
			hold(r, release)
		}
		return say("done")
	})
	w.configure(neverStalls)
	running := w.swarm(size, "--concurrency", "4")
	w.untilRequests(size)
	w.runs("WorkflowId = 's' AND ExecutionStatus = 'ContinuedAsNew'", 1)
	close(release)
	assert.Equal(t, skeptype.Summary{Completed: size}, result[client.Swarm](w, running, 0).Summary)
	assert.Len(t, w.model.Requests(), size)
}

func TestANewSessionIsServedWhileASwarmSaturatesTheEngine(t *testing.T) {
	const agents = 96
	allStarted := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		if r.IsLead() {
			return say("hello")
		}
		hold(r, allStarted)
		return use("read_file", args{"path": "file", "offset": r.Step() + 1})
	})
	w.mayRepeat(3)
	w.swarm(agents, "--concurrency", fmt.Sprint(agents), "--detach").wait()
	w.untilEachCalls(agents, 0)
	close(allStarted)
	w.untilRequests(3 * agents)
	for range 4 { // the first may find a poller that has been waiting from the start
		assert.Equal(t, "hello\n", w.ok("run", "hi"), "though no agent ever ends")
	}
}

func TestALongTurnContinuesAsNewWithItsChildren(t *testing.T) {
	const length = 330
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		switch {
		case r.Prompt() == "sub" && r.Step() == 1:
			hold(r, release)
			return say("resumed")
		case r.Prompt() == "sub":
			return say("first")
		case r.Step() == 0:
			return use("agent", args{"prompt": "sub"})
		case r.Step() == 1 || r.Step() == length:
			return say("at step %d", r.Step())
		}
		return use("read_file", args{"path": fmt.Sprint(r.Step())})
	})
	w.configure(neverStalls)
	w.yolo()
	w.ok("resume", "s.a1", "--detach", "more")
	running := w.start("run", "--session", "s", "long")
	w.until("the turn has ended", func() bool { return len(w.asked("go")) == length+1 })
	w.runs("WorkflowId = 's' AND ExecutionStatus = 'ContinuedAsNew'", 1)
	assert.Equal(t, client.Running, status[client.Session](w, "s").Status)
	close(release)
	assert.Equal(t, fmt.Sprintf("at step %d\n", length), running.wait().stdout)
	assert.Equal(t, "resumed", status[client.Agent](w, "s.a1").Output)
}
