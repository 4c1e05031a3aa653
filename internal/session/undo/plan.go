package undo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/skeptype"
)

// plan works out an undo or a redo, and changes nothing.
func (h history) plan(ctx context.Context, request wire.UndoRequest) (e entry, err error) {
	record, _, recordErr := runs.RecordFile(h.Home, h.id).Read()
	standing, _, _ := session.StandingFile(h.Home, h.id).Read() // An undo mends damage there.
	prompts, _, promptsErr := h.said.Typed(conversation.EndOf(h.at))
	if err := cmp.Or(recordErr, promptsErr); err != nil {
		return e, err
	}
	here := place{Point: conversation.EndOf(h.at), Outcome: record.Outcome, Standing: standing}
	e = entry{Epoch: h.at.Epoch + 1, From: here, To: here, Report: skeptype.Undo{SessionID: h.id, Prompts: []string{}}}
	if request.Redo {
		err = h.planRedo(&e, request.Skip, lastID(prompts))
	} else {
		err = h.planUndo(ctx, &e, request, prompts)
	}
	if err == nil && len(e.Swaps) > 0 && !disk.Exists(h.scope.Session.Dir) {
		return e, h.scope.Session.ErrDirGone()
	}
	e.Swaps = h.repository.Check(e.Swaps)
	return e, err
}

func lastID(prompts []wire.Message) skeptype.MessageID {
	if len(prompts) == 0 {
		return ""
	}
	return prompts[len(prompts)-1].ID
}

func (h history) planUndo(ctx context.Context, e *entry, request wire.UndoRequest, prompts []wire.Message) error {
	count := max(request.Turns, 1)
	if len(prompts) == 0 && count == 1 { // Only files are left, as of a swarm that has no lead.
		count, request.KeepMessages = 0, true
	}
	work, err := h.lastPrompts(ctx, count, false)
	if err != nil {
		return err
	}
	for _, prompt := range work.Prompts {
		whole, err := store.Of(h.Home, h.id).LoadText(prompt.Text)
		if err != nil {
			return err
		}
		e.Report.Prompts = append(e.Report.Prompts, whole)
	}
	if !request.KeepMessages {
		prompts, e.Report.Messages = prompts[:len(prompts)-count], true
		e.To = place{Point: work.Before}
		if slices.ContainsFunc(prompts, func(kept wire.Message) bool { return kept.ID == e.From.Standing.Goal }) {
			e.To.Standing.Goal = e.From.Standing.Goal
		}
	}
	e.LastPrompt = lastID(prompts)
	e.takeFiles(h.repository.Reversal(work.ended(), work.rivals), work, request.KeepFiles)
	if !request.KeepFiles {
		e.Report.Warnings, e.Report.Incomplete = h.gaps(work), slices.ContainsFunc(work.spans, snapshot.Span.IsAmiss)
	}
	if !e.Report.Messages && len(e.Swaps) == 0 {
		return h.errNothingToUndo(count, e.Report.Warnings)
	}
	e.Report.NotUndone, err = h.lasting(work)
	return err
}

func (e *entry) takeFiles(reversal []snapshot.Swap, work stretch, keepsFiles bool) {
	for _, span := range work.spans {
		e.Spans = append(e.Spans, span.Key)
	}
	if !keepsFiles {
		e.Swaps = reversal
		return
	}
	for _, swap := range reversal {
		e.Kept = append(e.Kept, swap.Path)
	}
}

func (h history) errNothingToUndo(prompts int, gaps []string) error {
	why := "it has no prompt, and no change to a file on record"
	if prompts > 0 {
		why = fmt.Sprintf("no change to a file is on record for its last %s", text.Plural(prompts, "prompt"))
	}
	return wire.Invalidf("%s has nothing to undo: %s", wire.Root(h.id), strings.Join(append([]string{why}, gaps...), "; "))
}

// planRedo takes back the latest undo. Once the conversation has gone on from there, only the files can come back.
func (h history) planRedo(e *entry, skip int, lastPrompt skeptype.MessageID) error {
	why := "no undo is left to take back"
	for _, undo := range slices.Backward(h.undos[:max(len(h.undos)-skip, 0)]) {
		e.Redoes, e.Swaps, e.Report.Prompts = undo.ID, h.repository.Check(snapshot.Inverse(undo.Swaps)), undo.Report.Prompts
		canSwap := slices.ContainsFunc(e.Swaps, func(swap snapshot.Swap) bool { return swap.Skipped == "" })
		switch {
		case undo.Report.Messages && undo.LastPrompt == lastPrompt:
			e.To, e.Report.Messages = undo.From, true
			return h.carryCommands(e)
		case len(e.Swaps) > 0 && (canSwap || !undo.isLeftOver):
			if undo.Report.Messages {
				e.Report.Warnings = []string{"the conversation has gone on since that undo, so only the files come back"}
			}
			return nil
		case len(e.Swaps) > 0:
			why = fmt.Sprintf("%s cannot come back: %s", h.repository.Name(e.Swaps[0].Path), e.Swaps[0].Skipped)
		case undo.Report.Messages:
			why = `its conversation has gone on since the undo: to get those messages back, undo the prompts since, ` +
				`and then pass over that undo with "skep redo --skip 1"`
		}
	}
	return wire.Invalidf("%s has nothing to redo: %s", wire.Root(h.id), why)
}

// carryCommands keeps those that the person has run since the undo, such as a look at the files.
func (h history) carryCommands(e *entry) error {
	_, now, nowErr := h.said.Typed(e.From.Point)
	_, then, thenErr := h.said.Typed(e.To.Point)
	for _, command := range now {
		if !slices.ContainsFunc(then, func(old wire.Message) bool { return old.ID == command.ID }) {
			e.To.Messages = append(slices.Clip(e.To.Messages), command)
		}
	}
	return cmp.Or(nowErr, thenErr)
}

// cursor is the same for two plans that have the same prompts and the same files.
func (e *entry) cursor() string {
	return string(wire.HashOf(text.JSON(e.Swaps, ""), text.JSON(e.Report.Prompts, ""), string(e.Redoes)))
}
