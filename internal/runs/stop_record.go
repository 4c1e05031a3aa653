package runs

import (
	"fmt"
	"strings"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// StopRecord says that nothing new may start under one run, or under one turn of a session.
// All that it says is in its blob's name, so that no damage can make it unreadable.
type StopRecord struct {
	ID   skeptype.ID
	Run  string // also stands for the runs that continue it as new
	Turn wire.TurnID
	// Acknowledged is set by the run itself, which is winding down and needs no cancellation.
	Acknowledged bool
}

func stopFolder(h home.Home) store.Blob { return store.Top(h).At(".stops") }

func (s StopRecord) blob(h home.Home) store.Blob {
	return stopFolder(h).At(fmt.Sprintf("%s@%s@%s@%t", s.ID, s.Run, s.Turn, s.Acknowledged))
}

// AddStop records a stop durably.
func AddStop(h home.Home, stop StopRecord) error { return stop.blob(h).WriteBytes(nil) }

// RemoveStop forgets a stop, once what it names has ended.
func RemoveStop(h home.Home, stop StopRecord) error { return stop.blob(h).Remove() }

// StopRecords lists the stops in the session that id belongs to. An empty id means every session.
func StopRecords(h home.Home, id skeptype.ID) (stops []StopRecord, err error) {
	names, err := stopFolder(h).List()
	for _, name := range names {
		parts := strings.Split(name, "@")
		if len(parts) != 4 || id != "" && wire.Root(skeptype.ID(parts[0])) != wire.Root(id) {
			continue
		}
		stops = append(stops, StopRecord{
			ID: skeptype.ID(parts[0]), Run: parts[1], Turn: wire.TurnID(parts[2]), Acknowledged: parts[3] == "true",
		})
	}
	return stops, err
}
