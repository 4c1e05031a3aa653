package skeptype

import (
	"encoding/json"
	"time"
)

// ApprovalKind says what sort of answer an approval wants.
type ApprovalKind string

// These are the kinds of approval.
const (
	// AskCall asks whether a tool call may run.
	AskCall ApprovalKind = "call"
	// AskQuestion is a question from the model. It is approved with the answer.
	AskQuestion ApprovalKind = "question"
	// AskPlan asks whether a plan may be carried out.
	AskPlan ApprovalKind = "plan"
)

// Approval is a tool call that waits for a person.
type Approval struct {
	// ApprovalID is what to approve or deny.
	ApprovalID ApprovalID `json:"approval_id"`
	// SessionID names the session that the call is in.
	SessionID ID `json:"session_id"`
	// AgentID names the agent that asks. It is the session's own id if the lead asks.
	AgentID ID `json:"agent_id"`
	// Kind says what sort of answer is wanted.
	Kind ApprovalKind `json:"kind"`
	// Tool is the tool's name.
	Tool string `json:"tool"`
	// Arguments is those of the call.
	Arguments json.RawMessage `json:"arguments"`
	// Cwd is the agent's working directory.
	Cwd string `json:"cwd"`
	// Reason says why the call needs a person.
	Reason string `json:"reason"`
	// Detail is what to show them: the command, the diff, the question or the plan.
	Detail string `json:"detail"`
	// Options lists the likely answers to a question.
	Options []string `json:"options,omitempty"`
	// Always says what else would be allowed by approving it with [Consent.Always].
	Always string `json:"always,omitempty"`
	// Rule is offered for [Consent.Rule], if a narrow one would allow the call and its like.
	Rule Rule `json:"rule,omitempty"`
	// CreatedAt is when the call first asked.
	CreatedAt time.Time `json:"created_at"`
	// LapsesAt is when a call in a cron's fire is denied for want of an answer. It is zero for any other.
	LapsesAt time.Time `json:"lapses_at,omitzero"`
}

// Consent says how an approval is given. The zero value allows one call.
type Consent struct {
	// Always also allows calls of the same kind for the rest of the session, those that wait now included.
	Always bool
	// Answer is for a question: any text, or the number of an option.
	Answer string
	// Permission is the mode in which an approved plan is carried out, by default manual.
	Permission Mode
	// Rule is also allowed for the rest of the session. [Approval.Rule] offers one.
	Rule Rule
	// Save also writes the rule to config.toml, for later sessions in the same directory.
	// With no Rule, it saves the one that is offered.
	Save bool
}
