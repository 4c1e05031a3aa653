package skeptype

import (
	"encoding/json"
	"time"

	"github.com/skep/skep/internal/wire"
)

// ApprovalKind says what sort of answer is wanted.
type ApprovalKind string

// The kinds of approval.
const (
	AskCall     ApprovalKind = "call"
	AskQuestion ApprovalKind = "question" // approved with a text
	AskPlan     ApprovalKind = "plan"
)

// Approval is a call that waits for a person.
type Approval struct {
	ApprovalID wire.ApprovalID `json:"approval_id"`
	SessionID  wire.ID         `json:"session_id"`
	AgentID    wire.ID         `json:"agent_id"` // the session's own id, if its lead asks
	Kind       ApprovalKind    `json:"kind"`
	Tool       string          `json:"tool"`
	Arguments  json.RawMessage `json:"arguments"`
	Cwd        string          `json:"cwd"`
	Reason     string          `json:"reason"`
	Detail     string          `json:"detail"`            // the command, the diff, the question or the plan
	Options    []string        `json:"options,omitempty"` // of a question
	Always     string          `json:"always,omitempty"`  // what approving it always would cover
	CreatedAt  time.Time       `json:"created_at"`
	LapsesAt   time.Time       `json:"lapses_at,omitzero"`
}
