package skeptype

import "time"

// Role says which side of a conversation a message is on.
type Role string

// These are the roles of a conversation.
const (
	// RoleUser is a message to the model.
	RoleUser Role = "user"
	// RoleAssistant is the model's reply.
	RoleAssistant Role = "assistant"
	// RoleTool is the result of a tool call.
	RoleTool Role = "tool"
)

// Origin says who wrote a message.
type Origin string

// These are the origins of a message.
const (
	// OriginPerson is a prompt, from a person or from whoever gave an agent its task.
	OriginPerson Origin = "person"
	// OriginTask is the notice that a background task has ended, or an agent or swarm that a person resumed.
	OriginTask Origin = "task"
	// OriginSkep is skep's own words, such as a tool's result or the report of a failed check.
	OriginSkep Origin = "skep"
	// OriginCommand is a command that a person ran themselves, with its output.
	OriginCommand Origin = "command"
	// OriginModel is a model's reply.
	OriginModel Origin = "model"
)

// Message is one message of a conversation.
type Message struct {
	// ID names the session or agent whose conversation it is in.
	ID ID `json:"id"`
	// Role says which side it is on.
	Role Role `json:"role"`
	// Origin says who wrote it.
	Origin Origin `json:"origin"`
	// Content is its text.
	Content string `json:"content"`
	// Images counts the pictures that came with the text.
	Images int `json:"images,omitempty"`
	// Files names the files that were attached to a prompt.
	Files []string `json:"files,omitempty"`
	// Interrupted marks as much of a reply as had arrived when its turn was stopped.
	Interrupted bool `json:"interrupted,omitempty"`
	// Reasoning is what the model thought before a reply, if the provider shows that.
	Reasoning string `json:"reasoning,omitempty"`
	// ToolCalls lists a reply's calls. Their results follow it, in the same order.
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	// Tool names the tool that a result is from.
	Tool string `json:"tool,omitempty"`
	// CallID is the ID of the call that a result answers.
	CallID string `json:"tool_call_id,omitempty"`
	// IsError reports whether a result is that of a call which failed.
	IsError bool `json:"is_error,omitempty"`
	// Time is when a reply was stored.
	Time time.Time `json:"time,omitzero"`
}

// ToolCall is a tool call in full.
type ToolCall struct {
	// ID is the provider's id for the call. Providers repeat them from one reply to the next.
	ID string `json:"id"`
	// Name is the tool's.
	Name string `json:"name"`
	// Summary is the argument that matters most, in one line.
	Summary string `json:"summary"`
	// Arguments is as the model wrote them, and may not be valid JSON.
	Arguments string `json:"arguments"`
}

// Conversation is that of a session or an agent, for a program that shows it as it grows.
type Conversation struct {
	// Messages lists all that has been said, oldest first.
	Messages []Message
	// Unread has the prompts that the model will read at its next step.
	Unread []string
	// InTurn is false while a session only owns tasks, or work that a person started.
	InTurn bool
	// Context is how many tokens are in the model's window.
	Context int
	// Cursor marks how far the conversation has been read. Its form is skep's own.
	Cursor string
}

// Attachment is a text file that comes with a prompt.
type Attachment struct {
	// Name is its path, as the model should know it.
	Name string
	// Content is its text.
	Content string
}
