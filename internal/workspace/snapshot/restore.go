package snapshot

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/workspace/edit"
)

var errChangedSince = errors.New("it has changed since")

// Apply makes the swaps that are not skipped, and returns all with the reason for each that it could not make.
// It can be interrupted and called again.
func (r Repository) Apply(ctx context.Context, swaps []Swap) ([]Swap, error) {
	swaps = slices.Clone(swaps)
	return swaps, r.use(ctx, func() error {
		// The deletions go first, since a file may be in the way of a folder, or a folder in that of a file.
		for _, writes := range []bool{false, true} {
			for i, swap := range swaps {
				if swap.Skipped != "" || swap.To.Exists() != writes {
					continue
				}
				if err := r.apply(swap); err != nil {
					swaps[i].Skipped = err.Error()
				}
			}
		}
		return nil
	})
}

func (r Repository) apply(swap Swap) error {
	if !swap.To.Exists() {
		defer r.removeEmptyFolders(swap.Path)
	}
	if now, _ := current(swap.Path); now == swap.To {
		return nil
	}
	if !swap.Path.isReachable() {
		return errors.New("one of its folders has become a link")
	}
	keepForRedo := func() error {
		now, content := current(swap.Path)
		if now != swap.From {
			return errChangedSince
		}
		if !now.Exists() {
			return nil
		}
		return r.putDurably(content)
	}
	if !swap.To.Exists() {
		return edit.Remove(string(swap.Path), keepForRedo)
	}
	content, err := r.get(swap.To.Object)
	if err != nil {
		return err
	}
	return edit.Restore(string(swap.Path), content, swap.To.Mode, keepForRedo)
}

// removeEmptyFolders does as git does when it deletes a folder's last file, but spares the session's directory.
func (r Repository) removeEmptyFolders(file Path) {
	for folder := filepath.Dir(string(file)); sandbox.Within(folder, r.root) && !sandbox.Within(r.workDir, folder); {
		if err := syscall.Rmdir(folder); err != nil && !errors.Is(err, syscall.ENOENT) {
			return
		}
		folder = filepath.Dir(folder)
	}
}
