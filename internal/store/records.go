package store

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/notify"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
)

// Session is what a session starts with. Only its title and, if that is moved, its directory change later.
type Session struct {
	ID      wire.ID     `json:"id"`
	Dir     string      `json:"cwd"`
	Title   string      `json:"title"`
	Created time.Time   `json:"created"`
	Cron    wire.CronID `json:"cron,omitempty"`  // that started it
	Queue   string      `json:"queue,omitempty"` // of the host that has its directory

	FormerDirs []string `json:"former_cwds,omitempty"` // which its system prompts may name
}

// Follow is where a path leads now, if it was in a directory that the session has since left.
func (s Session) Follow(path string) string {
	for _, former := range s.FormerDirs {
		if inside, moved := strings.CutPrefix(path, former+"/"); moved && !disk.Exists(former) {
			return filepath.Join(s.Dir, inside)
		}
	}
	return path
}

// Gone is what to say once the session's directory no longer exists.
func (s Session) Gone() string {
	return fmt.Sprintf(`cannot work in %s: there is no such folder any more. If it was moved, "skep resume %s -C DIR" follows it`, s.Dir, wire.Root(s.ID))
}

// Session is written by the client that creates it.
func (s Store) Session() File[Session] { return File[Session]{s.dir.at("session.json")} }

// Policy is written by the session's workflow.
func (s Store) Policy() File[wire.Policy] {
	return File[wire.Policy]{s.dir.at("policy.json")}
}

// Turn is the outcome of the turn that read a message.
func (s Store) Turn(message wire.MessageID) File[wire.Outcome] {
	return File[wire.Outcome]{s.dir.at("turns", string(message))}
}

// Record follows one workflow id through its runs.
type Record struct {
	Kind     wire.Kind     `json:"kind"`
	Runs     []string      `json:"runs"`              // oldest first, from the last that is known to hold a checkpoint
	Launches int           `json:"launches"`          // runs, not counting those continued as new
	Started  time.Time     `json:"started"`           // the latest launch
	Outcome  *wire.Outcome `json:"outcome,omitempty"` // of the latest launch, or a session's latest turn
	Work     Work          `json:"work,omitzero"`

	// Head is the checkpoint as of the last turn's end, so that a conversation outlives its history in Temporal.
	Head *wire.Checkpoint `json:"head,omitempty"`
}

// LastRun is empty for what has never run.
func (r Record) LastRun() string {
	if len(r.Runs) == 0 {
		return ""
	}
	return r.Runs[len(r.Runs)-1]
}

// Work sums up a whole conversation.
type Work struct {
	Usage        wire.Usage `json:"usage,omitzero"`
	CutOff       int        `json:"cut_off,omitempty"`
	Warning      string     `json:"warning,omitempty"`
	ToolCalls    []ToolCall `json:"tool_calls,omitempty"`
	FilesChanged []string   `json:"files_changed,omitempty"`
}

// ToolCall is a call in one line.
type ToolCall struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
}

// Record is written by the activities of id's own workflow.
func (s Store) Record(id wire.ID) File[Record] { return File[Record]{s.owned(id, "record.json")} }

// Progress is what a running conversation is up to.
type Progress struct {
	Usage   wire.Usage     `json:"usage,omitzero"`
	Action  string         `json:"action,omitempty"`
	Waiting string         `json:"waiting,omitempty"` // for what
	Cause   wire.WaitCause `json:"cause,omitempty"`
	Since   time.Time      `json:"since"`
}

// Progress is written at each model call.
func (s Store) Progress(id wire.ID) BestEffort[Progress] {
	return BestEffort[Progress]{s.owned(id, "progress.json")}
}

// Spec is how an agent that belongs to no swarm was made.
func (s Store) Spec(id wire.ID) File[wire.AgentSpec] {
	return File[wire.AgentSpec]{s.owned(id, "spec.json")}
}

// Task is how a background task was made: a command, or else the agent that has the task's id.
type Task struct {
	ID        wire.ID        `json:"id"`
	Owner     wire.ID        `json:"owner"`
	Name      string         `json:"name"`
	Command   string         `json:"command,omitempty"`
	Dir       string         `json:"cwd"`
	Timeout   time.Duration  `json:"timeout,omitempty"`
	Key       wire.EffectKey `json:"key,omitempty"`
	Workspace string         `json:"workspace,omitempty"` // of its owner
	Outside   bool           `json:"outside,omitempty"`   // of the sandbox
	Created   time.Time      `json:"created"`
}

// IsAgent tells a background agent from a command.
func (t Task) IsAgent() bool { return t.Key == "" }

// Task is written before the task starts.
func (s Store) Task(id wire.ID) File[Task] {
	return File[Task]{s.dir.at("tasks", string(id))}
}

// Notification is a message to one channel, and how far it has got.
type Notification struct {
	Channel wire.Channel   `json:"channel"`
	Message notify.Message `json:"message"`
	Status  wire.Status    `json:"status"`
	Error   string         `json:"error,omitempty"`
}

// Notification is written before its workflow starts.
func (s Store) Notification(id wire.ID) File[Notification] {
	return File[Notification]{s.dir.at("notifications", string(id))}
}

// Intent is an edit that is about to happen, or has. If its temporary file is gone, it has.
type Intent struct {
	Temp   string `json:"temp"`
	Path   string `json:"path"`
	Result string `json:"result"`

	// Before and After are the hashes of the file's content.
	Before wire.Hash `json:"before,omitempty"`
	After  wire.Hash `json:"after,omitempty"`
}

// Intent is written before the rename that makes an edit.
func (s Store) Intent(id wire.ID, key wire.EffectKey) File[Intent] {
	return File[Intent]{s.owned(id, "edit-"+string(key))}
}

// FileSeen is what an agent has seen of a file.
type FileSeen struct {
	Content wire.Hash `json:"content"`
	Lines   int       `json:"lines"` // from the start, with no gap
	Whole   bool      `json:"whole"`
}

// FileSeen is written when the agent reads or writes the file at a path that is free of links.
func (s Store) FileSeen(id wire.ID, path string) BestEffort[FileSeen] {
	return BestEffort[FileSeen]{s.owned(id, "sight-"+string(wire.HashOf(path)))}
}

// Refused is the rights under which an agent's latest run first had a call refused, with nobody to ask.
func (s Store) Refused(id wire.ID) BestEffort[Refusal] {
	return BestEffort[Refusal]{s.owned(id, "refused.json")}
}

// Refusal is by wire.Policy.Rights, and Record.Launches.
type Refusal struct {
	Rights wire.Hash `json:"rights"`
	Launch int       `json:"launch"`
}

// Export is what a person should know of a swarm's results file.
type Export struct {
	SetAside []string `json:"set_aside,omitempty"` // files that were in its place
	Error    string   `json:"error,omitempty"`     // of the last write
}

// Export is written with the results file.
func (s Store) Export(id wire.ID) BestEffort[Export] {
	return BestEffort[Export]{s.owned(id, "export.json")}
}

// Command is what the other machines of a cluster know of a command.
type Command struct {
	Queue   string                          `json:"queue"` // that reaches the host which has it
	Started time.Time                       `json:"started"`
	Exit    *keeper.Exit                    `json:"exit,omitempty"`
	Output  map[keeper.Stream]keeper.Output `json:"output,omitempty"` // of a task
}

// Command is written before the command starts.
func (s Store) Command(owner wire.ID, key wire.EffectKey) File[Command] {
	return File[Command]{s.owned(owner, "command-"+string(key))}
}

// Spill is a result that was too long, for the workers of a pool that do not have its file.
func (s Store) Spill(agent wire.ID, name string) File[string] {
	return File[string]{s.owned(agent, "result-"+name)}
}

// Call is a call to an MCP server that must not be made twice.
type Call struct {
	Ended  bool   `json:"ended,omitempty"`
	Result string `json:"result,omitempty"`
}

// Call is written before the call is made.
func (s Store) Call(id wire.ID, key wire.EffectKey) File[Call] {
	return File[Call]{s.owned(id, "call-"+string(key))}
}
