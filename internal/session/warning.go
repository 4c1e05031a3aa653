package session

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/runs/feed"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/keylock"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// warning is something of a session's set-up that was skipped or has failed. It is stored, since nobody may be watching.
type warning struct {
	Text string    `json:"text"`
	Time time.Time `json:"time"`
	// Occasion is when it was last said. It is said once on each.
	Occasion string `json:"occasion,omitempty"`
}

const (
	maxWarnings     = 20
	maxWarningChars = 1000
)

// The agents of a swarm all meet the same fault at once.
var warningLocks keylock.Set[skeptype.ID]

func warningFolder(h home.Home, id skeptype.ID) store.Blob { return store.Of(h, id).At("warnings") }

// storeWarning reports whether the warning is new on this occasion. One that cannot be stored always is.
func (s Scope) storeWarning(subject string, said warning) (isNew bool) {
	file := store.FileAt[warning](warningFolder(s.Home, s.Session.ID).At(string(wire.HashOf(subject))))
	unlock, _ := warningLocks.Lock(context.Background(), s.Session.ID)
	defer unlock()
	if earlier, found, _ := file.Read(); found && earlier.Occasion == said.Occasion {
		return false
	}
	said.Text, said.Time = text.OneLine(s.Caller.Redact(said.Text), maxWarningChars), time.Now()
	_ = file.Write(said)
	return true
}

// Tell shows a warning to whoever is watching the session.
func (s Scope) Tell(said string) {
	feed.Of(s.Home, s.Session.ID).Publish(skeptype.Event{
		Type: skeptype.EventWarning, ID: s.Session.ID, Text: text.OneLine(s.Caller.Redact(said), maxWarningChars),
	})
}

// WarnOnce records each warning, and shows it unless the session has had it before.
func (s Scope) WarnOnce(warnings ...string) {
	for _, said := range warnings {
		if s.storeWarning(said, warning{Text: said}) {
			s.Tell(said)
		}
	}
}

// WarnOfFailure records that a hook or a server has failed, and shows that once each time that the session is at work.
func (s Scope) WarnOfFailure(subject, said string) {
	record, _, _ := runs.RecordFile(s.Home, s.Session.ID).Read()
	if s.storeWarning(subject, warning{Text: said, Occasion: strconv.Itoa(record.Launches)}) {
		s.Tell(said)
	}
}

// Warnings lists the first that the session of id has had. One that cannot be read is left out.
func Warnings(h home.Home, id skeptype.ID) (texts []string) {
	names, _ := warningFolder(h, id).List()
	var all []warning
	for _, name := range names {
		if said, found, _ := store.FileAt[warning](warningFolder(h, id).At(name)).Read(); found {
			all = append(all, said)
		}
	}
	slices.SortFunc(all, func(a, b warning) int { return a.Time.Compare(b.Time) })
	for _, said := range all {
		texts = append(texts, said.Text)
	}
	return firstWarnings(texts)
}

func firstWarnings(all []string) []string {
	if len(all) <= maxWarnings {
		return all
	}
	return append(all[:maxWarnings:maxWarnings], "and "+strconv.Itoa(len(all)-maxWarnings)+` more, which "skep doctor" lists`)
}
