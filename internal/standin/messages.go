package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// messages is Anthropic's Messages. A signature has two halves: one for its block, and one for all before its reply.
type messages struct{}

type messagesBlock struct {
	Type, Text, Signature, Data, ID, Name string
	Thinking                              *string
	Input                                 json.RawMessage
	CallID                                string `json:"tool_use_id"`
	Content                               []messagesBlock
	Mark                                  *cacheMark `json:"cache_control"`
	Source                                struct {
		MediaType string `json:"media_type"`
		Data      string
	}
}

type messagesThinking struct {
	Type    string
	Budget  int `json:"budget_tokens"`
	Binding *struct {
		OnMismatch string `json:"prefix_mismatch_behavior"`
	} `json:"block_binding"`
}

// messagesReader goes through one request.
type messagesReader struct {
	*Request
	dropsBlocks bool
	bound       string   // names all before the message that is being read
	open, ids   []string // of calls
}

func (messages) key(header http.Header) string { return header.Get("X-Api-Key") }

func (messages) read(r *Request) error {
	var body struct {
		Model     string
		Stream    bool
		MaxTokens int `json:"max_tokens"`
		System    []messagesBlock
		Thinking  messagesThinking
		Output    struct{ Effort string } `json:"output_config"`
		Messages  []struct {
			Role    string
			Content []messagesBlock
		}
		Tools []struct {
			Name, Description string
			Schema            json.RawMessage `json:"input_schema"`
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	if body.MaxTokens < 1 || r.Header.Get("Anthropic-Version") == "" {
		return errors.New("a request needs max_tokens and anthropic-version")
	}
	if !slices.Contains([]string{"", "low", "medium", "high", "xhigh", "max"}, body.Output.Effort) {
		return errors.New("output_config.effort: Input should be 'low', 'medium', 'high', 'xhigh' or 'max'")
	}
	r.Model, r.stream, r.Effort = body.Model, body.Stream, body.Output.Effort
	for _, tool := range body.Tools {
		r.addTool(Tool{tool.Name, tool.Description, tool.Schema})
	}
	reader := messagesReader{Request: r}
	err := errors.Join(reader.checkThinking(body.Thinking, body.MaxTokens), reader.read(roleSystem, body.System))
	if err != nil {
		return err
	}
	for i, message := range body.Messages {
		if len(message.Content) == 0 || (message.Role == roleUser) != (i%2 == 0) {
			return fmt.Errorf("messages.%d: it must be non-empty, and from the other side than the last", i)
		}
		if err := reader.read(message.Role, message.Content); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	return nil
}

func (m *messagesReader) checkThinking(thinking messagesThinking, maxTokens int) error {
	knowsBinding := !m.provider.LacksBinding && strings.Contains(m.Header.Get("Anthropic-Beta"), "thinking-binding")
	switch {
	case thinking.Binding != nil && !knowsBinding:
		return errors.New("thinking.block_binding: Extra inputs are not permitted")
	case thinking.Type == "adaptive" && m.provider.ThinksByBudget:
		return errors.New("adaptive thinking is not supported on this model")
	case thinking.Type == "enabled" && !m.provider.ThinksByBudget:
		return errors.New(`"thinking.type.enabled" is not supported for this model`)
	case thinking.Type == "enabled" && (thinking.Budget < 1024 || thinking.Budget >= maxTokens):
		return errors.New("thinking.budget_tokens must be from 1024 up, and less than the output limit")
	case thinking.Type == "enabled":
		m.Effort = strconv.Itoa(thinking.Budget)
	}
	m.dropsBlocks = thinking.Binding != nil && thinking.Binding.OnMismatch == "drop_block"
	return nil
}

func (m *messagesReader) read(role string, blocks []messagesBlock) error {
	m.bound = m.prefix()
	for i, block := range blocks {
		if role == roleUser && len(m.open) > 0 && block.Type != "tool_result" {
			break
		}
		marked, err := m.isMarked(block.Mark)
		if err == nil {
			err = m.readBlock(role, i, block)
		}
		if err != nil {
			return err
		}
		m.blocks[len(m.blocks)-1].marked = m.blocks[len(m.blocks)-1].marked || marked
	}
	if role == roleUser && len(m.open) > 0 {
		return fmt.Errorf("`tool_use` ids were found without `tool_result` blocks immediately after: %v", m.open)
	}
	return nil
}

var messagesID = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

func (m *messagesReader) readBlock(role string, index int, block messagesBlock) error {
	switch block.Type {
	case "text":
		if strings.TrimSpace(block.Text) == "" {
			return errors.New("text content blocks must be non-empty")
		}
		m.say(role, block.Text)
		m.addBlock(role+block.Text, false)
		return nil
	case "image":
		return m.addImage("data:" + block.Source.MediaType + ";base64," + block.Source.Data)
	case "thinking", "redacted_thinking":
		return m.readThinking(index, block)
	case "tool_use":
		if slices.Contains(m.ids, block.ID) || !messagesID.MatchString(block.ID) {
			return errors.New("`tool_use` ids must be unique, and match ^[a-zA-Z0-9_-]+$")
		}
		m.open, m.ids = append(m.open, block.ID), append(m.ids, block.ID)
		m.say(role, "")
		m.addBlock(block.ID+block.Name+string(block.Input), false)
		return m.checkCall(block.ID, block.Name, string(block.Input))
	case "tool_result":
		if !slices.Contains(m.open, block.CallID) {
			return fmt.Errorf("unexpected `tool_use_id` %s", block.CallID)
		}
		m.open = slices.DeleteFunc(m.open, func(id string) bool { return id == block.CallID })
		var errs []error
		for _, inner := range block.Content {
			errs = append(errs, m.readBlock(roleTool, 0, inner))
		}
		return errors.Join(errs...)
	}
	return fmt.Errorf("unknown type of block %q", block.Type)
}

func (m *messagesReader) readThinking(index int, block messagesBlock) error {
	thought := redacted
	if block.Thinking != nil {
		thought = *block.Thinking
	}
	own, bound, _ := strings.Cut(block.Signature+block.Data, ".")
	switch {
	case block.Mark != nil:
		return errors.New("cache_control cannot be set on a thinking block")
	case own != m.sign(strconv.Itoa(index), thought):
		return errors.New("`thinking` or `redacted_thinking` blocks cannot be modified")
	case bound != m.bound && !m.dropsBlocks:
		return errors.New("the block is bound to a different conversation")
	case bound == m.bound:
		m.Thoughts = append(m.Thoughts, thought)
		m.addBlock(thought, false)
	}
	return nil
}

// redacted is the thought that Messages sends as a redacted block.
const redacted = "(redacted)"

func blockEvents(index int, start Args, deltas ...Args) []Args {
	events := []Args{{"type": "content_block_start", "index": index, "content_block": start}}
	for _, delta := range deltas {
		events = append(events, Args{"type": "content_block_delta", "index": index, "delta": delta})
	}
	return append(events, Args{"type": "content_block_stop", "index": index})
}

func (messages) opening(r *Request, reply Reply) []Args {
	billed := r.charge.Tokens
	events := []Args{{"type": "message_start", "message": Args{"usage": Args{
		"input_tokens": billed.Input - billed.Cached - billed.CacheWrite, "output_tokens": 1,
		"cache_read_input_tokens": billed.Cached, "cache_creation_input_tokens": billed.CacheWrite,
	}}}, {"type": "an_event_of_next_year", "delta": Args{"kind": 1}}}
	for i, thought := range reply.thoughts() {
		signature := r.sign(strconv.Itoa(i), thought) + "." + r.prefix()
		if thought == redacted {
			events = append(events, blockEvents(i, Args{"type": "redacted_thinking", "data": signature})...)
			continue
		}
		events = append(events, blockEvents(i, Args{"type": "thinking", "thinking": "", "signature": ""},
			Args{"type": "thinking_delta", "thinking": thought},
			Args{"type": "signature_delta", "signature": signature})...)
	}
	return events
}

func (messages) body(r *Request, reply Reply) (events []Args) {
	index := len(reply.thoughts())
	var deltas []Args
	for _, piece := range reply.pieces() {
		deltas = append(deltas, Args{"type": "text_delta", "text": piece})
	}
	if len(deltas) > 0 {
		events = blockEvents(index, Args{"type": "text", "text": ""}, deltas...)
		index++
	}
	for i, call := range reply.sentCalls() {
		start := Args{"type": "tool_use", "id": fmt.Sprintf("toolu_%d_%d", r.serial, i), "name": call.Name, "input": Args{}}
		events = append(events,
			blockEvents(index+i, start, Args{"type": "input_json_delta", "partial_json": call.Arguments})...)
	}
	return events
}

func (messages) idle() Args { return Args{"type": "ping"} }

// ending gives the output twice, since each count is the total so far.
func (messages) ending(r *Request, reply Reply) []Args {
	usage := Args{"output_tokens": r.charge.Output}
	return []Args{
		{"type": "message_delta", "delta": Args{}, "usage": usage},
		{
			"type": "message_delta", "usage": usage,
			"delta": Args{"stop_reason": reply.stopReason("end_turn", "tool_use", "max_tokens")},
		},
		{"type": "message_stop"},
	}
}

func (messages) failure(reply Reply) Args { return Args{"type": "error", "error": reply.problem()} }
