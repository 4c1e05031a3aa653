package chat

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/wire"
)

// The body is our own because go-openai's drops empty strings that providers demand, and has no room
// for the reasoning that they want back.
type requestBody struct {
	Model               string               `json:"model"`
	Messages            []message            `json:"messages"`
	Tools               []offeredTool        `json:"tools,omitempty"`
	Stream              bool                 `json:"stream"`
	StreamOptions       openai.StreamOptions `json:"stream_options"`
	MaxTokens           int                  `json:"max_tokens,omitempty"`
	MaxCompletionTokens int                  `json:"max_completion_tokens,omitempty"`
	ReasoningEffort     string               `json:"reasoning_effort,omitempty"`
}

type offeredTool struct {
	Type     openai.ToolType `json:"type"`
	Function model.Tool      `json:"function"`
}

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
	partsContent []openai.ChatMessagePart
)

func (textContent) isContent()  {}
func (partsContent) isContent() {}

// nullContent is sent as null.
var nullContent content = (*textContent)(nil)

type pastCall struct {
	ID       string              `json:"id"`
	Type     openai.ToolType     `json:"type"`
	Function openai.FunctionCall `json:"function"`
	Extra    json.RawMessage     `json:"extra_content,omitempty"`
}

const (
	fieldReasoningContent = "reasoning_content"
	fieldReasoning        = "reasoning"
	foreignSignature      = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`
)

func encode(endpoint target, request model.Request) ([]byte, error) {
	history := history{
		dialect: endpoint.dialect, origin: endpoint.Hash(), messages: make([]message, 0, 2*len(request.History)+1),
	}
	history.addText(openai.ChatMessageRoleSystem, request.System)
	for _, exchange := range request.History {
		if exchange.IsReply() {
			history.addReply(exchange)
		} else {
			history.addUser(exchange.Message)
		}
	}

	body := requestBody{
		Model: endpoint.Model, Messages: history.messages, Stream: true,
		StreamOptions: openai.StreamOptions{IncludeUsage: true},
	}
	for _, tool := range request.Tools {
		body.Tools = append(body.Tools, offeredTool{Type: openai.ToolTypeFunction, Function: tool})
	}
	if limit := cmp.Or(endpoint.MaxOutputTokens, endpoint.dialect.DefaultCap); endpoint.dialect.CompletionTokens {
		body.MaxCompletionTokens = limit
	} else {
		body.MaxTokens = limit
	}
	if toolsNeedEffortNone(endpoint.Model) {
		body.ReasoningEffort = "none"
	}
	return json.Marshal(body)
}

// history repairs a conversation as it writes it out: one bad message would block it for good.
type history struct {
	dialect  Dialect
	origin   wire.Hash
	messages []message
}

func (h *history) addText(role, text string) {
	if strings.TrimSpace(text) == "" {
		return
	}
	if last := len(h.messages) - 1; h.dialect.Alternate && last >= 0 && h.messages[last].Role == role {
		if earlier, isText := h.messages[last].Content.(textContent); isText {
			h.messages[last].Content = earlier + textContent("\n\n"+text)
			return
		}
	}
	h.messages = append(h.messages, message{Role: role, Content: textContent(text)})
}

// addUser sends a list of parts only where there is an image, since not every server takes one.
func (h *history) addUser(said model.Message) {
	if !slices.ContainsFunc(said.Parts, func(part model.Part) bool { return part.Image != nil }) {
		h.addText(openai.ChatMessageRoleUser, said.Text())
		return
	}
	var parts partsContent
	for _, part := range said.Parts {
		if image := part.Image; image != nil {
			url := "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
			parts = append(parts, openai.ChatMessagePart{
				Type: openai.ChatMessagePartTypeImageURL, ImageURL: &openai.ChatMessageImageURL{URL: url},
			})
		} else if part.Text != "" {
			parts = append(parts, openai.ChatMessagePart{Type: openai.ChatMessagePartTypeText, Text: part.Text})
		}
	}
	h.messages = append(h.messages, message{Role: openai.ChatMessageRoleUser, Content: parts})
}

func (h *history) addReply(reply model.Exchange) {
	text, calls := reply.Text(), reply.Calls()
	hasText := strings.TrimSpace(text) != ""
	if !hasText && len(calls) == 0 {
		return
	}
	assistant := message{Role: openai.ChatMessageRoleAssistant}
	if hasText {
		assistant.Content = textContent(text)
	} else if !h.dialect.OmitEmptyContent {
		assistant.Content = nullContent
	}
	var results []message
	for position, call := range calls {
		past := h.pastCall(call, position, reply.Origin)
		result, answered := reply.Results[position]
		if !answered {
			result.Text = "Error: this call was interrupted, and gave no result."
		} else if strings.TrimSpace(result.Text) == "" {
			result.Text = "(no output)"
		}
		assistant.ToolCalls = append(assistant.ToolCalls, past)
		results = append(results, message{
			Role: openai.ChatMessageRoleTool, ToolCallID: past.ID, Content: textContent(result.Text),
		})
	}
	h.echoReasoning(&assistant, reply.Message)
	h.messages = append(append(h.messages, assistant), results...)
}

// echoReasoning gives a provider its own reasoning back, and a blank in its place if it demands one.
func (h *history) echoReasoning(assistant *message, reply model.Message) {
	for _, part := range reply.Parts {
		if part.Reasoning == nil || reply.Origin.Endpoint != h.origin {
			continue
		}
		assistant.ReasoningDetails = part.Reasoning.Opaque
		switch part.Reasoning.Field {
		case fieldReasoningContent:
			assistant.ReasoningContent = &part.Reasoning.Text
		case fieldReasoning:
			assistant.Reasoning = part.Reasoning.Text
		}
	}
	switch {
	case assistant.ReasoningContent != nil:
	case h.dialect.Echo == EchoAlways:
		assistant.ReasoningContent = new("")
	case h.dialect.Echo == EchoOnCalls && len(assistant.ToolCalls) > 0:
		assistant.ReasoningContent = new(" ")
	}
}

func (h *history) pastCall(call model.ToolCall, position int, origin model.Origin) pastCall {
	if origin.Endpoint != h.origin {
		call.ID = fmt.Sprintf("call_%d_%d", len(h.messages), position)
		call.Opaque = nil
	}
	if h.dialect.Signatures && position == 0 && call.Opaque == nil {
		call.Opaque = json.RawMessage(foreignSignature)
	}
	if !strings.HasPrefix(strings.TrimSpace(call.Arguments), "{") || !json.Valid([]byte(call.Arguments)) {
		call.Arguments = "{}"
	}
	function := openai.FunctionCall{Name: cmp.Or(call.Name, "unnamed"), Arguments: call.Arguments}
	return pastCall{ID: call.ID, Type: openai.ToolTypeFunction, Function: function, Extra: call.Opaque}
}
