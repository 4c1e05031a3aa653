package cron

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// result is how a fire has ended.
type result struct {
	Status skeptype.Status `json:"status"`
	Output string          `json:"output,omitempty"`
	Data   json.RawMessage `json:"data,omitempty"`
	Error  string          `json:"error,omitempty"`
	// Digest is equal for fires that have found the same. Formats 1 to 8 had none.
	Digest wire.Hash `json:"digest,omitempty"`
}

// fireRecord is the record of one fire. It outlasts the fire's session.
type fireRecord struct {
	Workflow skeptype.ID `json:"workflow"`
	Run      string      `json:"run"` // the id of the run that has taken the occurrence
	Time     time.Time   `json:"time"`
	Started  time.Time   `json:"started"`
	result

	// LastNews is set if the model has declared this fire to be nothing new. It is the last that was not.
	LastNews *fireRecord `json:"last_news,omitempty"`
	// CompletedBefore is the time of the last earlier fire that completed.
	CompletedBefore time.Time `json:"completed_before,omitzero"`

	Quiet   bool   `json:"quiet,omitempty"`
	Warning string `json:"warning,omitempty"`
}

// lastCompleted is the time of the last fire that completed, up to this one. It is zero if none has.
func (f *fireRecord) lastCompleted() time.Time {
	switch {
	case f == nil:
		return time.Time{}
	case f.Status == skeptype.Completed:
		return f.Time
	}
	return f.CompletedBefore
}

const (
	runsFolder  = "runs"
	answerChars = 4000
	sessionTime = "-20060102-150405"
)

// sessionOf names the session of an occurrence. A cron's sessions sort by their times.
func sessionOf(id skeptype.CronID, at time.Time) skeptype.ID {
	return skeptype.ID(string(id) + at.UTC().Format(sessionTime))
}

// timeOf is the inverse of sessionOf.
func timeOf(id skeptype.CronID, session skeptype.ID) (_ time.Time, isFire bool) {
	written, isOwn := strings.CutPrefix(string(session), string(id))
	at, err := time.Parse(sessionTime, written)
	return at, isOwn && err == nil
}

func (cs Crons) fireFile(id skeptype.CronID, at time.Time) string {
	return cs.file(id, runsFolder, string(sessionOf(id, at)))
}

// fireNames lists the records of a cron's fires, earliest first. Each is named as its session is.
func (cs Crons) fireNames(id skeptype.CronID) ([]string, error) {
	return disk.List(cs.file(id, runsFolder))
}

func (cs Crons) readFire(id skeptype.CronID, name string) (_ fireRecord, found bool, _ error) {
	return disk.ReadJSON[fireRecord](cs.file(id, runsFolder, name))
}

// lastFire is nil if there has been none.
func (cs Crons) lastFire(id skeptype.CronID) (*fireRecord, error) {
	names, err := cs.fireNames(id)
	if len(names) == 0 {
		return nil, err
	}
	last, _, err := disk.ReadJSON[*fireRecord](cs.file(id, runsFolder, names[len(names)-1]))
	return last, err
}

// fireBefore is the latest that was due before an occurrence, and that has a result. It is nil if there is none.
func (cs Crons) fireBefore(occurrence wire.Occurrence) (*fireRecord, error) {
	names, err := cs.fireNames(occurrence.Cron)
	earlier, _ := slices.BinarySearch(names, string(sessionOf(occurrence.Cron, occurrence.Time)))
	for _, name := range slices.Backward(names[:earlier]) {
		// A damaged record must not keep a cron from firing. Show names it.
		if past, found, _ := cs.readFire(occurrence.Cron, name); found && past.Status.Ended() {
			return &past, nil
		}
	}
	return nil, err
}

// changeFire edits a fire's record, unless its cron has been deleted.
func (cs Crons) changeFire(occurrence wire.Occurrence, change func(*fireRecord)) error {
	path := cs.fireFile(occurrence.Cron, occurrence.Time)
	record, found, err := disk.ReadJSON[fireRecord](path)
	if !found {
		return err
	}
	change(&record)
	return disk.WriteJSON(path, record)
}
