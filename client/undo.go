package client

import (
	"cmp"
	"context"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/undo"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// UndoOptions says how much to take back. The zero value is the last prompt, with its messages and its files.
type UndoOptions struct {
	Confirmation
	// Turns is how many of the last prompts. Zero means one.
	Turns int
	// KeepFiles takes back only the messages, and KeepMessages only the files.
	KeepFiles, KeepMessages bool
}

// RedoOptions says which undo to take back. The zero value is the latest.
type RedoOptions struct {
	Confirmation
	// Skip passes over so many of the latest undos.
	Skip int
}

// Confirmation lets a person see an undo or a redo before it is made.
type Confirmation struct {
	// DryRun changes nothing.
	DryRun bool
	// Cursor is that of a dry run. If what it showed is no longer what would be done, the call is [ErrInvalid].
	Cursor string
}

// Undo takes back an idle session's last prompts, with what their calls, agents and swarms changed in the files.
// It skips a file that has changed since. Once it has begun, the engine finishes it, even after a crash.
func (c *Client) Undo(ctx context.Context, id ID, options UndoOptions) (skeptype.Undo, error) {
	request := wire.UndoRequest{Turns: options.Turns, KeepFiles: options.KeepFiles, KeepMessages: options.KeepMessages}
	return c.undo(ctx, id, request, options.Confirmation)
}

// Redo takes back the latest undo. If the session has had a prompt since, only the files come back.
func (c *Client) Redo(ctx context.Context, id ID, options RedoOptions) (skeptype.Undo, error) {
	return c.undo(ctx, id, wire.UndoRequest{Redo: true, Skip: options.Skip}, options.Confirmation)
}

func (c *Client) undo(ctx context.Context, id ID, request wire.UndoRequest, options Confirmation) (skeptype.Undo, error) {
	if options.DryRun {
		return undo.Preview(ctx, c.conn, id, request)
	}
	request.Cursor = options.Cursor
	return undo.Send(ctx, c.conn, id, request)
}

// ForkOptions says where a fork begins. The zero value is the end of the conversation, under a new id.
type ForkOptions struct {
	// NewID is that of the fork.
	NewID ID
	// Turns leaves out so many of the last prompts.
	Turns int
}

// Fork makes a session that begins with a copy of another's conversation and settings. The two share their directory,
// whose files it leaves as they are. Either can be removed without harm to the other.
func (c *Client) Fork(ctx context.Context, id ID, options ForkOptions) (Receipt, error) {
	if _, err := session.KindOf(c.home, id); err != nil {
		return Receipt{}, err
	}
	newID := cmp.Or(options.NewID, NewID())
	return runs.Get(ctx, c.conn, func(r runs.Client) (Receipt, error) { return session.Fork(ctx, r, id, newID, options.Turns) })
}

// DiffTurns is [Client.Diff] for a session's last few prompts.
func (c *Client) DiffTurns(ctx context.Context, id ID, turns int) ([]skeptype.Diff, error) {
	kind, err := session.KindOf(c.home, id)
	switch {
	case err != nil:
		return nil, err
	case kind != wire.KindSession:
		return nil, wire.Invalidf("only a session has turns, and %s is none", id)
	case turns < 1:
		return nil, wire.Invalidf("the number of turns must be 1 or more")
	}
	return c.diffInPlace(ctx, id, turns)
}

// diffInPlace reads what was changed in the session's own directory. Like a worktree's, it is left out if it is empty.
func (c *Client) diffInPlace(ctx context.Context, id ID, turns int) ([]skeptype.Diff, error) {
	diff, err := runs.Get(ctx, c.conn, func(r runs.Client) (skeptype.Diff, error) { return undo.Diff(ctx, r, id, turns) })
	if err != nil || diff.Patch+diff.Note == "" {
		return []skeptype.Diff{}, err
	}
	return []skeptype.Diff{diff}, nil
}
