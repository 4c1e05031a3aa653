package skeptype

import (
	"encoding/json"
	"time"
)

// ScheduleType says whether a cron recurs.
type ScheduleType string

// These are the types of schedule.
const (
	// Once fires at one time.
	Once ScheduleType = "once"
	// Recurring fires by a rule.
	Recurring ScheduleType = "recurring"
)

// CronStatus is the state of a cron.
type CronStatus string

// These are the states of a cron.
const (
	// CronActive is a cron that will fire again.
	CronActive CronStatus = "ACTIVE"
	// CronPaused is a cron that will not fire until it is resumed.
	CronPaused CronStatus = "PAUSED"
	// CronFinished is a cron whose times have all passed.
	CronFinished CronStatus = "FINISHED"
	// CronUnscheduled is a cron whose Schedule has been deleted in Temporal. It does not fire until it is restored.
	CronUnscheduled CronStatus = "UNSCHEDULED"
)

// NotifyOn says which fires of a cron are sent to its channels.
type NotifyOn string

// These are the choices of fires to send.
const (
	// NotifyAlways sends every fire.
	NotifyAlways NotifyOn = "always"
	// NotifyFailure sends each fire that does not complete.
	NotifyFailure NotifyOn = "failure"
	// NotifyChange sends the first fire, and each whose status or result differs from that of the one before.
	NotifyChange NotifyOn = "change"
)

// Missed is what becomes of the fires that passed while no engine ran.
type Missed string

// These are the policies for missed fires.
const (
	// MissedOnce makes up for them with one fire.
	MissedOnce Missed = "once"
	// MissedSkip drops them.
	MissedSkip Missed = "skip"
	// MissedAll runs each of them, one after another.
	MissedAll Missed = "all"
)

// Cron is a cron's state. Its times are in its own zone.
type Cron struct {
	// ID names the cron.
	ID CronID `json:"id"`
	// Prompt is what each fire's session is asked. It is empty if the cron runs a pipeline.
	Prompt string `json:"prompt"`
	// Pipeline is the path that its pipeline was read from, if it runs one.
	Pipeline string `json:"pipeline,omitempty"`
	// Verify is the command that must pass for a fire to complete, if there is one.
	Verify string `json:"verify,omitempty"`
	// Schema is the JSON Schema that a fire's answer must fit, if there is one.
	Schema json.RawMessage `json:"schema,omitempty"`
	// ScheduleType says whether it recurs.
	ScheduleType ScheduleType `json:"schedule_type"`
	// ScheduledAt is the time of a cron that fires once.
	ScheduledAt *time.Time `json:"scheduled_at"`
	// RRule is the RFC 5545 rule of a cron that recurs.
	RRule string `json:"rrule"`
	// ValidFrom is when the rule starts, if that was given.
	ValidFrom *time.Time `json:"valid_from"`
	// ValidUntil is the last time at which it may fire, if that was given.
	ValidUntil *time.Time `json:"valid_until"`
	// Timezone is the IANA name of its zone.
	Timezone string `json:"timezone"`
	// Notify lists the channels that get each fire's result.
	Notify []Channel `json:"notify"`
	// NotifyOn says which fires are sent.
	NotifyOn NotifyOn `json:"notify_on"`
	// KeepRuns is how many of the newest fires keep their sessions. Zero means all.
	KeepRuns int `json:"keep_runs,omitempty"`
	// Status is its state.
	Status CronStatus `json:"status"`
	// Note is the reason that an operator has given for pausing it in Temporal.
	Note string `json:"note,omitempty"`
	// ScheduleEdited says that its Schedule has been edited in Temporal. Next then has the Schedule's times.
	ScheduleEdited bool `json:"schedule_edited,omitempty"`
	// Host names the machine that runs it, if that is another of the cluster.
	Host string `json:"host,omitempty"`
	// LastRun is its latest fire, if it has had one.
	LastRun *CronRun `json:"last_run,omitempty"`
	// Next lists up to five times at which it will fire, unless it is paused then.
	Next []time.Time `json:"next"`
	// Missed is its policy for missed fires.
	Missed Missed `json:"missed"`
	// TimeoutMS is each fire's working time, in milliseconds.
	TimeoutMS int64 `json:"timeout_ms"`
	// Cwd is each fire's working directory.
	Cwd string `json:"cwd"`
	// Model is each fire's model. Empty means the default of the cron's environment.
	Model string `json:"model"`
	// Effort is how hard each fire's model reasons, if that has been chosen.
	Effort Effort `json:"effort,omitempty"`
	// Tier is each fire's class of service, if that has been chosen.
	Tier Tier `json:"tier,omitempty"`
	// Budget is the most money that each fire may spend. Zero means no limit.
	Budget float64 `json:"budget,omitempty"`
	// Permission is each fire's permission mode.
	Permission Mode `json:"permission"`
	// CreatedAt is when it was made.
	CreatedAt time.Time `json:"created_at"`
	// CreatedBy names the session whose model made it, if one did.
	CreatedBy ID `json:"created_by,omitempty"`
	// Warnings says what its owner should know. The result of creating or changing it may have more.
	Warnings []string `json:"warnings,omitempty"`
}

// CronHistory is a cron with its past.
type CronHistory struct {
	Cron
	// Skipped counts the fires that were missed, or that found the last one still running.
	Skipped int64 `json:"skipped"`
	// Runs lists its last hundred fires, newest first.
	Runs []CronRun `json:"runs"`
}

// CronRun is one fire of a cron.
type CronRun struct {
	// SessionID names the fire's session.
	SessionID ID `json:"session_id"`
	// ScheduledAt is when it was due.
	ScheduledAt time.Time `json:"scheduled_at"`
	// StartedAt is when it began.
	StartedAt time.Time `json:"started_at"`
	// Status is its state.
	Status Status `json:"status"`
	// Output is up to 4,000 characters of its answer.
	Output string `json:"output"`
	// Data is its answer as JSON, if that fits the cron's schema.
	Data json.RawMessage `json:"data,omitempty"`
	// Error says why it did not complete.
	Error string `json:"error"`
	// CompletedSince says that it did not complete, and has since been resumed until it did.
	CompletedSince bool `json:"completed_since,omitempty"`
	// Quiet says that it was not sent to the cron's channels, because of [Cron.NotifyOn].
	Quiet bool `json:"quiet,omitempty"`
	// Removed says that its session has been pruned or removed.
	Removed bool `json:"removed,omitempty"`
	// Warning says what else its reader should know.
	Warning string `json:"warning,omitempty"`
	// Notifications lists what was sent about it.
	Notifications []Notification `json:"notifications,omitempty"`
}

// CronDeletion is the answer to deleting a cron.
type CronDeletion struct {
	// ID names the cron.
	ID CronID `json:"id"`
	// Deleted is true.
	Deleted bool `json:"deleted"`
}
