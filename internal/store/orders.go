package store

import (
	"fmt"
	"strings"

	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
)

// Stop is an order that nothing new may start under one run, or under one turn of a session.
type Stop struct {
	ID   wire.ID
	Run  string // which stands for those that continue it as new, too
	Turn wire.TurnID
	// Acknowledged is set by the run itself, which is winding down and needs no cancellation.
	Acknowledged bool
}

// Orders has the stops and removals that have begun and not ended, of all of a home's sessions.
// All that an order says is in its file's name, so that no damage can make it unreadable.
type Orders struct{ stops, removals place }

// OrdersOf opens a home's orders.
func OrdersOf(h home.Home) Orders {
	return Orders{stops: place{bucketOf(h), ".stops"}, removals: place{bucketOf(h), ".removals"}}
}

func (o Orders) stop(stop Stop) place {
	return o.stops.at(fmt.Sprintf("%s@%s@%s@%t", stop.ID, stop.Run, stop.Turn, stop.Acknowledged))
}

// AddStop records a stop durably.
func (o Orders) AddStop(stop Stop) error { return o.stops.write(o.stop(stop).key, nil) }

// RemoveStop forgets a stop, once what it names has ended.
func (o Orders) RemoveStop(stop Stop) error { return o.stops.remove(o.stop(stop).key) }

// Stops lists the stops in the session that id belongs to, or with no id all.
func (o Orders) Stops(id wire.ID) (stops []Stop, err error) {
	names, err := o.stops.names(o.stops.key)
	for _, name := range names {
		if parts := strings.Split(name, "@"); len(parts) == 4 && (id == "" || wire.Root(wire.ID(parts[0])) == wire.Root(id)) {
			stops = append(stops, Stop{ID: wire.ID(parts[0]), Run: parts[1], Turn: wire.TurnID(parts[2]), Acknowledged: parts[3] == "true"})
		}
	}
	return stops, err
}

// Removal is an order to delete something, of which a part may be gone already.
type Removal struct{ ID, Session wire.ID }

func (o Orders) removal(removal Removal) place {
	return o.removals.at(string(removal.ID + "@" + removal.Session))
}

// AddRemoval records a removal durably, before anything is deleted.
func (o Orders) AddRemoval(removal Removal) error {
	return o.removals.write(o.removal(removal).key, nil)
}

// EndRemoval forgets a removal, once all is deleted.
func (o Orders) EndRemoval(removal Removal) error { return o.removals.remove(o.removal(removal).key) }

// Removals lists the removals that have not ended.
func (o Orders) Removals() (removals []Removal, err error) {
	names, err := o.removals.names(o.removals.key)
	for _, name := range names {
		if id, session, found := strings.Cut(name, "@"); found {
			removals = append(removals, Removal{ID: wire.ID(id), Session: wire.ID(session)})
		}
	}
	return removals, err
}
