package swarm

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/skep/skep/internal/session/sessiontest"
	"github.com/skep/skep/internal/standin/property"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/items"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// amendment asks for a template over a table, or over lines if the template names no column.
func amendment(t require.TestingT, template, source string) Request {
	list, err := items.Parse("-", source, items.Template(template))
	require.NoError(t, err)
	jobs, err := Expand(template, list)
	require.NoError(t, err)
	return Request{Jobs: jobs, Columns: list.Columns, Amend: true}
}

func compareWith(t *testing.T, s sessiontest.Session, request Request) *comparison {
	stored, err := plan.File(s.Home, swarmID).Require()
	require.NoError(t, err)
	c, err := plannerOf(s).compare(stored, request)
	require.NoError(t, err)
	return c
}

// repeat asks for the swarm again, and does what its workflow would. It returns the agents that it has launched.
func repeat(t *testing.T, s sessiontest.Session, request Request) (launched []wire.AgentInput) {
	next, err := compareWith(t, s, request).again(t.Context())
	require.NoError(t, err)
	survey, err := Survey(t.Context(), s.Run(swarmID), wire.SurveyRequest{Seen: next.input.Seen, Limit: next.input.Size})
	require.NoError(t, err)
	for from := 0; from < survey.End; {
		page, err := NextAgents(s.Home, swarmID, wire.PageRequest{From: from, Seen: next.input.Seen, Limit: next.input.Size})
		require.NoError(t, err)
		from += len(page)
		for _, entry := range page {
			if entry.Agent != nil {
				launched = append(launched, *entry.Agent)
				end(t, s, entry.Agent.ID, wire.Outcome{Status: skeptype.Completed})
			}
		}
	}
	return launched
}

func end(t *testing.T, s sessiontest.Session, id skeptype.ID, outcome wire.Outcome) {
	outcome.Output, outcome.Tally.Usage = wire.InlineText("answer"), wire.Usage{Input: 1000}
	s.Start(t, id)
	s.End(t, id, outcome)
}

func promptsOf(agents []wire.AgentInput) (prompts []string) {
	for _, agent := range agents {
		prompts = append(prompts, agent.Prompt.Excerpt)
	}
	return prompts
}

func rosterOf(report skeptype.Swarm) string {
	var all []string
	for _, agent := range report.Agents {
		_, number, _ := wire.Member(agent.AgentID)
		all = append(all, fmt.Sprintf("%d:%s#%d", agent.Index, agent.Item, number))
	}
	return strings.Join(all, " ")
}

// ranSwarm has completed all of a request.
func ranSwarm(t *testing.T, request Request) sessiontest.Session {
	s := planSwarm(t, request)
	repeat(t, s, request)
	return s
}

func TestThroughAnyAmendmentsEachPromptRunsOnceUnderOneID(t *testing.T) {
	s := sessiontest.New(t)
	property.Check(t, func(r *rapid.T) {
		require.NoError(r, store.Of(s.Home, swarmID).At("work").RemoveAll())
		_, err := plannerOf(s).Plan(t.Context(), swarmID, Request{})
		require.NoError(r, err)
		ids := map[string]skeptype.ID{}
		for range rapid.IntRange(1, 3).Draw(r, "amendments") {
			verb := rapid.SampledFrom([]string{"fix ", "port "}).Draw(r, "verb")
			rows := rapid.SliceOfNDistinct(rapid.StringMatching("[a-e]"), 1, 4, rapid.ID).Draw(r, "rows")
			for _, agent := range repeat(t, s, amendment(r, verb+"{{item}}", strings.Join(rows, "\n"))) {
				require.NotContains(r, ids, agent.Prompt.Excerpt)
				ids[agent.Prompt.Excerpt] = agent.ID
			}
			report := statusOf(t, s)
			require.Len(r, report.Agents, len(rows))
			require.Equal(r, 1000*len(ids), report.TokensUsed)
			for i, agent := range report.Agents {
				require.Equal(r, fmt.Sprint(i, rows[i], ids[verb+rows[i]], skeptype.Completed),
					fmt.Sprint(agent.Index, agent.Item, agent.AgentID, agent.Status))
			}
		}
	})
}

func TestACellThatNoPromptUsesChangesForFree(t *testing.T) {
	s := ranSwarm(t, amendment(t, "fix {{name}}", "name,owner\na,ann\nb,bob"))
	assert.Empty(t, repeat(t, s, amendment(t, "fix {{name}}", "size,Name,owner\n1,b,eve\n2,a,ann")))
	report := statusOf(t, s)
	assert.Equal(t, "0:b#1 1:a#0", rosterOf(report))
	assert.Equal(t, map[string]string{"size": "1", "Name": "b", "owner": "eve"}, report.Agents[0].Fields)
}

func TestACheckIsTriedAgainWhereACellThatItCouldReadHasChanged(t *testing.T) {
	before, now := amendment(t, "fix {{name}}", "name,want\na,1\nb,2"), amendment(t, "fix {{name}}", "name,want\na,1\nb,3")
	before.Verify, now.Verify = "check $SKEP_ITEM_WANT", "check $SKEP_ITEM_WANT"
	launched := repeat(t, ranSwarm(t, before), now)
	require.Equal(t, []string{"fix b"}, promptsOf(launched))
	assert.NotNil(t, launched[0].CheckFirst)
}

func TestKeepHoldsCompletedRowsUnderAChangedPromptFromThenOn(t *testing.T) {
	pilot := amendment(t, "fix {{name}}", "name\na\nb\nc")
	pilot.Limit = 2
	s := ranSwarm(t, pilot)
	end(t, s, "s.s1.1", wire.Outcome{Status: skeptype.Failed})
	kept := amendment(t, "port {{name}} to {{goal}}", "name,goal\na,x\nb,x\nc,x")
	kept.Keep = true
	assert.Equal(t, []string{"port b to x", "port c to x"}, promptsOf(repeat(t, s, kept)))
	assert.Equal(t, []string{"port d to x"},
		promptsOf(repeat(t, s, amendment(t, "port {{name}} to {{goal}}", "name,goal\na,x\nb,x\nc,x\nd,x"))))
	assert.Empty(t, repeat(t, s, amendment(t, "fix {{name}}", "name\na")), "its result is still that of its own prompt")
}

func TestAnAmendmentCanBePilotedAndKeepsWhatHasRun(t *testing.T) {
	s := ranSwarm(t, amendment(t, "{{item}}", "a\nb"))
	pilot := amendment(t, "{{item}}", "x\ny\nz\na\nb")
	pilot.Limit = 1
	assert.Equal(t, []string{"x"}, promptsOf(repeat(t, s, pilot)))
	report := statusOf(t, s)
	assert.Equal(t, "0:x#2 3:a#0 4:b#1", rosterOf(report))
	assert.Equal(t, 2, report.Remaining)
	pilot.Limit = 0
	assert.Equal(t, []string{"y", "z"}, promptsOf(repeat(t, s, pilot)))
}

func TestWhatAnAmendmentAsksOfTheAgentsThatItKeeps(t *testing.T) {
	const rows = "completed\nstopped\nbroken\nchecked"
	launchedUnder := func(verify string) (launched []string) {
		s := ranSwarm(t, amendment(t, "{{item}}", rows))
		end(t, s, "s.s1.1", wire.Outcome{Status: skeptype.Aborted})
		end(t, s, "s.s1.2", wire.Outcome{Status: skeptype.Failed, Error: "HTTP 400"})
		end(t, s, "s.s1.3", wire.Outcome{Status: skeptype.Failed, Error: wire.FailedCheck + "no"})
		request := amendment(t, "{{item}}", rows+"\nnew")
		request.Verify = verify
		for _, agent := range repeat(t, s, request) {
			launched = append(launched, fmt.Sprintf("%s %t", agent.Prompt.Excerpt, agent.CheckFirst != nil))
		}
		return launched
	}
	assert.Equal(t, []string{"stopped false", "new false"}, launchedUnder(""))
	assert.Equal(t, []string{"completed true", "stopped false", "checked true", "new false"}, launchedUnder("make"))
}

func TestWorkThatAChangedCheckHasNotSeenIsNoSuccess(t *testing.T) {
	request := amendment(t, "{{item}}", "a")
	s := ranSwarm(t, request)
	request.Verify = "make"
	_, err := compareWith(t, s, request).again(t.Context())
	require.NoError(t, err)
	assert.Contains(t, statusOf(t, s).Agents[0].Error, "the changed check has not been tried")

	s.Start(t, "s.s1.0")
	s.End(t, "s.s1.0", wire.Outcome{Status: skeptype.Aborted, Output: wire.InlineText("answer")})
	assert.NotNil(t, repeat(t, s, request)[0].CheckFirst, "a check that was stopped still needs no model")
}

func TestARefusalSaysWhatDiffersAndWhatAmendingWouldCost(t *testing.T) {
	first := amendment(t, "fix {{item}}", "a\nb\nc")
	first.Verify = "make"
	s := ranSwarm(t, first)
	second := amendment(t, "fix {{item}}, gently", "a\nb\nd")
	second.Verify, second.Amend = "make test", false
	_, err := compareWith(t, s, second).again(t.Context())
	require.ErrorIs(t, err, wire.ErrInvalid)
	assert.Contains(t, err.Error(), `the id s.s1 is taken by a swarm that differs:
  1 row added: d
  1 row removed: c
  another prompt for 2 rows: a, b
  the first of those prompts was "fix a", and is now "fix a, gently"
  the check was "make", and is now "make test"
With --amend, it would keep 0 rows, and run 3 agents: about 3000 tokens (1757 to 5121)`)
	assert.Equal(t, "0:a#0 1:b#1 2:c#2", rosterOf(statusOf(t, s)))

	second.Amend, second.Type = true, "explore"
	_, err = compareWith(t, s, second).again(t.Context())
	assert.ErrorContains(t, err, `cannot be amended (the type was "coder", and is now "explore")`)
}

func TestAmendingAcrossPagesLeavesEachAgentFindable(t *testing.T) {
	s, request := planSwarm(t, requestOf(200)), requestOf(300)
	request.Amend = true
	for range 3 {
		slices.Reverse(request.Jobs)
		_, err := compareWith(t, s, request).again(t.Context())
		require.NoError(t, err)
	}
	entry, found, err := plan.FindMember(s.Home, "s.s1.199")
	require.NoError(t, err)
	require.True(t, found)
	assert.Equal(t, "do 199", entry.Agent.Prompt.Excerpt)
	assert.Equal(t, 100, entry.Agent.Index)
}

func TestASecondPassTakesItsItemsFromTheResults(t *testing.T) {
	agent := func(item, data string, status skeptype.Status) skeptype.SwarmAgent {
		return skeptype.SwarmAgent{Item: item, Agent: skeptype.Agent{AgentID: "a.0", Status: status, Output: "said", Data: []byte(data)}}
	}
	from := skeptype.Swarm{SwarmID: "a", Summary: skeptype.Summary{Completed: 2}, Agents: []skeptype.SwarmAgent{
		agent("x", `{"ids":[12345678901234567890,1]}`, skeptype.Completed), agent("y", `{"ids":[1]}`, skeptype.Completed),
		agent("z", `{"ids":[2]}`, skeptype.Failed),
	}}
	agents := func(yield func(skeptype.SwarmAgent, error) bool) {
		slices.Values(from.Agents)(func(agent skeptype.SwarmAgent) bool { return yield(agent, nil) })
	}
	list, err := Select(t.Context(), from, agents, ".data.ids[], .missing", "{{item}}")
	require.NoError(t, err)
	assert.Equal(t, []string{"12345678901234567890", "1"}, list.Items)
	assert.Len(t, list.Notes, 3, "of the failure, the repeat and the nulls")

	list, err = Select(t.Context(), from, agents, "", "{{item}} {{output}}")
	require.NoError(t, err)
	assert.Equal(t, [][]string{{"x", "said"}, {"y", "said"}}, list.Rows)
	for expression, want := range map[string]string{
		".item ==": "is no jq expression", `.item == "x"`: "write select(", ".item[]": "fails on agent a.0",
		".data.ids": "end it with []",
	} {
		_, err := Select(t.Context(), from, agents, expression, "{{title}}")
		assert.ErrorContains(t, err, want)
	}
}
