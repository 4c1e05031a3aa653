package wire

import (
	"strconv"
	"time"
)

// Activity names an activity and fixes its types, so that the compiler checks both ends.
type Activity[In, Out any] struct{ Name string }

// None is the result of an activity that has nothing to say.
type None struct{}

// The activities.
var (
	BeginRun      = Activity[Begin, Begun]{"BeginRun"}
	Admit         = Activity[Delivery, Message]{"Admit"}
	CallModel     = Activity[ModelRequest, ModelReply]{"CallModel"}
	RunTool       = Activity[ToolRequest, ToolResult]{"RunTool"}
	ConcludeTool  = Activity[ToolRequest, ToolResult]{"ConcludeTool"}
	EndTurn       = Activity[TurnEnd, Hash]{"EndTurn"}
	AwaitChild    = Activity[Child, Outcome]{"AwaitChild"}
	NextAgents    = Activity[PageRequest, []Slot]{"NextAgents"}
	RunTask       = Activity[None, Outcome]{"RunTask"}
	StopTask      = Activity[None, Outcome]{"StopTask"}
	WordNotice    = Activity[ID, Message]{"WordNotice"}
	NoteWait      = Activity[[]ID, None]{"NoteWait"}
	BeginFire     = Activity[Occurrence, Fire]{"BeginFire"}
	TimeFire      = Activity[Fire, None]{"TimeFire"}
	EndFire       = Activity[FireEnd, Outcome]{"EndFire"}
	Announce      = Activity[Child, None]{"Announce"}
	Deliver       = Activity[None, None]{"Deliver"}
	EndDelivery   = Activity[Outcome, None]{"EndDelivery"}
	WriteResults  = Activity[None, None]{"WriteResults"}
	CheckAnswer   = Activity[Candidate, Verdict]{"CheckAnswer"}
	OpenWorktree  = Activity[Worktree, None]{"OpenWorktree"}
	CloseWorktree = Activity[Worktree, string]{"CloseWorktree"}
	WriteOff      = Activity[Elsewhere, None]{"WriteOff"}
	RecordStop    = Activity[None, None]{"RecordStop"}
	EndSwarm      = Activity[Outcome, Outcome]{"EndSwarm"}
)

// Begin is the argument of a run's first activity.
type Begin struct {
	Continued bool `json:"continued,omitempty"` // as new, so the checkpoint is at hand
}

// Begun is where the earlier runs left off.
type Begun struct {
	Checkpoint Checkpoint `json:"checkpoint"`
	Open       []Call     `json:"open,omitempty"` // the calls that a Terminate cut off
}

// ModelRequest asks for a conversation's next reply.
type ModelRequest struct {
	Type       AgentType     `json:"type"`
	Tools      Toolset       `json:"tools,omitzero"`
	Model      string        `json:"model,omitempty"`
	Dir        string        `json:"cwd,omitempty"`       // if it is not the session's
	TimeLeft   time.Duration `json:"time_left,omitempty"` // zero: no limit
	Checkpoint Checkpoint    `json:"checkpoint"`
}

// ModelReply is a reply that has been stored.
type ModelReply struct {
	Head        Hash          `json:"head"`
	Text        Text          `json:"text,omitzero"`
	Calls       []Call        `json:"calls,omitempty"`
	Fingerprint Hash          `json:"fingerprint,omitempty"` // equal for replies that make the same calls
	Failure     string        `json:"failure,omitempty"`     // why a reply with no calls is no answer
	Compacted   bool          `json:"compacted,omitempty"`   // the head is a summary, and no reply
	Usage       Usage         `json:"usage,omitzero"`
	Worked      time.Duration `json:"worked,omitempty"`
}

// Call is what a workflow knows of a tool call. The arguments stay in the reply's node.
type Call struct {
	Position int    `json:"position"` // in its reply
	Number   int    `json:"number"`   // in its conversation, from 1
	Tool     string `json:"tool"`
	Summary  string `json:"summary,omitempty"`
	Quick    bool   `json:"quick,omitempty"`     // fit for a local activity
	ReadOnly bool   `json:"read_only,omitempty"` // may run beside its like
	Refusal  string `json:"refusal,omitempty"`   // the result, if it is not to run
}

// ToolRequest asks for one call of a reply to be run.
type ToolRequest struct {
	Type     AgentType     `json:"type"`
	Tools    Toolset       `json:"tools,omitzero"`
	Dir      string        `json:"cwd,omitempty"` // if it is not the session's
	Turn     TurnID        `json:"turn,omitempty"`
	Reply    Hash          `json:"reply"`
	Call     Call          `json:"call"`
	TimeLeft time.Duration `json:"time_left,omitempty"`
	Tasks    int           `json:"tasks,omitempty"`  // of this agent, that have not ended
	Held     bool          `json:"held,omitempty"`   // the task that this call launched waits for a slot
	Asked    bool          `json:"asked,omitempty"`  // the call has waited for a person
	Answer   *Answer       `json:"answer,omitempty"` // to what the call asked
}

// Key names the call's effect. Providers' own call ids repeat, so they are no part of it.
func (r ToolRequest) Key(agent ID) EffectKey {
	return EffectKey(HashOf(string(agent), string(r.Reply), strconv.Itoa(r.Call.Position)))
}

// ToolResult is the answer to a call, or a child to start in order to get it.
type ToolResult struct {
	Text    Text          `json:"text,omitzero"`
	Changed string        `json:"changed,omitempty"`
	Refused bool          `json:"refused,omitempty"` // for want of someone to ask
	Launch  *Launch       `json:"launch,omitempty"`
	Ask     *Ask          `json:"ask,omitempty"`
	Worked  time.Duration `json:"worked,omitempty"`

	Background bool `json:"background,omitempty"` // the answer does not wait for the child
	Read       ID   `json:"read,omitempty"`       // the task whose ending the answer shows
}

// TurnEnd has a turn's outcome and its last messages stored.
type TurnEnd struct {
	Outcome    Outcome    `json:"outcome"`
	Checkpoint Checkpoint `json:"checkpoint"`
}

// PageRequest asks for a swarm's next agents.
type PageRequest struct {
	From int `json:"from"`
}

// Slot is one entry of a swarm: an agent to start, or nil if it has already completed.
type Slot struct {
	Agent *AgentInput `json:"agent,omitempty"`
}

// Candidate is an answer that has yet to pass its schema and its command.
type Candidate struct {
	Reply  Hash `json:"reply"`
	Answer Text `json:"answer"`
}

// Verdict says what is wrong with an answer, if anything is.
type Verdict struct {
	Problem Text `json:"problem,omitzero"`
}
