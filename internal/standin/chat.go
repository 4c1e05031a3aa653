package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// chat is OpenAI's Chat Completions.
type chat struct{}

type chatMessage struct {
	Role       string          `json:"role"`
	Content    json.RawMessage `json:"content"`
	ToolCallID string          `json:"tool_call_id"`
	ToolCalls  []struct {
		ID, Type string
		Index    *int
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
	Details []struct{ Text, Signature string } `json:"reasoning_details"`
}

type chatPart struct {
	Text  string
	Image *struct{ URL string } `json:"image_url"`
	Mark  *cacheMark            `json:"cache_control"`
}

func (chat) key(header http.Header) string {
	return strings.TrimPrefix(header.Get("Authorization"), "Bearer ")
}

func (c chat) read(r *Request) error {
	var body struct {
		Model    string
		Stream   bool
		Messages []chatMessage
		Tools    []struct{ Function Tool }
		Effort   string `json:"reasoning_effort"`
		Tier     string `json:"service_tier"`
		CacheKey string `json:"prompt_cache_key"`
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model, r.stream = body.Model, body.Stream
	r.Effort, r.Flex, r.CacheKey = body.Effort, body.Tier == "flex", body.CacheKey
	for _, tool := range body.Tools {
		r.addTool(tool.Function)
	}
	var open []string
	for i, message := range body.Messages {
		err := c.readContent(r, message)
		if err == nil {
			open, err = c.checkCalls(r, message, open)
		}
		if err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	if len(open) > 0 {
		return errors.New("the conversation must end with a user message, or the results of all calls")
	}
	return nil
}

func (chat) readContent(r *Request, message chatMessage) error {
	parts := []chatPart{{}}
	if len(message.Content) > 0 && json.Unmarshal(message.Content, &parts[0].Text) != nil {
		if err := json.Unmarshal(message.Content, &parts); err != nil {
			return err
		}
	}
	for _, detail := range message.Details {
		if detail.Signature != r.sign("chat", detail.Text) {
			return errors.New("invalid signature in reasoning_details")
		}
		r.Thoughts = append(r.Thoughts, detail.Text)
	}
	var texts []string
	for _, part := range parts {
		if part.Image == nil {
			texts = append(texts, part.Text)
			r.addBlock(fmt.Sprint(message.Role, part.Text, message.ToolCalls, message.Details), false)
		} else if message.Role != roleUser {
			return errors.New("only a user message may have more than text")
		} else if err := r.addImage(part.Image.URL); err != nil {
			return err
		}
		marked, err := r.isMarked(part.Mark)
		if err != nil {
			return err
		}
		r.blocks[len(r.blocks)-1].marked = marked
	}
	content := strings.Join(texts, "\n\n")
	switch {
	case strings.TrimSpace(content) == "" && len(message.ToolCalls) == 0:
		return errors.New("must not be empty")
	case message.Role == roleSystem && len(r.Messages) > 0:
		return errors.New("a system message must come first")
	}
	r.Messages = append(r.Messages, Message{message.Role, content})
	return nil
}

// checkCalls takes and returns the ids of the calls that still need a result.
func (chat) checkCalls(r *Request, message chatMessage, open []string) ([]string, error) {
	switch {
	case message.Role == roleTool:
		if len(open) == 0 || open[0] != message.ToolCallID {
			return nil, errors.New("a tool message must be a response to a preceding message with tool_calls")
		}
		return open[1:], nil
	case len(open) > 0:
		return nil, errors.New("tool_calls must be followed by tool messages")
	}
	for _, call := range message.ToolCalls {
		if err := r.checkCall(call.ID, call.Function.Name, call.Function.Arguments); err != nil {
			return nil, err
		}
		if slices.Contains(open, call.ID) || call.Type != "function" || call.Index != nil {
			return nil, errors.New("a tool call needs an id of its own, a type and no index")
		}
		open = append(open, call.ID)
	}
	return open, nil
}

func chatDelta(delta Args) Args { return Args{"choices": []Args{{"delta": delta}}} }

func (chat) opening(r *Request, reply Reply) (events []Args) {
	for i, thought := range reply.thoughts() {
		detail := Args{"type": "reasoning.text", "index": i, "text": thought, "signature": r.sign("chat", thought)}
		events = append(events, chatDelta(Args{"reasoning_content": thought, "reasoning_details": []Args{detail}}))
	}
	return events
}

func (chat) body(_ *Request, reply Reply) (events []Args) {
	for _, piece := range reply.pieces() {
		events = append(events, chatDelta(Args{"content": piece}))
	}
	for i, call := range reply.sentCalls() {
		// As with some providers, the ids repeat from reply to reply.
		start := Args{"index": i, "id": fmt.Sprintf("call_%d", i), "type": "function", "function": Args{"name": call.Name}}
		rest := Args{"index": i, "function": Args{"arguments": call.Arguments}}
		events = append(events, chatDelta(Args{"tool_calls": []Args{start}}), chatDelta(Args{"tool_calls": []Args{rest}}))
	}
	return events
}

func (chat) idle() Args { return chatDelta(Args{"role": roleAssistant}) }

func (chat) ending(r *Request, reply Reply) []Args {
	usage := Args{
		"prompt_tokens": r.charge.Input, "completion_tokens": r.charge.Output,
		"prompt_tokens_details": Args{"cached_tokens": r.charge.Cached, "cache_write_tokens": r.charge.CacheWrite},
	}
	return []Args{
		{"choices": []Args{{"delta": Args{}, "finish_reason": reply.stopReason("stop", "tool_calls", "length")}}},
		{"choices": []Args{}, "usage": usage, "service_tier": r.tier()},
		nil,
	}
}

func (chat) failure(reply Reply) Args { return Args{"error": reply.problem()} }
