package wire

import (
	"time"

	"github.com/skep/skep/skeptype"
)

// CronRunInput starts one fire. The cron itself is read from the store, so that an edit needs no new spec to take
// effect.
type CronRunInput struct {
	Cron skeptype.CronID `json:"cron"`

	// These are only for an operator to read.
	Rule     string `json:"rrule,omitempty"`
	At       string `json:"at,omitempty"`
	From     string `json:"from,omitempty"`
	Until    string `json:"until,omitempty"`
	Zone     string `json:"zone,omitempty"`
	Prompt   string `json:"prompt,omitempty"`
	Pipeline string `json:"pipeline,omitempty"`
	// BackfillFrom is the first time that the Schedule holds.
	BackfillFrom time.Time `json:"backfill_from,omitzero"`

	// Written is when skep wrote the Schedule, and Stamp a hash of what it wrote, by which it notices an edit.
	Written time.Time `json:"written,omitzero"`
	Stamp   Hash      `json:"stamp,omitempty"`
}

// FireMessage is the id of the prompt that a fire sends its session.
const FireMessage skeptype.MessageID = "fire"

// Occurrence is one time of a cron.
type Occurrence struct {
	Cron skeptype.CronID `json:"cron"`
	Time time.Time       `json:"time"`
	// IsEarly says that a backfill has offered it before its time.
	IsEarly bool `json:"early,omitempty"`
}

// Fire is an occurrence that is ready to run. If it must not run, its Session is empty.
type Fire struct {
	Occurrence
	Session  skeptype.ID   `json:"session,omitempty"`
	Title    string        `json:"title,omitempty"`
	Delivery Delivery      `json:"delivery,omitzero"`
	Timeout  time.Duration `json:"timeout,omitempty"`

	NotifyOn skeptype.NotifyOn `json:"notify_on,omitempty"`
	KeepRuns int               `json:"keep_runs,omitempty"`
	// Skipped says why it must not run. Failure says why it cannot, though it has a session.
	Skipped string `json:"skipped,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// FireEnd asks for a fire's result to be recorded and sent.
type FireEnd struct {
	Fire
	TimedOut bool `json:"timed_out,omitempty"`
}

// NotifyInput starts the delivery of one notification. The notification itself is in the store.
type NotifyInput struct {
	Channel skeptype.Channel `json:"channel"`
}
