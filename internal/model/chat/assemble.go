package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// chunk is lenient where go-openai's own is not, and keeps the fields that it drops.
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
	ReasoningDetails []ReasoningDetail `json:"reasoning_details"`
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
	ToolCall
	index     *int
	arguments []byte
}

// replyBuilder builds a reply from its chunks.
type replyBuilder struct {
	key         string
	limit, size int // bytes of text, reasoning and calls
	onDelta     func(Delta)
	text        strings.Builder
	reasoning   strings.Builder
	reply       Reply
	calls       []*openCall
	finish      string
}

// maxCalls is far beyond any reply that was meant, and keeps its plan within Temporal's payload limit.
const maxCalls = 1000

func (a *replyBuilder) add(payload []byte) error {
	var next chunk
	if err := json.Unmarshal(payload, &next); err != nil {
		return transient("the endpoint sent something other than a chat completion: %s", text.OneLine(text.Redact(string(payload), a.key), 200))
	}
	if present(next.Error) {
		return classify(0, nil, payload, a.key)
	}
	a.count(next.Usage)
	for _, choice := range next.Choices {
		a.count(choice.Usage)
		a.extend(choice.Delta)
		for position := range choice.Message.ToolCalls {
			choice.Message.ToolCalls[position].Index = &position
		}
		a.extend(choice.Message)
		a.finish = cmp.Or(choice.FinishReason, a.finish)
	}
	if a.size > a.limit {
		return tooLong(a.limit)
	}
	if len(a.calls) > maxCalls {
		return &Failure{Kind: Rejected, Message: fmt.Sprintf("the model made more than %d tool calls in one reply", maxCalls)}
	}
	return nil
}

func (a *replyBuilder) count(u *usage) {
	if u != nil {
		// Gemini counts thinking in the total alone.
		a.reply.Usage = wire.Usage{Input: u.Prompt, Output: max(u.Completion, u.Total-u.Prompt), Cached: max(u.Cached, u.CacheHit, u.Details.Cached)}
	}
}

func (a *replyBuilder) extend(f fragment) {
	delta := Delta{Text: f.Content + f.Refusal, Reasoning: cmp.Or(f.ReasoningContent, f.Reasoning)}
	if f.ReasoningContent != "" {
		a.reply.Reasoning.Field = fieldReasoningContent
	} else if f.Reasoning != "" {
		a.reply.Reasoning.Field = cmp.Or(a.reply.Reasoning.Field, fieldReasoning)
	}
	a.size += len(delta.Text) + max(len(delta.Reasoning), detailBytes(f.ReasoningDetails))
	a.text.WriteString(delta.Text)
	a.reasoning.WriteString(delta.Reasoning)
	if delta != (Delta{}) && a.onDelta != nil {
		a.onDelta(delta)
	}
	for _, detail := range f.ReasoningDetails {
		a.addDetail(detail)
	}
	for _, part := range f.ToolCalls {
		a.size += len(part.Function.Arguments) + len(part.Extra)
		call := a.callFor(part)
		call.ID, call.Name = cmp.Or(call.ID, part.ID), cmp.Or(call.Name, part.Function.Name)
		call.arguments = append(call.arguments, unquote(part.Function.Arguments)...)
		if present(part.Extra) {
			call.Extra = part.Extra
		}
	}
}

// addDetail joins the pieces of one text, whose signature covers it whole. Encrypted entries stay apart.
func (a *replyBuilder) addDetail(detail ReasoningDetail) {
	details := &a.reply.Reasoning.Details
	field := map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}[unquote(detail["type"])]
	if len(*details) > 0 && field != "" {
		last := (*details)[len(*details)-1]
		if bytes.Equal(last["type"], detail["type"]) && bytes.Equal(last["index"], detail["index"]) && unquote(last["signature"]) == "" {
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
func detailBytes(details []ReasoningDetail) (size int) {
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
func (a *replyBuilder) callFor(part callFragment) *openCall {
	for _, call := range slices.Backward(a.calls) {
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
	a.calls = append(a.calls, call)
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
func (a *replyBuilder) replySoFar(salt int) Reply {
	reply := a.reply
	reply.CutOff = a.finish == "length"
	reply.Text, reply.Reasoning.Text = a.text.String(), a.reasoning.String()
	used := map[string]bool{"": true}
	for position, call := range a.calls {
		if used[call.ID] {
			call.ID = fmt.Sprintf("skep_%d_%d", salt, position)
		}
		used[call.ID] = true
		call.Arguments = string(call.arguments)
		reply.Calls = append(reply.Calls, call.ToolCall)
	}
	return reply
}

// checkComplete says why a reply whose stream has ended is of no use, if it is not.
func (a *replyBuilder) checkComplete(reply Reply) error {
	switch a.finish {
	case "":
		return transient("the stream ended before the reply did")
	case "error", "insufficient_system_resource":
		return transient("the provider gave up on the reply (%s)", a.finish)
	case "content_filter":
		return &Failure{Kind: Rejected, Message: "the provider's content filter stopped the reply"}
	}
	if !reply.CutOff && strings.TrimSpace(reply.Text) == "" && len(reply.Calls) == 0 {
		return &Failure{Kind: Empty, Message: "the model's reply was empty"}
	}
	return nil
}
