package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Fork makes a new session that begins with a copy of another's conversation, less its last few prompts. It has the
// same directory, settings and variables, and nothing that the other has started or spent.
func Fork(ctx context.Context, r runs.Client, id, newID skeptype.ID, dropped int) (skeptype.Receipt, error) {
	original, err := findForkable(r.Home, id)
	if err := cmp.Or(err, wire.CheckName(string(newID)), CheckNotRemoved(r.Home, newID)); err != nil {
		return skeptype.Receipt{}, err
	}
	if Exists(r.Home, newID) {
		return skeptype.Receipt{}, ErrTaken(newID)
	}
	at, point, warning, err := forkPoint(ctx, r, id, dropped)
	if err != nil {
		return skeptype.Receipt{}, err
	}
	// Until all is copied, the fork counts as half removed. So one that is cut off is refused, and "skep rm" clears it.
	unfinished := Removal{ID: newID, Session: newID}
	if err := unfinished.Begin(r.Home); err != nil {
		return skeptype.Receipt{}, err
	}
	fork := Record{
		ID: newID, Dir: original.Dir, Title: original.Title, Created: time.Now(), Queue: original.Queue,
		FormerDirs: original.FormerDirs, ListsChildren: true, IsScript: original.IsScript, ForkOf: id,
	}
	if err := fork.copyConversation(r.Home, at, point, dropped > 0 || warning != ""); err != nil {
		return skeptype.Receipt{}, err
	}
	if err := fork.copySettings(r.Home); err != nil {
		return skeptype.Receipt{}, err
	}
	if err := fork.Save(r.Home); err != nil {
		return skeptype.Receipt{}, err
	}
	return skeptype.Receipt{ID: newID, Warning: warning}, unfinished.End(r.Home)
}

func findForkable(h home.Home, id skeptype.ID) (Record, error) {
	kind, err := KindOf(h, id)
	if err := cmp.Or(CheckNotRemoved(h, id), err); err != nil {
		return Record{}, err
	}
	if kind != wire.KindSession || id != wire.Root(id) {
		return Record{}, wire.Invalidf(`%s is no chat or run, and only those can be forked: "skep ls" lists them`, id)
	}
	record, err := RecordFile(h, id).Require()
	return record, cmp.Or(err, record.CheckIsHere(h))
}

// forkPoint is never in the middle of a turn, where a call may lack its result.
func forkPoint(
	ctx context.Context, r runs.Client, id skeptype.ID, dropped int,
) (at wire.Checkpoint, _ conversation.Point, warning string, err error) {
	if at, err = conversation.Checkpoint(ctx, r, id); err != nil {
		return at, conversation.Point{}, "", err
	}
	switch {
	case dropped < 0:
		return at, conversation.Point{}, "", wire.Invalidf("the number of turns cannot be negative")
	case dropped > 0:
		cut, err := conversation.Open(r.Home, id).CutLast(at, dropped)
		return at, cut.Before, "", err
	case at.Turn == nil:
		return at, conversation.EndOf(at), "", nil
	}
	record, _, err := runs.RecordFile(r.Home, id).Read()
	if record.Head == nil {
		return at, conversation.Point{}, "", cmp.Or(err, wire.Invalidf("%s has not finished a turn: wait for it, or stop it", id))
	}
	ended := conversation.Point{Parent: record.Head.Head, Mode: record.Head.Mode}
	return at, ended, fmt.Sprintf("%s is in the middle of a turn, which the fork leaves out", id), nil
}

func (r Record) copyConversation(h home.Home, at wire.Checkpoint, point conversation.Point, isEarlier bool) error {
	own := conversation.Open(h, r.ID)
	if err := conversation.Open(h, r.ForkOf).CopyTo(own, at.System, point); err != nil {
		return err
	}
	note := fmt.Sprintf("This is a fork of session %s, which keeps its agents, swarms and tasks.", r.ForkOf)
	if isEarlier {
		note += " The files may have changes from its later work."
	}
	head, err := own.Branch(point, note)
	if err != nil {
		return err
	}
	// The conversation names the files that hold its long results.
	if results := h.Results(r.ForkOf); disk.Exists(results) {
		if err := os.CopyFS(h.Results(r.ID), os.DirFS(results)); err != nil {
			return err
		}
	}
	// The count of calls goes on, so that no new agent has the number of one that the conversation speaks of.
	start := wire.Checkpoint{Version: wire.CheckpointVersion, System: at.System, Head: head, Calls: at.Calls, Mode: point.Mode}
	return runs.RecordFile(h, r.ID).Write(runs.Record{Kind: wire.KindSession, Started: r.Created, Head: &start})
}

func (r Record) copySettings(h home.Home) error {
	policy, _, policyErr := PolicyFile(h, r.ForkOf).Read()
	caller, callerErr := LoadCaller(h, r.ForkOf)
	if err := cmp.Or(policyErr, callerErr); err != nil {
		return err
	}
	// With no meter, the copied replies would be counted as its own spending.
	meter := store.FileAt[Spending](meterFolder(h, r.ID).At("fork"))
	return errors.Join(meter.Write(Spending{}), caller.Save(h, r.ID), PolicyFile(h, r.ID).Write(policy))
}
