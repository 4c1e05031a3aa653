package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/wire"
)

// swarmWith has an agent for each error. An empty one completed.
func swarmWith(errors ...string) *client.Swarm {
	swarm := &client.Swarm{SwarmID: "s", Status: client.PartialFailure}
	for i, failure := range errors {
		agent := client.SwarmAgent{Item: fmt.Sprint("m", i), Agent: client.Agent{AgentID: wire.MemberID("s", i)}}
		agent.Status, agent.Error = client.Failed, strings.ReplaceAll(failure, "ITEM", agent.Item)
		if failure == "" {
			agent.Status, agent.Output = client.Completed, "An answer\nof two lines."
		}
		wire.CountAgent(&swarm.Summary, agent.Status)
		swarm.Agents = append(swarm.Agents, agent)
	}
	return swarm
}

func TestFailuresAreGroupedByCauseWithTheCauseFirst(t *testing.T) {
	check := func(output string) string {
		return wire.FailedCheck + "The check `npm test` failed (exit code 1).\n> app test ITEM\n" + output + "\nNode.js v20"
	}
	swarm := swarmWith("HTTP 400", check("Error: no dep in src/ITEM.js:12 (0.31s)"), "", "HTTP 500",
		check("Error: no dep in src/ITEM.js:7 (1.4s)"), check("TypeError: x is no function"))
	assert.Equal(t, []string{
		"✗ Error: no dep in src/m1.js:12 (0.31s) · The check `npm test` failed (exit code 1)", "  2 agents: s.1 (m1), s.4 (m4)",
		"✗ HTTP 400", "  1 agent: s.0 (m0)",
		"✗ HTTP 500", "  1 agent: s.3 (m3)",
		"✗ TypeError: x is no function · The check `npm test` failed (exit code 1)", "  1 agent: s.5 (m5)",
	}, newScreen().failureLines(swarm))
}

func TestTheClosingReportFitsAScreenAndAPipeGetsItWhole(t *testing.T) {
	var errors []string
	for i := range 3000 {
		errors = append(errors, "", fmt.Sprintf("cause %c%s", 'a'+i%26, strings.Repeat(" and more", 100)))
	}
	report := client.Report{Swarm: swarmWith(errors...)}
	terminal, pipe := newScreen(), newScreen()
	terminal.outTerm = true
	assert.Equal(t, exitPartial, terminal.printEnd(t.Context(), nil, report, workOptions{}, ""))
	assert.Less(t, terminal.linesOf(terminal.stdout.String()+terminal.stderr.String()), terminal.height())
	assert.Contains(t, terminal.stdout.String(), "for all 3000 answers, whole: skep wait s | less")
	assert.Contains(t, terminal.stderr.String(), "and 22 other causes: skep status s --failed")

	assert.Equal(t, exitPartial, pipe.printEnd(t.Context(), nil, report, workOptions{}, ""))
	assert.Equal(t, 6000, strings.Count(pipe.stdout.String(), "## m"))
}

func TestASpentBudgetIsFollowedByACommandThatCanWork(t *testing.T) {
	const spent = "s has spent $1 of its budget of $1: resume it with a larger --budget"
	s, swarm := newScreen(), swarmWith(spent)
	swarm.Status, swarm.Error = client.Aborted, "agent s.0 failed: "+spent
	assert.Equal(t, exitFailed, s.printEnd(t.Context(), nil, client.Report{Swarm: swarm}, workOptions{}, ""))
	assert.Equal(t, 1, strings.Count(s.stderr.String(), spent))
	assert.Contains(t, s.stderr.String(), "To go on: skep resume s --budget MORE\n")
}

func TestACauseIsNotCountedExactlyFromSomeOfTheAgents(t *testing.T) {
	swarm := swarmWith("bad", "bad")
	swarm.Summary.Failed, swarm.Omitted = 9, 7
	assert.Regexp(t, "at least 2 agents: .*\n✗ 9 in all", strings.Join(newScreen().failureLines(swarm), "\n"))
}
