package client

import (
	"cmp"
	"context"

	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/wire"
)

// Configure changes a session's settings, and creates it if need be. It gives it no work.
func (c *Client) Configure(ctx context.Context, id ID, settings Settings) error {
	v, err := c.visitSession(id, "", settings)
	if err != nil {
		return err
	}
	return c.deliver(ctx, v, wire.Delivery{ID: newMessageID()})
}

// Preview reports on a session as settings would leave it, whether it exists or not. It stores nothing, and needs no engine.
// With no model, the error is [ErrNoModel].
func (c *Client) Preview(id ID, settings Settings) (Session, error) {
	v, err := c.visitSession(id, "", settings)
	if err != nil {
		return Session{}, err
	}
	endpoint, _ := v.caller.Endpoint(v.model) // which has been checked, unless another host calls it
	return Session{
		SessionID: id, Status: Idle, Cwd: v.session.Dir, Model: endpoint.Name(), ContextWindow: endpoint.Window, SwarmMode: wire.SwarmOff,
		Permission: cmp.Or(settings.Permission, v.caller.Config.Permissions.Mode),
	}, nil
}

// Interrupt ends a session's turn, with the agents and the command that it waits for. Its tasks go on.
func (c *Client) Interrupt(ctx context.Context, id ID) error {
	return c.do(ctx, func(l runs.Ledger) error { return l.Interrupt(ctx, id) })
}

// EnginePID is that of the engine, or 0 while none runs.
func (c *Client) EnginePID() int {
	if state, running := engine.Find(c.home); running {
		return state.Process.PID
	}
	return 0
}

// Compact has a session summarise its conversation, at its next step or at once if it is idle. The log keeps all.
func (c *Client) Compact(ctx context.Context, id ID) error {
	if _, err := c.stored().Kind(id); err != nil {
		return err
	}
	session, err := c.stored().Store(id).Session().Require()
	if err != nil {
		return err
	}
	return c.send(ctx, session, wire.Delivery{ID: newMessageID(), Compact: true})
}
