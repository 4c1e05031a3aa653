package worktree

import (
	"path/filepath"
	"strings"
	"time"
)

// longestLook keeps a huge repository from holding up work that only wants a look at it.
const longestLook = 5 * time.Second

// Branch is the one that is checked out in dir, or "HEAD" if none is. It runs no program that a config names.
func (g Git) Branch(dir string) (name string, inRepository bool) {
	g.timeout = longestLook
	name, err := g.run(dir, "branch", "--show-current")
	if name == "" {
		name = "HEAD"
	}
	return name, err == nil
}

// ShortStatus has a line for each change under dir. It may run the filters that a config names.
func (g Git) ShortStatus(dir string) ([]string, error) {
	g.timeout = longestLook
	printed, err := g.output(dir, nil, "-c", "color.status=false", "-c", "core.quotePath=false",
		"status", "--short", "--no-branch", "--", ".")
	return strings.FieldsFunc(printed, func(r rune) bool { return r == '\n' }), err
}

// Tracked lists the absolute paths of all that the repository of dir tracks.
func (g Git) Tracked(dir string) ([]string, error) {
	g.timeout = longestLook
	root, err := g.run(dir, "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, err
	}
	paths, err := g.list(root, "ls-files", "-z")
	for i, path := range paths {
		paths[i] = filepath.Join(root, path)
	}
	return paths, err
}

// Branches has the names of those that skep has made in the repository of dir.
func (g Git) Branches(dir string) map[string]bool {
	printed, _ := g.run(dir, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/skep")
	names := map[string]bool{}
	for name := range strings.FieldsSeq(printed) {
		names[name] = true
	}
	return names
}
