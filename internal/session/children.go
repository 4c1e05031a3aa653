package session

import (
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func childrenFolder(h home.Home, id skeptype.ID) store.Blob { return store.Of(h, id).At("children") }

// AddChild lists a swarm, or an agent that belongs to none, as the session's. It comes before the child is stored.
func (r Record) AddChild(h home.Home, id skeptype.ID, kind wire.Kind) error {
	if kind == wire.KindSwarm {
		if err := withSwarms(h, r.Dir).entry(r.Created, r.ID).WriteBytes(nil); err != nil {
			return err
		}
	}
	return childrenFolder(h, id).At(string(id)).WriteBytes(nil)
}

// Children lists a session's swarms, and its agents that belong to no swarm.
func Children(h home.Home, id skeptype.ID) (swarms, agents []skeptype.ID, err error) {
	record, _, _ := RecordFile(h, id).Read()
	record.ID = id
	return record.children(h)
}

func (r Record) children(h home.Home) (swarms, agents []skeptype.ID, err error) {
	list := store.Of(h, r.ID).Owners // This has each agent of each swarm too.
	if r.ListsChildren {
		list = childrenFolder(h, r.ID).ListIDs
	}
	swarms, agents = []skeptype.ID{}, []skeptype.ID{}
	candidates, err := list()
	for _, id := range candidates {
		if _, _, member := wire.Member(id); member {
			continue
		}
		switch kind, _ := KindOf(h, id); kind {
		case wire.KindSwarm:
			swarms = append(swarms, id)
		case wire.KindAgent:
			agents = append(agents, id)
		}
	}
	return swarms, agents, err
}
