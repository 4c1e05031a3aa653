package client

import (
	"context"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/inspect"
	"github.com/skep/skep/internal/tools"
	"github.com/skep/skep/internal/wire"
)

// Status reports on a session, pipeline, swarm, agent or task as it is now.
func (c *Client) Status(ctx context.Context, id ID) (Report, error) {
	return inspect.Status(ctx, c.conn, id, c.mostAgents)
}

// Wait returns when the work has ended: a turn, once its session has nothing left to do; or a pipeline, swarm, agent or task.
// A session's services may still be running.
func (c *Client) Wait(ctx context.Context, receipt Receipt) (Report, error) {
	return inspect.Wait(ctx, c.conn, receipt, c.mostAgents)
}

// WaitTurn returns when the turn that read a prompt has ended. Unlike [Client.Wait], it does not wait for
// later prompts, nor for agents and swarms that a person has started in the session.
func (c *Client) WaitTurn(ctx context.Context, receipt Receipt) (Turn, error) {
	return inspect.WaitTurn(ctx, c.conn, receipt)
}

// List reports on every session, newest first, and on how each that is idle has ended.
func (c *Client) List(ctx context.Context) ([]Session, error) { return c.ListWith(ctx, ListOptions{}) }

// ListOptions picks some sessions. Its zero value picks all.
type ListOptions struct {
	// Limit is how many, at most. Zero means no limit.
	Limit int
	// Dir picks those of one directory but for the fires of crons, and puts first the one that was last given work.
	Dir string
	// WithSwarms, with Dir, picks instead all those of the directory that have a swarm or a pipeline, newest first.
	WithSwarms bool
	// OnlyChats leaves out those that have never had [Settings.Chat]. Sessions from before that existed count as chats.
	OnlyChats bool
	// Search picks those that have some text in their title, prompts or replies, whatever its case. It reads them all.
	Search string
}

// ListWith is [Client.List] for some sessions. Its cost does not follow the number of the others.
func (c *Client) ListWith(ctx context.Context, options ListOptions) (_ []Session, err error) {
	if options.Limit < 0 || options.WithSwarms && options.Dir == "" {
		return nil, wire.Invalidf("the limit cannot be negative, and WithSwarms needs a Dir")
	}
	if options.Dir != "" {
		if options.Dir, err = session.FindDir(options.Dir); err != nil {
			return nil, err
		}
	}
	return inspect.List(ctx, c.conn, session.Selection(options))
}

// Session reports on the session that id belongs to.
func (c *Client) Session(ctx context.Context, id ID) (Session, error) {
	if _, err := session.KindOf(c.home, id); err != nil {
		return Session{}, err
	}
	return runs.Get(ctx, c.conn, func(r runs.Client) (Session, error) { return session.Status(ctx, r, id) })
}

// Notifications reports on what has been sent for the session that id belongs to. It first waits for
// that session to be idle, since only then has it sent all that it will.
func (c *Client) Notifications(ctx context.Context, id ID) ([]Notification, error) {
	record, err := session.Find(c.home, id)
	if err != nil {
		return nil, err
	}
	if err := c.conn.Do(ctx, func(r runs.Client) error { return session.AwaitIdle(ctx, r, record.ID) }); err != nil {
		return nil, err
	}
	return session.Notifications(c.home, id)
}

// Conversation reads id's conversation. Given what it last returned for id, it reads only what is new.
func (c *Client) Conversation(ctx context.Context, id ID, last Conversation) (Conversation, error) {
	if _, err := session.KindOf(c.home, id); err != nil {
		return last, err
	}
	return inspect.Conversation(ctx, c.conn, id, last, tools.Summary)
}

// Log is the whole conversation of a session or an agent so far.
// For a swarm or a pipeline it is those of its agents, one after another.
func (c *Client) Log(ctx context.Context, id ID) ([]Message, error) {
	return inspect.Log(ctx, c.conn, id, tools.Summary)
}
