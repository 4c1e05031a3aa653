package worktree

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skep/skep/internal/wire"
)

// Origin is what worktrees are made from.
type Origin struct {
	Head, Folder string // the folder is the working directory, from the repository's root
	Dirty        bool
	// Ignored lists the files and folders that git ignores, and that a worktree therefore lacks.
	Ignored []string
	// MissingSubmodules lists those that the checkout has no copy of, and that a worktree therefore lacks too.
	MissingSubmodules []string
}

// Inspect finds the commit that dir is at.
func (g Git) Inspect(dir string) (origin Origin, err error) {
	origin.Head, err = g.run(dir, "rev-parse", "--verify", "HEAD")
	if err != nil {
		return origin, wire.Invalidf("worktrees need a git repository with a commit, and %s is in none (%v)", dir, err)
	}
	origin.Folder, err = g.run(dir, "rev-parse", "--show-prefix")
	root, rootErr := g.run(dir, "rev-parse", "--show-toplevel")
	entries, statusErr := g.list(dir, "status", "-z", "--porcelain", "--no-renames", "--ignored=matching",
		"--untracked-files=normal", "--ignore-submodules=dirty")
	err = cmp.Or(err, rootErr, statusErr)
	if err != nil {
		return origin, wire.Invalidf("%w", err)
	}
	for _, entry := range entries {
		if path, ignored := strings.CutPrefix(entry, "!! "); !ignored {
			origin.Dirty = true
		} else if !strings.HasPrefix(path, SharedFolder+"/") {
			origin.Ignored = append(origin.Ignored, path)
		}
	}
	// Those at the top are the likeliest to matter, and a warning names only the first few.
	depth := func(path string) int { return strings.Count(strings.TrimSuffix(path, "/"), "/") }
	slices.SortStableFunc(origin.Ignored, func(a, b string) int { return depth(a) - depth(b) })
	for _, each := range g.submodulesAt(root, origin.Head) {
		if !g.canLend(root, each) {
			origin.MissingSubmodules = append(origin.MissingSubmodules, each.path)
		}
	}
	return origin, nil
}
