package worktree

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// findTrees lists the wanted worktrees in a folder, without their plans. The repository is empty if it is not known.
func (g Git) findTrees(repository, folder string, wanted func(skeptype.ID) bool) (found []Tree, err error) {
	names, err := disk.List(folder)
	for _, name := range names {
		isNote := slices.Contains([]string{readySuffix, madeSuffix, deletingSuffix}, filepath.Ext(name))
		if !isNote && wanted(skeptype.ID(name)) {
			found = append(found, g.Tree(repository, wire.Worktree{Path: filepath.Join(folder, name)}))
		}
	}
	return found, err
}

// WithIgnored names the agents, among those wanted, whose worktrees in a folder have files that git ignores.
func (g Git) WithIgnored(folder string, wanted func(skeptype.ID) bool) (agents []skeptype.ID) {
	found, _ := g.findTrees("", folder, wanted)
	for _, tree := range found {
		if left, _ := tree.leftovers(); len(left.ignored) > 0 {
			agents = append(agents, skeptype.ID(filepath.Base(tree.Path)))
		}
	}
	return agents
}

// Release removes the wanted worktrees in a folder, once their work is all on their branches. It refuses those
// of which it cannot know that. Files that git ignores go with them.
func (g Git) Release(ctx context.Context, repository, folder string, wanted func(skeptype.ID) bool) error {
	found, err := g.findTrees(repository, folder, wanted)
	for _, tree := range found {
		if releaseErr := tree.release(ctx); releaseErr != nil {
			err = errors.Join(err, fmt.Errorf("%s may hold work that is on no branch (%w). "+
				"Take what you need from it, delete it, and try again", tree.Path, releaseErr))
		}
	}
	return err
}

func (t Tree) release(ctx context.Context) error {
	if !t.ready() {
		return t.remove()
	}
	if err := t.reconnect(ctx); err != nil {
		return err
	}
	head, _ := t.git.run(t.Path, "symbolic-ref", "HEAD")
	if !strings.HasPrefix(head, "refs/heads/skep/") {
		return errors.New("it is not on its own branch")
	}
	t.Branch = strings.TrimPrefix(head, "refs/heads/")
	message := "What agent " + filepath.Base(t.Path) + " had not committed"
	if err := t.save(ctx, message); err != nil {
		return err
	}
	left, err := t.leftovers()
	if err != nil {
		return err
	}
	if len(left.submodules) > 0 {
		return errors.New(t.describeSubmodules(left.submodules))
	}
	records, err := t.git.paths(t.Path, "worktrees")
	if err != nil {
		return err
	}
	t.repository = filepath.Dir(records[0])
	return t.remove()
}
