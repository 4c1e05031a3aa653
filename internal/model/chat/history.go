package chat

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sashabaranov/go-openai"

	"github.com/skep/skep/internal/model"
)

type message struct {
	Role             string          `json:"role"`
	Content          content         `json:"content,omitempty"`
	ToolCalls        []pastCall      `json:"tool_calls,omitempty"`
	ToolCallID       string          `json:"tool_call_id,omitempty"`
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	Reasoning        string          `json:"reasoning,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
}

// content is a message's text or its list of parts. The key is left out where it is nil.
// A MarshalJSON method would have the whole conversation scanned twice at each step.
type content interface{ isContent() }

type (
	textContent  string
	partsContent []contentPart
)

func (textContent) isContent()  {}
func (partsContent) isContent() {}

// nullContent is sent as null.
var nullContent content = (*textContent)(nil)

type contentPart struct {
	Type     openai.ChatMessagePartType  `json:"type"`
	Text     string                      `json:"text,omitempty"`
	ImageURL *openai.ChatMessageImageURL `json:"image_url,omitempty"`
	Mark     *model.CacheMark            `json:"cache_control,omitempty"`
}

type pastCall struct {
	ID       string              `json:"id"`
	Type     openai.ToolType     `json:"type"`
	Function openai.FunctionCall `json:"function"`
	Extra    json.RawMessage     `json:"extra_content,omitempty"`
}

// These are the fields that reasoning comes in.
const (
	fieldReasoningContent = "reasoning_content"
	fieldReasoning        = "reasoning"
	fieldContent          = "content" // between think tags
)

const foreignSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

// history writes a conversation out as messages.
type history struct {
	target    model.Target
	own       model.Origin
	messages  []message
	lastReply int // the index of its message, or zero
}

func newHistory(target model.Target, request model.Request) *history {
	h := &history{target: target, own: target.Origin(), messages: make([]message, 0, 2*len(request.History)+1)}
	if strings.TrimSpace(request.System) != "" {
		h.messages = append(h.messages, message{Role: openai.ChatMessageRoleSystem, Content: textContent(request.System)})
	}
	for _, exchange := range request.History {
		if exchange.IsReply() {
			h.addReply(exchange)
		} else {
			h.messages = append(h.messages, message{Role: openai.ChatMessageRoleUser, Content: userContent(exchange)})
		}
	}
	return h
}

// userContent is a list of parts only where there is an image, since not every server takes one.
func userContent(said model.Exchange) content {
	if said.CountImages() == 0 {
		return textContent(said.Text())
	}
	var parts partsContent
	for _, part := range said.Parts {
		if part.Image != nil {
			parts = append(parts, contentPart{
				Type: openai.ChatMessagePartTypeImageURL, ImageURL: &openai.ChatMessageImageURL{URL: part.Image.URL()},
			})
		} else if part.Text != "" {
			parts = append(parts, contentPart{Type: openai.ChatMessagePartTypeText, Text: part.Text})
		}
	}
	return parts
}

func (h *history) addReply(reply model.Exchange) {
	assistant := message{Role: openai.ChatMessageRoleAssistant}
	if text := reply.Text(); strings.TrimSpace(text) != "" {
		assistant.Content = textContent(text)
	} else if !h.target.Has(model.OmitEmptyContent) {
		assistant.Content = nullContent
	}
	var results []message
	for position, call := range reply.Calls() {
		past := h.pastCall(call.Replayable(), position, reply.Origin)
		assistant.ToolCalls = append(assistant.ToolCalls, past)
		results = append(results, message{
			Role: openai.ChatMessageRoleTool, ToolCallID: past.ID, Content: textContent(reply.Result(position).Text),
		})
	}
	if !h.target.Has(model.NoEcho) {
		h.echoReasoning(&assistant, reply.Message)
	}
	h.lastReply = len(h.messages)
	h.messages = append(append(h.messages, assistant), results...)
}

// echoReasoning gives a provider its own reasoning back, and a blank in its place if it demands one.
func (h *history) echoReasoning(assistant *message, reply model.Message) {
	for _, part := range reply.Parts {
		if part.Reasoning == nil {
			continue
		}
		if part.Reasoning.Opaque != nil {
			assistant.ReasoningDetails = part.Reasoning.Opaque
		}
		switch part.Reasoning.Field {
		case fieldReasoningContent:
			assistant.ReasoningContent = &part.Reasoning.Text
		case fieldReasoning:
			assistant.Reasoning = part.Reasoning.Text
		case fieldContent:
			assistant.Content = textContent(openTag + "\n" + part.Reasoning.Text + "\n" + closeTag + "\n\n" + reply.Text())
		}
	}
	switch {
	case assistant.ReasoningContent != nil:
	case h.target.Has(model.EchoAlways):
		assistant.ReasoningContent = new("")
	case h.target.Has(model.EchoOnCalls) && len(assistant.ToolCalls) > 0:
		assistant.ReasoningContent = new(" ")
	}
}

func (h *history) pastCall(call model.ToolCall, position int, origin model.Origin) pastCall {
	if h.target.Has(model.ShortIDs) {
		call.ID = fmt.Sprintf("%06d%03d", len(h.messages), position)
	} else if !origin.SameModel(h.own) {
		call.ID = fmt.Sprintf("call_%d_%d", len(h.messages), position)
	}
	if h.target.Has(model.Signatures) && position == 0 && call.Opaque == nil {
		call.Opaque = json.RawMessage(foreignSignature)
	}
	function := openai.FunctionCall{Name: call.Name, Arguments: call.Arguments}
	return pastCall{ID: call.ID, Type: openai.ToolTypeFunction, Function: function, Extra: call.Opaque}
}

// markForCache marks the first message, the end of the last request, and the end of this one.
func (h *history) markForCache() {
	for _, i := range []int{0, max(h.lastReply-1, 0), len(h.messages) - 1} {
		switch said := h.messages[i].Content.(type) {
		case textContent:
			h.messages[i].Content = partsContent{
				{Type: openai.ChatMessagePartTypeText, Text: string(said), Mark: model.ShortCacheMark},
			}
		case partsContent:
			said[len(said)-1].Mark = model.ShortCacheMark
		}
	}
}
