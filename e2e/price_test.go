package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/standin"
	"github.com/skep/skep/skeptype"
)

// The catalogue has these prices for both claude-sonnet-5-6 and gpt-6.2-sol.
var listPrice = skeptype.Price{Input: 2, Cached: 0.10, CacheWrite: 2.50, Output: 10, Currency: skeptype.USD}

// newCachingWorld has a provider that caches, and a model that the catalogue knows. Each agent reads a page of a file
// of its own at every step but the last. Over Chat the model is Claude behind a gateway.
func newCachingWorld(t testing.TB, protocol string, agents, steps int, readTime time.Duration) *world {
	w := newWorld(t, func(r *request) reply {
		next := use("read_file", args{"path": itemOf(r), "offset": 20*r.Step() + 1, "limit": 20})
		if r.Step() == steps-1 {
			next = say("done")
		}
		next.Reasoning = fmt.Sprint("I am at step ", r.Step(), " of ", itemOf(r))
		return next
	})
	name := map[bool]string{true: "gpt-6.2-sol", false: "claude-sonnet-5-6"}[protocol == "responses"]
	w.env = append(w.env, "SKEP_PROTOCOL="+protocol, "SKEP_MODEL="+name)
	w.model.Behave(standin.Provider{CachesPrefixes: true, NeedsCacheMarks: protocol == "chat", ReadTime: readTime})
	for _, item := range items(agents) {
		w.write(item, strings.Repeat(item+" has a line of about eighty characters, as source files often do in fact\n", 20*steps))
	}
	return w
}

func TestASwarmPaysForItsPrefixOnceAndReportsItsCost(t *testing.T) {
	for _, protocol := range protocols {
		t.Run(protocol, func(t *testing.T) {
			w := newCachingWorld(t, protocol, 6, 2, 300*time.Millisecond)
			running := w.swarm(6, "--out", "out.csv")
			swarm, bill := result[client.Swarm](w, running, 0), w.model.Bill()
			assert.Len(t, slices.DeleteFunc(slices.Clone(bill), func(c standin.Charge) bool { return c.Cached > 0 }), 1)
			assert.InEpsilon(t, bill.Cost(listPrice), swarm.Usage.Cost, 1e-9)
			assert.Regexp(t, `tokens; 8\d% cached; cost \$0\.0\d+\n`, running.wait().stderr)
			assert.Regexp(t, `written to the cache.*cost \$0\.0`, w.ok("status", "s"))
			assert.Regexp(t, `,cost,cost_usd\n.*,0\.00\d+\n`, w.read("out.csv"))
		})
	}
}

func TestThePrefixOutlastsAChangeOfModeAndServesTheSummary(t *testing.T) {
	w := newWorld(t, func(r *request) reply { return say("answer %d", r.Step()) }).with("SKEP_PROTOCOL=messages")
	w.model.Behave(standin.Provider{CachesPrefixes: true})
	for _, mode := range []string{"manual", "plan", "yolo"} {
		w.ok("run", "--session", "s", "--permission", mode, "go")
	}
	require.NoError(t, w.client().Compact(w.ctx, "s"))
	w.ok("wait", "s")
	bill := w.model.Bill()
	require.Len(t, bill, 4)
	assert.True(t, summarising(w.lastRequest()))
	for i := 1; i < len(bill); i++ {
		assert.Equal(t, bill[i-1].Input, bill[i].Cached, "request %d", i)
	}
}

func TestABudgetOfMoneyNeedsAPriceAndStopsASwarmResumably(t *testing.T) {
	w := newWorld(t, steps(say("done")))
	refused := w.swarm(6, "--budget", "0.01").wait()
	assert.Equal(t, 2, refused.code)
	assert.Contains(t, refused.stderr, "scripted has no known price")

	w.model.Behave(standin.Provider{ReplyTime: 200 * time.Millisecond, Pages: map[string]string{
		"/api.json": `{"own":{"api":"` + w.model.URL() + `","models":{"scripted":{"cost":{"input":3,"output":3}}}}}`,
	}})
	w.env = append(w.env, "SKEP_MODELS_URL="+strings.TrimSuffix(w.model.URL(), "v1")+"api.json")
	assert.Regexp(t, `scripted +chat +\? +\? +\? +\? `, w.ok("models"))
	listed := parse[[]skeptype.Model](t, w.ok("models", "--refresh", "--json"))
	assert.Equal(t, &skeptype.Price{Input: 3, Cached: 3, CacheWrite: 3, Output: 3, Currency: "USD"}, listed[0].Price)

	swarm := result[client.Swarm](w, w.swarm(6, "--budget", "0.01"), 1)
	assert.Contains(t, swarm.Error, "of its budget of $0.010: resume it with a larger --budget")
	assert.InDelta(t, 0.015, swarm.Usage.Cost, 0.005, "the first wave is held back too")
	assert.Equal(t, 6, result[client.Swarm](w, w.start("resume", "s", "--budget", "1", "--json"), 0).Summary.Completed)
	w.ok("resume", "s.0", "--model", "unpriced", "--budget", "none", "more")
}

func TestFlexCostsHalfAndItsShortageHoldsUpNoOtherWork(t *testing.T) {
	var hasRoom atomic.Bool
	w := newWorld(t, func(r *request) reply {
		if r.Flex && !hasRoom.Load() {
			return reply{Status: http.StatusTooManyRequests, Code: "flex_unavailable", Problem: "No room."}
		}
		return say("done")
	}).with("SKEP_PROTOCOL=responses", "SKEP_MODEL=gpt-6.2-sol")
	running := w.swarm(2, "--flex", "--effort", "low")
	w.untilRequests(2)
	full := result[client.Turn](w, w.start("run", "--json", "go"), 0)
	w.until("an agent waits", func() bool {
		return strings.Contains(status[client.Swarm](w, "s").WaitingFor, "flex tier")
	})
	hasRoom.Store(true)
	swarm := result[client.Swarm](w, running, 0)
	assert.Equal(t, "low", w.lastRequest().Effort)
	assert.InEpsilon(t, w.model.Bill().Cost(listPrice), swarm.Usage.Cost+full.Usage.Cost, 1e-9)
	assert.InEpsilon(t, float64(swarm.Usage.InputTokens)*listPrice.Input/2e6, swarm.Usage.Cost, 0.01)
}

func TestAnAgentsBudgetOfMoneyStopsOnlyTheAgentThatSpendsIt(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if itemOf(r) == "item0" {
			return use("read_file", args{"path": "file", "limit": r.Step() + 1})
		}
		return say("done")
	}).with("SKEP_MODEL=claude-sonnet-5-6")
	w.write("file", "text")
	swarm := result[client.Swarm](w, w.swarm(2, "--agent-budget", "0.02"), 3)
	assert.Equal(t, []client.Status{client.Failed, client.Completed}, statuses(swarm))
	assert.Contains(t, swarm.Agents[0].Error, "budget of $0.020")
	assert.InDelta(t, 0.025, swarm.Agents[0].Usage.Cost, 0.005)
}

func TestACronsFireKeepsItsTierAndItsBudgetOfMoney(t *testing.T) {
	w := newWorld(t, func(r *request) reply { return use("read_file", args{"path": "file", "limit": r.Step() + 1}) }).
		with("SKEP_PROTOCOL=responses", "SKEP_MODEL=gpt-6.2-sol")
	w.write("file", "text")
	w.cron("create", "go", "--id", "c", "--at", "+0s", "--flex", "--budget", "0.01")
	assert.Contains(t, w.untilRuns("c", 1).Runs[0].Error, "budget of $0.010")
	assert.True(t, w.lastRequest().Flex)
	assert.InDelta(t, 0.0125, w.model.Bill().Cost(listPrice), 0.0025)
}
