package client

import (
	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// ErrInvalid matches, with [errors.Is], every error that is the caller's mistake. Nothing was started.
var ErrInvalid = wire.ErrInvalid

// ErrNoModel is the ErrInvalid of an environment that names no model, or no key for it.
var ErrNoModel = config.ErrNoModel

// Names and states.
type (
	// ID names a session, swarm, agent or task. It is also the workflow id in Temporal.
	ID = wire.ID
	// CronID names a cron. It is also the id of its Schedule in Temporal.
	CronID = wire.CronID
	// ApprovalID names a call that waits for a person.
	ApprovalID = wire.ApprovalID
	// MessageID tells a prompt that was sent twice from two prompts.
	MessageID = wire.MessageID
	// Status is the state of a turn, agent, swarm, task or session.
	Status = wire.Status
	// Mode is a permission mode.
	Mode = wire.Mode
	// SwarmMode says whether, and for how long, a session favours swarms.
	SwarmMode = wire.SwarmMode
	// OnError is what a swarm does when an agent fails.
	OnError = wire.OnError
)

// Results. Their JSON is what the command line prints, and docs/commands.md describes it.
type (
	// Turn is the result of one prompt.
	Turn = skeptype.Turn
	// Session is a session's state.
	Session = skeptype.Session
	// Agent is a subagent's state or result.
	Agent = skeptype.Agent
	// Swarm is a swarm's state or result.
	Swarm = skeptype.Swarm
	// SwarmAgent is an agent in its place in a swarm.
	SwarmAgent = skeptype.SwarmAgent
	// Task is a background task's state or result.
	Task = skeptype.Task
	// TaskOutput is a task with what it has printed.
	TaskOutput = skeptype.TaskOutput
	// Cron is a cron's state.
	Cron = skeptype.Cron
	// CronHistory is a cron with its past runs.
	CronHistory = skeptype.CronHistory
	// Notification is the state of one message to one channel.
	Notification = skeptype.Notification
	// Merge is the result of merging a swarm's branches.
	Merge = skeptype.Merge
	// Approval is a call that waits for a person.
	Approval = skeptype.Approval
	// Message is one message of a conversation.
	Message = skeptype.Message
	// Event is news of work in progress.
	Event = skeptype.Event
)

// The states.
const (
	Queued         = wire.Queued
	Pending        = wire.Pending
	Initializing   = wire.Initializing
	Running        = wire.Running
	Waiting        = wire.Waiting
	Aggregating    = wire.Aggregating
	Idle           = wire.Idle
	Completed      = wire.Completed
	PartialFailure = wire.PartialFailure
	Failed         = wire.Failed
	TimedOut       = wire.TimedOut
	Aborted        = wire.Aborted
	Stopped        = wire.Stopped
)

// The permission modes.
const (
	ModePlan   = wire.ModePlan
	ModeManual = wire.ModeManual
	ModeAuto   = wire.ModeAuto
	ModeYolo   = wire.ModeYolo
)

// The swarm modes. SwarmTask is what [Prompt.Swarm] turns on.
const (
	SwarmOff    = wire.SwarmOff
	SwarmManual = wire.SwarmManual
	SwarmTask   = wire.SwarmTask
)

// The error policies of a swarm.
const (
	Continue = wire.Continue
	AbortAll = wire.AbortAll
)

// Receipt names work that the engine has accepted. Receipt{ID: id} stands for id's latest work.
type Receipt struct {
	ID      ID
	Message MessageID // of a prompt
	// Warning says what of the request had no effect, if anything.
	Warning string
}

// Report is about one thing, so exactly one of its fields is set.
type Report struct {
	Turn    *Turn
	Session *Session
	Swarm   *Swarm
	Agent   *Agent
	Task    *Task
}
