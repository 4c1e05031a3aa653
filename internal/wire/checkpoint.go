package wire

import (
	"strconv"
	"time"

	"github.com/skep/skep/skeptype"
)

// CheckpointVersion is the version of the Checkpoint that this build writes.
const CheckpointVersion = 1

// Checkpoint is all that a conversation needs to go on. It is the input of every model call, the
// result of a run and the argument of continue-as-new, so history always has the latest.
type Checkpoint struct {
	Version            int                  `json:"version"`
	System             Hash                 `json:"system,omitempty"`  // the system prompt, fixed for providers' caches
	Head               Hash                 `json:"head,omitempty"`    // the newest stored node
	Pending            []Message            `json:"pending,omitempty"` // since the head
	Inbox              []Message            `json:"inbox,omitempty"`   // not yet shown to the model
	Seen               []skeptype.MessageID `json:"seen,omitempty"`    // the latest ids, to drop duplicates across runs
	Calls              int                  `json:"calls,omitempty"`   // tool calls so far
	Usage              Usage                `json:"usage,omitzero"`    // of all turns, children included
	Turn               *Turn                `json:"turn,omitempty"`    // nil between turns
	Children           []Child              `json:"children,omitempty"`
	Compact            bool                 `json:"compact,omitempty"`  // A person has asked for a compaction.
	CompactionAttempts int                  `json:"squeezes,omitempty"` // compactions since the last reply
	Mode               skeptype.Mode        `json:"mode,omitempty"`     // the permission mode as of the last reply
	// Epoch counts the undos that have moved the head. History does not show them, so the higher epoch is the newer.
	Epoch int `json:"epoch,omitempty"`
}

// Turn is the stretch from a prompt to its answer.
type Turn struct {
	Prompts         []skeptype.MessageID `json:"asked,omitempty"`
	Started         time.Time            `json:"started"`
	Worked          time.Duration        `json:"worked,omitempty"`
	Tally           Tally                `json:"tally,omitzero"`
	Answer          Text                 `json:"answer,omitzero"`
	LastFingerprint Hash                 `json:"last,omitempty"`          // fingerprint of the latest reply's calls
	Repeats         int                  `json:"repeats,omitempty"`       // replies in a row with that fingerprint
	Rejected        int                  `json:"rejected,omitempty"`      // answers that failed their check
	StopsBlocked    int                  `json:"stops_blocked,omitempty"` // answers in a row that a hook sent back
	Check           Check                `json:"check,omitzero"`          // of a session's answer
	Timeout         time.Duration        `json:"timeout,omitempty"`       // of a session's working time
	Goal            *Goal                `json:"goal,omitempty"`
}

// TurnID tells the turns of one conversation apart.
type TurnID string

// ID names the turn. It is empty for a nil turn, which is the state between turns.
func (t *Turn) ID() TurnID {
	if t == nil {
		return ""
	}
	return TurnID(strconv.FormatInt(t.Started.UnixNano(), 10))
}

// Message is a prompt, a notice or a tool's result, in the small form in which it travels in history.
// Package conversation turns it into a list of parts. Those of formats 1 and 2 have no Origin and no IsError.
type Message struct {
	Role   skeptype.Role      `json:"role"`
	Origin skeptype.Origin    `json:"origin,omitempty"`
	ID     skeptype.MessageID `json:"id,omitempty"` // only a prompt to a session has one
	Text   Text               `json:"text"`
	Images []Image            `json:"images,omitempty"`
	Note   string             `json:"note,omitempty"`  // skep's words to the model, sent after the text
	Swarm  bool               `json:"swarm,omitempty"` // the prompt turned swarm mode on for its turn
	Task   skeptype.ID        `json:"task,omitempty"`  // the task that a notice is about
	Quiet  bool               `json:"quiet,omitempty"` // The notice starts no turn, and waits for the next.
	Check  Check              `json:"check,omitzero"`  // what the answer to a prompt is held to

	// Skill is the one that a prompt names, or that a call has loaded.
	Skill Skill `json:"skill,omitzero"`
	// AwaitsHooks marks a prompt that the model may not see until its hooks have run.
	AwaitsHooks bool `json:"awaits_hooks,omitempty"`
	// IsResume tells those hooks that the prompt comes from a resume.
	IsResume bool `json:"resume,omitempty"`

	// These are for a prompt to a session.
	Files   []Attachment  `json:"files,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
	Goal    *Goal         `json:"goal,omitempty"`

	// The rest is for a tool's result.
	Position int    `json:"position,omitempty"` // of the call, in the reply before it
	Changed  string `json:"changed,omitempty"`  // the file that the call changed
	IsError  *bool  `json:"is_error,omitempty"`
	// AlsoChanged has the other files, if it changed several.
	AlsoChanged []string `json:"also_changed,omitempty"`
	// IsPage marks a part of a file or of a search, which may be cut only at its end.
	IsPage bool `json:"page,omitempty"`
}

// Attachment names a text file in the store, as it was when a person attached it.
type Attachment struct {
	Name string `json:"name"`
	Hash Hash   `json:"hash"`
}

// Skill names the text of a skill in the store, with its arguments filled in.
type Skill struct {
	Name string `json:"name"`
	Hash Hash   `json:"hash"`
}

// Image names a picture in the store.
type Image struct {
	Hash      Hash   `json:"hash"`
	MediaType string `json:"media_type"`
}

// Text is a text in history. A short one travels whole, and a long one as an excerpt with the hash of the whole.
type Text struct {
	Excerpt string `json:"text,omitempty"`
	Hash    Hash   `json:"whole,omitempty"`
}

// InlineText makes a Text of words that are known to be few.
func InlineText(text string) Text { return Text{Excerpt: text} }

// Tally is what a piece of work has used. A child's is added to its parent's.
type Tally struct {
	Usage   Usage `json:"usage,omitzero"`
	Refused int   `json:"refused,omitempty"` // calls that needed a person's approval
}

// Plus adds two tallies.
func (t Tally) Plus(u Tally) Tally {
	return Tally{Usage: t.Usage.Plus(u.Usage), Refused: t.Refused + u.Refused}
}

// ApplyReply moves the conversation on to a reply. After a summary, the pending messages still need their reply.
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
	c.Pending = nil
	c.Mode = reply.Mode
	c.CompactionAttempts = 0
	c.Calls += len(reply.Calls)
}

// Charge adds to the usage of the conversation, and of its open turn.
func (c *Checkpoint) Charge(tally Tally) {
	c.Usage = c.Usage.Plus(tally.Usage)
	if c.Turn != nil {
		c.Turn.Tally = c.Turn.Tally.Plus(tally)
	}
}
