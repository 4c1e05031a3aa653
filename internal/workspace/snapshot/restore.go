package snapshot

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/workspace/edit"
)

var errChangedSince = errors.New("it has changed since")

// lockPatience is how long an undo waits in all for folders that something else has locked.
const lockPatience = time.Minute

// Apply makes the swaps that are not skipped, and returns all with the reason for each that it could not make.
// It can be interrupted and called again. What it does is recorded as a span too, so that other sessions do not take
// it for their own doing, and so that what it has taken away is kept for a redo.
func (r Repository) Apply(ctx context.Context, call Call, swaps []Swap) ([]Swap, error) {
	if len(swaps) == 0 {
		return nil, nil
	}
	swaps = slices.Clone(swaps)
	span := Span{Key: call.Key, Owner: call.Owner, Began: time.Now(), IsUndo: true}
	return swaps, r.use(ctx, func() error {
		waiting, giveUp := context.WithTimeout(ctx, lockPatience)
		defer giveUp()
		// The deletions go first, since a file may be in the way of a folder, or a folder in that of a file.
		for _, writes := range []bool{false, true} {
			for i, swap := range swaps {
				if swap.Skipped != "" || swap.To.Exists() != writes {
					continue
				}
				if err := r.apply(waiting, swap); err != nil {
					swaps[i].Skipped = err.Error()
				} else {
					span.Changes = append(span.Changes, Change{Path: swap.Path, Before: swap.From, After: swap.To})
				}
			}
		}
		span.Ended = time.Now()
		return cmp.Or(ctx.Err(), r.create(), disk.WriteJSON(r.spanFile(call.Owner, call.Key, endedSuffix), span))
	})
}

func (r Repository) apply(ctx context.Context, swap Swap) error {
	if now, _ := current(swap.Path); now != swap.To {
		if err := r.replace(ctx, swap); err != nil {
			return err
		}
	}
	if !swap.To.Exists() {
		r.removeEmptyFolders(swap.Path)
	}
	return nil
}

// replace looks at the file again under its folder's lock, so that no edit can come between the look and the change.
func (r Repository) replace(ctx context.Context, swap Swap) error {
	base := "/"
	if sandbox.Within(string(swap.Path), r.root) {
		base = r.root
	}
	folder, err := edit.LockFolder(ctx, base, filepath.Dir(string(swap.Path)))
	if err != nil {
		return err
	}
	defer folder.Close()
	switch now, content := current(swap.Path); {
	case !swap.Path.isReachable():
		return edit.ErrLinkedFolder
	case now == swap.To: // Another attempt has done it.
		return nil
	case now != swap.From:
		return errChangedSince
	case now.Exists():
		if err := r.putDurably(content); err != nil {
			return err
		}
	}
	if !swap.To.Exists() {
		return folder.Remove(string(swap.Path))
	}
	content, err := r.get(swap.To.Object)
	if err != nil {
		return err
	}
	return folder.Restore(string(swap.Path), content, swap.To.Mode)
}

// removeEmptyFolders does as git does when it deletes a folder's last file, but spares the session's directory.
func (r Repository) removeEmptyFolders(file Path) {
	project, err := os.OpenRoot(r.root)
	if err != nil {
		return
	}
	defer project.Close()
	for folder := filepath.Dir(string(file)); sandbox.Within(folder, r.root) && !sandbox.Within(r.workDir, folder); {
		name, _ := filepath.Rel(r.root, folder)
		info, err := project.Lstat(name)
		if err == nil && (!info.IsDir() || !Path(folder).isReachable() || project.Remove(name) != nil) {
			return
		}
		folder = filepath.Dir(folder)
	}
}
