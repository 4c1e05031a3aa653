package undo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/skeptype"
)

// history is what a session has said and done, as of one checkpoint.
type history struct {
	runs.Client
	scope      session.Scope
	id         skeptype.ID
	at         wire.Checkpoint
	said       conversation.Conversation
	repository snapshot.Repository
	undos      []entry
}

func readHistory(r runs.Client, id skeptype.ID, at wire.Checkpoint) (h history, err error) {
	h = history{Client: r, id: id, at: at, said: conversation.Open(r.Home, id)}
	if h.scope, err = session.ScopeForCleanup(runs.Run{Client: r, ID: id}); err != nil {
		return h, err
	}
	if err := h.scope.Session.CheckIsHere(r.Home); err != nil {
		return h, err
	}
	h.repository = h.scope.Snapshots()
	h.undos, err = standingUndos(r.Home, id)
	return h, err
}

// stretch is the work since one prompt.
type stretch struct {
	conversation.Cut
	spans []snapshot.Span
	// rivals has the spans of other sessions that may have overlapped.
	rivals []snapshot.Span
}

// lastPrompts finds the work of the last few prompts, or with zero all of it, less what has been undone. The files that
// were kept or skipped when a prompt was taken back belong to no prompt, and count only with withLeft.
func (h history) lastPrompts(ctx context.Context, count int, withLeft bool) (s stretch, err error) {
	prompts, _, err := h.said.Typed(conversation.EndOf(h.at))
	if err == nil && len(prompts)+count > 0 {
		s.Cut, err = h.said.CutLast(h.at, cmp.Or(count, len(prompts)))
	}
	if err != nil || count > 0 && s.Since.IsZero() {
		return s, err
	}
	s.spans, err = h.repository.Spans(h.id)
	s.spans = slices.DeleteFunc(s.spans, func(span snapshot.Span) bool { return count > 0 && span.Began.Before(s.Since) })
	for _, undo := range h.undos {
		s.spans = undo.takeFrom(s.spans, withLeft)
	}
	if err != nil || len(s.spans) == 0 {
		return s, err
	}
	s.rivals, err = h.rivalsSince(ctx, s.spans[0].Began)
	return s, err
}

// takeFrom leaves of some spans what an undo has not taken back.
func (e *entry) takeFrom(spans []snapshot.Span, withLeft bool) (rest []snapshot.Span) {
	isOwn, reverts := map[wire.EffectKey]bool{}, e.reverts()
	for _, key := range e.Spans {
		isOwn[key] = true
	}
	for _, span := range spans {
		if isOwn[span.Key] {
			if e.Report.Messages && !withLeft {
				continue
			}
			span.Changes = slices.DeleteFunc(span.Changes, func(change snapshot.Change) bool { return reverts(change.Path) })
		}
		rest = append(rest, span)
	}
	return rest
}

// rivalsSince leaves out the open spans of idle sessions. A Terminate has left those, and they would never end.
func (h history) rivalsSince(ctx context.Context, since time.Time) (rivals []snapshot.Span, _ error) {
	others, err := h.repository.Others(h.id, since)
	for _, span := range others {
		counts := !span.IsOpen()
		if !counts && err == nil {
			if owner, unknown := session.IDOf(h.Home, span.Owner); unknown == nil {
				counts, err = session.IsAtWork(ctx, h.Client, owner)
			}
		}
		if counts {
			rivals = append(rivals, span)
		}
	}
	return rivals, err
}

// gaps says which of a stretch's changes to files are not on record.
func (h history) gaps(s stretch) (gaps []string) {
	record := h.scope.Session
	if record.ForkOf != "" && !s.Since.IsZero() && s.Since.Before(record.Created) {
		gaps = append(gaps, fmt.Sprintf("what was changed before the fork is on record only in session %s", record.ForkOf))
	}
	if s.Unrecorded {
		gaps = append(gaps, "some of this work has no snapshots, since an earlier version of skep did it or they were "+
			"turned off, so its changes to files cannot be taken back or shown")
	}
	callsByGap := map[string][]string{}
	for _, span := range s.spans {
		if span.Gap != "" {
			callsByGap[span.Gap] = append(callsByGap[span.Gap], span.Label)
		} else if span.IsAmiss() {
			callsByGap["it has not ended"] = append(callsByGap["it has not ended"], span.Label)
		}
	}
	for _, gap := range slices.Sorted(maps.Keys(callsByGap)) {
		gaps = append(gaps, fmt.Sprintf("what was changed by %s is not on record: %s", text.Some(callsByGap[gap], 3), gap))
	}
	return gaps
}

// ended leaves out the open spans, whose changes are not known yet.
func (s stretch) ended() []snapshot.Span {
	return slices.DeleteFunc(slices.Clone(s.spans), snapshot.Span.IsOpen)
}

// lasting names what a stretch has done that no undo takes back.
func (h history) lasting(s stretch) (names []string, _ error) {
	known := map[string]bool{}
	add := func(name string) {
		if !known[name] {
			names, known[name] = append(names, name), true
		}
	}
	for _, span := range s.spans {
		for _, name := range span.Lasting {
			add(name)
		}
	}
	notifications, err := session.Notifications(h.Home, h.id)
	for _, sent := range notifications {
		if sent.Status != skeptype.Failed && (len(s.Prompts) == 0 || !s.Since.IsZero() && sent.Time.After(s.Since)) {
			add("the message to " + string(sent.Channel))
		}
	}
	return names, err
}
