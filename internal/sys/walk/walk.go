// Package walk walks a project as git sees it, without needing git.
package walk

import (
	"context"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/skep/skep/internal/sys/disk"
)

// FoldersFromRoot lists the folders from the root of dir's repository down to dir; outside one, just dir.
func FoldersFromRoot(dir string) []string {
	var lineage []string
	for at := dir; ; at = filepath.Dir(at) {
		lineage = append(lineage, at)
		if disk.Exists(filepath.Join(at, ".git")) {
			slices.Reverse(lineage)
			return lineage
		}
		if at == filepath.Dir(at) {
			return []string{dir}
		}
	}
}

// Entry is a file or folder that is not ignored.
type Entry struct {
	fs.DirEntry
	Path string // from the walk's root
}

// Tree visits what is under root in order, down to depth levels (0: all), until ctx ends.
// It follows no link, and skips .git and whatever .gitignore files exclude.
func Tree(ctx context.Context, root string, depth int) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		var visit func(dir string, ignored rules, level int) bool
		visit = func(dir string, ignored rules, level int) bool {
			ignored = ignored.with(filepath.Join(root, dir), filepath.Join(root, dir, ".gitignore"))
			entries, _ := os.ReadDir(filepath.Join(root, dir))
			for _, entry := range entries {
				path := filepath.Join(dir, entry.Name())
				if entry.Name() == ".git" || ignored.ignore(filepath.Join(root, path), entry.IsDir()) {
					continue
				}
				if ctx.Err() != nil || !yield(Entry{DirEntry: entry, Path: path}) {
					return false
				}
				if entry.IsDir() && level != depth && !visit(path, ignored, level+1) {
					return false
				}
			}
			return true
		}
		visit("", inherited(root), 1)
	}
}
