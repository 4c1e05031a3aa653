package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/skep/skep/internal/standin/property"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/pipeline/definition"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const splitting = `items: [a b, b c, d]
stages:
- {name: find, template: 'find {{item}}'}
- {name: confirm, select: '.output | splits(" ")', template: 'confirm {{item}}'}
- {name: report, select: '{item, times: .count}', gather: true, template: 'report {{items}}'}
`

func TestWhatIsPaidForDoesNotDependOnOrderOrCrashes(t *testing.T) {
	calm := map[int][]string{}
	for _, limit := range []int{0, 2} {
		r := newRig(t, splitting, Request{Limit: limit})
		r.finish(echo)
		calm[limit] = r.paid
	}
	r := newRig(t, splitting, Request{})
	property.Check(t, func(drawn *rapid.T) {
		require.NoError(drawn, store.Of(r.Home, id).At("work").RemoveAll())
		limit := rapid.SampledFrom([]int{0, 2}).Draw(drawn, "limit")
		r.t, r.paid = drawn, nil
		r.amend(splitting, Request{Limit: limit})
		for due := r.due(); len(due) > 0; due = r.due() {
			r.runAgent(due[rapid.IntRange(0, len(due)-1).Draw(drawn, "agent")], echo)
			if rapid.Bool().Draw(drawn, "crash") {
				r.restart()
			}
		}
		assert.ElementsMatch(drawn, calm[limit], r.paid)
	})
}

func TestIdenticalItemsAreMergedAndCounted(t *testing.T) {
	r := newRig(t, splitting, Request{})
	confirm := r.finish(echo).Stages[1]
	assert.Equal(t, []int{4, 1, 4}, []int{confirm.Items, confirm.Merged, confirm.Summary.Completed})
	assert.Contains(t, r.lastPrompt(), `{"item":"a","times":1},`+"\n"+`{"item":"b","times":2},`)

	r.amend(strings.Replace(splitting, "{item, times: .count}", `"x", {count: 0}`, 1), Request{})
	r.finish(echo)
	assert.Equal(t, "report [\n"+`{"item":"x","count":4},`+"\n"+`{"count":0,"skep_count":4}`+"\n]", r.lastPrompt())
}

func TestItemsWithOnePromptShareAnAgentAndKeepTheirFields(t *testing.T) {
	r := newRig(t, `items: [a, b]
stages:
- {name: judge, select: '{title: "same", file: .item}', template: 'judge {{title}}'}
- {name: report, select: .fields.file, gather: true, template: 'report {{items}}'}`, Request{})
	r.finish(echo)
	assert.Equal(t, []string{"judge same", "report [\n\"a\",\n\"b\"\n]"}, r.paid)
}

func TestWhatAStageCannotTakeIsAFailureThatSaysWhy(t *testing.T) {
	for selection, want := range map[string]string{
		".item == \"a\"":       "select gives true, which is no item",
		"[{title: 1}]":         "select gives a list",
		".output":              "the template has {{title}}, and the item has no columns",
		"{name: 1}":            "the template has {{title}}, and the columns are: name",
		"{title: null}":        "the item has nothing for the template",
		"{title: now}":         "now changes",
		"range(100001)":        "it gives over 100000 values",
		`{title: ("x" * 9e6)}`: "the item is over 8 MB",
	} {
		r := newRig(t, fmt.Sprintf(`items: [a]
stages:
- {name: find, template: 'find {{item}}'}
- {name: confirm, select: '%s', template: 'confirm {{title}}'}`, selection), Request{})
		failures := r.finish(echo).Stages[1].Failures
		require.Len(t, failures, 1, selection)
		assert.Contains(t, failures[0].Error, want)
		assert.Equal(t, id+".find.0", failures[0].AgentID)
		assert.Equal(t, skeptype.PartialFailure, r.end().Status)
	}
}

func TestNullIsNoItemAndThatIsSaid(t *testing.T) {
	r := newRig(t, strings.Replace(splitting, `.output | splits(" ")`, ".dta", 1), Request{})
	assert.Equal(t, []string{"The select of stage confirm gave null 3 times, which is no item."}, r.finish(echo).Warnings)
}

func TestAnExpressionThatRunsAwayAgainAndAgainPausesThePipeline(t *testing.T) {
	r := newRig(t, strings.NewReplacer(`.output | splits(" ")`, "range(100001)", "d]", "d, e]").Replace(splitting), Request{})
	assert.Equal(t, maxRunaways, r.finish(echo).Stages[1].ItemFailures, "it is tried on no more")
	assert.Equal(t, skeptype.Paused, r.end().Status)
	assert.Contains(t, r.end().Error, "an expression of stage confirm has passed its limits 3 times")

	r.amend(strings.Replace(splitting, "d]", "d, e]", 1), Request{})
	r.finish(echo)
	assert.Equal(t, skeptype.Completed, r.end().Status)
	assert.Len(t, r.paid, 4+5+1)
}

func voting(votes int) string {
	return fmt.Sprintf(`items: [a]
stages:
- {name: judge, template: 'judge {{item}}', schema: {}, votes: %d, vote_on: .data.real}
- {name: fix, select: '{why: .data.why}', template: 'fix {{why}}'}`, votes)
}

// ballots has each voter answer with one of the values, or fail for an empty one.
func ballots(values ...string) script {
	return func(prompt string, number int) string {
		if !strings.HasPrefix(prompt, "judge") {
			return "fixed"
		} else if values[number] == "" {
			return ""
		}
		return fmt.Sprintf(`{"real": %s, "why": "voter%d"}`, values[number], number)
	}
}

func TestAnAnswerOfTheMajorityGoesOn(t *testing.T) {
	for want, values := range map[string][]string{
		"fix voter0": {"true", "true", "true"},
		"fix voter1": {"false", "true", "true"},
		"fix voter2": {"", "1", `{"a":1,"b":2}`, `{"b":2,"a":1}`, `{"a":1,"b":2}`},
		"the vote is a tie (1 for true, 1 for false): amend the stage with more votes":         {"true", "false"},
		"the vote is a tie (1 for 1, 1 for 2, 1 for 3)":                                        {"1", "2", "3"},
		"the vote is a tie (1 for true, 1 for false, 1 did not complete): resume the pipeline": {"true", "false", ""},
		"no answer has a majority (1 for true, 2 did not complete)":                            {"", "true", ""},
		"no answer has a majority (2 for 1, 1 for 2, 1 for 3, 1 for 4)":                        {"2", "1", "1", "3", "4"},
	} {
		r := newRig(t, voting(len(values)), Request{})
		judge := r.finish(ballots(values...)).Stages[0]
		if strings.HasPrefix(want, "fix") {
			assert.Equal(t, want, r.lastPrompt())
			assert.Empty(t, judge.Failures, want)
			continue
		}
		require.Len(t, judge.Failures, 1, want)
		assert.Contains(t, judge.Failures[0].Error, want)
		assert.Equal(t, 1, judge.Votes.Undecided, want)
		assert.Len(t, r.paid, len(values), "nothing goes on")
	}
}

func TestATieIsBrokenByOneMoreVote(t *testing.T) {
	r, answer := newRig(t, voting(2), Request{}), ballots("true", "false", "false")
	r.finish(answer)
	r.amend(voting(3), Request{})
	split := r.finish(answer).Stages[0].Votes.Splits[0]
	assert.Equal(t, []string{"judge a", "judge a", "judge a", "fix voter1"}, r.paid)
	assert.Equal(t, skeptype.Split{Item: "a", Votes: []skeptype.Vote{
		{Value: []byte("false"), Count: 2, Agents: []skeptype.ID{id + ".judge.1", id + ".judge.2"}},
		{Value: []byte("true"), Count: 1, Agents: []skeptype.ID{id + ".judge.0"}},
	}}, split)
}

func TestAVoterThatJoinsTheMajorityLaterChangesNothingAfterIt(t *testing.T) {
	r, agreeing := newRig(t, voting(3), Request{}), ballots("true", "true", "true", "true", "true")
	r.finish(ballots("", "", ""))
	r.amend(voting(3), Request{})
	r.finish(ballots("", "true", "true"))
	require.Equal(t, "fix voter1", r.lastPrompt())

	for _, votes := range []int{3, 5} { // The first voter is resumed, and then two are added.
		r.amend(voting(votes), Request{})
		assert.Equal(t, 1, r.finish(agreeing).Stages[0].Votes.Unanimous)
	}
	assert.Equal(t, []string{"judge a", "judge a", "judge a"}, r.paid[7:])
}

func TestMoreVotesStopNoAgentOfALaterStage(t *testing.T) {
	r, agreeing := newRig(t, voting(2), Request{}), ballots("true", "true", "true")
	for _, voter := range r.due() {
		r.runAgent(voter, agreeing)
	}
	fix := r.due()[0].Agent.ID
	r.Start(t, fix)
	r.amend(voting(3), Request{})
	require.Len(t, r.due(), 1)
	entry, _, err := plan.FindMember(r.Home, fix)
	require.NoError(t, err)
	assert.False(t, entry.Superseded)
}

func TestAnAgentThatIsWantedAgainAsItIsStoppedGoesOn(t *testing.T) {
	r := newRig(t, splitting, Request{})
	first := r.due()[0].Agent.ID
	r.Start(t, first)
	r.amend(strings.Replace(splitting, "[a b,", "[", 1), Request{})
	r.due()
	r.amend(splitting, Request{})
	require.Len(t, r.due(), 2)
	r.End(t, first, wire.Outcome{Status: skeptype.Aborted})
	r.finish(echo)
	assert.Equal(t, skeptype.Completed, r.end().Status)
}

func TestAPilotBoundsAFirstStageThatGathers(t *testing.T) {
	r := newRig(t, "items: [a, b, c]\nstages: [{name: sum, gather: true, template: 'sum {{items}}'}]", Request{Limit: 2})
	assert.Equal(t, 1, r.finish(echo).Stages[0].Remaining)
	assert.Contains(t, r.lastPrompt(), "sum [\n\"a\",\n\"b\"\n]")
}

func TestAnItemKeepsItsTypesInItsValue(t *testing.T) {
	r := newRig(t, `items: [a]
stages:
- {name: rate, select: '{n: 2}, {n: 10}', template: 'rate {{n}}'}
- {name: fix, select: 'select(.value.n > 5) | .value', template: 'fix {{n}}'}`, Request{})
	r.finish(echo)
	assert.Equal(t, []string{"rate 2", "rate 10", "fix 10"}, r.paid)
}

func TestAVoteThatWasStoppedHasNotFailed(t *testing.T) {
	r := newRig(t, voting(2), Request{})
	stopped := r.due()[0].Agent.ID
	r.Start(t, stopped)
	r.End(t, stopped, wire.Outcome{Status: skeptype.Aborted})
	assert.Empty(t, r.finish(ballots("", "true")).Stages[0].Failures)
	assert.Equal(t, skeptype.PartialFailure, r.end().Status)
}

func TestAModelsAmendmentLeavesAPilotAsItIs(t *testing.T) {
	r := newRig(t, splitting, Request{Limit: 1})
	r.amend(splitting, Request{FromModel: true})
	assert.Len(t, r.due(), 1)
}

func TestVotesThatAreAllForNullAreSuspect(t *testing.T) {
	r := newRig(t, strings.Replace(voting(3), ".data.real", ".data.rael", 1), Request{})
	assert.Contains(t, r.finish(ballots("true", "false", "true")).Warnings[0], "Every vote in stage judge was for null")
}

func TestAGatheringWaitsForAnAgentUntilThatIsTerminated(t *testing.T) {
	r := newRig(t, splitting, Request{})
	first := r.due()[0].Agent.ID
	r.Start(t, first)
	r.finish(echo)
	assert.Equal(t, wire.FeedEnd{}, r.end())
	assert.Equal(t, "confirm d", r.lastPrompt())

	r.Temporal.Terminate(first)
	r.restart()
	r.finish(echo)
	assert.Contains(t, r.lastPrompt(), `In stage find, 1 item failed: "a b".`)
}

func TestAnAmendedPilotKeepsWhatHasRunAndTriesOnlyTheFirst(t *testing.T) {
	r := newRig(t, splitting, Request{})
	r.finish(echo)
	r.paid = nil
	r.amend(strings.Replace(splitting, "confirm {{item}}", "doubt {{item}}", 1), Request{Limit: 1})
	stages := r.finish(echo).Stages
	assert.Equal(t, []int{3, 0, 1, 3}, []int{stages[0].Summary.Completed, stages[0].Remaining, stages[1].Summary.Completed, stages[1].Remaining})
	assert.Equal(t, "doubt a", r.paid[0])
	assert.Len(t, r.paid, 2)
}

func TestResultsAreInTheOrderOfTheInputWithEveryFailure(t *testing.T) {
	r := newRig(t, `items: [a, b, c, d]
stages:
- {name: find, template: 'find {{item}}'}
- {name: fix, select: 'if .item == "a" then error else {file: .item} end', template: 'fix {{file}}'}`, Request{})
	r.runAgent(r.due()[3], echo)
	r.finish(func(prompt string, number int) string { return strings.TrimPrefix(prompt, "fix c") })
	var got []string
	for result, err := range Results(t.Context(), r.Home, id) {
		require.NoError(t, err)
		got = append(got, fmt.Sprint(result.Index, " ", result.Item, " ", result.Status))
	}
	assert.Equal(t, []string{"0 b completed", "1 c failed", "2 d completed", "3 a failed"}, got)
}

func TestAStageKeepsItsSwarmThroughARenameAndAMove(t *testing.T) {
	p := Plan{ID: "p"}
	place := func(names string) string {
		var written []definition.Stage
		for name := range strings.FieldsSeq(names) {
			written = append(written, definition.Stage{Name: name})
		}
		p.Stages, p.Former = p.placeStages(written)
		return fmt.Sprint(p.swarms(), p.Former)
	}
	assert.Equal(t, "[p.find p.report] []", place("Find report"))
	assert.Equal(t, "[p.find p.confirm p.report] []", place("find confirm report"))
	assert.Equal(t, "[p.find p.report] [p.confirm]", place("search report"))
	assert.Equal(t, "[p.find p.report p.find-2 p.confirm] []", place("search report find confirm"))
}

func TestAStageWhoseItemsWouldFillTheEnginePausesThePipeline(t *testing.T) {
	r := newRig(t, splitting, Request{})
	for _, entry := range r.due() {
		r.runAgent(entry, echo)
	}
	r.stages[1].load.bytes = maxStageBytes - bytesAroundItem
	assert.Empty(t, r.due())
	assert.Len(t, r.stages[1].known, 1, "it takes no more")
	assert.Contains(t, r.end().Error, "the items and prompts of stage confirm come to over 512 MB")
}
