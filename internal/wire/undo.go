package wire

import "github.com/skep/skep/skeptype"

// UndoRequest asks a session to take back its last prompts, or with Redo its last undo.
type UndoRequest struct {
	Redo         bool `json:"redo,omitempty"`
	Skip         int  `json:"skip,omitempty"` // undos that a redo passes over
	Turns        int  `json:"turns,omitempty"`
	KeepFiles    bool `json:"keep_files,omitempty"`
	KeepMessages bool `json:"keep_messages,omitempty"`
	// Cursor, if it is set, is that of the dry run which a person has agreed to.
	Cursor string `json:"cursor,omitempty"`
}

// UndoStart is the argument of the activity Undo, whose result is the new checkpoint.
type UndoStart struct {
	ID      skeptype.MessageID `json:"id"`
	Request UndoRequest        `json:"request"`
	At      Checkpoint         `json:"at"`
}

// SessionBusy is why an undo is refused while anything but a service runs.
const SessionBusy = `the session is at work: wait for it, or stop it, and then try again`
