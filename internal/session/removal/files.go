package removal

import (
	"errors"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/skeptype"
)

// deleteFiles deletes all that the home and the store hold of id, and of all under it.
func deleteFiles(h home.Home, id skeptype.ID) error {
	approvals, _ := session.ApprovalIDs(h, id) // A Terminate leaves them behind.
	for _, approval := range approvals {
		if wire.Within(wire.Asker(approval), id) {
			_ = session.ApprovalFile(h, approval).Remove()
		}
	}
	if id != wire.Root(id) {
		return deletePart(h, id)
	}
	// This removal overtakes any that was begun for a part of the session.
	others, err := session.Removals(h)
	for _, other := range others {
		if other.ID != id && wire.Within(other.ID, id) {
			err = errors.Join(err, other.End(h))
		}
	}
	return errors.Join(err, session.LeaveIndex(h, id), snapshot.Forget(h, id), disk.RemoveAll(h.Host(id)),
		disk.RemoveAll(h.Files(id)), session.RecordFile(h, id).Remove(), store.Of(h, id).RemoveAll())
}

// deletePart deletes the files of a swarm, agent or task, and leaves the rest of its session.
func deletePart(h home.Home, id skeptype.ID) error {
	owners, err := store.Of(h, id).Owners()
	tasks, _ := store.Of(h, id).TaskIDs()
	for _, part := range append(owners, tasks...) {
		if !wire.Within(part, id) {
			continue
		}
		err = errors.Join(err, disk.RemoveAll(h.Commands(part)), disk.RemoveAll(h.Results(part)))
		if stub, needed := completedStub(h, part); needed && part == id {
			err = errors.Join(err, leaveOnly(h, part, stub))
		} else {
			err = errors.Join(err, store.TaskSpec(h, part).Remove(), store.Work(h, part).RemoveAll())
		}
	}
	return errors.Join(err, plan.MarkChange(h, id))
}

// completedStub is what a swarm must go on knowing of an agent that completed, or a resume would do its item again.
// What the agent has cost stays on the swarm's bill.
func completedStub(h home.Home, id skeptype.ID) (_ runs.Record, needed bool) {
	record, _, _ := runs.RecordFile(h, id).Read()
	if _, _, member := wire.Member(id); !member || record.FinalOutcome().Status != skeptype.Completed {
		return runs.Record{}, false
	}
	outcome := wire.Outcome{
		Status: skeptype.Completed, Diffstat: record.Outcome.Diffstat, Output: wire.InlineText(runs.Removed),
		Duration: record.Outcome.Duration,
	}
	spent := runs.Work{Usage: record.Work.Usage, CutOff: record.Work.CutOff}
	return runs.Record{Kind: record.Kind, Launches: record.Launches, Outcome: &outcome, Work: spent}, true
}

// leaveOnly replaces an agent's record, and deletes all else that it owns.
func leaveOnly(h home.Home, id skeptype.ID, record runs.Record) error {
	kept := runs.RecordFile(h, id)
	if err := kept.Write(record); err != nil {
		return err
	}
	names, err := store.Work(h, id).List()
	for _, name := range names {
		if blob := store.Work(h, id).At(name); blob != kept.Blob {
			err = errors.Join(err, blob.Remove())
		}
	}
	return err
}
