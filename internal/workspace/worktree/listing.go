package worktree

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// LongestListing is how long git may take to list a checkout.
const LongestListing = 10 * time.Second

// Unignored lists the files of the checkout at root that git tracks or would add, from root. A tracked one may be gone.
// A submodule or a nested repository is one entry.
func (g Git) Unignored(root string) ([]string, error) { return g.listFiles(root, "--cached") }

// Ignored lists what git ignores in the checkout at root, in order. An ignored folder is one entry, with a slash.
func (g Git) Ignored(root string) (ignored []string, _ error) {
	listed, err := g.listFiles(root, "--ignored", "--directory")
	slices.Sort(listed)
	for i, name := range listed {
		// Git also lists a folder that only happens to have nothing but ignored files, and then those files too.
		if !strings.HasSuffix(name, "/") || i+1 == len(listed) || !strings.HasPrefix(listed[i+1], name) {
			ignored = append(ignored, name)
		}
	}
	return ignored, err
}

// listFiles needs no sandbox. It reads no file's content, so no filter runs, and it may fetch nothing.
func (g Git) listFiles(root string, options ...string) ([]string, error) {
	g.timeout = LongestListing
	variables := []string{"GIT_DIR=" + filepath.Join(root, ".git"), "GIT_WORK_TREE=" + root, "GIT_ALLOW_PROTOCOL=none"}
	printed, err := g.output(root, variables, append([]string{"ls-files", "-z", "--others", "--exclude-standard"}, options...)...)
	return splitAtZeros(printed), err
}

// DiffListings compares two sets of files whose content is in a bare git directory. Each is in the form that
// "git update-index -z --index-info" reads.
func DiffListings(gitDir, before, after string) (patch, stat string, _ error) {
	scratch, err := os.MkdirTemp("", "skep-diff")
	if err != nil {
		return "", "", err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	g := Git{Env: []string{"GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}}
	treeOf := func(listing, name string) (string, error) {
		index := []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, name)}
		if _, err := g.withInput(listing).output(gitDir, index, "update-index", "-z", "--index-info"); err != nil {
			return "", err
		}
		tree, err := g.output(gitDir, index, "write-tree")
		return strings.TrimSpace(tree), err
	}
	from, fromErr := treeOf(before, "before")
	to, toErr := treeOf(after, "after")
	if err := cmp.Or(fromErr, toErr); err != nil {
		return "", "", err
	}
	return g.Diff(gitDir, Work{From: from, Tip: to})
}
