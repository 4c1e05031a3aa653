// Package provider makes one streamed model call, in whichever protocol its endpoint speaks. It adapts to what the
// endpoint refuses, and says what kind of failure is left. Whether to try again is its caller's business.
package provider

import (
	"context"
	"errors"
	"sync"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/model/chat"
	"github.com/skep/skep/internal/model/messages"
	"github.com/skep/skep/internal/model/responses"
	"github.com/skep/skep/skeptype"
)

var protocols = map[skeptype.Protocol]model.Protocol{
	skeptype.ProtocolChat:      chat.Protocol{},
	skeptype.ProtocolResponses: responses.Protocol{},
	skeptype.ProtocolMessages:  messages.Protocol{},
}

// Client implements model.Client.
type Client struct {
	Memory Memory

	streams sync.Map // of *activeStreams, by address
}

// Complete asks for one reply. The error is a *Failure, or the cause of ctx's end.
func (c *Client) Complete(
	ctx context.Context, endpoint config.Endpoint, request model.Request, observer model.Observer,
) (model.Reply, error) {
	known := c.Memory.Recall(endpoint)
	try, err := newTry(endpoint, known, request)
	if err != nil {
		return model.Reply{}, err
	}
	active, _ := c.streams.LoadOrStore(endpoint.BaseURL, &activeStreams{})
	for {
		reply, err := try.send(ctx, observer, active.(*activeStreams))
		if err == nil {
			reply.ReasoningReset = try.Has(model.ResetReasoning)
			c.Memory.remember(known, try)
			try.warn(reply, observer)
			return reply, nil
		}
		refusal, failed := errors.AsType[*model.Failure](err)
		if !failed {
			return model.Reply{}, err
		}
		next, adapted := try.adaptTo(refusal)
		if !adapted {
			return model.Reply{}, try.explain(refusal)
		}
		try = next
	}
}
