package standin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/skeptype"
)

// Request is a request in any protocol, read into one form. Its context ends when the caller hangs up.
type Request struct {
	context.Context
	Protocol skeptype.Protocol
	Header   http.Header
	Query    string
	Body     []byte
	Arrived  time.Time

	Model    string
	Messages []Message
	Tools    []Tool
	Effort   string
	Flex     bool
	CacheKey string
	// Thoughts has the reasoning that came back whole and signed, in order.
	Thoughts []string
	Images   int

	stream      bool
	longestSide int // of any image
	blocks      []cacheBlock
	marks       []cacheMark
	serial      int
	secret      string   // what its provider signs with
	provider    Provider // as it behaved when the request arrived
	slots       chan struct{}
	admitted    bool
	charge      Charge
}

// Message is one message. Its role is system, user, assistant or tool.
type Message struct{ Role, Content string }

// These are the roles.
const (
	roleSystem    = "system"
	roleUser      = "user"
	roleAssistant = "assistant"
	roleTool      = "tool"
)

// Tool is a tool on offer.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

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
func (r *Request) Prompt() string { return r.From(roleUser)[0] }

// Last is the content of the last message.
func (r *Request) Last() string { return r.Messages[len(r.Messages)-1].Content }

// Results lists the results of all tool calls so far.
func (r *Request) Results() []string { return r.From(roleTool) }

// Step counts the replies so far.
func (r *Request) Step() int { return len(r.From(roleAssistant)) }

// ToolNames lists the tools on offer.
func (r *Request) ToolNames() (names []string) {
	for _, tool := range r.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// IsLead tells a session from a subagent.
func (r *Request) IsLead() bool { return slices.Contains(r.ToolNames(), "agent_swarm") }

// say adds a message. The items of one reply make one message.
func (r *Request) say(role, content string) {
	if last := len(r.Messages) - 1; role == roleAssistant && last >= 0 && r.Messages[last].Role == role {
		r.Messages[last].Content += content
		return
	}
	r.Messages = append(r.Messages, Message{role, content})
}

const maxIDLength = 64

// validate has the rules that all three protocols share.
func (r *Request) validate() error {
	switch {
	case r.Model == "" || !r.stream || len(r.From(roleUser)) == 0:
		return errors.New("a request needs a model, stream and a user message")
	case r.Messages[len(r.Messages)-1].Role == roleAssistant:
		return errors.New("this model does not support prefill: the conversation must end with a user message")
	case len(r.CacheKey) > maxIDLength:
		return errors.New("invalid 'prompt_cache_key': string too long")
	}
	for _, tool := range r.Tools {
		if err := r.provider.checkTool(tool); err != nil {
			return err
		}
	}
	return nil
}

// idPrefixes has the start of the call ids that each protocol gives out.
var idPrefixes = map[skeptype.Protocol]string{
	skeptype.ProtocolResponses: "rcall_", skeptype.ProtocolMessages: "toolu_",
}

// checkCall refuses a call that no provider would take back, or whose id another protocol gave out.
func (r *Request) checkCall(id, name, arguments string) error {
	for protocol, prefix := range idPrefixes {
		if protocol != r.Protocol && strings.HasPrefix(id, prefix) {
			return fmt.Errorf("the call %s is from another provider", id)
		}
	}
	var members map[string]json.RawMessage
	switch {
	case json.Unmarshal([]byte(arguments), &members) != nil || members == nil:
		return errors.New("invalid tool call arguments: they must be an object")
	case id == "" || len(id) > maxIDLength || name == "":
		return errors.New("a tool call needs a name, and an id of up to 64 characters")
	}
	return nil
}

// ReadsAsFailure tells a failed call as a model must, by the first word of its result.
// Not every protocol has a flag for it.
func ReadsAsFailure(result string) bool { return strings.HasPrefix(result, "Error:") }

func (r *Request) tier() skeptype.Tier {
	if r.Flex {
		return skeptype.TierFlex
	}
	return "default"
}
