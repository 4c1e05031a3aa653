package model

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Request is a conversation that waits for a reply.
type Request struct {
	System  string
	History []Exchange
	Tools   []Tool
	// CacheKey is equal for requests that begin alike. A request with none asks for no caching.
	CacheKey wire.Hash
	// LastInput is the provider's count of tokens for the request that this one extends. It is zero if there is none.
	LastInput int
	// IsProbe marks a request that is unlike real ones, so nothing is learned from its refusal.
	IsProbe bool
}

// PrefixHash is equal for requests that have the same system prompt and tools.
func (r Request) PrefixHash() wire.Hash {
	parts := []string{r.System}
	for _, tool := range r.Tools {
		parts = append(parts, tool.Name, tool.Description, string(tool.Parameters))
	}
	return wire.HashOf(parts...)
}

// Exchange is a user's message, or a reply with the results of its calls. Keeping the two together
// makes it impossible to send a call with no result, or a result with no call.
type Exchange struct {
	Message
	Results map[int]ToolResult // by the call's position
}

// Result is the answer to a call, in a form that every provider takes.
func (e Exchange) Result(position int) ToolResult {
	result, answered := e.Results[position]
	if !answered {
		result.Text, result.IsError = "Error: this call was interrupted, and gave no result.", true
	} else if strings.TrimSpace(result.Text) == "" {
		result.Text = "(no output)"
	}
	return result
}

// Prompt makes a history of one message from skep itself.
func Prompt(text string) []Exchange {
	return []Exchange{{Message: UserMessage(skeptype.OriginSkep, text)}}
}

// Tool describes a tool to the model.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

// Reply is a whole answer from the model. It is stored as it is.
type Reply struct {
	Message
	CutOff bool       `json:"cut_off,omitempty"` // by the output limit
	Usage  wire.Usage `json:"usage,omitzero"`
	// Prefix is the PrefixHash of its request.
	Prefix wire.Hash `json:"prefix,omitempty"`
	// Tier is the one that the provider says it billed.
	Tier skeptype.Tier `json:"-"`
}

// Delta is a piece of a reply that is still arriving.
type Delta struct{ Text, Reasoning string }

// Observer follows a call. Its functions may be nil.
type Observer struct {
	OnDelta func(Delta)
	// OnBegin is told when the model has read the request, and its reply begins.
	OnBegin func()
	// OnQueue is told, several times a second, whether the call seems to wait in the endpoint's own queue.
	OnQueue func(queued bool)
	// OnAllowances gets what the headers of a response say of the provider's rate limits.
	OnAllowances func([]Allowance)
	// OnWarning hears of something that was asked for, and that the endpoint does not take.
	OnWarning func(string)
	// OnLost gets as much as arrived of a call that gave no reply, if the provider is likely to bill it.
	// That has a usage only if the stream came to its end.
	OnLost func(Reply)
}

// Warn calls OnWarning, if that is set.
func (o Observer) Warn(warning string) {
	if o.OnWarning != nil {
		o.OnWarning(warning)
	}
}

// Allowance is what is left of one of a provider's rate limits.
type Allowance struct {
	Unit             Unit
	Limit, Remaining int
	Reset            time.Duration // until all of it is back; zero if the provider did not say
}

// Unit is what a rate limit counts, by its name in the providers' headers.
type Unit string

// These are the units.
const (
	Requests      Unit = "requests"
	Tokens        Unit = "tokens"
	ProjectTokens Unit = "project-tokens"
	InputTokens   Unit = "input-tokens"
	OutputTokens  Unit = "output-tokens"
)

// Client calls models.
type Client interface {
	// Complete asks for one reply, and makes no second try at what may be billed.
	// The error is a *Failure, or the cause of ctx's end.
	Complete(ctx context.Context, endpoint config.Endpoint, request Request, observer Observer) (Reply, error)
}
