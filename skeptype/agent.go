package skeptype

import (
	"encoding/json"
	"time"
)

// AgentType picks an agent's instructions and tools. Files can define more types than those below.
type AgentType string

// These agent types are built in.
const (
	// TypeLead is a session's own agent, and cannot be asked for.
	TypeLead AgentType = "lead"
	// TypeCoder can edit files and run commands.
	TypeCoder AgentType = "coder"
	// TypeExplore can only read.
	TypeExplore AgentType = "explore"
	// TypePlan can only read, and answers with a plan.
	TypePlan AgentType = "plan"
)

// Agent is a subagent's state or result.
type Agent struct {
	// AgentID names the agent, through every resume.
	AgentID ID `json:"agent_id"`
	// Type is the agent's type.
	Type AgentType `json:"subagent_type"`
	// Description is a few words on its task.
	Description string `json:"description,omitempty"`
	// Status is its state.
	Status Status `json:"status"`
	// Action says what a running agent is doing.
	Action string `json:"action,omitempty"`
	// ActiveAt is a running agent's last sign of life.
	ActiveAt time.Time `json:"active_at,omitzero"`
	// WaitCause is the cause of Wait.
	WaitCause WaitCause `json:"wait_cause,omitempty"`
	// WaitingFor is Wait in one line.
	WaitingFor string `json:"waiting_for,omitempty"`
	// Wait says what the agent is waiting for, if anything.
	Wait Wait `json:"wait,omitzero"`
	// Output is its answer.
	Output string `json:"output"`
	// Error says why it did not complete.
	Error string `json:"error"`
	// Warning says what else its reader should know.
	Warning string `json:"warning,omitempty"`
	// ToolCalls lists the calls that it made, once it has ended.
	ToolCalls []CallSummary `json:"tool_calls"`
	// FilesChanged lists the files that it changed with the file tools, once it has ended.
	FilesChanged []string `json:"files_changed"`
	// TokensUsed is the input and output tokens of Usage.
	TokensUsed int `json:"tokens_used"`
	// Usage covers all its runs.
	Usage Usage `json:"usage"`
	// CutOffTokens estimates the tokens of calls that did not end, which Usage leaves out.
	CutOffTokens int `json:"cut_off_tokens,omitempty"`
	// Data is its answer as JSON, if it was given a schema.
	Data json.RawMessage `json:"data,omitempty"`
	// Branch is that of its worktree, if the worktree has changes.
	Branch string `json:"branch,omitempty"`
	// Diffstat sums those changes up.
	Diffstat string `json:"diffstat,omitempty"`
	// Review is the verdict on those changes, if there is one.
	Review Verdict `json:"review,omitempty"`
	// DurationMS is the length of its latest run, in milliseconds.
	DurationMS int64 `json:"duration_ms"`
	// RefusedCalls counts the tool calls that needed a person when there was nobody to ask.
	RefusedCalls int `json:"refused_calls,omitempty"`
	// ParentToolCallID is the provider's id of the call that started it.
	ParentToolCallID string `json:"parent_tool_call_id"`
	// ResumeHint says how to resume an agent that did not complete.
	ResumeHint string `json:"resume_hint,omitempty"`
}

// CallSummary is a tool call in one line.
type CallSummary struct {
	// Name is the tool's.
	Name string `json:"name"`
	// Summary is the argument that matters most, such as a command or a path.
	Summary string `json:"summary"`
}
