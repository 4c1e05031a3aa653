package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// chunk is one event of a stream. Unlike go-openai's type, it takes what servers really send, and keeps every field.
type chunk struct {
	Error   json.RawMessage `json:"error"`
	Usage   *usage          `json:"usage"`
	Choices []struct {
		Delta        fragment `json:"delta"`
		Message      fragment `json:"message"` // from a server that does not stream
		FinishReason string   `json:"finish_reason"`
		Usage        *usage   `json:"usage"`
	} `json:"choices"`
}

type fragment struct {
	Content          string            `json:"content"`
	Refusal          string            `json:"refusal"`
	ReasoningContent string            `json:"reasoning_content"`
	Reasoning        string            `json:"reasoning"`
	ReasoningDetails []reasoningDetail `json:"reasoning_details"`
	ToolCalls        []callFragment    `json:"tool_calls"`
}

type callFragment struct {
	Index    *int            `json:"index"`
	ID       string          `json:"id"`
	Extra    json.RawMessage `json:"extra_content"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

// reasoningDetail is one of OpenRouter's entries, which may be signed and must be sent back unedited.
type reasoningDetail map[string]json.RawMessage

type usage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
	Cached     int `json:"cached_tokens"`
	CacheHit   int `json:"prompt_cache_hit_tokens"`
	Details    struct {
		Cached int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

type openCall struct {
	model.ToolCall
	index     *int
	arguments []byte
}

// replyBuilder builds a reply from its chunks.
type replyBuilder struct {
	key         string
	limit, size int // bytes of text, reasoning and calls
	onDelta     func(model.Delta)
	text        strings.Builder
	reasoning   strings.Builder
	field       string // that the reasoning came in
	details     []reasoningDetail
	usage       wire.Usage
	calls       []*openCall
	finish      string
}

// maxCalls is far beyond any reply that was meant, and keeps its plan within Temporal's payload limit.
const maxCalls = 1000

func (b *replyBuilder) add(payload []byte) error {
	var next chunk
	if err := json.Unmarshal(payload, &next); err != nil {
		return transient("the endpoint sent something other than a chat completion: %s",
			text.OneLine(text.Redact(string(payload), b.key), 200))
	}
	if present(next.Error) {
		return classify(0, nil, payload, b.key)
	}
	b.count(next.Usage)
	for _, choice := range next.Choices {
		b.count(choice.Usage)
		b.extend(choice.Delta)
		for position := range choice.Message.ToolCalls {
			choice.Message.ToolCalls[position].Index = &position
		}
		b.extend(choice.Message)
		b.finish = cmp.Or(choice.FinishReason, b.finish)
	}
	if b.size > b.limit {
		return tooLong(b.limit)
	}
	if len(b.calls) > maxCalls {
		return &model.Failure{
			Kind: model.Rejected, Message: fmt.Sprintf("the model made more than %d tool calls in one reply", maxCalls),
		}
	}
	return nil
}

func (b *replyBuilder) count(u *usage) {
	if u != nil {
		// Gemini counts thinking in the total alone.
		b.usage = wire.Usage{
			Input: u.Prompt, Output: max(u.Completion, u.Total-u.Prompt),
			Cached: max(u.Cached, u.CacheHit, u.Details.Cached),
		}
	}
}

func (b *replyBuilder) extend(f fragment) {
	delta := model.Delta{Text: f.Content + f.Refusal, Reasoning: cmp.Or(f.ReasoningContent, f.Reasoning)}
	if f.ReasoningContent != "" {
		b.field = fieldReasoningContent
	} else if f.Reasoning != "" {
		b.field = cmp.Or(b.field, fieldReasoning)
	}
	b.size += len(delta.Text) + max(len(delta.Reasoning), detailBytes(f.ReasoningDetails))
	b.text.WriteString(delta.Text)
	b.reasoning.WriteString(delta.Reasoning)
	if delta != (model.Delta{}) && b.onDelta != nil {
		b.onDelta(delta)
	}
	for _, detail := range f.ReasoningDetails {
		b.addDetail(detail)
	}
	for _, part := range f.ToolCalls {
		b.size += len(part.Function.Arguments) + len(part.Extra)
		call := b.callFor(part)
		call.ID = cmp.Or(call.ID, part.ID)
		call.Name = cmp.Or(call.Name, part.Function.Name)
		call.arguments = append(call.arguments, unquote(part.Function.Arguments)...)
		if present(part.Extra) {
			call.Opaque = part.Extra
		}
	}
}

// addDetail joins the pieces of one text, whose signature covers it whole. Encrypted entries stay apart.
func (b *replyBuilder) addDetail(detail reasoningDetail) {
	details := &b.details
	field := map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}[unquote(detail["type"])]
	if len(*details) > 0 && field != "" {
		last := (*details)[len(*details)-1]
		if bytes.Equal(last["type"], detail["type"]) && bytes.Equal(last["index"], detail["index"]) &&
			unquote(last["signature"]) == "" {
			joined := joinStrings(last[field], detail[field])
			for name, value := range detail {
				if present(value) {
					last[name] = value
				}
			}
			if present(joined) {
				last[field] = joined
			}
			return
		}
	}
	if detail != nil {
		*details = append(*details, detail)
	}
}

// joinStrings appends one JSON string to another without decoding the first, which grows with every piece.
func joinStrings(first, second json.RawMessage) json.RawMessage {
	switch quote := []byte(`"`); {
	case !bytes.HasPrefix(second, quote):
		return first
	case !bytes.HasPrefix(first, quote):
		return second
	}
	return append(first[:len(first)-1], second[1:]...)
}

// detailBytes counts an entry that only repeats its type and index as next to nothing.
func detailBytes(details []reasoningDetail) (size int) {
	for _, detail := range details {
		size++
		for name, value := range detail {
			if name != "type" && name != "index" && name != "format" && name != "id" {
				size += len(value)
			}
		}
	}
	return size
}

// callFor finds the call that a fragment belongs to. Providers omit indexes, repeat them and reuse ids.
func (b *replyBuilder) callFor(part callFragment) *openCall {
	for _, call := range slices.Backward(b.calls) {
		if part.Index != nil && call.index != nil && *part.Index != *call.index {
			continue
		}
		otherID := part.ID != "" && call.ID != "" && part.ID != call.ID
		if otherID && part.Index == nil {
			continue
		}
		renamed := part.Function.Name != "" && call.Name != ""
		anotherWhole := renamed && unquote(part.Function.Arguments) != "" && json.Valid(call.arguments)
		if otherID || anotherWhole || renamed && part.Index == nil && part.ID == "" {
			break
		}
		return call
	}
	call := &openCall{index: part.Index}
	b.calls = append(b.calls, call)
	return call
}

// unquote reads a JSON string. Any other value, such as arguments sent as an object, stays as it is.
func unquote(value json.RawMessage) string {
	var s string
	if json.Unmarshal(value, &s) == nil {
		return s
	}
	return string(value)
}

// replySoFar puts the pieces together. salt makes invented call ids differ between replies.
func (b *replyBuilder) replySoFar(from config.Endpoint, salt int) model.Reply {
	reply := model.Reply{CutOff: b.finish == "length", Usage: b.usage}
	reply.Role = skeptype.RoleAssistant
	reply.Origin = model.Origin{
		Kind: skeptype.OriginModel, Provider: from.Provider, Protocol: model.Chat, Model: from.Model,
		Endpoint: from.Hash(),
	}
	if b.field != "" || len(b.details) > 0 {
		reasoning := model.Reasoning{Text: b.reasoning.String(), Field: b.field}
		if len(b.details) > 0 {
			reasoning.Opaque, _ = json.Marshal(b.details)
		}
		reply.Parts = append(reply.Parts, model.Part{Reasoning: &reasoning})
	}
	if b.text.Len() > 0 {
		reply.Parts = append(reply.Parts, model.Part{Text: b.text.String()})
	}
	used := map[string]bool{"": true}
	for position, call := range b.calls {
		if used[call.ID] {
			call.ID = fmt.Sprintf("skep_%d_%d", salt, position)
		}
		used[call.ID] = true
		call.Arguments = string(call.arguments)
		reply.Parts = append(reply.Parts, model.Part{Call: new(call.ToolCall)})
	}
	return reply
}

// checkComplete says why a reply whose stream has ended is of no use, if it is not.
func (b *replyBuilder) checkComplete(reply model.Reply) error {
	switch b.finish {
	case "":
		return transient("the stream ended before the reply did")
	case "error", "insufficient_system_resource":
		return transient("the provider gave up on the reply (%s)", b.finish)
	case "content_filter":
		return &model.Failure{Kind: model.Rejected, Message: "the provider's content filter stopped the reply"}
	}
	if !reply.CutOff && strings.TrimSpace(reply.Text()) == "" && len(b.calls) == 0 {
		return &model.Failure{Kind: model.Empty, Message: "the model's reply was empty"}
	}
	return nil
}
