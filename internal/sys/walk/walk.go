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

// Entry is a file or a folder.
type Entry struct {
	fs.DirEntry
	Path    string // from the walk's root
	Ignored bool
}

// Tree visits what is under root in order, down to depth levels (0: all), until ctx ends.
// It follows no link, and skips .git and whatever .gitignore files exclude.
func Tree(ctx context.Context, root string, depth int) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for entry := range WithIgnored(ctx, root, depth) {
			if !entry.Ignored && !yield(entry) {
				return
			}
		}
	}
}

// WithIgnored is Tree, but also yields what is excluded. It enters no folder that is.
func WithIgnored(ctx context.Context, root string, depth int) iter.Seq[Entry] {
	root = filepath.Clean(root)
	return func(yield func(Entry) bool) {
		// Each prefix is empty, or ends in a slash. A large tree leaves no time to clean each path again.
		var visit func(prefix string, ignored rules, level int) bool
		visit = func(prefix string, ignored rules, level int) bool {
			dir := filepath.Join(root, prefix)
			entries, _ := os.ReadDir(dir)
			if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == ".gitignore" }) {
				ignored = ignored.with(dir, filepath.Join(dir, ".gitignore"))
			}
			for _, found := range entries {
				if found.Name() == ".git" {
					continue
				}
				entry := Entry{DirEntry: found, Path: prefix + found.Name(), Ignored: ignored.ignoreIn(dir, found)}
				if ctx.Err() != nil || !yield(entry) {
					return false
				}
				if entry.IsDir() && !entry.Ignored && level != depth && !visit(entry.Path+"/", ignored, level+1) {
					return false
				}
			}
			return true
		}
		visit("", inherited(root), 1)
	}
}
