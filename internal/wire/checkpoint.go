package wire

import (
	"strconv"
	"time"
)

// CheckpointVersion is the version of the Checkpoint that this build writes.
const CheckpointVersion = 1

// Checkpoint is all that a conversation needs to go on. It is the input of every model call, the
// result of a run and the argument of continue-as-new, so history always has the latest.
type Checkpoint struct {
	Version            int         `json:"version"`
	System             Hash        `json:"system,omitempty"`  // the system prompt, fixed for providers' caches
	Head               Hash        `json:"head,omitempty"`    // the newest stored node
	Pending            []Message   `json:"pending,omitempty"` // since the head
	Inbox              []Message   `json:"inbox,omitempty"`   // not yet shown to the model
	Seen               []MessageID `json:"seen,omitempty"`    // recent; Temporal drops duplicates only within a run
	Calls              int         `json:"calls,omitempty"`   // tool calls so far
	Usage              Usage       `json:"usage,omitzero"`    // of all turns, children included
	Turn               *Turn       `json:"turn,omitempty"`    // nil between turns
	Children           []Child     `json:"children,omitempty"`
	Compact            bool        `json:"compact,omitempty"`  // has been asked for
	CompactionAttempts int         `json:"squeezes,omitempty"` // compactions since the last reply
}

// Turn is the stretch from a prompt to its answer.
type Turn struct {
	Prompts         []MessageID   `json:"asked,omitempty"`
	Started         time.Time     `json:"started"`
	Worked          time.Duration `json:"worked,omitempty"`
	Tally           Tally         `json:"tally,omitzero"`
	Answer          Text          `json:"answer,omitzero"`
	LastFingerprint Hash          `json:"last,omitempty"`     // fingerprint of the latest reply's calls
	Repeats         int           `json:"repeats,omitempty"`  // replies in a row with that fingerprint
	Rejected        int           `json:"rejected,omitempty"` // answers that failed their check
}

// TurnID tells the turns of one conversation apart.
type TurnID string

// ID is empty between turns.
func (t *Turn) ID() TurnID {
	if t == nil {
		return ""
	}
	return TurnID(strconv.FormatInt(t.Started.UnixNano(), 10))
}

// Role says who a message is from.
type Role string

// The roles of a conversation.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Message is a prompt, a notice or a tool's result.
type Message struct {
	Role     Role      `json:"role"`
	ID       MessageID `json:"id,omitempty"` // of a person's message
	Text     Text      `json:"text"`
	Note     string    `json:"note,omitempty"`     // skep's words to the model, sent after the text
	Swarm    bool      `json:"swarm,omitempty"`    // sent in swarm mode
	Task     ID        `json:"task,omitempty"`     // whose end this is the notice of
	Position int       `json:"position,omitempty"` // of the call that a result answers, in the reply before it
	Changed  string    `json:"changed,omitempty"`  // the file which that call changed
}

// Text travels whole if it is short, and otherwise as an excerpt and the hash of the whole.
type Text struct {
	Excerpt string `json:"text,omitempty"`
	Hash    Hash   `json:"whole,omitempty"`
}

// InlineText is a Text for words known to be few.
func InlineText(text string) Text { return Text{Excerpt: text} }

// Usage counts tokens. Cached is a part of Input.
type Usage struct {
	Input  int     `json:"input,omitempty"`
	Cached int     `json:"cached,omitempty"`
	Output int     `json:"output,omitempty"`
	Cost   float64 `json:"cost,omitempty"` // by the config's prices at the time
}

// Plus adds two usages.
func (u Usage) Plus(v Usage) Usage {
	return Usage{Input: u.Input + v.Input, Cached: u.Cached + v.Cached, Output: u.Output + v.Output, Cost: u.Cost + v.Cost}
}

// Total is all the tokens paid for.
func (u Usage) Total() int { return u.Input + u.Output }

// Tally is what a child adds to its parent's account.
type Tally struct {
	Usage   Usage `json:"usage,omitzero"`
	Refused int   `json:"refused,omitempty"` // calls that needed a person's approval
}

// Plus adds two tallies.
func (t Tally) Plus(u Tally) Tally {
	return Tally{Usage: t.Usage.Plus(u.Usage), Refused: t.Refused + u.Refused}
}

// ApplyReply moves the conversation on to a reply, or to a summary, after which the same messages still want one.
func (c *Checkpoint) ApplyReply(reply ModelReply) {
	c.Head = reply.Head
	c.Charge(Tally{Usage: reply.Usage})
	if reply.Compacted {
		c.Compact = false
		if len(c.Pending) > 0 {
			c.CompactionAttempts++
		}
		return
	}
	c.Pending, c.CompactionAttempts, c.Calls = nil, 0, c.Calls+len(reply.Calls)
}

// Charge adds to the account of the conversation and of its open turn.
func (c *Checkpoint) Charge(tally Tally) {
	c.Usage = c.Usage.Plus(tally.Usage)
	if c.Turn != nil {
		c.Turn.Tally = c.Turn.Tally.Plus(tally)
	}
}
