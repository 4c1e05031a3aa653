// Package chat is OpenAI's Chat Completions protocol, as its many servers really speak it.
package chat

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/sashabaranov/go-openai"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Protocol implements model.Protocol.
type Protocol struct{}

// The body is our own because go-openai's drops empty strings that providers demand, and has no room
// for the reasoning that they want back.
type requestBody struct {
	Model               string               `json:"model"`
	Messages            []message            `json:"messages"`
	Tools               []offeredTool        `json:"tools,omitempty"`
	Stream              bool                 `json:"stream"`
	StreamOptions       openai.StreamOptions `json:"stream_options,omitzero"`
	MaxTokens           int                  `json:"max_tokens,omitempty"`
	MaxCompletionTokens int                  `json:"max_completion_tokens,omitempty"`
	Effort              skeptype.Effort      `json:"reasoning_effort,omitempty"`
	Tier                skeptype.Tier        `json:"service_tier,omitempty"`
	CacheKey            wire.Hash            `json:"prompt_cache_key,omitempty"`
}

type offeredTool struct {
	Type     openai.ToolType `json:"type"`
	Function model.Tool      `json:"function"`
}

// kimiOutputCap is sent because Kimi's own default is too small for code.
const kimiOutputCap = 32768

// Encode writes a request.
func (Protocol) Encode(target model.Target, request model.Request) (model.Encoded, error) {
	target.Dialect = target.With(documentedQuirks(target)...)
	history := newHistory(target, request)
	body := requestBody{
		Model: target.Model, Messages: history.messages, Stream: true, Effort: target.ChosenEffort(),
		StreamOptions: openai.StreamOptions{IncludeUsage: !target.Has(model.NoUsageOption)}, Tier: target.ChosenTier(),
	}
	for _, tool := range request.Tools {
		body.Tools = append(body.Tools, offeredTool{Type: openai.ToolTypeFunction, Function: tool})
	}
	body.MaxTokens = target.OutputCap
	if target.Is("kimi") || isKimiForCoding(target) {
		body.MaxTokens = cmp.Or(body.MaxTokens, kimiOutputCap)
	}
	if target.Has(model.CompletionTokens) && !target.Has(model.PlainMaxTokens) {
		body.MaxTokens, body.MaxCompletionTokens = 0, body.MaxTokens
	}
	if target.Has(model.EffortNone) {
		body.Effort = skeptype.EffortNone
	}
	if takesCacheKey(target) {
		body.CacheKey = request.CacheKey
	}
	if request.CacheKey != "" && takesCacheMarks(target) {
		history.markForCache()
	}
	encoded, err := json.Marshal(body)
	return model.Encoded{Path: "chat/completions", Header: target.BearerHeader(), Body: encoded}, err
}

// documentedQuirks spares the presets a refusal for each of their known ways. Any other is learned.
func documentedQuirks(target model.Target) model.Dialect {
	switch {
	case target.Is("kimi") || isKimiForCoding(target):
		return model.Dialect{model.CompletionTokens, model.OmitEmptyContent, model.EchoOnCalls}
	case target.Is("openai"):
		return model.Dialect{model.CompletionTokens}
	case target.Is("deepseek"):
		return model.Dialect{model.EchoAlways}
	case target.Is("gemini"):
		return model.Dialect{model.Signatures, model.NoCacheKey}
	}
	return nil
}

func isKimiForCoding(target model.Target) bool {
	return strings.Contains(target.BaseURL, "//api.kimi.com/")
}

// takesCacheKey holds for the providers that route by one, and for any model whose prices say that it is cached.
func takesCacheKey(target model.Target) bool {
	return !target.Has(model.NoCacheKey) && (target.Is("openai") || target.Is("kimi") || isKimiForCoding(target) ||
		target.Is("openrouter") || target.Price != nil && target.Price.Cached != nil)
}

// takesCacheMarks holds where a gateway passes them on to a model that caches nothing without them.
func takesCacheMarks(target model.Target) bool {
	return !target.Has(model.NoCacheMarks) && (target.Is("openrouter") || strings.Contains(target.Model, "claude"))
}
