package client

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Prompt is a message to a session.
type Prompt struct {
	Settings
	// Session is created if it does not exist. Empty means a new one.
	Session ID
	Text    string
	// Images has the content of up to 20 PNG, JPEG, GIF or WebP files, which the model sees after the text.
	Images [][]byte
	// Files has up to 100 text files, which the model sees after the text too.
	Files []skeptype.Attachment
	// Note is told to the model after the text, as skep's own words. It may have up to 1,000 characters.
	Note string
	// Swarm has the model favour swarms until it has answered.
	Swarm bool
	// MessageID makes sending again safe: a session reads a message once. Empty means a new id.
	MessageID MessageID

	// Schema is a JSON Schema that the answer must fit. The turn's Data then has its value.
	Schema []byte
	// Verify is a command that must pass after the answer. The model is shown how it fails, and has two more tries.
	Verify string
	// Timeout is the working time that the turn may take. Zero means no limit.
	Timeout time.Duration
	// Goal has turn follow turn until Verify passes, or with no Verify, until the model says that it is met or blocked.
	Goal bool
}

// Send gives a session a prompt, and returns once it cannot be lost. A busy session reads it at its next step.
func (c *Client) Send(ctx context.Context, prompt Prompt) (Receipt, error) {
	message := session.Prompt{
		ID: prompt.MessageID, Text: prompt.Text, Images: prompt.Images, Files: prompt.Files, Note: prompt.Note,
		Swarm: prompt.Swarm,
		Terms: session.Terms{Schema: prompt.Schema, Verify: prompt.Verify, Timeout: prompt.Timeout, IsGoal: prompt.Goal},
	}
	return session.SendPrompt(ctx, c.conn, cmp.Or(prompt.Session, NewID()), message, prompt.Settings)
}

// ShowCommand adds a command that a person has run, with its output, to a session's conversation. It starts no turn:
// the model reads it at its next step.
func (c *Client) ShowCommand(ctx context.Context, id ID, line, output string, settings Settings) error {
	shown := session.Prompt{Text: strings.TrimRight("$ "+line+"\n"+output, "\n"), IsCommand: true}
	_, err := session.SendPrompt(ctx, c.conn, id, shown, settings)
	return err
}

// Rename gives a session another title.
func (c *Client) Rename(id ID, title string) error { return session.Rename(c.home, id, title) }

// Configure changes a session's settings, and creates it if need be. It gives it no work.
func (c *Client) Configure(ctx context.Context, id ID, settings Settings) error {
	change, err := session.PrepareOwn(c.home, session.Request{ID: id, Settings: settings})
	if err != nil {
		return err
	}
	return change.Deliver(ctx, c.conn, wire.Delivery{})
}

// Preview reports on a session as settings would leave it, whether it exists or not.
// It stores nothing, and needs no engine.
// With no model, the error is [ErrNoModel].
func (c *Client) Preview(id ID, settings Settings) (Session, error) {
	change, err := session.PrepareOwn(c.home, session.Request{ID: id, Settings: settings})
	if err != nil {
		return Session{}, err
	}
	return change.Preview(), nil
}

// SetPermission changes the mode of the session that id belongs to. Every call that starts after it returns obeys that.
func (c *Client) SetPermission(ctx context.Context, id ID, mode Mode) error {
	if err := wire.CheckMode(mode); err != nil {
		return err
	}
	return session.SendTo(ctx, c.conn, id, wire.Delivery{Change: wire.Policy{Mode: mode}})
}

// Interrupt ends a session's turn, with the agents and the command that it waits for. Its tasks go on.
func (c *Client) Interrupt(ctx context.Context, id ID) error {
	return c.conn.Do(ctx, func(r runs.Client) error { return session.Interrupt(ctx, r, id) })
}

// Compact has a session summarise its conversation, at its next step or at once if it is idle. The log keeps all.
func (c *Client) Compact(ctx context.Context, id ID) error {
	return session.SendTo(ctx, c.conn, id, wire.Delivery{Compact: true})
}

// Approvals lists the calls that wait for a person in the session that id belongs to, oldest first.
// An empty id means every session.
func (c *Client) Approvals(ctx context.Context, id ID) ([]Approval, error) {
	return session.Approvals(ctx, c.conn, id)
}

// Approve lets a call go on. Of two answers at once, one wins and the other is [ErrInvalid].
func (c *Client) Approve(ctx context.Context, id ApprovalID, consent Consent) error {
	return session.Approve(ctx, c.conn, id, consent)
}

// Deny refuses a call. The model sees the reason, which may be empty.
func (c *Client) Deny(ctx context.Context, id ApprovalID, reason string) error {
	return session.Deny(ctx, c.conn, id, reason)
}
