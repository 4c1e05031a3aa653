// Package chat makes one streamed Chat Completions call to any OpenAI-compatible endpoint, and says
// what kind of failure it met. Whether to try again is its caller's business.
package chat

import (
	"cmp"
	"encoding/json"
	"net/url"
	"time"

	"github.com/skep/skep/internal/wire"
)

// Endpoint is a model, and how to reach it.
type Endpoint struct {
	Provider        string // empty for SKEP_BASE_URL
	BaseURL         string
	Key             string
	KeyVariable     string // where the key came from, for messages
	Model           string
	Dialect         Dialect
	Window          int // in tokens
	MaxCalls        int // at once; zero for no limit
	Price           Price
	MaxOutputTokens int           // zero leaves it to the dialect, or else the provider
	StallTimeout    time.Duration // the longest silence before a call is given up
	Proxy           func(*url.URL) (*url.URL, error)
}

// Name is the model as a person would ask for it.
func (e Endpoint) Name() string {
	if e.Provider == "" {
		return e.Model
	}
	return e.Provider + "/" + e.Model
}

// Request is a conversation that waits for a reply.
type Request struct {
	System  string
	History []Exchange
	Tools   []Tool
}

// Exchange is a user's message, or a reply with the results of its calls. Keeping the two together
// makes it impossible to send a call with no result, or a result with no call.
type Exchange struct {
	User    string
	Reply   *Reply
	Results map[int]string // by the call's position
}

// Tool describes a tool to the model.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

// Reply is a whole answer from the model. It is stored as it is.
type Reply struct {
	Text      string     `json:"text,omitempty"`
	Calls     []ToolCall `json:"calls,omitempty"`
	Reasoning Reasoning  `json:"reasoning,omitzero"`
	CutOff    bool       `json:"cut_off,omitempty"` // by the output limit
	Usage     wire.Usage `json:"usage,omitzero"`
	Origin    wire.Hash  `json:"origin"` // the endpoint: reasoning and call ids go back to it alone
}

// ToolCall is a call as the model wrote it. Its arguments may not be JSON.
type ToolCall struct {
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Arguments string          `json:"arguments"`
	Extra     json.RawMessage `json:"extra,omitempty"` // Gemini's thought signature
}

// Reasoning is what the model thought, in the form in which it must be sent back.
type Reasoning struct {
	Text    string            `json:"text,omitempty"`
	Field   string            `json:"field,omitempty"`
	Details []ReasoningDetail `json:"details,omitempty"`
}

// ReasoningDetail is one of OpenRouter's entries, which may be signed and must return unedited.
type ReasoningDetail map[string]json.RawMessage

// Delta is a piece of a reply that is still arriving.
type Delta struct{ Text, Reasoning string }

// Origin identifies the endpoint without showing its address, which may hold a password.
func (e Endpoint) Origin() wire.Hash { return wire.HashOf(e.BaseURL) }

// Address is the base URL, fit to be shown.
func (e Endpoint) Address() string {
	address, err := url.Parse(e.BaseURL)
	if err != nil {
		return "the endpoint"
	}
	return address.Redacted()
}

// Price is for a million tokens, in any currency.
type Price struct {
	Input  float64  `toml:"input"`
	Cached *float64 `toml:"cached"` // by default that of input
	Output float64  `toml:"output"`
}

// Of is the cost of a usage.
func (p Price) Of(usage wire.Usage) float64 {
	cached := *cmp.Or(p.Cached, &p.Input)
	return (float64(usage.Input-usage.Cached)*p.Input + float64(usage.Cached)*cached + float64(usage.Output)*p.Output) / 1e6
}
