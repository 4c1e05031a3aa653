// Package skeptype has the results that people, scripts and models read. The client package
// exports them, so their Go and JSON names are promises.
package skeptype

import (
	"encoding/json"
	"time"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/wire/rule"
)

// Turn is the result of one prompt.
type Turn struct {
	SessionID    wire.ID     `json:"session_id"`
	Status       wire.Status `json:"status"`
	Output       string      `json:"output"`
	Error        string      `json:"error"`
	TokensUsed   int         `json:"tokens_used"` // its agents' too
	Usage        Usage       `json:"usage"`
	DurationMS   int64       `json:"duration_ms"`
	RefusedCalls int         `json:"refused_calls"` // for want of someone to ask
}

// Session is a session's state.
type Session struct {
	SessionID     wire.ID        `json:"session_id"`
	Status        wire.Status    `json:"status"`
	WaitingFor    string         `json:"waiting_for,omitempty"`
	Damage        string         `json:"damage,omitempty"` // why it cannot go on
	Title         string         `json:"title"`
	Host          string         `json:"host,omitempty"` // in a cluster
	Cwd           string         `json:"cwd"`
	Model         string         `json:"model"`
	ContextWindow int            `json:"context_window"`
	Permission    wire.Mode      `json:"permission"`
	BeforePlan    wire.Mode      `json:"permission_before_plan,omitempty"`
	Allow         []rule.Rule    `json:"allow,omitempty"` // beside the config's
	SwarmMode     wire.SwarmMode `json:"swarm_mode"`
	Usage         Usage          `json:"usage"`                    // of all its turns and agents
	CutOffTokens  int            `json:"cut_off_tokens,omitempty"` // an estimate, which counts towards the budget
	BudgetTokens  int            `json:"budget_tokens,omitempty"`
	CreatedAt     time.Time      `json:"created_at"`
	UpdatedAt     time.Time      `json:"updated_at"` // when it was last given work or settings
	Swarms        []wire.ID      `json:"swarms"`
	Agents        []wire.ID      `json:"agents"`            // those that belong to no swarm
	CronID        wire.CronID    `json:"cron_id,omitempty"` // that started it
	Notifications []Notification `json:"notifications,omitempty"`
	LastTurn      *Turn          `json:"last_turn,omitempty"`
}

// Agent is a subagent's state or result.
type Agent struct {
	AgentID          wire.ID         `json:"agent_id"`
	Type             wire.AgentType  `json:"subagent_type"`
	Description      string          `json:"description,omitempty"`
	Status           wire.Status     `json:"status"`
	Action           string          `json:"action,omitempty"`   // while it runs
	ActiveAt         time.Time       `json:"active_at,omitzero"` // its last sign of life
	WaitCause        wire.WaitCause  `json:"wait_cause,omitempty"`
	WaitingFor       string          `json:"waiting_for,omitempty"`
	Output           string          `json:"output"`
	Error            string          `json:"error"`
	Warning          string          `json:"warning,omitempty"`
	ToolCalls        []CallSummary   `json:"tool_calls"`
	FilesChanged     []string        `json:"files_changed"`
	TokensUsed       int             `json:"tokens_used"` // over all its runs
	Usage            Usage           `json:"usage"`
	CutOffTokens     int             `json:"cut_off_tokens,omitempty"` // an estimate, beside the usage
	Data             json.RawMessage `json:"data,omitempty"`           // its answer, which fits the schema
	Branch           string          `json:"branch,omitempty"`         // of its worktree, if that has changes
	Diffstat         string          `json:"diffstat,omitempty"`
	DurationMS       int64           `json:"duration_ms"` // of its latest run
	RefusedCalls     int             `json:"refused_calls,omitempty"`
	ParentToolCallID string          `json:"parent_tool_call_id"`
	ResumeHint       string          `json:"resume_hint,omitempty"`
}

// CallSummary is a call in one line.
type CallSummary struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
}

// Swarm is a swarm's state or result.
type Swarm struct {
	SwarmID      wire.ID      `json:"swarm_id"`
	SessionID    wire.ID      `json:"session_id"`
	Description  string       `json:"description"`
	Status       wire.Status  `json:"status"`
	Error        string       `json:"error,omitempty"`       // why it was aborted
	WaitingFor   string       `json:"waiting_for,omitempty"` // of the first agent that waits
	Warnings     []string     `json:"warnings,omitempty"`
	Remaining    int          `json:"remaining,omitempty"` // items that a pilot has left out
	Usage        Usage        `json:"usage"`
	CutOffTokens int          `json:"cut_off_tokens,omitempty"`
	Summary      wire.Summary `json:"summary"`
	ResumeHint   string       `json:"resume_hint"`
	TokensUsed   int          `json:"tokens_used"`
	DurationMS   int64        `json:"duration_ms"`
	Agents       []SwarmAgent `json:"agents"` // in input order, resumed ones first
}

// SwarmAgent is an agent in its place in a swarm.
type SwarmAgent struct {
	Index  int               `json:"index"`
	Item   string            `json:"item"`
	Fields map[string]string `json:"fields,omitempty"` // its row, by column
	Agent
	Started bool `json:"started"`
	Resumed bool `json:"resumed"`
}

// Task is a background task's state or result.
type Task struct {
	TaskID      wire.ID     `json:"task_id"`
	AgentID     wire.ID     `json:"agent_id,omitempty"` // if the task is an agent
	Owner       wire.ID     `json:"owner"`              // the session or agent that started it
	Name        string      `json:"name"`
	Command     string      `json:"command"`
	Cwd         string      `json:"cwd"`
	Status      wire.Status `json:"status"`
	CreatedAt   time.Time   `json:"created_at"`
	StartedAt   *time.Time  `json:"started_at"`
	CompletedAt *time.Time  `json:"completed_at"`
	ExitCode    *int        `json:"exit_code"`
	Error       string      `json:"error"`
	Note        string      `json:"note,omitempty"`
	StdoutBytes int64       `json:"stdout_bytes"` // written, whether kept or not
	StderrBytes int64       `json:"stderr_bytes"`
}

// TaskOutput is a task with what it has printed. An agent's answer is its Stdout.
type TaskOutput struct {
	Task
	Stdout       string `json:"stdout"`
	Stderr       string `json:"stderr"`
	Truncated    bool   `json:"truncated"`
	DroppedBytes int64  `json:"dropped_bytes"` // by the output cap
}

// Message is one message of a conversation.
type Message struct {
	ID        wire.ID    `json:"id"` // of the session or agent
	Role      wire.Role  `json:"role"`
	Content   string     `json:"content"`
	Reasoning string     `json:"reasoning,omitempty"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	Tool      string     `json:"tool,omitempty"` // that a result is from
	CallID    string     `json:"tool_call_id,omitempty"`
	Time      time.Time  `json:"time,omitzero"` // of a reply
}

// ToolCall is a tool call in full.
type ToolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Summary   string `json:"summary"`
	Arguments string `json:"arguments"`
}

// Usage counts tokens. The cached ones are a part of the input.
type Usage struct {
	InputTokens  int     `json:"input_tokens"`
	CachedTokens int     `json:"cached_tokens"`
	OutputTokens int     `json:"output_tokens"`
	Cost         float64 `json:"cost,omitempty"` // where the config has prices
}

// UsageOf words a usage for people and scripts.
func UsageOf(u wire.Usage) Usage { return Usage{u.Input, u.Cached, u.Output, u.Cost} }

// Plus adds two usages.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.InputTokens + v.InputTokens, u.CachedTokens + v.CachedTokens, u.OutputTokens + v.OutputTokens, u.Cost + v.Cost}
}

// Merge is the result of merging a swarm's branches.
type Merge struct {
	Merged []Branch `json:"merged"`
	Left   []Branch `json:"left"`
	Gone   []Branch `json:"gone,omitempty"` // merged before, or deleted
}

// Branch is the work of one agent's worktree.
type Branch struct {
	AgentID wire.ID `json:"agent_id"`
	Item    string  `json:"item"`
	Branch  string  `json:"branch"`
	Reason  string  `json:"reason,omitempty"` // that it was left
	Note    string  `json:"note,omitempty"`   // why it stays, though it was merged
}
