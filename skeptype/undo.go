package skeptype

// Undo is what an undo or a redo has done, or in a dry run what it would do.
type Undo struct {
	// SessionID names the session.
	SessionID ID `json:"session_id"`
	// DryRun says that nothing has been changed.
	DryRun bool `json:"dry_run,omitempty"`
	// Prompts has those whose work is taken back or brought back, oldest first.
	Prompts []string `json:"prompts"`
	// Messages reports whether the conversation is changed, and not only the files.
	Messages bool `json:"messages"`
	// Files lists the files that are changed.
	Files []UndoFile `json:"files"`
	// Skipped lists the files that are left as they are, each with its Reason.
	Skipped []UndoFile `json:"skipped"`
	// NotUndone names what cannot be taken back, such as a push, a cron or a message.
	NotUndone []string `json:"not_undone,omitempty"`
	// Warnings says which changes to files are not on record.
	Warnings []string `json:"warnings,omitempty"`
	// Incomplete says that a file was skipped, or that a snapshot which should have been taken is missing.
	Incomplete bool `json:"incomplete,omitempty"`
	// Cursor marks the state that a dry run has seen. Its form is skep's own.
	Cursor string `json:"-"`
}

// FileAction is what an undo or a redo does to a file.
type FileAction string

// These are the actions.
const (
	// FileRestore gives a file its other content or mode.
	FileRestore FileAction = "restore"
	// FileDelete deletes a file.
	FileDelete FileAction = "delete"
	// FileRecreate brings back a file that was deleted.
	FileRecreate FileAction = "recreate"
)

// UndoFile is one file of an undo or a redo.
type UndoFile struct {
	// Path is from the session's directory, or absolute for a file outside its project.
	Path string `json:"path"`
	// Action is what is done to the file, or would have been.
	Action FileAction `json:"action"`
	// Reason says why it is skipped.
	Reason string `json:"reason,omitempty"`
}
