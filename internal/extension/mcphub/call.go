package mcphub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skep/skep/internal/sys/text"
)

// The SDK makes up errors with these codes when a connection fails. Any other is the server's answer.
var transportCodes = []int64{-32003, -32004, -32005}

// ErrCutOff is the error of a call that may or may not have taken effect.
var ErrCutOff = errors.New("the call was cut off")

var errNotTaken = errors.New("the server did not take the call, so nothing was done")

// Call makes a call. A server that has died or hangs is started again for the next. A remote one that has forgotten
// its session is connected to again for this one, which it has not acted on.
func (t Tool) Call(ctx context.Context, arguments json.RawMessage) (*mcp.CallToolResult, error) {
	c, err := t.server.await(ctx)
	if err != nil {
		return nil, err
	}
	result, err := t.callOn(ctx, c, arguments)
	if !errors.Is(err, errNotTaken) || c.ctx.Err() == nil {
		return result, err
	}
	if c, err = t.server.await(ctx); err != nil {
		return nil, fmt.Errorf("%w: %w", errNotTaken, err)
	}
	return t.callOn(ctx, c, arguments)
}

func (t Tool) callOn(ctx context.Context, c *connection, arguments json.RawMessage) (*mcp.CallToolResult, error) {
	bounded, cancel := context.WithTimeout(ctx, t.server.config.CallTimeout())
	defer cancel()
	tracked, sent := trackDelivery(bounded)
	result, err := c.session.CallTool(tracked, &mcp.CallToolParams{Name: t.serverName, Arguments: arguments})
	if err == nil || ctx.Err() != nil {
		return result, cmp.Or(context.Cause(ctx), err)
	}
	wasTaken := t.server.config.URL == "" || sent.taken.Load() > 0
	refusal, answered := errors.AsType[*jsonrpc.Error](err)
	if wasTaken && answered && !slices.Contains(transportCodes, refusal.Code) {
		return nil, err
	}
	probe, cancelProbe := context.WithTimeout(c.ctx, pingTimeout)
	defer cancelProbe()
	if _, probeErr := c.session.ListTools(probe, nil); probeErr != nil {
		c.end()
	}
	switch {
	case bounded.Err() != nil:
		return nil, fmt.Errorf("%w after %v with no answer: %w", ErrCutOff, t.server.config.CallTimeout(),
			context.DeadlineExceeded)
	case !wasTaken:
		return nil, fmt.Errorf("%w: %s", errNotTaken, text.OneLine(err.Error(), 300))
	}
	return nil, fmt.Errorf("%w: %s", ErrCutOff, text.OneLine(err.Error(), 300))
}
