package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/skep/skep/internal/workspace/worktree"
)

// Diff is what some spans changed, with paths from the project's root.
type Diff struct {
	Patch, Stat string
	// Notes names the files that are left out, or that have other changes too.
	Notes []string
}

// Diff compares the files before and after some spans, which are in the order in which they began.
func (r Repository) Diff(ctx context.Context, spans, others []Span) (diff Diff, _ error) {
	err := r.use(ctx, func() (err error) {
		var before, after strings.Builder
		ignored := r.ignores()
		for _, swap := range r.Reversal(spans, others) {
			name, _ := filepath.Rel(r.root, string(swap.Path))
			why := r.whyUncovered(swap, ignored)
			switch {
			case !filepath.IsLocal(name):
				why = "it is outside the project"
			case swap.Skipped == doubtWasIgnored:
				why = swap.Skipped
			case !r.isIntact(swap.From) || !r.isIntact(swap.To):
				why = cmp.Or(why, errNotKept.Error())
			}
			if why != "" {
				diff.Notes = append(diff.Notes, fmt.Sprintf("%s is left out: %s", r.Name(swap.Path), why))
				continue
			}
			if swap.Skipped != "" {
				diff.Notes = append(diff.Notes, fmt.Sprintf("%s may have other changes too: %s", r.Name(swap.Path), swap.Skipped))
			}
			before.WriteString(swap.To.indexLine(name))
			after.WriteString(swap.From.indexLine(name))
		}
		if before.Len()+after.Len() > 0 {
			diff.Patch, diff.Stat, err = worktree.DiffListings(r.dir, before.String(), after.String())
		}
		return err
	})
	return diff, err
}

func (r Repository) isIntact(version Version) bool {
	if version.Object == "" {
		return true
	}
	_, err := r.get(version.Object)
	return err == nil
}

func (v Version) indexLine(name string) string {
	mode := "100644"
	switch {
	case !v.Exists():
		return ""
	case v.Mode == fs.ModeSymlink:
		mode = "120000"
	case v.Mode&0o100 != 0:
		mode = "100755"
	}
	return fmt.Sprintf("%s %s\t%s\x00", mode, v.Object, name)
}
