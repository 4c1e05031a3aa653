package provider_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/model/provider"
	"github.com/skep/skep/internal/standin"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// This file is the conformance suite. Each test runs in all three protocols, against the strict stand-in.

var protocols = []skeptype.Protocol{skeptype.ProtocolChat, skeptype.ProtocolResponses, skeptype.ProtocolMessages}

// talk is a conversation with the stand-in.
type talk struct {
	*testing.T
	server   *standin.Model
	script   func(*standin.Request) standin.Reply
	client   provider.Client
	endpoint config.Endpoint
	request  model.Request
	observer model.Observer
	warnings []string
	// mayBeRefused counts the invalid requests that the test expects skep to learn from.
	mayBeRefused int
}

func newTalk(t *testing.T, protocol skeptype.Protocol) *talk {
	c := &talk{T: t, client: provider.Client{Memory: provider.Memory(t.TempDir())}}
	c.server = standin.Start(key, func(r *standin.Request) standin.Reply { return c.script(r) })
	c.endpoint = config.Endpoint{
		BaseURL: c.server.URL(), Key: key, Model: "m", Protocol: protocol, StallTimeout: time.Minute,
	}
	c.request = model.Request{
		System: strings.Repeat("Be brief. ", 500), History: model.Prompt("hello"), CacheKey: "key",
		Tools: []model.Tool{{Name: "f", Description: "Does it.", Parameters: []byte(`{"type":"object"}`)}},
	}
	c.observer.OnWarning = func(warning string) { c.warnings = append(c.warnings, warning) }
	t.Cleanup(func() {
		c.server.Close()
		assert.Len(t, c.server.Refused(), c.mayBeRefused)
	})
	return c
}

func inEachProtocol(t *testing.T, test func(*talk)) {
	for _, protocol := range protocols {
		t.Run(string(protocol), func(t *testing.T) { test(newTalk(t, protocol)) })
	}
}

func (c *talk) complete() (model.Reply, error) {
	return c.client.Complete(c.Context(), c.endpoint, c.request, c.observer)
}

// step has the model give a reply, and adds that to the history as it would be after a restart.
func (c *talk) step(scripted standin.Reply) model.Reply {
	c.Helper()
	c.script = func(*standin.Request) standin.Reply { return scripted }
	return c.goOn()
}

func (c *talk) goOn() model.Reply {
	c.Helper()
	reply, err := c.complete()
	require.NoError(c, err)
	exchange := model.Exchange{Message: stored(c.T, reply).Message, Results: map[int]model.ToolResult{}}
	for position := range reply.Calls() {
		exchange.Results[position] = model.ToolResult{Position: position, Text: fmt.Sprint("result ", position)}
	}
	c.request.History = append(c.request.History, exchange)
	if len(reply.Calls()) == 0 {
		c.say("go on")
	}
	return reply
}

func (c *talk) say(text string) { c.request.History = append(c.request.History, model.Prompt(text)...) }

func (c *talk) failure(scripted standin.Reply) *model.Failure {
	c.Helper()
	c.script = func(*standin.Request) standin.Reply { return scripted }
	reply, err := c.complete()
	assert.Zero(c, reply, "nothing of a failed reply may be used")
	var failure *model.Failure
	require.ErrorAs(c, err, &failure)
	return failure
}

func (c *talk) last() *standin.Request { return c.server.Requests()[c.server.Count()-1] }

var (
	callF = standin.Use("f", standin.Args{"n": 1})
	ok    = standin.Say("ok")
)

func thinking(thought string, reply standin.Reply) standin.Reply {
	reply.Reasoning = thought
	return reply
}

func TestAToolRoundTripKeepsReasoningWholeSignedAndInOrder(t *testing.T) {
	inEachProtocol(t, func(c *talk) {
		var shown model.Delta
		c.observer.OnDelta = func(d model.Delta) { shown.Text, shown.Reasoning = shown.Text+d.Text, shown.Reasoning+d.Reasoning }
		first := thinking("one\n(redacted)\ntwo", callF.And("f", standin.Args{"n": 2}))
		first.Text = "Let me look, 世界."
		reply := c.step(first)
		assert.Equal(c, first.Text, reply.Text())
		assert.Equal(c, first.Text, shown.Text)
		assert.Regexp(c, "^one.*two$", shown.Reasoning)
		require.Len(c, reply.Calls(), 2)
		assert.JSONEq(c, `{"n":2}`, reply.Calls()[1].Arguments)

		c.step(thinking("three", callF))
		c.step(thinking("four", ok))
		c.step(ok)
		assert.Equal(c, []string{"one", "(redacted)", "two", "three", "four"}, c.last().Thoughts)
		assert.Equal(c, []string{"result 0", "result 1", "result 0"}, c.last().Results())
		assert.Equal(c, 3, c.last().Step())
	})
}

func TestAnUntidyHistoryIsAccepted(t *testing.T) {
	inEachProtocol(t, func(c *talk) {
		own := c.step(callF).Origin
		past := func(parts ...model.Part) {
			reply := replyOf(parts...).Message
			reply.Origin = own
			c.request.History = append(c.request.History,
				model.Exchange{Message: reply, Results: map[int]model.ToolResult{0: {Text: " "}}})
		}
		past(model.Part{Text: " "})
		past(model.Part{Text: "\n"}, callPart("functions.f:0", "f", `{"n`), callPart("twice", "", "[1]"))
		past(callPart("twice", "f", ""))
		c.say("one")
		c.say("two")
		c.step(ok)
		assert.Equal(c, []string{
			"result 0", "(no output)", "Error: this call was interrupted, and gave no result.", "(no output)",
		}, c.last().Results())
	})
}

func TestAReplyThatRanOutOfTokensIsMarkedAndCanBeAnswered(t *testing.T) {
	inEachProtocol(t, func(c *talk) {
		inArguments := thinking("hm", callF)
		inArguments.OutOfTokens = true
		reply := c.step(inArguments)
		assert.True(c, reply.CutOff)
		assert.Equal(c, `{"n`, reply.Calls()[0].Arguments)
		assert.True(c, c.step(standin.Reply{Reasoning: "only this", OutOfTokens: true}).CutOff)
		c.step(ok)
	})
}

func TestUsageCountsTheCacheAsPartOfTheInput(t *testing.T) {
	inEachProtocol(t, func(c *talk) {
		c.server.Behave(standin.Provider{CachesPrefixes: true, NeedsCacheMarks: c.endpoint.Protocol == "chat"})
		c.endpoint.Provider = "openrouter"
		first := c.step(callF).Usage
		many := callF
		for range 30 { // These are more blocks than a mark looks back over.
			many = many.And("f", standin.Args{})
		}
		second := c.step(many).Usage
		third := c.step(ok).Usage
		assert.Equal(c, first.Input, first.CacheWrite)
		assert.Equal(c, first.Input, second.Cached)
		assert.Equal(c, second.Input, third.Cached)
		sum, billed := first.Plus(second).Plus(third), c.server.Bill().Total()
		assert.Equal(c, billed, standin.Tokens{
			Input: sum.Input, Cached: sum.Cached, CacheWrite: sum.CacheWrite, Output: sum.Output,
		})
	})
}

func TestFailuresAreSortedAlike(t *testing.T) {
	inStream := func(shape standin.ErrorShape, code string) standin.Reply {
		return standin.Reply{Text: "some text", InStream: shape, Code: code, Problem: "why"}
	}
	type sample struct {
		kind  model.FailureKind
		reply standin.Reply
	}
	samples := []sample{
		{model.Transient, standin.Reply{Text: "half", Calls: callF.Calls, Cut: true}},
		{model.Transient, inStream(standin.NestedError, "overloaded_error")},
		{model.Transient, standin.Fail(529, "overloaded")},
		{model.RateLimited, inStream(standin.NestedError, "rate_limit_error")},
		{model.Empty, standin.Reply{}},
		{model.Empty, standin.Reply{Reasoning: "only this"}},
		{model.OutOfQuota, standin.Fail(402, "pay")},
		{model.OutOfQuota, standin.Fail(400, "You have reached your specified API usage limits.")},
		{model.OutOfQuota, standin.Reply{Status: 429, Code: "enforced_spend_limit_reached"}},
		{model.Overflow, standin.Fail(400, "prompt is too long: 9 tokens > 8 maximum")},
		{model.Overflow, standin.Fail(413, "")},
	}
	for _, shape := range []standin.ErrorShape{standin.NestedError, standin.FlatError, standin.FailedResponse} {
		samples = append(samples, sample{model.Overflow, inStream(shape, "context_length_exceeded")},
			sample{model.OutOfQuota, inStream(shape, "insufficient_quota")})
	}
	stops := map[skeptype.Protocol]map[string]model.FailureKind{
		"chat":      {"content_filter": model.Rejected},
		"responses": {"content_filter": model.Rejected},
		"messages": {
			"refusal": model.Rejected, "model_context_window_exceeded": model.Overflow,
			"schema_enforcement_failed": model.Transient,
		},
	}
	inEachProtocol(t, func(c *talk) {
		for _, each := range samples {
			assert.Equal(c, each.kind, c.failure(each.reply).Kind, "%+v", each.reply)
		}
		for reason, kind := range stops[c.endpoint.Protocol] {
			assert.Equal(c, kind, c.failure(standin.Reply{Calls: callF.Calls, Stop: reason}).Kind, reason)
		}
		if c.endpoint.Protocol == skeptype.ProtocolMessages {
			c.say(strings.Repeat("x", 33<<20))
			assert.Equal(c, model.Overflow, c.failure(ok).Kind, "a request of over 32 MB")
		}
		c.request.History, c.endpoint.Key = hello.History, "sk-wrong-0123456789"
		failure := c.failure(ok)
		assert.Equal(c, model.Misconfigured, failure.Kind)
		assert.NotContains(c, failure.Message, c.endpoint.Key)
	})
}

func TestAConversationMovesBetweenProtocolsAndModelsAtAnyStep(t *testing.T) {
	for _, second := range protocols {
		inEachProtocol(t, func(c *talk) {
			first := c.endpoint
			c.step(thinking("first", callF))
			c.endpoint.Protocol = second
			if second == first.Protocol {
				c.endpoint.Model = "other"
			}
			c.step(thinking("second", callF))
			assert.Empty(c, c.last().Thoughts)
			c.endpoint = first
			c.step(ok)
			assert.Equal(c, []string{"first"}, c.last().Thoughts)
			assert.Len(c, c.last().Results(), 2)
		})
	}
}

func TestReasoningThatNoLongerVerifiesIsLeftOutOfThatConversationOnly(t *testing.T) {
	inEachProtocol(t, func(c *talk) {
		c.step(thinking("old", callF))
		reasoning := c.request.History[1].Parts[0].Reasoning
		reasoning.Text = "edited"
		reasoning.Opaque = bytes.ReplaceAll(reasoning.Opaque, []byte("old"), []byte("edited"))
		c.mayBeRefused = 1
		c.step(thinking("new", callF))
		c.step(ok)
		assert.Equal(c, []string{"new"}, c.last().Thoughts)
		assert.Empty(c, c.client.Memory.Recall(c.endpoint))
	})
}

func TestAChangedPrefixBlocksNoConversation(t *testing.T) {
	for _, lacksBinding := range []bool{false, true} {
		inEachProtocol(t, func(c *talk) {
			c.server.Behave(standin.Provider{LacksBinding: lacksBinding})
			if lacksBinding && c.endpoint.Protocol == skeptype.ProtocolMessages {
				c.mayBeRefused = 2 // One is for the field, and one for the block.
			}
			c.step(thinking("before", callF))
			c.request.System += "Changed."
			c.step(thinking("after", callF))
			c.step(ok)
			assert.Contains(c, c.last().Thoughts, "after")
		})
	}
}

func picture(t *testing.T, side int) model.Image {
	var encoded bytes.Buffer
	require.NoError(t, png.Encode(&encoded, image.NewGray(image.Rect(0, 0, side, 1))))
	return model.Image{Image: wire.Image{MediaType: "image/png"}, Data: encoded.Bytes()}
}

// showImages adds an image to the first prompt, and others to the result of a new call.
func (c *talk) showImages(side, inResult int) {
	c.step(callF)
	shown := picture(c.T, side)
	c.request.History[0].Parts = append(c.request.History[0].Parts, model.Part{Image: &shown})
	c.request.History[1].Results[0] = model.ToolResult{Text: "see", Images: slices.Repeat([]model.Image{shown}, inResult)}
}

func TestImagesArriveFromAPromptAndFromAResult(t *testing.T) {
	inEachProtocol(t, func(c *talk) {
		c.showImages(2000, 20)
		c.step(ok)
		assert.Equal(c, 21, c.last().Images)
		assert.Empty(c, c.warnings)
	})
}

func TestAModelWithNoVisionGetsNotes(t *testing.T) {
	for _, refusal := range []standin.Reply{
		standin.Fail(400, "image_url is only supported by certain models"),
		standin.Fail(400, "unknown variant `image_url`"),
		standin.Fail(404, "No endpoints found that support image input"),
		standin.Fail(500, "image input is not supported"),
	} {
		inEachProtocol(t, func(c *talk) {
			c.showImages(1, 1)
			c.script = func(r *standin.Request) standin.Reply {
				if r.Images > 0 {
					return refusal
				}
				return ok
			}
			c.goOn()
			c.goOn()
			assert.Equal(c, 2, strings.Count(string(c.last().Body), "you cannot see images"))
			assert.Len(c, c.server.Bill().Of(standin.Refused), 1, "it is remembered")
			assert.Contains(c, c.warnings[0], "takes no images")
		})
	}
}

func TestTooManyImagesCostOnlyTheOlderOnes(t *testing.T) {
	inEachProtocol(t, func(c *talk) {
		c.showImages(2001, 20)
		c.mayBeRefused = 1
		c.step(ok)
		assert.Equal(c, 20, c.last().Images)
		assert.Empty(c, c.client.Memory.Recall(c.endpoint), "the model can still see")
	})
}

func TestTheOldestImagesGiveWayBeforeARequestIsTooLarge(t *testing.T) {
	inEachProtocol(t, func(c *talk) {
		c.showImages(1, 7)
		for i, shown := range c.request.History[1].Results[0].Images {
			c.request.History[1].Results[0].Images[i].Data = append(slices.Clip(shown.Data), make([]byte, 3_700_000)...)
		}
		c.step(ok)
		assert.Equal(c, 5, c.last().Images)
	})
}

func TestSettingsReachTheEndpoint(t *testing.T) {
	inEachProtocol(t, func(c *talk) {
		c.endpoint.BaseURL += "?api-version=7"
		c.endpoint.Effort, c.endpoint.Flex = "high", true
		c.endpoint.Headers = map[string]string{"X-Team": "bees", "anthropic-beta": "own"}
		c.endpoint.ExtraBody = []byte(`{"reasoning":{"mode":"pro"},"top_k":5}`)
		reply := c.step(ok)
		sent, hasFlex := c.last(), c.endpoint.Protocol != skeptype.ProtocolMessages
		assert.Equal(c, "api-version=7 bees high", sent.Query+" "+sent.Header.Get("X-Team")+" "+sent.Effort)
		assert.Regexp(c, `"mode":"pro".*"top_k":5`, string(sent.Body))
		assert.Equal(c, hasFlex, sent.Flex)
		assert.Equal(c, hasFlex, reply.Tier == skeptype.TierFlex)
		assert.Empty(c, c.warnings)
		assert.Regexp(c, map[bool]string{true: "^own$", false: "^thinking-binding.*,own$"}[hasFlex],
			sent.Header.Get("Anthropic-Beta"))
	})
}

func TestRateLimitHeadersAreRead(t *testing.T) {
	inEachProtocol(t, func(c *talk) {
		c.server.Behave(standin.Provider{TokensPerMinute: 10_000})
		var left []model.Allowance
		c.observer.OnAllowances = func(allowances []model.Allowance) { left = allowances }
		used := c.step(ok).Usage.Input
		require.Len(c, left, 1)
		assert.Equal(c, 10_000, left[0].Limit)
		assert.InDelta(c, 10_000-used, left[0].Remaining, 500)
		assert.Positive(c, left[0].Reset)
	})
}

// failureAfterALongWait lets a call wait in silence for far longer than its stall timeout, and then refuses it.
func (c *talk) failureAfterALongWait(refusal standin.Reply) error {
	c.endpoint.StallTimeout = time.Millisecond
	ticks := make(chan bool, 100)
	c.observer.OnQueue = func(queued bool) { ticks <- queued }
	c.script = func(*standin.Request) standin.Reply {
		for range 2 {
			assert.True(c, <-ticks, "it counts as queued")
		}
		return refusal
	}
	_, err := c.complete()
	return err
}

func TestAWaitInALocalServersQueueIsNoStall(t *testing.T) {
	inEachProtocol(t, func(c *talk) {
		c.endpoint.Server = config.LlamaServer
		err := c.failureAfterALongWait(standin.Fail(http.StatusTooManyRequests, "busy"))
		assert.True(c, model.IsFailure(err, model.RateLimited), err)
	})
}

func TestAWaitForTheFlexTierIsNoStall(t *testing.T) {
	for _, protocol := range []skeptype.Protocol{skeptype.ProtocolChat, skeptype.ProtocolResponses} {
		c := newTalk(t, protocol)
		c.endpoint.Flex = true
		err := c.failureAfterALongWait(standin.Reply{Status: http.StatusTooManyRequests, Code: "flex_unavailable"})
		assert.True(t, model.IsFailure(err, model.NoCapacity), err)
	}
}

func TestClaudesLeastEffortIsLow(t *testing.T) {
	c := newTalk(t, skeptype.ProtocolMessages)
	c.endpoint.Effort = "minimal"
	c.step(ok)
	assert.Equal(t, "low", c.last().Effort)
}

func TestAnOlderClaudeThinksByBudget(t *testing.T) {
	c := newTalk(t, skeptype.ProtocolMessages)
	c.server.Behave(standin.Provider{ThinksByBudget: true})
	c.endpoint.Effort, c.mayBeRefused = "medium", 1
	c.step(thinking("hm", callF))
	c.step(ok)
	assert.Equal(t, "8192", c.last().Effort)
	assert.Empty(t, c.warnings)
}
