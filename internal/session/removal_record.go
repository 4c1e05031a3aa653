package session

import (
	"strings"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/skeptype"
)

// Removal records that something is being deleted, and that a part of it may be gone already.
// All that it says is in its blob's name, so that no damage can make it unreadable.
type Removal struct{ ID, Session skeptype.ID }

func removalFolder(h home.Home) store.Blob { return store.Top(h).At(".removals") }

func (r Removal) blob(h home.Home) store.Blob {
	return removalFolder(h).At(string(r.ID + "@" + r.Session))
}

// Begin records the removal durably, before anything is deleted.
func (r Removal) Begin(h home.Home) error { return r.blob(h).WriteBytes(nil) }

// End forgets the removal, once all is deleted.
func (r Removal) End(h home.Home) error { return r.blob(h).Remove() }

// Removals lists the removals that have begun and not ended.
func Removals(h home.Home) (removals []Removal, err error) {
	names, err := removalFolder(h).List()
	for _, name := range names {
		if id, session, found := strings.Cut(name, "@"); found {
			removals = append(removals, Removal{ID: skeptype.ID(id), Session: skeptype.ID(session)})
		}
	}
	return removals, err
}
