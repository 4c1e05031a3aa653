package wire

import (
	"cmp"
	"path"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/skep/skep/skeptype"
)

// These name where the work runs.
const (
	Namespace = "default"
	TaskQueue = "skep"
)

// PoolPrefix starts the task queue of a pool. Its model calls have a queue of their own, with ModelSuffix,
// so that a worker takes no more of them than it can make.
const (
	PoolPrefix  = "skep-pool-"
	ModelSuffix = "/model"
)

// HostOfQueue names the host, or the pool, that serves a task queue.
func HostOfQueue(queue string) string {
	if queue == TaskQueue {
		return "local"
	}
	return strings.TrimLeft(strings.TrimPrefix(queue, TaskQueue), "@-")
}

// WorkflowTaskTimeout is how long a workflow task that died with its engine holds up its workflow.
const WorkflowTaskTimeout = 2500 * time.Millisecond

// Kind is a workflow type.
type Kind string

// These are the workflow types.
const (
	KindSession  Kind = "Session"
	KindAgent    Kind = "Agent"
	KindSwarm    Kind = "Swarm"
	KindPipeline Kind = "Pipeline"
	KindTask     Kind = "Task"
	KindCronRun  Kind = "CronRun"
	KindNotify   Kind = "Notify"
	KindFailure  Kind = "Failure"
)

// These name the updates, signals and queries that workflows take.
const (
	UpdateSend      = "send"
	UpdateAnswer    = "answer"
	UpdateSteer     = "steer"
	SignalInterrupt = "interrupt" // ends the turn that it names, or else the present one
	SignalPolicy    = "policy"    // has a call that waits look at the policy again
	QueryProgress   = "progress"
	QueryState      = "state"
	SignalStart     = "start"
	SignalFeed      = "feed" // tells a stage's swarm how its plan has grown
)

// MemoTurn is a key in a child's memo. Its value names the parent's turn that waits for the child.
const MemoTurn = "turn"

// These are the search attributes, by which the Temporal UI filters runs.
var (
	AttrSession   = temporal.NewSearchAttributeKeyKeyword("SkepSession")
	AttrSwarm     = temporal.NewSearchAttributeKeyKeyword("SkepSwarm")
	AttrAgentType = temporal.NewSearchAttributeKeyKeyword("SkepAgentType")
	AttrState     = temporal.NewSearchAttributeKeyKeyword("SkepState")
	AttrHost      = temporal.NewSearchAttributeKeyKeyword("SkepHost")
	AttrCron      = temporal.NewSearchAttributeKeyKeyword("SkepCron")
)

// Attributes lists the search attributes that a namespace must have.
var Attributes = []temporal.SearchAttributeKey{AttrSession, AttrSwarm, AttrAgentType, AttrState, AttrHost, AttrCron}

// Outcome is how a turn, an agent, a swarm or a pipeline ended.
type Outcome struct {
	Status   skeptype.Status `json:"status"`
	Output   Text            `json:"output,omitzero"`
	Error    string          `json:"error,omitempty"`
	Fatal    bool            `json:"fatal,omitempty"`    // The same cause would fail the swarm's other agents too.
	Diffstat string          `json:"diffstat,omitempty"` // of its worktree, if that has changes
	Tally    Tally           `json:"tally,omitzero"`
	Duration time.Duration   `json:"duration,omitempty"`

	HasData bool                `json:"has_data,omitempty"` // A session's answer has fitted a schema.
	Goal    skeptype.GoalStatus `json:"goal,omitempty"`

	// Dropped says that a hook has blocked the prompt, so there is nothing to resume.
	Dropped bool `json:"dropped,omitempty"`

	// It met this id's stop on record before any cancellation reached it.
	StoppedBy skeptype.ID `json:"stopped_by,omitempty"`
}

// Ending is the result of a run, or the details of its failure or cancellation.
type Ending struct {
	Outcome    Outcome     `json:"outcome"`
	Checkpoint *Checkpoint `json:"checkpoint,omitempty"`
}

// FailureInfix joins an agent's id and the number of a launch into the id of that launch's failure.
const FailureInfix = ".failure"

// FailureInput starts the run that stands for an agent's failure in Temporal's list.
type FailureInput struct {
	Agent  skeptype.ID     `json:"agent"`
	Status skeptype.Status `json:"status"`
	Error  string          `json:"error"`
}

// SessionInput starts a run of a session.
type SessionInput struct {
	// These three are only for an operator to read. The prompt itself comes with the first delivery.
	Title  string `json:"title,omitempty"`
	Dir    string `json:"cwd,omitempty"`
	Prompt Text   `json:"prompt,omitzero"`

	Carried *Checkpoint `json:"carried,omitempty"` // only across continue-as-new
	First   *Delivery   `json:"first,omitempty"`   // the first delivery of a parent, which cannot send an update
	// IsFire is carried across continue-as-new by a run that a cron started.
	IsFire bool `json:"fire,omitempty"`
}

// Delivery is the argument of UpdateSend: a prompt for the model, work to own, or only settings.
type Delivery struct {
	ID      skeptype.MessageID `json:"id"`
	Prompt  Text               `json:"prompt,omitzero"`
	Images  []Image            `json:"images,omitempty"`
	Launch  *Launch            `json:"launch,omitempty"`
	Note    string             `json:"note,omitempty"` // skep's words to the model about the prompt
	Compact bool               `json:"compact,omitempty"`
	Change  Policy             `json:"settings,omitzero"`

	Files []Attachment `json:"files,omitempty"`
	Skill Skill        `json:"skill,omitzero"`
	Terms Terms        `json:"terms,omitzero"`
	// Resumes has the prompt take up the terms of the last one, if that did not get as far as meeting them.
	Resumes bool `json:"resumes,omitempty"`
	// IsCommand says that the text is a person's own command with its output, which starts no turn.
	IsCommand bool         `json:"command,omitempty"`
	Undo      *UndoRequest `json:"undo,omitempty"`
}

// Launch starts a child. Exactly one of its inputs is set.
type Launch struct {
	Agent    *AgentInput    `json:"agent,omitempty"`
	Swarm    *SwarmInput    `json:"swarm,omitempty"`
	Pipeline *PipelineInput `json:"pipeline,omitempty"`
	Task     *TaskInput     `json:"task,omitempty"`
	Fire     *Fire          `json:"fire,omitempty"`

	Turn TurnID `json:"turn,omitempty"` // the turn that waits for the child, if one does
}

// Child is a child workflow that has not ended.
type Child struct {
	ID   skeptype.ID `json:"id"`
	Kind Kind        `json:"kind"`

	Background bool `json:"background,omitempty"` // The model is told when it ends.
	Reported   bool `json:"read,omitempty"`       // The model has read of its end, and needs no notice.
	Slots      int  `json:"slots,omitempty"`      // It is held until fewer commands than this are ahead of it.
	Service    bool `json:"service,omitempty"`    // It holds no turn open, and takes no slot.
	Again      bool `json:"again,omitempty"`      // Its swarm must look at the plan again when it ends.
}

// AgentSpec is what an agent keeps through every resume.
type AgentSpec struct {
	ID         skeptype.ID        `json:"id"`
	Type       skeptype.AgentType `json:"type"`
	Base       skeptype.AgentType `json:"base,omitempty"` // the built-in type, if a file defines this one
	Tools      Toolset            `json:"tools,omitzero"`
	Title      string             `json:"title,omitempty"`
	Prompt     Text               `json:"prompt"`
	Skill      Skill              `json:"skill,omitzero"` // the one that its prompt names
	System     Hash               `json:"system"`
	Model      string             `json:"model,omitempty"`
	Timeout    time.Duration      `json:"timeout"`
	ParentCall string             `json:"parent_tool_call_id,omitempty"`
	Index      int                `json:"index"`
	Schema     Hash               `json:"schema,omitempty"` // the schema that its answer must fit
	Verify     Hash               `json:"verify,omitempty"` // the command that must pass
	Worktree   *Worktree          `json:"worktree,omitempty"`
	Pool       string             `json:"pool,omitempty"`
}

// Worktree is an agent's own checkout.
type Worktree struct {
	Path   string `json:"path"`
	Folder string `json:"folder,omitempty"` // the folder in it that the agent works in
	Branch string `json:"branch"`
	Base   string `json:"base"`
	// Conflict is a commit that the branch is to go on from. It follows Base, and has the markers of a conflict with that.
	Conflict string `json:"conflict,omitempty"`

	Copy  []string `json:"copy,omitempty"`  // globs of the ignored files to bring
	Setup Hash     `json:"setup,omitempty"` // the command to run then
	// FromModel says that a model chose the globs, so only files that it may read are copied.
	FromModel bool `json:"from_model,omitempty"`
}

// Recipe is equal for worktrees that are prepared in the same way. It is empty if there is nothing to prepare.
func (w *Worktree) Recipe() Hash {
	if w == nil || w.Setup == "" && len(w.Copy) == 0 {
		return ""
	}
	return HashOf(append([]string{string(w.Setup)}, w.Copy...)...)
}

// Dir is the agent's working directory; empty with no worktree.
func (w *Worktree) Dir() string {
	if w == nil {
		return ""
	}
	return path.Join(w.Path, w.Folder)
}

// BuiltIn is the type whose tools the agent has, less those that its Tools takes away.
func (s AgentSpec) BuiltIn() skeptype.AgentType { return cmp.Or(s.Base, s.Type) }

// AgentInput starts a run of an agent. If it has run before, this is a resume.
type AgentInput struct {
	AgentSpec
	Instruction Text        `json:"instruction,omitzero"`
	FollowUp    bool        `json:"follow_up,omitempty"` // The agent runs even if its last run completed.
	CheckFirst  *CheckFirst `json:"check_first,omitempty"`
	Carried     *Checkpoint `json:"carried,omitempty"`
}

// CheckFirst has an agent's last answer held to a changed check. Its model is called only if that fails.
type CheckFirst struct {
	Answer Text `json:"answer"`
	Launch int  `json:"launch"`
	// These are of the work that gave the answer, and stay in the outcome if it passes.
	Refused  int           `json:"refused,omitempty"`
	Duration time.Duration `json:"duration,omitempty"`
}
