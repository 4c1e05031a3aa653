// Package messages is Anthropic's Messages protocol.
package messages

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/skeptype"
)

// Protocol implements model.Protocol.
type Protocol struct{}

type requestBody struct {
	Model     string        `json:"model"`
	MaxTokens int           `json:"max_tokens"`
	Tools     []offeredTool `json:"tools,omitempty"`
	System    []block       `json:"system,omitempty"`
	Messages  []message     `json:"messages"`
	Stream    bool          `json:"stream"`
	Thinking  thinking      `json:"thinking,omitzero"`
	Output    outputConfig  `json:"output_config,omitzero"`
}

type offeredTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"input_schema"`
	// Without Eager the provider holds long arguments back, and its silence looks like a stall.
	Eager bool `json:"eager_input_streaming,omitempty"`
}

type thinking struct {
	Type    string       `json:"type"`
	Budget  int          `json:"budget_tokens,omitempty"`
	Display string       `json:"display,omitempty"`
	Binding blockBinding `json:"block_binding,omitzero"`
}

type blockBinding struct {
	OnMismatch string `json:"prefix_mismatch_behavior"`
}

type outputConfig struct {
	Effort skeptype.Effort `json:"effort"`
}

// Encode writes a request.
func (Protocol) Encode(target model.Target, request model.Request) (model.Encoded, error) {
	body := requestBody{Model: target.Model, MaxTokens: outputCap(target), Stream: true}
	body.Thinking, body.Output.Effort = thinkingOf(target, body.MaxTokens)
	for _, tool := range request.Tools {
		body.Tools = append(body.Tools, offeredTool{
			Name: tool.Name, Description: tool.Description, Schema: tool.Parameters,
			Eager: !target.Has(model.NoEagerInput),
		})
	}
	body.System = blocksOf([]model.Part{{Text: request.System}})
	body.Messages = messagesOf(target, request.History)
	if request.CacheKey != "" && !target.Has(model.NoCacheMarks) {
		markForCache(body.System, body.Messages)
	}
	header := Header(target)
	if body.Thinking.Binding != (blockBinding{}) {
		header.Set("Anthropic-Beta", "thinking-binding-controls-2026-08-01")
	}
	encoded, err := json.Marshal(body)
	return model.Encoded{Path: "messages", Header: header, Body: encoded}, err
}

// Header has the key and the protocol's version. Some servers other than Anthropic's take only a bearer token.
func Header(target model.Target) http.Header {
	header := http.Header{}
	if target.HomeOf() != "anthropic" {
		header = target.BearerHeader()
	}
	if target.Key != "" {
		header.Set("X-Api-Key", target.Key)
	}
	header.Set("Anthropic-Version", "2023-06-01")
	return header
}

const (
	usualOutputCap = 32_000
	smallOutputCap = 4096
)

// outputCap is a field that the protocol requires. Some servers count it against the window.
func outputCap(target model.Target) int {
	if target.OutputCap > 0 {
		return target.OutputCap
	}
	if target.Has(model.SmallOutput) {
		return smallOutputCap
	}
	return min(cmp.Or(target.MaxOutput, usualOutputCap), cmp.Or(target.Window, config.DefaultWindow)/4)
}

// thinkingBudgets stands in for the effort, with models that take only a number of tokens.
var thinkingBudgets = map[skeptype.Effort]int{
	"minimal": 1024, "low": 2048, "medium": 8192, "high": 16_384, "xhigh": 24_576, "max": 31_000,
}

func thinkingOf(target model.Target, outputCap int) (thinking, skeptype.Effort) {
	effort := target.ChosenEffort()
	switch {
	case target.Has(model.NoThinking):
		return thinking{}, ""
	case effort == skeptype.EffortNone:
		return thinking{Type: "disabled"}, ""
	case target.Has(model.ThinkingBudget):
		if budget := min(thinkingBudgets[effort], outputCap*3/4); budget >= thinkingBudgets["minimal"] {
			return thinking{Type: "enabled", Budget: budget}, ""
		}
		return thinking{}, ""
	}
	adaptive := thinking{Type: "adaptive"}
	if !target.Has(model.NoSummary) {
		adaptive.Display = "summarized"
	}
	// A signature covers all that came before it. After a compaction, the provider would refuse the request.
	if !target.Has(model.NoBlockBinding) {
		adaptive.Binding.OnMismatch = "drop_block"
	}
	if effort == "minimal" { // Anthropic's levels begin at low.
		effort = "low"
	}
	return adaptive, effort
}

// markForCache marks the system prompt, which all the agents of a swarm share, and the end of the request. It also
// marks the end of the last request, since a mark finds an earlier one only within 20 blocks.
func markForCache(system []block, messages []message) {
	mark := func(blocks []block) {
		if len(blocks) > 0 {
			blocks[len(blocks)-1].Mark = model.ShortCacheMark
		}
	}
	mark(system)
	for _, i := range []int{len(messages) - 3, len(messages) - 1} { // The roles take turns.
		if i >= 0 && messages[i].Role == skeptype.RoleUser {
			mark(messages[i].Content)
		}
	}
}
