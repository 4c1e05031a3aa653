package chat

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sashabaranov/go-openai"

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
	Function Tool            `json:"function"`
}

type message struct {
	Role             string            `json:"role"`
	Content          content           `json:"content,omitempty"`
	ToolCalls        []pastCall        `json:"tool_calls,omitempty"`
	ToolCallID       string            `json:"tool_call_id,omitempty"`
	ReasoningContent *string           `json:"reasoning_content,omitempty"`
	Reasoning        string            `json:"reasoning,omitempty"`
	ReasoningDetails []ReasoningDetail `json:"reasoning_details,omitempty"`
}

// content is text, null, or (as nil) left out. A MarshalJSON would have the whole conversation scanned twice at each step.
type content **string

func textContent(text string) content { return new(&text) }
func nullContent() content            { return new(*string) }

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

func encode(endpoint Endpoint, request Request) ([]byte, error) {
	history := history{dialect: endpoint.Dialect, origin: endpoint.Origin(), messages: make([]message, 0, 2*len(request.History)+1)}
	history.add(openai.ChatMessageRoleSystem, request.System)
	for _, exchange := range request.History {
		if exchange.Reply != nil {
			history.addReply(exchange.Reply, exchange.Results)
		} else {
			history.add(openai.ChatMessageRoleUser, exchange.User)
		}
	}

	body := requestBody{Model: endpoint.Model, Messages: history.messages, Stream: true, StreamOptions: openai.StreamOptions{IncludeUsage: true}}
	for _, tool := range request.Tools {
		body.Tools = append(body.Tools, offeredTool{Type: openai.ToolTypeFunction, Function: tool})
	}
	if limit := cmp.Or(endpoint.MaxOutputTokens, endpoint.Dialect.DefaultCap); endpoint.Dialect.CompletionTokens {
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

func (h *history) add(role, text string) {
	if strings.TrimSpace(text) == "" {
		return
	}
	if last := len(h.messages) - 1; h.dialect.Alternate && last >= 0 && h.messages[last].Role == role {
		**h.messages[last].Content += "\n\n" + text
		return
	}
	h.messages = append(h.messages, message{Role: role, Content: textContent(text)})
}

func (h *history) addReply(reply *Reply, results map[int]string) {
	said := strings.TrimSpace(reply.Text) != ""
	if !said && len(reply.Calls) == 0 {
		return
	}
	assistant := message{Role: openai.ChatMessageRoleAssistant}
	if said {
		assistant.Content = textContent(reply.Text)
	} else if !h.dialect.OmitEmptyContent {
		assistant.Content = nullContent()
	}
	h.echoReasoning(&assistant, reply)

	var answers []message
	for position := range reply.Calls {
		call := h.pastCall(reply, position)
		result, answered := results[position]
		if !answered {
			result = "Error: this call was interrupted, and gave no result."
		} else if strings.TrimSpace(result) == "" {
			result = "(no output)"
		}
		assistant.ToolCalls = append(assistant.ToolCalls, call)
		answers = append(answers, message{Role: openai.ChatMessageRoleTool, ToolCallID: call.ID, Content: textContent(result)})
	}
	h.messages = append(append(h.messages, assistant), answers...)
}

func (h *history) echoReasoning(assistant *message, reply *Reply) {
	if reply.Origin == h.origin {
		assistant.ReasoningDetails = reply.Reasoning.Details
		switch reply.Reasoning.Field {
		case fieldReasoningContent:
			assistant.ReasoningContent = &reply.Reasoning.Text
		case fieldReasoning:
			assistant.Reasoning = reply.Reasoning.Text
		}
	}
	switch {
	case assistant.ReasoningContent != nil:
	case h.dialect.Echo == EchoAlways:
		assistant.ReasoningContent = new("")
	case h.dialect.Echo == EchoOnCalls && len(reply.Calls) > 0:
		assistant.ReasoningContent = new(" ")
	}
}

func (h *history) pastCall(reply *Reply, position int) pastCall {
	call := reply.Calls[position]
	if reply.Origin != h.origin {
		call.ID, call.Extra = fmt.Sprintf("call_%d_%d", len(h.messages), position), nil
	}
	if h.dialect.Signatures && position == 0 && call.Extra == nil {
		call.Extra = json.RawMessage(foreignSignature)
	}
	if !strings.HasPrefix(strings.TrimSpace(call.Arguments), "{") || !json.Valid([]byte(call.Arguments)) {
		call.Arguments = "{}"
	}
	function := openai.FunctionCall{Name: cmp.Or(call.Name, "unnamed"), Arguments: call.Arguments}
	return pastCall{ID: call.ID, Type: openai.ToolTypeFunction, Function: function, Extra: call.Extra}
}
