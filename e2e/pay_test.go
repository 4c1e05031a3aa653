//go:build slow

package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/standin"
)

// pastHeartbeatTimeout is longer than Temporal waits for an activity's sign of life.
const pastHeartbeatTimeout = 35 * time.Second

func TestTheMainJobAtARealModelsPaceIsBilledForItsWork(t *testing.T) {
	const packages = 12
	w := newWorld(t, func(r *request) reply {
		switch {
		case r.IsLead() && r.Step() == 0:
			return use("agent_swarm", args{"prompt_template": "{{item}}", "items": items(packages), "worktree": true})
		case r.IsLead():
			return say("%d done", parse[client.Swarm](t, r.Last()).Summary.Completed)
		}
		return steps(use("write_file", args{"path": itemOf(r), "content": "reviewed"}), say("done"))(r)
	})
	w.model.Behave(standin.Provider{ReplyTime: 8 * time.Second, MaxCalls: 4, CachesPrefixes: true})
	w.repository()

	turn := result[client.Turn](w, w.start("run", "--session", "s", "--swarm", "--permission", "auto", "--json",
		"Review each package"), 0)
	bill := w.model.Bill()
	assert.Equal(t, "12 done", turn.Output)
	assert.Len(t, bill.Of(standin.Answered), 2+2*packages)
	assert.NotEmpty(t, bill.Of(standin.Refused), "the limit was met")
	assert.Equal(t, bill.Total(), tokensOf(turn.Usage))
	assert.Positive(t, turn.Usage.CachedTokens)
	assert.Len(t, result[client.Merge](w, w.start("merge", "s.s1", "--json"), 0).Merged, packages)
}

func TestACallAndAQueueOutlastTheHeartbeatTimeout(t *testing.T) {
	w := newWorld(t, steps(say("done")))
	w.model.Behave(standin.Provider{ReplyTime: pastHeartbeatTimeout, MaxCalls: 1})
	w.configure(`stall_timeout = "10s"`)
	assert.Equal(t, 2, result[client.Swarm](w, w.swarm(2), 0).Summary.Completed)
	assert.Len(t, w.model.Bill().Of(standin.Answered), 2)
}

func TestASilentQueueIsNeitherAStallNorWork(t *testing.T) {
	w := newWorld(t, steps(say("done")))
	w.model.Behave(standin.Provider{ReplyTime: 4 * time.Second, Slots: 1})
	w.configure(`stall_timeout = "12s"`)
	assert.Equal(t, 6, result[client.Swarm](w, w.swarm(6, "--timeout", "12s"), 0).Summary.Completed)
	assert.Equal(t, 6, w.model.Count())
}

func TestALimitOnTokensIsWaitedOut(t *testing.T) {
	w := newWorld(t, steps(say("done")))
	w.model.Behave(standin.Provider{TokensPerMinute: 30_000, HidesLimits: true})
	assert.Equal(t, 24, result[client.Swarm](w, w.swarm(24), 0).Summary.Completed)
	assert.NotEmpty(t, w.model.Bill().Of(standin.Refused))
}

func TestACallOutlivesItsAttempt(t *testing.T) {
	for name, disturb := range map[string]func(*world){
		"a sleep longer than the stall and heartbeat timeouts": func(w *world) {
			w.mayLog("") // Temporal finds all its timers late
			engine := w.engine().Process
			require.NoError(w, engine.Freeze(w.ctx))
			w.passing(time.Now().Add(pastHeartbeatTimeout))
			engine.Signal(syscall.SIGCONT)
		},
		"Temporal gives up on the attempt": func(w *world) {
			require.NoError(w, w.operator().Revive(w.ctx, "s", time.Now()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			release := make(chan struct{})
			w := newWorld(t, func(r *request) reply { hold(r, release); return say("done") })
			w.configure(`stall_timeout = "30s"`)
			w.ok("run", "--session", "s", "--detach", "go")
			w.untilRequests(1)
			disturb(w)
			w.passing(time.Now().Add(7 * time.Second)) // in which the attempt's next heartbeat tells it so
			close(release)
			assert.Equal(t, "done\n", w.ok("wait", "s"))
			assert.Equal(t, 1, w.model.Count())
		})
	}
}

func TestCallsThatAreCutOffSpendTheBudget(t *testing.T) {
	t.Run("by the provider", func(t *testing.T) {
		w := newWorld(t, func(*request) reply { return reply{Text: "half a rep", Cut: true} })
		assert.Contains(t, result[client.Turn](w,
			w.start("run", "--session", "s", "--json", "--budget-tokens", "1000", "go"), 1).Error,
			"in calls that were cut off")
		assert.Equal(t, 1, w.model.Count())
		assert.InEpsilon(t, w.model.Bill().Total().Input, status[client.Session](w, "s").CutOffTokens, 0.25)
	})
	t.Run("by a kill", func(t *testing.T) {
		w := newWorld(t, func(r *request) reply { hold(r, nil); return say("never") })
		w.mayCut(1)
		running := w.swarm(1, "--agent-budget-tokens", "100")
		w.untilRequests(1)
		w.killEngine()
		assert.Contains(t, result[client.Swarm](w, running, 1).Agents[0].Error, "in calls that were cut off")
		assert.Equal(t, 1, w.model.Count())
	})
}

func TestABudgetStaysSpentWithoutItsMeter(t *testing.T) {
	w := newWorld(t, steps(use("todo", args{"todos": []string{}}), say("done")))
	result[client.Swarm](w, w.swarm(8, "--concurrency", "1", "--budget-tokens", "5000"), 1)
	calls := w.model.Count()
	require.NoError(t, os.Truncate(w.stored("s/usage/local"), 0))
	assert.Contains(t, w.skep("resume", "s").stderr, "a larger --budget-tokens")
	assert.Equal(t, calls, w.model.Count())
	w.ok("resume", "s", "--budget-tokens", "1000000")
}

func TestARunawayReplyFailsItsAgentAndIsNotAskedForAgain(t *testing.T) {
	w := newWorld(t, steps(say("%s", strings.Repeat("again ", 1<<20))))
	w.model.Behave(standin.Provider{ReplyTime: 20 * time.Second})
	w.mayCut(1)
	assert.Contains(t, result[client.Swarm](w, w.swarm(1), 1).Agents[0].Error, "the reply went on past 2000 KB")
	assert.Equal(t, 1, w.model.Count())
}

func TestRepliesOfNoUseAreCountedToo(t *testing.T) {
	w := newWorld(t, func(*request) reply { return reply{} })
	w.mayRepeat(4) // each empty reply is asked for three times
	turn := result[client.Turn](w, w.start("run", "--json", "go"), 1)
	swarm := result[client.Swarm](w, w.swarm(1), 1)
	assert.Equal(t, w.model.Bill().Total().Input, turn.Usage.InputTokens+swarm.Usage.InputTokens)
}

func TestAnEngineThatIsStoppedLetsItsCallsEnd(t *testing.T) {
	w := newWorld(t, steps(use("glob", args{"pattern": "a"}), say("done")))
	w.model.Behave(standin.Provider{ReplyTime: 5 * time.Second})
	w.swarm(4, "--detach").wait()
	w.untilRequests(4)
	w.ok("engine", "stop")
	w.ok("wait", "s")
	assert.Equal(t, 8, w.model.Count())
}

func TestALimitOnTokensThatHeadersGiveIsKeptTo(t *testing.T) {
	w := newWorld(t, steps(say("done")))
	w.model.Behave(standin.Provider{TokensPerMinute: 30_000})
	assert.Equal(t, 20, result[client.Swarm](w, w.swarm(20, "--concurrency", "4"), 0).Summary.Completed)
	assert.Greater(t, w.model.Bill().Total().Input, 30_000)
	assert.Empty(t, w.model.Bill().Of(standin.Refused))
}
