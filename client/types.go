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

// These are the types of names and states.
type (
	// ID names a session, pipeline, swarm, agent or task. It is also the workflow id in Temporal.
	ID = skeptype.ID
	// CronID names a cron. It is also the id of its Schedule in Temporal.
	CronID = skeptype.CronID
	// ApprovalID names a call that waits for a person.
	ApprovalID = skeptype.ApprovalID
	// MessageID tells a prompt that was sent twice from two prompts.
	MessageID = skeptype.MessageID
	// Status is the state of a turn, agent, swarm, task or session.
	Status = skeptype.Status
	// Mode is a permission mode.
	Mode = skeptype.Mode
	// SwarmMode says whether, and for how long, a session favours swarms.
	SwarmMode = skeptype.SwarmMode
	// OnError is what a swarm does when an agent fails.
	OnError = skeptype.OnError
	// Settings is what a caller asks of a session, and of all that the session starts.
	Settings = skeptype.Settings
	// Consent says how an approval is given.
	Consent = skeptype.Consent
)

// These are the results. Their JSON is what the command line prints, and docs/json.md describes it.
type (
	// Turn is the result of one prompt.
	Turn = skeptype.Turn
	// Session is a session's state.
	Session = skeptype.Session
	// Agent is a subagent's state or result.
	Agent = skeptype.Agent
	// Swarm is a swarm's state or result.
	Swarm = skeptype.Swarm
	// Pipeline is a pipeline's state or result.
	Pipeline = skeptype.Pipeline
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
	// Conversation is that of a session or an agent, for a program that shows it as it grows.
	Conversation = skeptype.Conversation
	// Receipt names work that the engine has accepted. Receipt{ID: id} stands for id's latest work.
	Receipt = skeptype.Receipt
	// Report is about one thing, so exactly one of its fields is set.
	Report = skeptype.Report
)

// These are the states.
const (
	Queued         = skeptype.Queued
	Pending        = skeptype.Pending
	Initializing   = skeptype.Initializing
	Running        = skeptype.Running
	Waiting        = skeptype.Waiting
	Aggregating    = skeptype.Aggregating
	Idle           = skeptype.Idle
	Completed      = skeptype.Completed
	PartialFailure = skeptype.PartialFailure
	Failed         = skeptype.Failed
	TimedOut       = skeptype.TimedOut
	Aborted        = skeptype.Aborted
	Stopped        = skeptype.Stopped
	Paused         = skeptype.Paused
)

// These are the permission modes.
const (
	ModePlan   = skeptype.ModePlan
	ModeManual = skeptype.ModeManual
	ModeAuto   = skeptype.ModeAuto
	ModeYolo   = skeptype.ModeYolo
)

// These are the swarm modes. SwarmTask is what [Prompt.Swarm] turns on.
const (
	SwarmOff    = skeptype.SwarmOff
	SwarmManual = skeptype.SwarmManual
	SwarmTask   = skeptype.SwarmTask
)

// These are the error policies of a swarm.
const (
	Continue = skeptype.Continue
	AbortAll = skeptype.AbortAll
)
