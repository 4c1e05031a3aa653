//go:build slow

package e2e

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

func TestASwarmTooLargeToListIsCountedStreamedAndPruned(t *testing.T) {
	const size = client.ViewedAgents + 50
	var mended atomic.Bool
	w := newWorld(t, func(r *request) reply {
		if (r.Prompt() == "item500" || r.Prompt() == "item1040") && !mended.Load() {
			return fail(400, "no")
		}
		return say("the answer to %s", r.Prompt())
	})
	w.mayCut(32)
	running := w.swarm(size, "--concurrency", "32", "--out", "out.csv")
	w.untilRequests(size / 2)
	w.killEngine()
	report := result[client.Swarm](w, running, 3)
	require.Len(t, report.Agents, size)
	assert.Equal(t, "the answer to item1049", report.Agents[size-1].Output)
	assert.Equal(t, skeptype.Summary{Completed: size - 2, Failed: 2}, report.Summary)
	assert.Zero(t, report.Omitted)
	assert.Equal(t, size+1, w.linesOf("out.csv"))
	assert.Equal(t, size, strings.Count(w.skep("wait", "s").stdout, "## item"))
	assert.Equal(t, "item500\nitem1040\n", w.ok("status", "s", "--failed", "--jq", ".agents[].item"))

	lent := w.lent("swarm_status", args{"swarm_id": "s"})
	assert.Less(t, len(lent), 40_000)
	assert.Contains(t, lent, "s.1040")
	assert.Contains(t, lent, `"omitted":922`)
	assert.Contains(t, w.lent("swarm_status", args{"swarm_id": "s", "from": 1045}), "the answer to item1049")

	completed := func() string { return w.ok("status", "s", "--summary", "--jq", ".summary.completed") }
	w.ok("rm", "s.1040")
	assert.Equal(t, "1\n", w.ok("status", "s", "--summary", "--jq", ".summary.failed"), "a removal counts")
	mended.Store(true)
	w.ok("resume", "s.500")
	assert.True(t, strings.Contains(w.read("out.csv"), "the answer to item500"), "the results file has it at once")
	assert.Equal(t, "1049\n", completed(), "an agent that is resumed alone counts")
	assert.Equal(t, size, result[client.Swarm](w, w.start("resume", "s", "--json"), 0).Summary.Completed)

	w.untilClosed(report.SessionID)
	before := databaseMegabytes(t, w.home)
	assert.JSONEq(t, `{"removed":["s"]}`, w.ok("prune", "--older-than", "0s", "--json"))
	assert.Less(t, databaseMegabytes(t, w.home), before/5)
	assert.Equal(t, "the answer to more\n", w.ok("run", "more"))
}

func TestLsListsTheNewestFirstUpToItsLimit(t *testing.T) {
	w := newWorld(t, echo)
	for _, id := range []string{"a", "c", "b", "d"} {
		w.ok("run", "--session", id, id)
	}
	w.ok("rm", "d")
	ls := func(flags ...string) (ids string) {
		for _, session := range parse[[]client.Session](t, w.ok(append([]string{"ls", "--json"}, flags...)...)) {
			ids += string(session.SessionID)
		}
		return ids
	}
	assert.Equal(t, "bc", ls("--limit", "2"))
	assert.Equal(t, "bca", ls())
	assert.Equal(t, 2, w.skep("ls", "--limit", "-1").code)
}
