package wire

import (
	"time"

	"github.com/skep/skep/skeptype"
)

// CronRunInput starts one fire. The cron itself is read from the store, so that an edit needs no new spec to take
// effect.
type CronRunInput struct {
	Cron skeptype.CronID `json:"cron"`
}

// FireMessage is the id of the prompt that a fire sends its session.
const FireMessage skeptype.MessageID = "fire"

// Occurrence is one time of a cron.
type Occurrence struct {
	Cron skeptype.CronID `json:"cron"`
	Time time.Time       `json:"time"`
}

// Fire is an occurrence that is ready to run. If it must not run, its Session is empty.
type Fire struct {
	Occurrence
	Session  skeptype.ID   `json:"session,omitempty"`
	Title    string        `json:"title,omitempty"`
	Delivery Delivery      `json:"delivery,omitzero"`
	Timeout  time.Duration `json:"timeout,omitempty"`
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
