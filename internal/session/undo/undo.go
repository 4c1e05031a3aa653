package undo

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/inspect"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/keylock"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/skeptype"
)

// Preview says what a request would do now, and changes nothing.
func Preview(ctx context.Context, conn runs.Connection, id skeptype.ID, request wire.UndoRequest) (skeptype.Undo, error) {
	id, err := sessionOf(conn.Home, id, request)
	if err != nil {
		return skeptype.Undo{}, err
	}
	return runs.Get(ctx, conn, func(r runs.Client) (skeptype.Undo, error) {
		if err := awaitRunEnd(ctx, r, id); err != nil { // The person may have interrupted it just now.
			return skeptype.Undo{}, err
		}
		if atWork, err := session.IsAtWork(ctx, r, id); atWork || err != nil {
			return skeptype.Undo{}, cmp.Or(err, wire.Invalidf("%s", wire.SessionBusy))
		}
		h, err := currentHistory(ctx, r, id)
		if err != nil {
			return skeptype.Undo{}, err
		}
		planned, err := h.plan(ctx, request)
		report := planned.report(h.repository)
		report.DryRun, report.Cursor = true, planned.cursor()
		return report, err
	})
}

func currentHistory(ctx context.Context, r runs.Client, id skeptype.ID) (history, error) {
	at, err := conversation.Checkpoint(ctx, r, id)
	if err != nil {
		return history{}, err
	}
	return readHistory(r, id, at)
}

// sessionOf checks a request, and finds the session that it is for.
func sessionOf(h home.Home, id skeptype.ID, request wire.UndoRequest) (skeptype.ID, error) {
	switch resolved, _, err := inspect.Resolve(h, id); {
	case err != nil:
		return "", err
	case resolved != wire.Root(id):
		return "", wire.Invalidf("%s is a part of session %s, whose work is undone by whole prompts: name that", id, wire.Root(id))
	case request.Turns < 0 || request.Skip < 0:
		return "", wire.Invalidf("the number of turns, or of undos to skip, cannot be negative")
	case request.KeepFiles && request.KeepMessages:
		return "", wire.Invalidf("an undo that keeps the files and the messages does nothing: keep one or the other")
	}
	record, err := session.Find(h, id)
	return record.ID, cmp.Or(err, record.CheckIsHere(h))
}

// Send has a session carry out a request, and waits for that.
func Send(ctx context.Context, conn runs.Connection, id skeptype.ID, request wire.UndoRequest) (skeptype.Undo, error) {
	id, err := sessionOf(conn.Home, id, request)
	if err != nil {
		return skeptype.Undo{}, err
	}
	delivery := wire.Delivery{ID: session.NewMessageID(), Undo: &request}
	if err := session.SendTo(ctx, conn, id, delivery); err != nil {
		return skeptype.Undo{}, err
	}
	// The run closes a moment after its update, and until then the session is reported as running.
	if err := conn.Do(ctx, func(r runs.Client) error { return awaitRunEnd(ctx, r, id) }); err != nil {
		return skeptype.Undo{}, err
	}
	done, doneErr := entryFile(conn.Home, id, delivery.ID).Require()
	scope, scopeErr := session.ScopeForCleanup(runs.Run{Client: runs.Client{Home: conn.Home}, ID: id})
	return done.report(scope.Snapshots()), cmp.Or(doneErr, scopeErr)
}

// awaitRunEnd gives a run that is about to close a moment to do so.
func awaitRunEnd(ctx context.Context, r runs.Client, id skeptype.ID) error {
	briefly, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if err := session.AwaitIdle(briefly, r, id); briefly.Err() == nil {
		return err
	}
	return nil
}

// attempts keeps two of one session apart, since the second would plan from files that the first has half restored.
var attempts keylock.Set[skeptype.ID]

// CarryOut is the activity. Its plan is stored before any file is touched, so each attempt goes on with the same one.
func CarryOut(ctx context.Context, run runs.Run, start wire.UndoStart) (wire.Checkpoint, error) {
	unlock, err := attempts.Lock(ctx, run.ID)
	if err != nil {
		return wire.Checkpoint{}, err
	}
	defer unlock()
	h, err := readHistory(run.Client, run.ID, start.At)
	var e entry
	if err == nil {
		e, err = h.findOrPlan(ctx, start)
	}
	if errors.Is(err, wire.ErrInvalid) {
		return wire.Checkpoint{}, runs.Fault(wire.FaultInvalid, err.Error())
	}
	if err == nil && e.Head == "" {
		err = h.apply(ctx, &e)
	}
	if err != nil {
		return wire.Checkpoint{}, err
	}
	moved := start.At
	moved.Head, moved.Pending, moved.Mode, moved.Epoch = e.Head, nil, e.To.Mode, e.Epoch
	moved.Seen = append(slices.Clip(moved.Seen), start.ID)
	return moved, h.moveTo(moved, e.To)
}

func (h history) findOrPlan(ctx context.Context, start wire.UndoStart) (entry, error) {
	file := entryFile(h.Home, h.id, start.ID)
	if earlier, found, err := file.Read(); found || err != nil {
		return earlier, err
	}
	e, err := h.plan(ctx, start.Request)
	if err != nil {
		return e, err
	}
	if agreed := start.Request.Cursor; agreed != "" && agreed != e.cursor() {
		return e, wire.Invalidf("the files or the conversation have changed since they were shown, so nothing was done: try again")
	}
	e.ID = start.ID
	return e, file.Write(e)
}

// apply changes the files, and then stores the conversation's new head.
func (h history) apply(ctx context.Context, e *entry) (err error) {
	if e.Swaps, err = h.repository.Apply(ctx, snapshot.Call{Owner: h.id, Key: wire.EffectKey("undo-" + e.ID)}, e.Swaps); err != nil {
		return err
	}
	for _, swap := range e.Swaps {
		if e.Report.Messages && swap.Skipped == "" { // What the model had seen of it went with the messages.
			err = cmp.Or(err, session.Sight(h.Home, h.id, string(swap.Path)).Remove())
		}
	}
	if err != nil {
		return err
	}
	if e.Head, err = h.said.Branch(e.To.Point, h.scope.Caller.Redact(e.note(h.repository))); err != nil {
		return err
	}
	return entryFile(h.Home, h.id, e.ID).Write(*e)
}

// moveTo makes the session's records agree with its new head.
func (h history) moveTo(head wire.Checkpoint, to place) error {
	if err := session.StandingFile(h.Home, h.id).Write(to.Standing); err != nil {
		return err
	}
	file := runs.RecordFile(h.Home, h.id)
	record, found, err := file.Read()
	if !found || record.Head != nil && record.Head.Epoch > head.Epoch {
		return err // The run was terminated, and has been removed or succeeded by another.
	}
	record.Head, record.Outcome = &head, to.Outcome
	return file.Write(record)
}
