package skeptype

import (
	"time"

	"github.com/skep/skep/internal/wire"
)

// ScheduleType says whether a cron recurs.
type ScheduleType string

// The types of schedule.
const (
	Once      ScheduleType = "once"
	Recurring ScheduleType = "recurring"
)

// CronStatus is the state of a cron.
type CronStatus string

// The states of a cron.
const (
	CronActive   CronStatus = "ACTIVE"
	CronPaused   CronStatus = "PAUSED"
	CronFinished CronStatus = "FINISHED"
)

// Cron is a cron's state. Its times are in its zone.
type Cron struct {
	ID           wire.CronID    `json:"id"`
	Prompt       string         `json:"prompt"`
	ScheduleType ScheduleType   `json:"schedule_type"`
	ScheduledAt  *time.Time     `json:"scheduled_at"`
	RRule        string         `json:"rrule"`
	ValidFrom    *time.Time     `json:"valid_from"`
	ValidUntil   *time.Time     `json:"valid_until"`
	Timezone     string         `json:"timezone"`
	Notify       []wire.Channel `json:"notify"`
	Status       CronStatus     `json:"status"`
	Next         []time.Time    `json:"next"` // if it is not paused by then
	Missed       wire.Missed    `json:"missed"`
	TimeoutMS    int64          `json:"timeout_ms"`
	Cwd          string         `json:"cwd"`
	Model        string         `json:"model"`
	Permission   wire.Mode      `json:"permission"`
	CreatedAt    time.Time      `json:"created_at"`
	CreatedBy    wire.ID        `json:"created_by,omitempty"` // the session whose model made it
	Warnings     []string       `json:"warnings,omitempty"`   // on creation
}

// CronHistory is a cron with its past.
type CronHistory struct {
	Cron
	Skipped int64     `json:"skipped"` // fires that found the last still running, or were missed
	Runs    []CronRun `json:"runs"`    // newest first
}

// CronRun is one fire.
type CronRun struct {
	SessionID     wire.ID        `json:"session_id"`
	ScheduledAt   time.Time      `json:"scheduled_at"`
	StartedAt     time.Time      `json:"started_at"`
	Status        wire.Status    `json:"status"`
	Output        string         `json:"output"`
	Error         string         `json:"error"`
	Notifications []Notification `json:"notifications,omitempty"`
}

// Notification is the state of one message to one channel.
type Notification struct {
	Channel wire.Channel `json:"channel"`
	Time    time.Time    `json:"time"`
	Status  wire.Status  `json:"status"`          // pending, completed or failed
	Error   string       `json:"error,omitempty"` // of the last attempt
}

// CronDeletion is the answer to deleting a cron.
type CronDeletion struct {
	ID      wire.CronID `json:"id"`
	Deleted bool        `json:"deleted"`
}
