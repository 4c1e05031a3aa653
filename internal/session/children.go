package session

import (
	"slices"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func childrenFolder(h home.Home, id skeptype.ID) store.Blob { return store.Of(h, id).At("children") }

// AddChild lists a pipeline, or a swarm or an agent that is a part of no other, as the session's.
// It comes before the child is stored.
func (r Record) AddChild(h home.Home, id skeptype.ID, kind wire.Kind) error {
	if kind != wire.KindAgent {
		if err := withSwarms(h, r.Dir).entry(r.Created, r.ID).WriteBytes(nil); err != nil {
			return err
		}
	}
	return childrenFolder(h, id).At(string(id)).WriteBytes(nil)
}

// Children is what a session has started, apart from its tasks. None of them is a part of another.
type Children struct{ Swarms, Pipelines, Agents []skeptype.ID }

// AddTo puts the lists in a report.
func (c Children) AddTo(report *skeptype.Session) {
	report.Swarms, report.Pipelines, report.Agents = c.Swarms, c.Pipelines, c.Agents
}

// ChildrenOf lists those of the session that id belongs to.
func ChildrenOf(h home.Home, id skeptype.ID) (Children, error) {
	record, _, _ := RecordFile(h, id).Read()
	record.ID = id
	return record.children(h)
}

func (r Record) children(h home.Home) (Children, error) {
	list := store.Of(h, r.ID).Owners // This has each agent of each swarm too.
	if r.ListsChildren {
		list = childrenFolder(h, r.ID).ListIDs
	}
	found := Children{Swarms: []skeptype.ID{}, Agents: []skeptype.ID{}}
	candidates, err := list()
	for _, id := range candidates {
		// A session with no list of its children also yields the swarm of each stage, after its pipeline.
		isStage := !r.ListsChildren && slices.Contains(found.Pipelines, wire.Parent(id))
		if _, _, member := wire.Member(id); member || isStage {
			continue
		}
		switch kind, _ := KindOf(h, id); kind {
		case wire.KindSwarm:
			found.Swarms = append(found.Swarms, id)
		case wire.KindPipeline:
			found.Pipelines = append(found.Pipelines, id)
		case wire.KindAgent:
			found.Agents = append(found.Agents, id)
		}
	}
	return found, err
}
