package skeptype

import "time"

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
	// Prompt is what each fire's session is asked.
	Prompt string `json:"prompt"`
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
	// Status is its state.
	Status CronStatus `json:"status"`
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
	// Warnings says what its maker should know. Only the result of creating it has any.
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
	// Error says why it did not complete.
	Error string `json:"error"`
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
