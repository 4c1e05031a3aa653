package model

import (
	"context"
	"encoding/json"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Request is a conversation that waits for a reply.
type Request struct {
	System  string
	History []Exchange
	Tools   []Tool
}

// Exchange is a user's message, or a reply with the results of its calls. Keeping the two together
// makes it impossible to send a call with no result, or a result with no call.
type Exchange struct {
	Message
	Results map[int]ToolResult // by the call's position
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
}

// Delta is a piece of a reply that is still arriving.
type Delta struct{ Text, Reasoning string }

// Observer follows a call. Its functions may be nil.
type Observer struct {
	OnDelta func(Delta)
	// OnQueue is told, several times a second, whether the call seems to wait in the endpoint's own queue.
	OnQueue func(queued bool)
	// OnLost gets as much as arrived of a call that gave no reply, if the provider is likely to bill it.
	// That has a usage only if the stream came to its end.
	OnLost func(Reply)
}

// Client calls models in one protocol.
type Client interface {
	// Complete asks for one reply, and makes no second try. The error is a *Failure, or the cause of ctx's end.
	Complete(ctx context.Context, endpoint config.Endpoint, request Request, observer Observer) (Reply, error)
}
