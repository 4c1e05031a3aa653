package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// chunk is one event of a stream. Unlike go-openai's type, it takes what servers really send, and keeps every field.
type chunk struct {
	Error   json.RawMessage `json:"error"`
	Usage   *usage          `json:"usage"`
	Tier    skeptype.Tier   `json:"service_tier"`
	Choices []struct {
		Delta        fragment `json:"delta"`
		Message      fragment `json:"message"` // from a server that does not stream
		FinishReason string   `json:"finish_reason"`
		Usage        *usage   `json:"usage"`
	} `json:"choices"`
}

type fragment struct {
	Content          streamedContent   `json:"content"`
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
		Cached     int `json:"cached_tokens"`
		CacheWrite int `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	// Gateways give the name to values of several shapes, and only OpenRouter's is read.
	Cost json.RawMessage `json:"cost"`
	// With the person's own key at OpenRouter, Cost is only its fee.
	HasOwnKey   bool `json:"is_byok"`
	CostDetails struct {
		Upstream float64 `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

type openCall struct {
	model.ToolCall
	index     *int
	arguments []byte
}

// decoder builds a reply from its chunks.
type decoder struct {
	target    model.Target
	onDelta   func(model.Delta)
	progress  model.Progress
	tags      thinkTags
	text      strings.Builder
	reasoning strings.Builder
	field     string // that the reasoning came in
	details   []reasoningDetail
	usage     wire.Usage
	tier      skeptype.Tier
	calls     []*openCall
	finish    string
}

// NewDecoder starts on a reply.
func (Protocol) NewDecoder(target model.Target, onDelta func(model.Delta)) model.Decoder {
	return &decoder{target: target, onDelta: onDelta}
}

func (d *decoder) Progress() model.Progress {
	d.progress.Calls = len(d.calls)
	return d.progress
}

func (d *decoder) Add(payload []byte) error {
	if string(payload) == "[DONE]" {
		d.progress.Finished, d.progress.Closed = true, true // Some servers give no finish reason.
		return nil
	}
	var next chunk
	if err := json.Unmarshal(payload, &next); err != nil {
		return model.ErrNotAnEvent
	}
	if model.IsPresent(next.Error) {
		return model.StreamError(payload)
	}
	d.progress.Begun, d.tier = true, cmp.Or(next.Tier, d.tier)
	d.count(next.Usage)
	for _, choice := range next.Choices {
		d.count(choice.Usage)
		d.extend(choice.Delta)
		for position := range choice.Message.ToolCalls {
			choice.Message.ToolCalls[position].Index = &position
		}
		d.extend(choice.Message)
		d.finish = cmp.Or(choice.FinishReason, d.finish)
	}
	d.progress.Finished = d.finish != ""
	return nil
}

func (d *decoder) count(u *usage) {
	if u == nil {
		return
	}
	// Gemini counts thinking in the total alone.
	d.usage = wire.Usage{
		Input: u.Prompt, Output: max(u.Completion, u.Total-u.Prompt),
		Cached: max(u.Cached, u.CacheHit, u.Details.Cached), CacheWrite: u.Details.CacheWrite,
	}
	dollars, _ := strconv.ParseFloat(string(u.Cost), 64)
	if u.HasOwnKey {
		dollars += u.CostDetails.Upstream
	}
	if dollars > 0 && d.target.Is("openrouter") {
		d.usage.Dollars = dollars
	}
}

func (d *decoder) extend(f fragment) {
	delta := model.Delta{
		Text: f.Content.text + f.Refusal, Reasoning: cmp.Or(f.ReasoningContent, f.Reasoning, f.Content.thinking),
	}
	if f.ReasoningContent != "" {
		d.field = fieldReasoningContent
	} else if f.Reasoning != "" {
		d.field = cmp.Or(d.field, fieldReasoning)
	}
	d.progress.Bytes += len(delta.Text) + max(len(delta.Reasoning), detailBytes(f.ReasoningDetails))
	d.text.WriteString(delta.Text)
	d.reasoning.WriteString(delta.Reasoning)
	shown := d.tags.sort(delta.Text)
	d.onDelta(model.Delta{Text: shown.Text, Reasoning: delta.Reasoning + shown.Reasoning})
	for _, detail := range f.ReasoningDetails {
		d.addDetail(detail)
	}
	for _, part := range f.ToolCalls {
		d.progress.Bytes += len(part.Function.Arguments) + len(part.Extra)
		call := d.callFor(part)
		call.ID = cmp.Or(call.ID, part.ID)
		call.Name = cmp.Or(call.Name, part.Function.Name)
		call.arguments = append(call.arguments, unquote(part.Function.Arguments)...)
		if model.IsPresent(part.Extra) {
			call.Opaque = part.Extra
		}
	}
}

// addDetail joins the pieces of one text, whose signature covers it whole. Encrypted entries stay apart.
func (d *decoder) addDetail(detail reasoningDetail) {
	details := &d.details
	field := map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}[unquote(detail["type"])]
	if len(*details) > 0 && field != "" {
		last := (*details)[len(*details)-1]
		if bytes.Equal(last["type"], detail["type"]) && bytes.Equal(last["index"], detail["index"]) &&
			unquote(last["signature"]) == "" {
			joined := joinStrings(last[field], detail[field])
			for name, value := range detail {
				if model.IsPresent(value) {
					last[name] = value
				}
			}
			if model.IsPresent(joined) {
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
func (d *decoder) callFor(part callFragment) *openCall {
	for _, call := range slices.Backward(d.calls) {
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
	d.calls = append(d.calls, call)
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

func (d *decoder) Reply() model.Reply {
	reply := model.Reply{CutOff: d.finish == "length", Usage: d.usage, Tier: d.tier}
	if d.reasoning.Len() > 0 || len(d.details) > 0 {
		reasoning := model.Reasoning{Text: d.reasoning.String(), Field: d.field}
		if len(d.details) > 0 {
			reasoning.Opaque, _ = json.Marshal(d.details)
		}
		reply.Parts = append(reply.Parts, model.Part{Reasoning: &reasoning})
	}
	thought, answer := splitThought(d.text.String())
	if thought != "" {
		reply.Parts = append(reply.Parts, model.Part{Reasoning: &model.Reasoning{Text: thought, Field: fieldContent}})
	}
	if answer != "" {
		reply.Parts = append(reply.Parts, model.Part{Text: answer})
	}
	for _, call := range d.calls {
		call.Arguments = string(call.arguments)
		reply.Parts = append(reply.Parts, model.Part{Call: new(call.ToolCall)})
	}
	return reply
}

func (d *decoder) Check() error {
	switch d.finish {
	case "error", "insufficient_system_resource":
		return model.Failf(model.Transient, "the provider gave up on the reply (%s)", d.finish)
	case "content_filter":
		return model.Failf(model.Rejected, "the provider's content filter stopped the reply")
	}
	return nil
}
