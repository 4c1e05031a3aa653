package wire

import (
	"strconv"
	"time"

	"github.com/skep/skep/skeptype"
)

// Activity names an activity and fixes its types, so that the compiler checks both ends.
type Activity[In, Out any] struct{ Name string }

// None stands for the argument or the result of an activity that has none.
type None struct{}

// These are the activities. Their names are in history, and never change.
var (
	BeginRun      = Activity[RunStart, ResumePoint]{"BeginRun"}
	Admit         = Activity[Delivery, Message]{"Admit"}
	CallModel     = Activity[ModelRequest, ModelReply]{"CallModel"}
	RunTool       = Activity[ToolRequest, ToolResult]{"RunTool"}
	ConcludeTool  = Activity[ToolRequest, ToolResult]{"ConcludeTool"}
	EndTurn       = Activity[TurnEnd, Hash]{"EndTurn"}
	AwaitChild    = Activity[Child, Outcome]{"AwaitChild"}
	NextAgents    = Activity[PageRequest, []PageEntry]{"NextAgents"}
	RunTask       = Activity[None, Outcome]{"RunTask"}
	StopTask      = Activity[None, Outcome]{"StopTask"}
	WordNotice    = Activity[skeptype.ID, Message]{"WordNotice"}
	NoteWait      = Activity[[]skeptype.ID, None]{"NoteWait"}
	BeginFire     = Activity[Occurrence, Fire]{"BeginFire"}
	TimeFire      = Activity[Fire, None]{"TimeFire"}
	EndFire       = Activity[FireEnd, Outcome]{"EndFire"}
	PruneFires    = Activity[Fire, None]{"PruneFires"}
	Announce      = Activity[Child, Message]{"Announce"}
	Deliver       = Activity[None, None]{"Deliver"}
	EndDelivery   = Activity[Outcome, None]{"EndDelivery"}
	WriteResults  = Activity[None, None]{"WriteResults"}
	UpdateResults = Activity[skeptype.ID, None]{"UpdateResults"}
	CheckAnswer   = Activity[Candidate, CheckResult]{"CheckAnswer"}
	StopCheck     = Activity[Candidate, None]{"StopCheck"}
	OpenWorktree  = Activity[Worktree, None]{"OpenWorktree"}
	CloseWorktree = Activity[WorktreeEnd, string]{"CloseWorktree"}
	SetUpWorktree = Activity[Worktree, None]{"SetUpWorktree"}
	SurveySwarm   = Activity[SurveyRequest, Survey]{"SurveySwarm"}
	WriteOff      = Activity[RemoteCommand, None]{"WriteOff"}
	RecordStop    = Activity[None, None]{"RecordStop"}
	EndSwarm      = Activity[Outcome, Outcome]{"EndSwarm"}
	Recheck       = Activity[ToolRequest, bool]{"Recheck"}
	NoteRest      = Activity[None, None]{"NoteRest"}
	ListEnded     = Activity[[]skeptype.ID, []skeptype.ID]{"ListEnded"}
	OpenStages    = Activity[None, Stages]{"OpenStages"}
	ListItems     = Activity[None, None]{"ListItems"}
	FeedStages    = Activity[FeedRequest, FeedEnd]{"FeedStages"}
	Undo          = Activity[UndoStart, Checkpoint]{"Undo"}
	JudgeGoal     = Activity[GoalTurn, GoalVerdict]{"JudgeGoal"}
	TimeTurn      = Activity[TurnLimit, None]{"TimeTurn"}
	RunHooks      = Activity[HookRequest, HookResult]{"RunHooks"}
	StopHooks     = Activity[HookRequest, None]{"StopHooks"}
	EndPipeline   = Activity[Outcome, None]{"EndPipeline"}
)

// RunStart is the argument of a run's first activity.
type RunStart struct {
	Continued bool `json:"continued,omitempty"` // The run continues another as new, so it has its checkpoint.
}

// ResumePoint is where the earlier runs of a conversation left off.
type ResumePoint struct {
	Checkpoint Checkpoint `json:"checkpoint"`
	Unanswered []CallInfo `json:"open,omitempty"` // the calls that a Terminate cut off
	Hooks      AgentHooks `json:"hooks,omitzero"`
}

// ModelRequest asks for a conversation's next reply.
type ModelRequest struct {
	Type       skeptype.AgentType `json:"type"`
	Tools      Toolset            `json:"tools,omitzero"`
	Model      string             `json:"model,omitempty"`
	Dir        string             `json:"cwd,omitempty"`       // the working directory, if it is not the session's
	TimeLeft   time.Duration      `json:"time_left,omitempty"` // zero: no limit
	Checkpoint Checkpoint         `json:"checkpoint"`
}

// ModelReply is a reply that has been stored.
type ModelReply struct {
	Head        Hash          `json:"head"`
	Text        Text          `json:"text,omitzero"`
	Calls       []CallInfo    `json:"calls,omitempty"`
	Fingerprint Hash          `json:"fingerprint,omitempty"` // equal for replies that make the same calls
	Failure     string        `json:"failure,omitempty"`     // why a reply with no calls is no answer
	Compacted   bool          `json:"compacted,omitempty"`   // The head is a summary, and not a reply.
	Mode        skeptype.Mode `json:"mode,omitempty"`        // the permission mode when the model was asked
	HasHooks    bool          `json:"hooks,omitempty"`       // Hooks follow this answer or summary.
	Usage       Usage         `json:"usage,omitzero"`
	Worked      time.Duration `json:"worked,omitempty"`
}

// CallInfo is what a workflow knows of a tool call. The arguments stay in the reply's node.
type CallInfo struct {
	Position int    `json:"position"` // in its reply
	Number   int    `json:"number"`   // in its conversation, from 1
	Tool     string `json:"tool"`
	Summary  string `json:"summary,omitempty"`
	Quick    bool   `json:"quick,omitempty"`     // The call is short enough for a local activity.
	ReadOnly bool   `json:"read_only,omitempty"` // The call may run beside others that only read.
	Refusal  string `json:"refusal,omitempty"`   // the result, if it is not to run
	Room     int    `json:"room,omitempty"`      // characters that its result may have, if the model's window allows few
}

// ToolRequest asks for one call of a reply to be run.
type ToolRequest struct {
	Type     skeptype.AgentType `json:"type"`
	Tools    Toolset            `json:"tools,omitzero"`
	Dir      string             `json:"cwd,omitempty"` // the working directory, if it is not the session's
	Turn     TurnID             `json:"turn,omitempty"`
	Reply    Hash               `json:"reply"`
	Call     CallInfo           `json:"call"`
	TimeLeft time.Duration      `json:"time_left,omitempty"`
	Tasks    int                `json:"tasks,omitempty"` // how many of the agent's tasks have not ended
	// The task that this call launched waits for a free slot.
	WaitsForSlot bool      `json:"held,omitempty"`
	WasAsked     bool      `json:"asked,omitempty"`  // The call has waited for a person before.
	Decision     *Decision `json:"answer,omitempty"` // the person's answer, if the call has asked
	// If this call must ask, so do the reply's calls from this position on that would have to. Zero means none.
	AskAheadFrom int `json:"ask_ahead_from,omitempty"`
	// Skipped tells ConcludeTool that, as far as history knows, the turn was interrupted before this call.
	Skipped bool `json:"skipped,omitempty"`
}

// Key names the call's effect. Providers' own call ids repeat, so they are no part of it.
func (r ToolRequest) Key(agent skeptype.ID) EffectKey {
	return EffectKey(HashOf(string(agent), string(r.Reply), strconv.Itoa(r.Call.Position)))
}

// ToolResult is the answer to a call, or a child to start in order to get it.
type ToolResult struct {
	Text        Text          `json:"text,omitzero"`
	Images      []Image       `json:"images,omitempty"`
	IsError     *bool         `json:"is_error,omitempty"` // nil in the histories of formats 1 and 2
	Changed     string        `json:"changed,omitempty"`
	AlsoChanged []string      `json:"also_changed,omitempty"`
	IsPage      bool          `json:"page,omitempty"`
	Skill       Skill         `json:"skill,omitzero"`
	Refused     bool          `json:"refused,omitempty"` // The call needed a person, and there was nobody to ask.
	Launch      *Launch       `json:"launch,omitempty"`
	Wait        *ApprovalWait `json:"ask,omitempty"`
	Worked      time.Duration `json:"worked,omitempty"`

	Background   bool        `json:"background,omitempty"` // The answer does not wait for the child.
	ReportedTask skeptype.ID `json:"read,omitempty"`       // the task whose ending the answer shows
}

// TurnEnd asks for a turn's outcome and its last messages to be stored.
type TurnEnd struct {
	Outcome    Outcome    `json:"outcome"`
	Checkpoint Checkpoint `json:"checkpoint"`
}

// WorktreeEnd asks for what an agent has left to be committed.
type WorktreeEnd struct {
	Worktree
	Answer Text `json:"answer,omitzero"` // of an agent that has completed
}

// Candidate is an answer that has yet to pass its schema and its command.
type Candidate struct {
	Reply  Hash `json:"reply"`
	Answer Text `json:"answer"`
	// Launch tells a second check of one reply from the first, for which it is zero.
	Launch int `json:"launch,omitempty"`
	// Check is that of a session's turn. An agent's is in its spec.
	Check Check `json:"check,omitzero"`
}

// Check is what the answer of a session's turn is held to. Either part may be empty.
type Check struct {
	Schema Hash `json:"schema,omitempty"`
	Verify Hash `json:"verify,omitempty"`
	// MustPass says that the task is to pass the command. Without it, as for a cron, the task may be only to report.
	MustPass bool `json:"must_pass,omitempty"`
}

// CheckResult says what is wrong with an answer. It is zero if the answer has passed.
type CheckResult struct {
	Problem Text `json:"problem,omitzero"`
	// IsInWork says that the problem is in the files, so that other words alone cannot mend it.
	IsInWork bool `json:"in_work,omitempty"`
}

// ErrorResult is the result of a call that failed. A model knows a failure by its first word, and skep by IsError.
func ErrorResult(reason string) ToolResult {
	return ToolResult{Text: InlineText("Error: " + reason), IsError: new(true)}
}

// SkippedResult is the result of a call that an interrupted turn did not reach.
func SkippedResult() ToolResult {
	return ErrorResult("not run: the turn was interrupted before this call.")
}

// Label is the call in one line.
func (c CallInfo) Label() string { return c.Tool + ": " + c.Summary }

// IsLocal reports whether the call is so short that it runs as a local activity.
func (c CallInfo) IsLocal() bool { return c.Quick || c.Refusal != "" }
