package compact

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/standin/property"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func promptOf(words string) model.Exchange {
	return model.Exchange{Message: model.UserMessage(skeptype.OriginPerson, words)}
}

func callWithResult(bytes int) model.Exchange {
	return model.Exchange{
		Message: model.Message{
			Role: skeptype.RoleAssistant, Parts: []model.Part{{Call: &model.ToolCall{Name: "bash"}}},
		},
		Results: map[int]model.ToolResult{0: {Text: strings.Repeat("x", bytes)}},
	}
}

// viewOf is a task, and then a call with a result of each size. The model has yet to answer the last.
func viewOf(resultBytes ...int) conversation.View {
	view := conversation.View{LastReply: len(resultBytes)}
	view.History = []model.Exchange{promptOf("the task")}
	for _, bytes := range resultBytes {
		view.History = append(view.History, callWithResult(bytes))
	}
	return view
}

func TestAnyCompactionKeepsTheTaskAndTheUnansweredCallAndFitsTheWindow(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		view := viewOf(rapid.SliceOfN(rapid.IntRange(0, 200_000), 1, 40).Draw(t, "results")...)
		window := rapid.IntRange(8000, 200_000).Draw(t, "window")
		compaction, _ := New(view, window, rapid.IntRange(0, MaxAttempts).Draw(t, "attempts"), NearlyFull)
		require.GreaterOrEqual(t, compaction.Keep, 1)
		if compaction.Keep < len(view.History) {
			assert.Equal(t, []string{"the task"}, compaction.Prompts)
		}
		compaction.SetSummary(strings.Repeat("long ", 100_000))
		after := model.Request{System: compaction.Text}
		for _, kept := range view.History[len(view.History)-compaction.Keep:] {
			size := len(kept.Results[0].Text)
			after.History = append(after.History, callWithResult(min(size, cmp.Or(compaction.ResultChars, size))))
		}
		assert.Less(t, Estimate(after), window*triggerPercent/100)
		request, _ := compaction.Request(0)
		assert.Less(t, Estimate(request), window, "the request for the summary fits too")
	})
}

func TestEachFurtherAttemptKeepsLess(t *testing.T) {
	view := viewOf(slices.Repeat([]int{1000}, 200)...)
	first, _ := New(view, 50_000, 0, Refused)
	second, _ := New(view, 50_000, 1, Refused)
	assert.InDelta(t, first.Keep/2, second.Keep, 1)
}

func TestAnEmptyConversationHasNothingToCompact(t *testing.T) {
	_, helps := New(conversation.View{LastReply: -1}, 8000, 0, Asked)
	assert.False(t, helps)
}

func TestTheProvidersCountCorrectsTheEstimate(t *testing.T) {
	view := viewOf(100)
	assert.False(t, IsDue(view, 10_000))
	view.LastInputTokens = 9000
	assert.True(t, IsDue(view, 10_000))
	view.JustCompacted = true
	assert.False(t, IsDue(view, 10_000), "that count is from before the summary")
}

func TestASystemPromptThatFillsTheWindowIsNamed(t *testing.T) {
	request := model.Request{System: strings.Repeat("x", 40_000)}
	require.NoError(t, CheckFixed(request, config.Endpoint{Facts: config.Facts{Window: 10_001}}))
	assert.ErrorContains(t, CheckFixed(request, config.Endpoint{Facts: config.Facts{Window: 10_000}}), "shorten AGENTS.md")
}

func TestTheRequestForASummaryExtendsTheLastRequestIfThatFits(t *testing.T) {
	view := viewOf(slices.Repeat([]int{1000}, 100)...)
	view.System, view.Tools, view.CacheKey = "system", []model.Tool{{Name: "f"}}, "key"
	compaction, _ := New(view, 34_000, 0, NearlyFull)
	request, usable := compaction.CachedRequest(view)
	require.True(t, usable)
	assert.Equal(t, view.History[:view.LastReply], request.History[:view.LastReply])
	assert.Contains(t, request.History[view.LastReply].Text(), "Summarise")
	assert.Equal(t, view.PrefixHash(), request.PrefixHash())
	assert.Equal(t, view.CacheKey, request.CacheKey)

	for cause, window := range map[Cause]int{NearlyFull: 20_000, Refused: 34_000} {
		compaction, _ = New(view, window, 0, cause)
		_, usable = compaction.CachedRequest(view)
		assert.False(t, usable)
	}
}

func TestTheSummariserGetsAllThatFitsAndIsToldWhatStays(t *testing.T) {
	view := viewOf(30_000, 500, 30_000, 100)
	view.History[4].Parts[0].Call.Arguments = `{"command":"the newest"}`
	compaction, _ := New(view, 100_000, 0, Asked)
	plain, _ := compaction.Request(0)
	assert.Equal(t, 2, strings.Count(plain.History[0].Text(), strings.Repeat("x", 30_000)))
	cached, _ := compaction.CachedRequest(view)
	for _, request := range []model.Request{plain, cached} {
		assert.Regexp(t, `steps stay after your summary.*\n- the call: bash {"command":"the newest"}`,
			request.History[len(request.History)-1].Text())
	}

	compaction, _ = New(view, 10_000, 0, Asked)
	plain, _ = compaction.Request(0)
	assert.InDelta(t, 10_000*triggerPercent/100, Estimate(plain), 20, "what is cut fills the room")
	assert.Contains(t, plain.History[0].Text(), "\n"+strings.Repeat("x", 500)+"\n", "a short result stays whole")
}

func TestLoadedSkillsAreCarriedOverNewestFirst(t *testing.T) {
	view := conversation.View{LastReply: 40, Request: model.Request{History: []model.Exchange{promptOf("the task"), promptOf("typed")}}}
	for range 39 {
		view.History = append(view.History, callWithResult(1000))
	}
	loaded := func(name string, size, index int) conversation.LoadedSkill {
		return conversation.LoadedSkill{Skill: wire.Skill{Name: name, Hash: wire.HashOf(fmt.Sprint(index))}, Text: strings.Repeat("x", size), Index: index}
	}
	view.Skills = []conversation.LoadedSkill{
		loaded("typed", 5, 1), loaded("twice", 1000, 2), loaded("huge", 30_000, 3), loaded("twice", 1000, 4), loaded("kept", 1000, 40),
	}
	compaction, _ := New(view, 16_000, 0, NearlyFull)
	assert.Equal(t, []wire.Skill{view.Skills[0].Skill, view.Skills[3].Skill}, compaction.Skills)
	assert.Equal(t, []string{"huge"}, compaction.DroppedSkills)
	assert.Equal(t, []string{"the task"}, compaction.Prompts, "a skill is not kept as a prompt too")
}
