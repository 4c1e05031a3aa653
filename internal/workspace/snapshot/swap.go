package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/wire"
)

// Swap takes one file from the version that it should have now to another.
type Swap struct {
	Path Path    `json:"path"`
	From Version `json:"from,omitzero"`
	To   Version `json:"to,omitzero"`
	// Skipped says why the file is left as it is.
	Skipped string `json:"skipped,omitempty"`
}

const changedBetween = "something else changed it between two calls"

// Reversal lists the swaps that take back some spans, which are in the order in which they began. It goes by the
// records alone. others has the spans of other sessions that may have overlapped.
func (r Repository) Reversal(spans, others []Span) (swaps []Swap) {
	rivals := rivalsOf(others)
	type history struct {
		Swap
		last Span // the one that ended last
	}
	files := map[Path]history{}
	for _, span := range spans {
		for _, change := range span.Changes {
			file, isKnown := files[change.Path]
			if !isKnown {
				file.Path, file.To = change.Path, change.Before
			} else if !span.overlaps(file.last) && change.Before != file.From {
				file.Skipped = cmp.Or(file.Skipped, changedBetween)
			}
			if span.Ended.After(file.last.Ended) {
				file.From, file.last = change.After, span
			}
			file.Skipped = cmp.Or(change.Doubt, rivals.objection(span, change), file.Skipped)
			files[change.Path] = file
		}
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if swap := files[path].Swap; swap.From != swap.To {
			swaps = append(swaps, swap)
		}
	}
	return swaps
}

// rivals is what other sessions did meanwhile.
type rivals struct {
	byPath map[Path][]Span
	open   []openRival
}

// openRival is a command that is still running, with the files as it found them.
type openRival struct {
	Span
	found map[Path]Version
}

func rivalsOf(others []Span) rivals {
	all := rivals{byPath: map[Path][]Span{}}
	for _, span := range others {
		for _, change := range span.Changes {
			all.byPath[change.Path] = append(all.byPath[change.Path], span)
		}
		if span.IsOpen() && span.AnyFile {
			before, _ := readScan(span.in.spanFile(span.Owner, span.Key, beforeSuffix)) // Without it, all is in doubt.
			rival := openRival{span, map[Path]Version{}}
			for _, file := range before.Files {
				rival.found[span.in.pathOf(file.Name)] = file.Version
			}
			all.open = append(all.open, rival)
		}
	}
	return all
}

// objection says why a change may be another session's. That of a file tool never is.
func (all rivals) objection(span Span, change Change) string {
	if !span.AnyFile {
		return ""
	}
	const words = "a call of session %s ran at the same time, and may have changed it"
	for _, rival := range all.byPath[change.Path] {
		if rival.overlaps(span) {
			return fmt.Sprintf(words, wire.Root(rival.Owner))
		}
	}
	for _, rival := range all.open {
		if rival.overlaps(span) && sandbox.Within(string(change.Path), rival.in.root) && rival.found[change.Path] != change.After {
			return fmt.Sprintf(words, wire.Root(rival.Owner))
		}
	}
	return ""
}

// Inverse lists the swaps that take back those which were made.
func Inverse(swaps []Swap) (inverse []Swap) {
	for _, swap := range swaps {
		if swap.Skipped == "" {
			inverse = append(inverse, Swap{Path: swap.Path, From: swap.To, To: swap.From})
		}
	}
	return inverse
}

// Check looks at the files as they are now. It leaves out the swaps that are not needed, and says why others cannot
// be made.
func (r Repository) Check(swaps []Swap) (needed []Swap) {
	ignored := r.ignores()
	for _, swap := range swaps {
		now, _ := current(swap.Path)
		if now == swap.To {
			continue
		}
		swap.Skipped = cmp.Or(r.whyUncovered(swap, ignored), swap.Skipped)
		if swap.Skipped == "" && now != swap.From {
			swap.Skipped = errChangedSince.Error()
		}
		needed = append(needed, swap)
	}
	return needed
}

// whyUncovered says why a swap can be neither made nor shown.
func (r Repository) whyUncovered(swap Swap, ignored ignores) string {
	switch {
	case slices.Contains(strings.Split(strings.ToLower(string(swap.Path)), string(filepath.Separator)), ".git"):
		return "it is one of git's own files"
	case ignored.has(swap.Path):
		return "git ignores it"
	case swap.From.Unread+swap.To.Unread != "":
		return fmt.Sprintf("it was over %d MB, or could not be read", maxFileBytes>>20)
	case swap.To.Exists() && !r.has(swap.To.Object):
		return errNotKept.Error()
	}
	return ""
}
