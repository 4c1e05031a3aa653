// Package cron keeps crons. A cron's record in the home says what it is to do, and its Temporal Schedule is made from
// that: a Schedule's spec is unreadable, and one that has run out vanishes. Whether and when it fires is then the
// Schedule's to say, since an operator may pause, edit or delete that.
package cron

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/schedules/recur"
	"github.com/skep/skep/skeptype"
)

// Cron is a cron's record.
type Cron struct {
	ID      skeptype.CronID  `json:"id"`
	Prompt  string           `json:"prompt"`
	When    recur.Definition `json:"when"`
	Paused  bool             `json:"paused,omitempty"` // counts only while there is no Schedule
	Missed  skeptype.Missed  `json:"missed"`
	Timeout time.Duration    `json:"timeout"`
	Dir     string           `json:"cwd"`
	Policy  wire.Policy      `json:"settings"` // of each fire's session
	Creator skeptype.ID      `json:"creator,omitempty"`

	Pipeline Pipeline          `json:"pipeline,omitzero"` // in place of the prompt
	Verify   string            `json:"verify,omitempty"`
	Schema   json.RawMessage   `json:"schema,omitempty"`
	NotifyOn skeptype.NotifyOn `json:"notify_on,omitempty"` // empty: always
	KeepRuns int               `json:"keep_runs,omitempty"`

	Changed time.Time `json:"changed"`
	// ScheduleValidUntil is how long the Schedule is good for. It is zero until the Schedule has the last change.
	ScheduleValidUntil time.Time `json:"fresh,omitzero"`
	// KeepsTimes says that the last change was not to its times, so an operator's edit or deletion stands.
	KeepsTimes bool `json:"keeps_times,omitempty"`
	// IsStamped says that its Schedule was made with a stamp. None was in formats 1 to 8.
	IsStamped bool `json:"stamped,omitempty"`
}

func (c Cron) title() string { return text.OneLine(cmp.Or(c.Prompt, c.Pipeline.Description), 80) }

func (c Cron) isPending() bool { return c.ScheduleValidUntil.IsZero() }

// Crons reads and changes the crons of one home.
type Crons struct{ runs.Client }

func (cs Crons) file(id skeptype.CronID, names ...string) string {
	return filepath.Join(append([]string{cs.Home.Crons(), string(id)}, names...)...)
}

const (
	recordFile = "cron.json"
	callerFile = "caller.json"
	maxIDChars = 40 // A fire's session has the cron's id followed by the time.
)

func checkID(id skeptype.CronID) error {
	if err := wire.CheckName(string(id)); err != nil || len(id) <= maxIDChars {
		return err
	}
	return wire.Invalidf("a cron's id may have up to %d characters", maxIDChars)
}

// Read finds a cron of this host. An id that names none is wire.ErrInvalid.
func (cs Crons) Read(id skeptype.CronID) (c Cron, err error) {
	found := false
	if checkID(id) == nil {
		c, found, err = disk.ReadJSON[Cron](cs.file(id, recordFile))
	}
	if damage, damaged := errors.AsType[*disk.Damage](err); damaged {
		damage.Remedy = fmt.Sprintf(`"skep cron delete %s" and create it again`, id)
	}
	if err != nil || found {
		return c, err
	}
	if other, found, _ := cs.readElsewhere(id); found {
		return c, errElsewhere(other)
	}
	return c, wire.Invalidf("there is no cron %q: use an id from the list of crons", text.OneLine(string(id), 60))
}

// All reads every cron of this host.
func (cs Crons) All() (all []Cron, err error) {
	ids, err := disk.List(cs.Home.Crons())
	for _, id := range ids {
		if c, readErr := cs.Read(skeptype.CronID(id)); readErr == nil {
			all = append(all, c)
		} else if !errors.Is(readErr, wire.ErrInvalid) {
			err = errors.Join(err, readErr)
		}
	}
	return all, err
}

func (cs Crons) write(c Cron) error {
	if err := cs.storePipeline(c); err != nil {
		return err
	}
	if err := disk.WriteJSON(cs.file(c.ID, recordFile), c); err != nil {
		return err
	}
	return errors.Join(cs.dropOtherPipelines(c), cs.share(c))
}

// locked runs a change to a cron under a lock. In Temporal the last writer wins, so a refresh could undo a pause.
func (cs Crons) locked(ctx context.Context, id skeptype.CronID, change func() error) error {
	// All crons share sixteen locks, so that none has to be removed while someone waits for it.
	lock, err := disk.Lock(ctx, filepath.Join(cs.Home.Crons(), ".lock-"+string(wire.HashOf(id)[:1])))
	if err != nil {
		return err
	}
	return errors.Join(change(), lock.Unlock())
}

// Delete ends a cron. A fire that is running goes on, and past fires' sessions stay.
// Of another host's cron it deletes the Schedule, and that host then reports the cron as unscheduled.
func (cs Crons) Delete(ctx context.Context, id skeptype.CronID) error {
	if err := checkID(id); err != nil {
		return err
	}
	return cs.locked(ctx, id, func() error {
		// The record goes first, since a Schedule with no record starts nothing, and deletes itself when it next fires.
		if disk.Exists(cs.file(id)) {
			if err := errors.Join(disk.Remove(cs.file(id, recordFile)), disk.Sync(cs.file(id)),
				os.RemoveAll(cs.file(id))); err != nil {
				return err
			}
			if seen, err := cs.observe(ctx, listed{Cron: Cron{ID: id}}); seen.isTaken || err != nil {
				return err
			}
		}
		return errors.Join(cs.deleteSchedule(ctx, id), cs.unshare(id))
	})
}
