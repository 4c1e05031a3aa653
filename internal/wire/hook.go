package wire

import "github.com/skep/skep/skeptype"

// HookEvent is a moment at which hooks run, by Claude Code's name for it.
type HookEvent string

// These are the events.
const (
	PreToolUse       HookEvent = "PreToolUse"
	PostToolUse      HookEvent = "PostToolUse"
	UserPromptSubmit HookEvent = "UserPromptSubmit"
	SessionStart     HookEvent = "SessionStart"
	Stop             HookEvent = "Stop"
	SubagentStop     HookEvent = "SubagentStop"
)

// StartSource is why a SessionStart hook runs.
type StartSource string

// These are the sources.
const (
	FromStartup StartSource = "startup"
	FromResume  StartSource = "resume"
	FromCompact StartSource = "compact"
)

// HookRequest asks for the hooks of an event that is no tool call.
type HookRequest struct {
	Event HookEvent `json:"event"`
	Dir   string    `json:"cwd,omitempty"` // the working directory, if it is not the session's
	// Turn and Head tell one occasion from the next.
	Turn TurnID `json:"turn"`
	Head Hash   `json:"head,omitempty"`
	// Text is the prompt, or the answer.
	Text    Text               `json:"text,omitzero"`
	Files   []Attachment       `json:"files,omitempty"`
	Message skeptype.MessageID `json:"message,omitempty"` // of a prompt to a session
	Source  StartSource        `json:"source,omitempty"`
	// Blocked counts the answers in a row that hooks have sent back.
	Blocked int `json:"blocked,omitempty"`
}

// HookResult is what the hooks of an event have said. It is zero if they have nothing to say.
type HookResult struct {
	// Refusal is why a prompt is dropped.
	Refusal string `json:"refusal,omitempty"`
	// ForModel is context, or why the model may not stop yet.
	ForModel Text `json:"for_model,omitzero"`
}

// AgentHooks says which of an agent's prompts must pass hooks. A prompt to a session says so itself.
type AgentHooks struct {
	// OnTask is for an agent with no lead, whose task is a person's own prompt and the start of a session.
	OnTask bool `json:"task,omitempty"`
	// OnInstructions is for those of a resume, which a person may give to any agent.
	OnInstructions bool `json:"instructions,omitempty"`
}
