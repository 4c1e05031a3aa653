// Package undo takes back a session's prompts, with what their calls did to the files, and shows those changes as a
// diff. The conversation is a chain that only grows, so an undo moves its head, and a redo moves it back.
//
// An undo is planned, written to a journal and then carried out by the session's own workflow. So nothing else in the
// session can run meanwhile, and Temporal finishes one that a crash has cut off.
package undo

import (
	"cmp"
	"slices"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/skeptype"
)

// entry is one undo or redo.
type entry struct {
	ID     skeptype.MessageID `json:"id"`
	Epoch  int                `json:"epoch"`            // the one that it leads to
	Redoes skeptype.MessageID `json:"redoes,omitempty"` // the undo that a redo takes back

	From place `json:"from"`
	To   place `json:"to"`
	// LastPrompt is the conversation's last after an undo. Another one shows that it has gone on since.
	LastPrompt skeptype.MessageID `json:"last_prompt,omitempty"`

	Spans []wire.EffectKey `json:"spans,omitempty"` // those of the prompts that an undo takes back
	Swaps []snapshot.Swap  `json:"swaps,omitempty"`
	Kept  []snapshot.Path  `json:"kept,omitempty"` // the changed files that it was asked to leave
	// Report lacks the files, which are in Swaps.
	Report skeptype.Undo `json:"report"`
	// Head is set once all the files have been dealt with.
	Head wire.Hash `json:"head,omitempty"`

	// isLeftOver marks what stands of an undo after a redo that skipped some files: the swaps of those.
	isLeftOver bool
}

// reverts makes the test of whether an undo has taken back what its spans did to a file.
func (e *entry) reverts() func(snapshot.Path) bool {
	verdicts := map[snapshot.Path]bool{}
	for _, path := range e.Kept {
		verdicts[path] = false
	}
	for _, swap := range e.Swaps {
		verdicts[swap.Path] = swap.Skipped == ""
	}
	return func(path snapshot.Path) bool {
		verdict, isListed := verdicts[path]
		return verdict || !isListed && !e.isLeftOver // One that is not listed was as it had been already.
	}
}

// after is what stands of an undo after the redos of it.
func (e *entry) after(redos []entry) entry {
	rest := *e
	for _, redo := range redos {
		skipped := map[snapshot.Path]bool{}
		for _, swap := range redo.Swaps {
			skipped[swap.Path] = swap.Skipped != ""
		}
		rest.Swaps = slices.DeleteFunc(slices.Clone(rest.Swaps), func(swap snapshot.Swap) bool { return !skipped[swap.Path] })
		rest.isLeftOver, rest.Report.Messages = true, rest.Report.Messages && !redo.Report.Messages
	}
	return rest
}

// place is all of a session's state that moves with its conversation.
type place struct {
	conversation.Point
	Outcome  *wire.Outcome    `json:"outcome,omitempty"`
	Standing session.Standing `json:"standing,omitzero"`
}

func journalFolder(h home.Home, id skeptype.ID) store.Blob { return store.Of(h, id).At("undos") }

func entryFile(h home.Home, id skeptype.ID, delivery skeptype.MessageID) store.File[entry] {
	return store.FileAt[entry](journalFolder(h, id).At(string(delivery)))
}

// standingUndos lists those that were finished, less what has been redone of them, oldest first.
func standingUndos(h home.Home, id skeptype.ID) (undos []entry, _ error) {
	names, err := journalFolder(h, id).List()
	if err != nil {
		return nil, err
	}
	redos := map[skeptype.MessageID][]entry{}
	for _, name := range names {
		switch e, err := entryFile(h, id, skeptype.MessageID(name)).Require(); {
		case err != nil:
			return nil, err
		case e.Head == "": // A Terminate cut it off. The next undo finds what it has left to do.
		case e.Redoes != "":
			redos[e.Redoes] = append(redos[e.Redoes], e)
		default:
			undos = append(undos, e)
		}
	}
	slices.SortFunc(undos, func(a, b entry) int { return cmp.Compare(a.Epoch, b.Epoch) })
	for i := range undos {
		undos[i] = undos[i].after(redos[undos[i].ID])
	}
	return slices.DeleteFunc(undos, func(e entry) bool { return e.isLeftOver && len(e.Swaps) == 0 && !e.Report.Messages }), nil
}
