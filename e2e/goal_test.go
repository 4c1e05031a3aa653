package e2e

import (
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

// counter adds one line to a file in each turn.
func counter(r *request) reply {
	if r.Messages[len(r.Messages)-1].Role == "tool" {
		return say("One more.\nGOAL MET")
	}
	return sh("echo line >> lines")
}

func (w *world) goal() skeptype.Goal {
	w.Helper()
	goal := status[client.Session](w, "s").Goal
	require.NotNil(w, goal)
	return *goal
}

func (w *world) pursue(flags ...string) *process {
	return w.start(slices.Concat([]string{"run", "--session", "s", "--permission", "yolo", "--json", "--goal"}, flags, []string{"count"})...)
}

func TestAGoalGoesOnThroughAKillAndARateLimitUntilItsCommandPasses(t *testing.T) {
	var limited atomic.Bool
	w := newWorld(t, func(r *request) reply {
		if r.Step() == 6 && !limited.Swap(true) {
			return reply{Status: 429, Problem: "slow down", RetryAfter: time.Second}
		}
		return counter(r)
	})
	w.write(".gitignore", "checks\npid\ngo\n")
	w.repository()
	check := `echo x >> checks; n=$(wc -l < lines); if [ $n = 3 ]; then echo $$ > pid; ` + gate("go") + `; fi; echo "only $n"; [ $n = 5 ]`
	terminal := w.pursue("--verify", check)
	w.processIn("pid")
	require.NoError(t, terminal.Process.Signal(syscall.SIGHUP))
	assert.Contains(t, terminal.wait().stderr, "the goal has no budget")
	w.killEngine()
	shown := w.ok("status", "s")
	assert.Regexp(t, `goal +count\ngoal status +active, after 2 turns`, shown)
	assert.Regexp(t, `last check .* only 2`, shown)
	assert.Contains(t, w.skep("run", "--session", "s", "--verify", "true", "also").stderr, "cannot be held to two at once")
	w.write("go", "")

	ended := result[client.Turn](w, w.start("wait", "s", "--json"), 0)
	assert.Equal(t, skeptype.GoalMet, ended.GoalStatus)
	assert.Equal(t, []int{5, 5, 5}, []int{w.goal().Turns, strings.Count(w.read("lines"), "\n"), strings.Count(w.read("checks"), "\n")})
	assert.True(t, w.goal().LastCheck.Passed && limited.Load())

	assert.Equal(t, []string{"delete lines"}, filesOf(w.undo(0, "undo", "s").Files))
	assert.Nil(t, status[client.Session](w, "s").Goal)
	w.ok("redo", "s")
	assert.Equal(t, skeptype.GoalMet, w.goal().Status)
}

func TestWithNoCommandTheModelSaysHowAGoalEnds(t *testing.T) {
	w := newWorld(t, steps(sh("true"), say("Half way."), sh("true"), say("**GOAL BLOCKED: I need the password.**"), say("GOAL MET")))
	blocked := result[client.Turn](w, w.pursue("--budget-tokens", "1000000"), 1)
	assert.Equal(t, skeptype.GoalBlocked, blocked.GoalStatus)
	assert.Equal(t, "the goal is blocked: I need the password.", blocked.Error)
	assert.Equal(t, skeptype.GoalMet, result[client.Turn](w, w.start("resume", "s", "--json", "It is hunter2"), 0).GoalStatus)
	assert.Equal(t, 3, w.goal().Turns)
}

func TestThreeTurnsWithNoCallBlockAGoal(t *testing.T) {
	w := newWorld(t, func(*request) reply { return say("GOAL MET") })
	ended := result[client.Turn](w, w.pursue("--verify", "false"), 1)
	assert.Contains(t, ended.Error, "blocked: 3 turns in a row made no tool call")
	assert.Equal(t, 3, w.model.Count())

	w.prompt("s", "an ordinary prompt")
	w.ok("resume", "s")
	assert.Equal(t, 5, w.model.Count(), "neither took the goal up")
	assert.Equal(t, 1, w.skep("resume", "s", "--goal").code)
	assert.Equal(t, 6, w.goal().Turns)
}

func TestABudgetPausesAGoalAndALargerOneFinishesIt(t *testing.T) {
	w := newWorld(t, counter)
	ended := result[client.Turn](w, w.pursue("--verify", "[ $(wc -l < lines) = 12 ]", "--budget-tokens", "20000"), 1)
	assert.Equal(t, skeptype.GoalPaused, ended.GoalStatus)
	assert.Contains(t, w.goal().Reason, "a larger --budget-tokens")
	w.ok("resume", "s", "--budget-tokens", "9000000")
	assert.Equal(t, skeptype.GoalMet, w.goal().Status)
}

func TestAGoalWhoseCallsAreAllRefusedIsBlocked(t *testing.T) {
	w := newWorld(t, counter)
	ended := result[client.Turn](w, w.start("run", "--json", "--goal", "--verify", "test -e lines", "count"), 1)
	assert.Equal(t, skeptype.GoalBlocked, ended.GoalStatus)
	assert.Equal(t, 3, ended.RefusedCalls)
}
