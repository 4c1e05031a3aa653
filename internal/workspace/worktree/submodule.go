package worktree

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skep/skep/internal/sys/disk"
)

const submoduleMode = "160000"

// submodule is one that a commit records.
type submodule struct{ path, commit string }

// submodulesAt lists those of a commit, in the repository whose root is given.
func (g Git) submodulesAt(root, commit string) (found []submodule) {
	if !disk.Exists(filepath.Join(root, ".gitmodules")) {
		return nil
	}
	entries, _ := g.list(root, "ls-tree", "-r", "-z", commit)
	for _, entry := range entries {
		if about, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(about, submoduleMode) {
			found = append(found, submodule{path: path, commit: strings.Fields(about)[2]})
		}
	}
	return found
}

func isCheckedOut(dir string) bool { return disk.Exists(filepath.Join(dir, ".git")) }

func (g Git) checkedOutSubmodules(root string) (paths []string) {
	for _, each := range g.submodulesAt(root, "HEAD") {
		if isCheckedOut(filepath.Join(root, each.path)) {
			paths = append(paths, each.path)
		}
	}
	return paths
}

// canLend reports whether the checkout at root has a submodule's commit, for a worktree to clone.
func (g Git) canLend(root string, wanted submodule) bool {
	dir := filepath.Join(root, wanted.path)
	if !isCheckedOut(dir) {
		return false
	}
	found, _ := g.commitAt(dir, wanted.commit)
	return found != ""
}

// cloneSubmodules checks out a new worktree's submodules from those of the person's checkout, so that it needs neither
// the network nor their keys. One that they lack stays empty.
func (g Git) cloneSubmodules(checkout, worktree string) error {
	for _, each := range g.submodulesAt(worktree, "HEAD") {
		if !g.canLend(checkout, each) {
			continue
		}
		source, dir := filepath.Join(checkout, each.path), filepath.Join(worktree, each.path)
		upstream, _ := g.run(source, "remote", "get-url", "origin")
		err := inOrder(
			func() error { return g.do(worktree, "clone", "--quiet", "--no-checkout", "--", source, dir) },
			func() error { return g.do(dir, "checkout", "--quiet", "--detach", each.commit) },
			func() error { return g.do(dir, "remote", "set-url", "--", "origin", cmp.Or(upstream, source)) },
			func() error { return g.cloneSubmodules(source, dir) },
		)
		if err != nil {
			return err
		}
	}
	return nil
}

// maxNesting bounds the search for work in submodules. One that lies deeper counts as having some.
const maxNesting = 8

// hasWorkIn reports whether a submodule, or a repository that the agent made, has files or commits that exist nowhere
// else. recorded is the commit that it was made from, if there is one.
func (t Tree) hasWorkIn(submodule, recorded string, record made, depth int) bool {
	dir := filepath.Join(t.Path, submodule)
	if !isCheckedOut(dir) {
		inside, _ := os.ReadDir(dir) // Git does not look into a submodule that is not checked out.
		return len(inside) > 0
	}
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() || depth == maxNesting {
		return true
	}
	// Git would follow the config of each submodule that it looked into, so this looks into them itself.
	changes, statusErr := t.git.changedPaths(dir, "--ignore-submodules=dirty")
	changes = slices.DeleteFunc(changes, func(path string) bool { return t.isAsIn(record.Loose, submodule+"/"+path) })
	unpushed := []string{"rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--branches", "--not", "--remotes"}
	if recorded != "" {
		unpushed = append(unpushed, recorded)
	}
	commits, commitsErr := t.git.run(dir, unpushed...)
	staged, err := t.git.staged(dir)
	if len(changes) > 0 || commits != "" || cmp.Or(statusErr, commitsErr, err) != nil {
		return true
	}
	for path, version := range staged {
		if commit, isNested := strings.CutPrefix(version, submoduleMode+" "); isNested &&
			t.hasWorkIn(submodule+"/"+path, commit, record, depth+1) {
			return true
		}
	}
	return false
}

// madeFrom is the commit that the worktree was made from. One that was found without its plan has it in its marker.
func (t Tree) madeFrom() string {
	base, _ := os.ReadFile(t.readyFile())
	return cmp.Or(t.Base, string(base), "refs/skep/none")
}
