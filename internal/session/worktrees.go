package session

import (
	"path/filepath"
	"strings"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/walk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
)

// Stamp tells the session from an earlier one with the same id, whose branches and worktrees may still hold work.
func (r Record) Stamp() string { return string(wire.HashOf(r.Created.UTC().String())[:4]) }

// SharedWorktrees holds the worktrees of the session's agents that run on a pool. It is in the repository, which is the
// one place that every worker sees, so that any of them can take an agent's next step.
func (r Record) SharedWorktrees() string {
	return filepath.Join(walk.FoldersFromRoot(r.Dir)[0], worktree.SharedFolder, r.sharedName())
}

// FindSharedWorktrees also reports whether that folder exists, and is no link that an agent has put in its place.
func (r Record) FindSharedWorktrees() (folder string, isUsable bool) {
	folder = r.SharedWorktrees()
	return folder, disk.Exists(folder) && worktree.IsInPlace(folder)
}

func (r Record) sharedName() string { return string(wire.Root(r.ID)) + "-" + r.Stamp() }

// FindWorktree is where a path into one of the session's worktrees leads now.
// A plan names the home and the project as they were, and either may have been moved.
func (r Record) FindWorktree(h home.Home, path string) string {
	if _, inside, found := strings.Cut(path, "/"+worktree.SharedFolder+"/"+r.sharedName()+"/"); found {
		return filepath.Join(r.SharedWorktrees(), inside)
	}
	return h.Relocate(r.ID, path)
}
