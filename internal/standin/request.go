package standin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sashabaranov/go-openai"
)

// Request is a chat request. Its context ends when the caller hangs up.
type Request struct {
	context.Context `json:"-"`
	Body            []byte    `json:"-"`
	Arrived         time.Time `json:"-"`

	Model    string                         `json:"model"`
	Stream   bool                           `json:"stream"`
	Messages []openai.ChatCompletionMessage `json:"messages"`
	Tools    []struct {
		Function struct {
			Name        string `json:"name"`
			Description string `json:"description"`
			Parameters  struct {
				Type       string                           `json:"type"`
				Properties map[string]struct{ Type string } `json:"properties"`
			} `json:"parameters"`
		} `json:"function"`
	} `json:"tools"`

	provider Provider // as it behaved when the request arrived
	slots    chan struct{}
	admitted bool
	charge   Charge
}

func (r *Request) tokens() int { return len(r.Body) / bytesPerToken }

// From lists the contents of the messages from a role.
func (r *Request) From(role string) (contents []string) {
	for _, message := range r.Messages {
		if message.Role == role {
			contents = append(contents, message.Content)
		}
	}
	return contents
}

// Prompt is the first user message.
func (r *Request) Prompt() string { return r.From(openai.ChatMessageRoleUser)[0] }

// Last is the content of the last message.
func (r *Request) Last() string { return r.Messages[len(r.Messages)-1].Content }

// Results lists the results of all tool calls so far.
func (r *Request) Results() []string { return r.From(openai.ChatMessageRoleTool) }

// Step counts the replies so far.
func (r *Request) Step() int { return len(r.From(openai.ChatMessageRoleAssistant)) }

// ToolNames lists the tools on offer.
func (r *Request) ToolNames() (names []string) {
	for _, tool := range r.Tools {
		names = append(names, tool.Function.Name)
	}
	return names
}

// IsLead tells a session from a subagent.
func (r *Request) IsLead() bool { return slices.Contains(r.ToolNames(), "agent_swarm") }

func (r *Request) validate() error {
	if r.Model == "" || !r.Stream || len(r.From(openai.ChatMessageRoleUser)) == 0 {
		return errors.New("a request needs a model, stream and a user message")
	}
	for _, tool := range r.Tools {
		if tool.Function.Description == "" || tool.Function.Parameters.Type != "object" {
			return fmt.Errorf("tool %s needs a description and an object schema", tool.Function.Name)
		}
		for name, property := range tool.Function.Parameters.Properties {
			if property.Type == "" {
				return fmt.Errorf("property %s of tool %s has no type", name, tool.Function.Name)
			}
		}
	}
	var open []string
	for i, message := range r.Messages {
		var err error
		open, err = validateMessage(message, i, open)
		if err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	if r.Messages[len(r.Messages)-1].Role == openai.ChatMessageRoleAssistant || len(open) > 0 {
		return errors.New("the conversation must end with a user message, or the results of all calls")
	}
	return nil
}

// validateMessage takes and returns the ids of the calls that still need a result.
func validateMessage(message openai.ChatCompletionMessage, index int, open []string) ([]string, error) {
	switch {
	case strings.TrimSpace(message.Content) == "" && len(message.ToolCalls) == 0:
		return nil, errors.New("must not be empty")
	case message.Role == openai.ChatMessageRoleSystem && index > 0:
		return nil, errors.New("a system message must come first")
	case message.Role == openai.ChatMessageRoleTool:
		if len(open) == 0 || open[0] != message.ToolCallID {
			return nil, errors.New("a tool message must be a response to a preceding message with tool_calls")
		}
		return open[1:], nil
	case len(open) > 0:
		return nil, errors.New("tool_calls must be followed by tool messages")
	}
	for _, call := range message.ToolCalls {
		var arguments map[string]json.RawMessage
		if json.Unmarshal([]byte(call.Function.Arguments), &arguments) != nil || arguments == nil {
			return nil, errors.New("invalid tool call arguments")
		}
		if call.ID == "" || slices.Contains(open, call.ID) || call.Type != openai.ToolTypeFunction ||
			call.Index != nil || call.Function.Name == "" {
			return nil, errors.New("a tool call needs an id of its own, a type, a name and no index")
		}
		open = append(open, call.ID)
	}
	return open, nil
}

// ReadsAsFailure tells a failed call as a model must, by the first word of its result.
// This protocol has no flag for it.
func ReadsAsFailure(result string) bool { return strings.HasPrefix(result, "Error:") }
