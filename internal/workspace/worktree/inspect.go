package worktree

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
)

// operations has the files that git keeps while something is half done, and the command that it belongs to.
var operations = []struct{ file, command string }{
	{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
	{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
}

// operationIn names the git command that is half done in dir, if one is.
func (g Git) operationIn(dir string) string {
	var files []string
	for _, operation := range operations {
		files = append(files, operation.file)
	}
	paths, _ := g.paths(dir, files...)
	if i := slices.IndexFunc(paths, disk.Exists); i >= 0 {
		return operations[i].command
	}
	return ""
}

func (g Git) conflictsIn(dir string) string {
	names, _ := g.list(dir, "diff", "-z", "--name-only", "--diff-filter=U")
	return text.OneLine(strings.Join(names, ", "), 300)
}

// Unfinished says, in words for its agent, why the worktree cannot be committed as it is. It is empty if it can.
func (t Tree) Unfinished() string {
	operation := t.git.operationIn(t.Path)
	conflicts := t.git.conflictsIn(t.Path)
	switch {
	case operation != "" && conflicts != "":
		return fmt.Sprintf("A git %s is unfinished, with conflicts in %s. "+
			"Resolve them and finish it, or run git %[1]s --abort.", operation, conflicts)
	case operation != "":
		return fmt.Sprintf("A git %s is unfinished. Finish it, or run git %[1]s --abort.", operation)
	case conflicts != "":
		return fmt.Sprintf("There are unresolved conflicts in %s. Resolve them, and git add the files.", conflicts)
	}
	if tip, _ := t.git.commitAt(t.Path, t.ref()); tip != "" && tip != t.Base && !t.git.isAncestor(t.Path, tip, "HEAD") {
		return fmt.Sprintf("HEAD has left the branch %s, and lacks commits that it has. "+
			"Check that branch out again, with all your work on it.", t.Branch)
	}
	if err := t.git.do(t.Path, "add", "--all", "--dry-run"); err != nil &&
		!strings.Contains(err.Error(), "index.lock") {
		return fmt.Sprintf("Your work cannot be committed (%v). Remove or repair what git names.", err)
	}
	return ""
}

// clearSkipFlags has git look again at files that the agent told it to overlook, so that their changes are committed.
func (t Tree) clearSkipFlags() error {
	entries, err := t.git.list(t.Path, "ls-files", "-z", "-v")
	var paths strings.Builder
	for _, entry := range entries {
		// One that is not there belongs to a sparse checkout.
		if tag, path := entry[0], entry[2:]; (tag == 'h' || tag == 'S' || tag == 's') &&
			disk.Exists(filepath.Join(t.Path, path)) {
			paths.WriteString(path + "\x00")
		}
	}
	for _, flag := range []string{"--no-assume-unchanged", "--no-skip-worktree"} {
		if err == nil && paths.Len() > 0 {
			err = t.git.withInput(paths.String()).do(t.Path, "update-index", flag, "-z", "--stdin")
		}
	}
	return err
}

// hasStashed reports whether the repository's stash, which all its worktrees share, has an entry that was made on the
// branch.
func (t Tree) hasStashed() bool {
	entries, _ := t.git.run(t.repository, "log", "--walk-reflogs", "--format=%gs", "--ignore-missing",
		"refs/stash", "--")
	return strings.Contains(entries, " "+t.Branch+": ")
}

// leftovers is what removing a worktree would lose, since no commit of the repository has it.
type leftovers struct {
	changed, ignored bool
	submodules       []string
}

func (t Tree) describeSubmodules(left leftovers) string {
	return fmt.Sprintf("the changes inside the submodule %s are on no branch, and stay in %s",
		text.OneLine(strings.Join(left.submodules, ", "), 200), t.Path)
}

func (t Tree) leftovers() (left leftovers, err error) {
	if !t.ready() {
		return left, nil
	}
	changes, err := t.git.list(t.Path, "status", "-z", "--porcelain", "--no-renames", "--untracked-files=normal",
		"--ignored", "--ignore-submodules=all")
	if err != nil {
		return left, err
	}
	for _, change := range changes {
		ignored := strings.HasPrefix(change, "!!")
		left.ignored = left.ignored || ignored
		left.changed = left.changed || !ignored
	}
	entries, err := t.git.list(t.Path, "ls-files", "-z", "--stage")
	for _, entry := range entries {
		if about, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(about, submoduleMode) && t.hasWorkIn(path) {
			left.submodules = append(left.submodules, path)
		}
	}
	return left, err
}

const submoduleMode = "160000"

// hasWorkIn reports whether a submodule, or a repository that the agent made, has files or commits that exist nowhere
// else.
func (t Tree) hasWorkIn(submodule string) bool {
	dir := filepath.Join(t.Path, submodule)
	if !disk.Exists(filepath.Join(dir, ".git")) {
		inside, _ := os.ReadDir(dir) // Git does not look into a submodule that is not checked out.
		return len(inside) > 0
	}
	changes, statusErr := t.git.run(dir, "status", "--porcelain", "--untracked-files=normal")
	unpushed := []string{"rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--branches", "--not", "--remotes"}
	if t.Base != "" {
		if recorded, err := t.git.run(t.Path, "rev-parse", "--verify", t.Base+":"+submodule); err == nil {
			unpushed = append(unpushed, recorded)
		}
	}
	commits, err := t.git.run(dir, unpushed...)
	return changes != "" || commits != "" || cmp.Or(statusErr, err) != nil
}
