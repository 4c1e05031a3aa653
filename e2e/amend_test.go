package e2e

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

// swarmOf is swarm, for the items that are given as words.
func (w *world) swarmOf(words string, flags ...string) *process {
	return w.startWith(strings.ReplaceAll(words, " ", "\n"),
		slices.Concat([]string{"swarm", "--id", "s", "--json", "--template", "{{item}}", "--items", "-"}, flags)...)
}

// roster gives each agent of a report as ID=ITEM.
func roster(swarm client.Swarm) string {
	var all []string
	for _, agent := range swarm.Agents {
		all = append(all, string(agent.AgentID)+"="+agent.Item)
	}
	return strings.Join(all, " ")
}

func (w *world) untilSwarm(what string, holds func(client.Swarm) bool) {
	w.Helper()
	w.until(what, func() bool { return holds(status[client.Swarm](w, "s")) })
}

func TestARunningSwarmIsAmended(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		if strings.HasPrefix(r.Prompt(), "slow") {
			hold(r, release)
		}
		return say("did %s", r.Prompt())
	})
	var (
		mu       sync.Mutex
		snapshot skeptype.Snapshot
	)
	subscription := w.client().Subscribe("s", func(event client.Event) {
		mu.Lock()
		defer mu.Unlock()
		snapshot = snapshot.Apply(event)
	}, skeptype.TopicAgents)
	defer subscription.Close()
	w.mayCut(3)
	running := w.swarmOf("a slow1 slow2 b c", "--concurrency", "2")
	w.untilRequests(3)
	require.NoError(t, subscription.Sync(w.ctx))

	refused := w.swarmOf("new c slow2 a").wait()
	assert.Equal(t, 2, refused.code)
	assert.Contains(t, refused.stderr, "1 row added: new\n  2 rows removed: slow1, b\nWith --amend, it would keep 3 rows")
	result[client.Swarm](w, w.swarmOf("new c slow2 a", "--amend", "--detach"), 0)
	w.untilSwarm("the removed agent's slot has served the others", func(s client.Swarm) bool { return s.Summary.Completed == 3 })
	w.killEngine()
	close(release)

	ended := result[client.Swarm](w, running, 0)
	assert.Equal(t, "s.5=new s.4=c s.2=slow2 s.0=a", roster(ended))
	assert.Equal(t, []client.ID{"s.1"}, ended.Superseded)
	assert.Equal(t, client.Aborted, status[client.Agent](w, "s.1").Status)
	assert.Empty(t, w.asked("b"))
	assert.Len(t, w.asked("a"), 1)
	require.NoError(t, subscription.Sync(w.ctx))
	subscription.Close()
	assert.Equal(t, roster(ended), roster(*snapshot.Swarm))
}

func TestAChangedCheckIsTriedWithNoModel(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if strings.Contains(r.Last(), "has been changed since") {
			return sh("echo good > " + itemOf(r))
		}
		return steps(sh("echo " + itemOf(r) + " > " + itemOf(r)))(r)
	})
	w.repository()
	flags := func(check string, more ...string) []string {
		return append([]string{"--worktree", "--permission", "auto", "--verify", check}, more...)
	}
	first := result[client.Swarm](w, w.swarmOf("good poor good2", flags(`test "$SKEP_ITEM" != good2`)...), 3)
	assert.Equal(t, []client.Status{client.Completed, client.Completed, client.Failed}, statuses(first))
	calls := w.model.Count()

	amended := result[client.Swarm](w, w.swarmOf("good poor good2", flags(`grep good "$SKEP_ITEM"`, "--amend")...), 0)
	assert.Equal(t, roster(first), roster(amended))
	require.Equal(t, calls+2, w.model.Count())
	assert.Equal(t, "poor", itemOf(w.lastRequest()))
	assert.Equal(t, first.Agents[0].Output, amended.Agents[0].Output)
}

func TestARunningSwarmIsSteered(t *testing.T) {
	release := make(chan struct{})
	var mended atomic.Bool
	w := newWorld(t, func(r *request) reply {
		if r.Prompt() == "broken" && !mended.Load() {
			return fail(400, "no")
		} else if strings.HasPrefix(r.Prompt(), "slow") {
			hold(r, release)
		}
		return say("%s by %s", r.Last(), r.Model)
	})
	running := w.swarmOf("quick broken slow1 slow2 slow3 other", "--concurrency", "1")
	w.untilRequests(3)
	counts := func() []int {
		now := status[client.Swarm](w, "s")
		return []int{now.Summary.Completed, now.Summary.Failed, now.Running + now.Waiting, now.Queued}
	}
	assert.Equal(t, []int{1, 1, 1, 3}, counts())

	mended.Store(true)
	w.ok("resume", "s.1", "--detach", "again")
	w.ok("resume", "s", "--redo", `.item == "quick"`, "--model", "better", "--detach", "once more")
	assert.Equal(t, []int{0, 0, 1, 5}, counts(), "they wait for their turn in the window")
	assert.Equal(t, 3, w.model.Count())

	w.ok("resume", "s", "--concurrency", "3", "--detach")
	w.untilRequests(7)
	assert.Equal(t, []int{2, 0, 3, 1}, counts())
	w.ok("resume", "s", "--budget-tokens", "1", "--detach")
	close(release)
	ended := result[client.Swarm](w, running, 1)
	assert.Equal(t, "once more by better", ended.Agents[0].Output)
	assert.Regexp(t, `(?s)^again.* by scripted$`, ended.Agents[1].Output)
	assert.Contains(t, ended.Agents[5].Error, "of its budget of 1")
}

func TestAPilotIsFinishedReadAndGivenASecondPass(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		switch {
		case r.Prompt() == "bad":
			return fail(400, "no such thing")
		case strings.HasPrefix(r.Prompt(), "confirm"), r.IsLead():
			return say("ok")
		}
		return say(`{"found":[{"title":"%s leak"},{"title":"shared"}]}`, r.Prompt())
	})
	w.write("schema.json", "{}")
	pilot := result[client.Swarm](w, w.swarmOf("a b bad", "--limit", "1", "--schema", "schema.json"), 0)
	assert.InDelta(t, 2*pilot.TokensUsed, pilot.Projection.Tokens.Likely, 0)
	assert.Regexp(t, `s +swarm +idle +piloted 1/3 `, w.ok("ls"))
	w.ok("resume", "s")
	assert.Equal(t, 1, w.model.Count(), "a plain resume only retries")

	assert.Equal(t, 3, w.skep("resume", "s", "--all").code)
	assert.Regexp(t, `s +swarm +idle +partial_failure 2/3 `, w.ok("ls"))
	assert.Equal(t, "bad\n", w.ok("status", "s", "--failed", "--jq", ".agents[].item"))
	assert.Equal(t, "[3,false]\n", w.ok("status", "s", "--summary", "--jq", `[.total, has("agents")]`))

	second := w.start("swarm", "--json", "--from", "s", "--select", ".data.found[]", "--template", "confirm {{title}}")
	assert.Len(t, result[client.Swarm](w, second, 0).Agents, 3)
	assert.Len(t, w.asked("confirm b leak"), 1)
	assert.Contains(t, second.wait().stderr, "nothing is selected from 1 item of s that did not complete")

	skep := w.client()
	for _, question := range []string{"which leak?", "and why?"} {
		receipt, err := skep.Send(w.ctx, client.Prompt{Settings: w.settings(), Session: "s.session", Text: question})
		require.NoError(t, err)
		w.until("the lead has answered", func() bool {
			said, _ := skep.Conversation(w.ctx, receipt.ID, client.Conversation{})
			return len(said.Messages) > 0 && said.Messages[len(said.Messages)-1].Content == "ok" && !said.InTurn &&
				len(said.Unread) == 0
		})
	}
	assert.Contains(t, w.lastRequest().Prompt(), `"title":"b leak"`)
	assert.Contains(t, w.lastRequest().Prompt(), "no such thing")
	assert.Equal(t, "and why?", w.lastRequest().Last(), "it is not told twice")
}

func TestAttachingToAPilotLeavesItsLimit(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		hold(r, release)
		return say("done")
	})
	w.mayCut(1)
	w.swarm(4, "--concurrency", "1", "--detach").wait()
	w.untilRequests(1)
	w.ok("stop", "s")
	for range 2 {
		assert.NotContains(t, w.swarm(4, "--limit", "1", "--detach").wait().stderr, "keeps its limit")
	}
	w.ok("resume", "s", "--concurrency", "4", "--detach")
	close(release)
	assert.Equal(t, 1, result[client.Swarm](w, w.start("wait", "s", "--json"), 3).Summary.Completed)
}

func TestALargerBudgetRestartsAHaltedSwarmThatStillRuns(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		if r.Prompt() == "slow" {
			hold(r, release)
		}
		return say("done")
	})
	running := w.swarmOf("slow a b c", "--concurrency", "1")
	w.untilRequests(1)
	w.ok("resume", "s", "--concurrency", "2", "--budget-tokens", "1", "--detach")
	w.untilSwarm("it has halted", func(s client.Swarm) bool { return s.Summary.Aborted > 0 })
	result[client.Swarm](w, w.swarmOf("slow a b c", "--budget-tokens", "1000000", "--detach"), 0)
	close(release)
	assert.Equal(t, client.Completed, result[client.Swarm](w, running, 3).Agents[3].Status)
}

func TestARefusalOutlastsAChangedCheck(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.Step()%2 == 0 {
			return use("write_file", args{"path": "made", "content": "x"})
		}
		return say("{}")
	})
	w.write("schema.json", "{}")
	result[client.Swarm](w, w.swarm(1), 4)
	result[client.Swarm](w, w.swarm(1, "--amend", "--schema", "schema.json"), 4)
	w.ok("resume", "s", "--permission", "auto")
	assert.Equal(t, "x", w.read("made"))
}
