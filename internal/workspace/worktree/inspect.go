package worktree

import (
	"cmp"
	"fmt"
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

func (g Git) conflictedFiles(dir string) []string {
	names, _ := g.list(dir, "diff", "-z", "--name-only", "--diff-filter=U")
	return names
}

// markedFiles lists those that still have the markers of a conflict which was given back to the agent.
func (t Tree) markedFiles() []string {
	if t.Conflict == "" {
		return nil
	}
	names, _ := t.git.list(t.Path, "diff", "-z", "--name-only", "--no-relative", "--no-textconv", "--diff-filter=d",
		"-G", "^(<<<<<<<|>>>>>>>) ", t.Base, "--")
	return names
}

// Unfinished says, in words for its agent, why the worktree cannot be committed as it is. It is empty if it can.
func (t Tree) Unfinished() string {
	operation := t.git.operationIn(t.Path)
	conflicts := text.OneLine(strings.Join(t.git.conflictedFiles(t.Path), ", "), 300)
	switch {
	case operation != "" && conflicts != "":
		return fmt.Sprintf("A git %s is unfinished, with conflicts in %s. "+
			"Resolve them and finish it, or run git %[1]s --abort.", operation, conflicts)
	case operation != "":
		return fmt.Sprintf("A git %s is unfinished. Finish it, or run git %[1]s --abort.", operation)
	case conflicts != "":
		return fmt.Sprintf("There are unresolved conflicts in %s. Resolve them, and git add the files.", conflicts)
	}
	if marked := t.markedFiles(); len(marked) > 0 {
		return fmt.Sprintf("There are still conflict markers in %s. Resolve each conflict, and remove its markers.",
			text.Some(marked, 20))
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

// leftovers is what removing a worktree would lose: what no commit of the repository has, and that neither copying,
// set-up nor a check has made.
type leftovers struct {
	changed    bool
	ignored    []string
	submodules []string
}

func (t Tree) describeSubmodules(submodules []string) string {
	return fmt.Sprintf("the changes inside the submodule %s are on no branch, and stay in %s",
		text.OneLine(strings.Join(submodules, ", "), 200), t.Path)
}

func (t Tree) leftovers() (left leftovers, err error) {
	if !t.ready() {
		return left, nil
	}
	record, madeErr := t.readMade()
	changes, err := t.git.changedPaths(t.Path, "--ignore-submodules=all")
	if err := cmp.Or(madeErr, err); err != nil {
		return left, err
	}
	left.changed = slices.ContainsFunc(changes, func(path string) bool { return !t.isAsIn(record.Uncommitted, path) })
	left.ignored, err = t.looseFilesNotIn(record.Loose)
	if err != nil {
		return left, err
	}
	left.submodules, err = t.submodulesWithWork(record)
	return left, err
}

func (t Tree) submodulesWithWork(record made) (paths []string, err error) {
	staged, err := t.git.staged(t.Path)
	for path, version := range staged {
		if !strings.HasPrefix(version, submoduleMode) {
			continue
		}
		recorded, _ := t.git.run(t.Path, "rev-parse", "--verify", t.madeFrom()+":"+path)
		if t.hasWorkIn(path, recorded, record, 0) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths, err
}
