//go:build slow

package e2e

import (
	"fmt"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/skeptype"
)

// looping runs one short command after another, each of which leaves a line.
func looping(r *request) reply { return sh(fmt.Sprintf("echo %d >> ran", r.Step())) }

func (w *world) untilStopIsRecorded(over func() bool) {
	w.until("the stop is on record", func() bool {
		stops, _ := runs.StopRecords(w.home, "")
		return len(stops) > 0 || over()
	})
}

func TestNothingStartsOnceAStopIsRecorded(t *testing.T) {
	const agents = 24
	for name, stop := range map[string]func(*world){
		"by the command":                    func(w *world) { w.start("stop", "s") },
		"by a command that was then killed": func(w *world) { runs.StopLastRun(w.home, "s") },
		"in the Temporal UI": func(w *world) {
			require.NoError(w, w.operator().Temporal.CancelWorkflow(w.ctx, "s", ""))
		},
	} {
		t.Run(name, func(t *testing.T) {
			var resumed atomic.Bool
			w := newWorld(t, func(r *request) reply {
				if resumed.Load() {
					return say("done")
				}
				return looping(r)
			})
			w.mayCut(agents)
			w.swarm(2*agents, "--permission", "yolo", "--concurrency", strconv.Itoa(agents), "--detach").wait()
			w.untilEachCalls(agents, 0)
			stop(w)
			w.untilStopIsRecorded(func() bool {
				record, _, _ := runs.RecordFile(w.home, "s").Read()
				return record.Outcome != nil
			})
			begun := w.linesOf("ran") + w.model.Count()

			swarm := result[client.Swarm](w, w.start("wait", "s", "--json"), 1)
			assert.LessOrEqual(t, w.linesOf("ran")+w.model.Count(), begun+agents,
				"each agent may have been past the check with one call or command")
			assert.Equal(t, "stopped", swarm.Error)
			assert.Equal(t, 2*agents, swarm.Summary.Aborted)
			assert.False(t, swarm.Agents[agents].Started)

			resumed.Store(true)
			assert.Equal(t, 2*agents, result[client.Swarm](w, w.start("resume", "s", "--json"), 0).Summary.Completed)
		})
	}
}

func TestAnEngineThatStartsForAStopDoesNoWork(t *testing.T) {
	w := newWorld(t, func(r *request) reply { hold(r, nil); return say("never") })
	w.mayCut(8)
	w.swarm(8, "--detach").wait()
	w.untilRequests(8)
	w.killEngine()
	w.ok("stop", "s")
	assert.Equal(t, 8, w.model.Count())
}

func TestStopNeedsNoConfigAndStillCommitsTheWorktree(t *testing.T) {
	pid := filepath.Join(t.TempDir(), "pid")
	w := newWorld(t, steps(sh("touch work; echo $$ > "+pid+"; sleep 9999")))
	w.repository()
	w.swarm(1, "--worktree", "--permission", "yolo", "--detach").wait()
	relative, err := filepath.Rel(w.dir, pid)
	require.NoError(t, err)
	command := w.processIn(relative)
	w.configure("typo = 1")

	w.ok("stop", "s")
	assert.False(t, command.Alive())
	assert.Contains(t, status[client.Swarm](w, "s").Agents[0].Diffstat, "1 file changed")
	assert.Contains(t, w.ok("ls"), "idle")
	w.ok("rm", "s")
}

func TestStopAllLeavesCronsScheduled(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.Prompt() != "over" {
			hold(r, nil)
		}
		return say("done")
	})
	w.mayCut(4)
	w.ok("run", "--session", "idle", "over")
	w.ok("run", "--session", "chat", "--detach", "go")
	w.swarm(2, "--detach").wait()
	w.cronByHand("c", "fire")
	w.ok("cron", "trigger", "c")
	w.untilRequests(5)

	assert.Regexp(t, `^\{"stopped":\["c-[-\d]+","chat","s"\]\}\n$`, w.ok("stop", "--all", "--json"))
	history := w.untilRuns("c", 1)
	assert.Equal(t, client.Aborted, history.Runs[0].Status)
	assert.Equal(t, skeptype.CronActive, history.Status)
	assert.Contains(t, w.skep("stop", "--all").stderr, "Nothing is running")
	assert.Equal(t, 2, w.skep("stop", "--all", "s").code)
}

func TestAnInterruptEndsTheTurnsSwarmAndSparesTasks(t *testing.T) {
	const agents = 8
	w := newWorld(t, func(r *request) reply {
		switch {
		case r.Prompt() == "aside":
			return steps(sh(gate("go")), use("write_file", args{"path": "spared", "content": ""}))(r)
		case !r.IsLead():
			return looping(r)
		}
		return steps(use("agent", args{"prompt": "aside", "run_in_background": true}),
			use("agent_swarm", args{"prompt_template": "{{item}}", "items": items(agents)}))(r)
	})
	w.mayCut(agents)
	w.detach()
	w.untilEachCalls(agents+2, 0)
	require.NoError(t, w.client().Interrupt(w.ctx, "s"))
	ran := w.linesOf("ran")
	w.write("go", "")
	w.skep("wait", "s")
	assert.LessOrEqual(t, w.linesOf("ran"), ran+agents)
	assert.Equal(t, client.Aborted, status[client.Swarm](w, "s.s2").Status)
	assert.True(t, w.exists("spared"))
}

func TestAnInterruptWithNoTurnSparesTheNextPrompt(t *testing.T) {
	var mended atomic.Bool
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		switch {
		case r.IsLead() && r.Last() == "next":
			close(release)
			return say("answered")
		case r.IsLead():
			swarm := use("agent_swarm", args{"prompt_template": "{{item}}", "items": items(2)})
			return steps(swarm, say("they failed"))(r)
		case !mended.Load():
			return fail(400, "no")
		}
		hold(r, release)
		return say("done")
	})
	w.yolo()
	mended.Store(true)
	w.ok("resume", "s.s1", "--detach")
	require.NoError(t, w.client().Interrupt(w.ctx, "s"))
	assert.Equal(t, "answered\n", w.ok("run", "--session", "s", "next"))
}
