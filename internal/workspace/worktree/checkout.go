package worktree

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
)

// checkout is the person's own working tree.
type checkout struct {
	git     Git
	root    string
	journal string // holds the step that is being taken
}

// step moves the checkout forward.
type step struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// change is one path that a step touches.
type change struct {
	path, oldMode, oldObject, newMode, newObject string
}

const noMode = "000000"

func (g Git) changes(dir string, s step) (changes []change, err error) {
	fields, err := g.list(dir, "diff-tree", "-r", "-z", "--no-renames", "--no-abbrev",
		"--ignore-submodules=none", s.From, s.To)
	for pair := range slices.Chunk(fields, 2) {
		about := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		changes = append(changes, change{
			path: pair[1], oldMode: about[0], newMode: about[1], oldObject: about[2], newObject: about[3],
		})
	}
	return changes, err
}

// advance takes a step, or leaves the checkout as it was.
func (c checkout) advance(s step) error {
	changes, err := c.git.changes(c.root, s)
	if err != nil {
		return err
	}
	if err := c.checkObstacles(changes); err != nil {
		return err
	}
	if err := disk.WriteJSON(c.journal, s); err != nil {
		return err
	}
	if err := c.git.do(c.root, "merge", "--quiet", "--ff-only", "--no-squash", "--no-overwrite-ignore",
		"--no-verify-signatures", s.To); err != nil {
		return errors.Join(err, c.undoInterrupted())
	}
	return disk.Remove(c.journal)
}

func (c checkout) checkObstacles(changes []change) error {
	if path := c.firstObstacle(changes); path != "" {
		return fmt.Errorf("it would replace %s, which git does not track here: "+
			"move that away, or take it out of the branch", text.OneLine(path, 200))
	}
	return nil
}

// firstObstacle finds an untracked or ignored file, or a folder with one, where a step would put something.
// With none, whatever is later found at such a path was put there by the step.
func (c checkout) firstObstacle(changes []change) string {
	removed := map[string]bool{}
	for _, each := range changes {
		path := strings.ToLower(each.path) // Some disks ignore case.
		removed[path] = removed[path] || each.newMode == noMode
	}
	for _, added := range changes {
		for path := added.path; added.oldMode == noMode && path != "."; path = filepath.Dir(path) {
			info, err := os.Lstat(filepath.Join(c.root, path))
			if err != nil || removed[strings.ToLower(path)] || info.IsDir() && path != added.path {
				continue
			}
			if !info.IsDir() {
				return path
			}
			others, err := c.git.run(c.root, "ls-files", "--others", "--directory", "--no-empty-directory", "--", path)
			if others != "" || err != nil {
				return path
			}
		}
	}
	return ""
}

// undoInterrupted takes back a step that git did not finish. It deletes only what the step's commit holds.
func (c checkout) undoInterrupted() error {
	s, interrupted, err := disk.ReadJSON[step](c.journal)
	if !interrupted {
		return err
	}
	if err := c.clearLocks(); err != nil {
		return err
	}
	if head, err := c.git.commitAt(c.root, "HEAD"); err != nil || head != s.From {
		return cmp.Or(err, disk.Remove(c.journal))
	}
	changes, err := c.git.changes(c.root, s)
	if err != nil {
		return err
	}
	return inOrder(
		func() error { return c.removeWritten(s, changes) },
		func() error { return c.resetIndex(s, changes) },
		func() error { return c.restoreMissing(changes) },
		func() error { return disk.Remove(c.journal) },
	)
}

// touched picks the changes whose paths a git command lists.
func (c checkout) touched(changes []change, args ...string) ([]change, error) {
	paths, err := c.git.list(c.root, args...)
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Clone(changes), func(each change) bool {
		_, listed := slices.BinarySearch(paths, each.path)
		return !listed
	}), err
}

// removeWritten deletes the files that an interrupted step has written. It goes by what git sees as changed or
// untracked, and so spares a file that the person has told git to overlook.
func (c checkout) removeWritten(s step, changes []change) error {
	differing, err := c.touched(changes, "diff", "-z", "--name-only", "--no-renames", "--no-ext-diff",
		"--ignore-submodules=dirty", s.From, "--")
	if err != nil {
		return err
	}
	added := slices.DeleteFunc(slices.Clone(changes), func(each change) bool { return each.oldMode != noMode })
	for _, each := range slices.Concat(differing, added) {
		if c.wasWritten(s, each) {
			err = errors.Join(err, c.removeWithEmptyFolders(each.path))
		}
	}
	return err
}

// resetIndex leaves alone the entries that the step has not reached, and with them their flags.
func (c checkout) resetIndex(s step, changes []change) error {
	staged, err := c.touched(changes, "diff-index", "-z", "--cached", "--name-only", "--no-renames", s.From, "--")
	if err != nil || len(staged) == 0 {
		return err
	}
	var entries strings.Builder
	for _, each := range staged {
		fmt.Fprintf(&entries, "%s %s\t%s\x00", each.oldMode, each.oldObject, each.path)
	}
	return c.git.withInput(entries.String()).do(c.root, "update-index", "-z", "--add", "--replace", "--index-info")
}

func (c checkout) clearLocks() error {
	names := append([]string{"index.lock", "HEAD.lock", "ORIG_HEAD.lock"}, sharedLocks...)
	if branch, err := c.git.run(c.root, "symbolic-ref", "HEAD"); err == nil {
		names = append(names, branch+".lock")
	}
	return c.git.clearLocksAfter(c.journal, c.root, names)
}

// wasWritten reports whether a path holds what the step puts there, or the start of that.
func (c checkout) wasWritten(s step, each change) bool {
	path := filepath.Join(c.root, each.path)
	if each.newMode == noMode || each.newMode == submoduleMode ||
		sandbox.Resolve(filepath.Dir(path)) != filepath.Dir(path) {
		return false
	}
	present, err := os.Readlink(path)
	if err != nil {
		content, err := os.ReadFile(path)
		present = string(content)
		if err != nil {
			return false
		}
	}
	whole, err := c.git.output(c.root, nil, "cat-file", "--filters", s.To+":"+each.path)
	return err == nil && strings.HasPrefix(whole, present)
}

func (c checkout) removeWithEmptyFolders(path string) error {
	err := disk.Remove(filepath.Join(c.root, path))
	for folder := filepath.Dir(path); folder != "." && syscall.Rmdir(filepath.Join(c.root, folder)) == nil; {
		folder = filepath.Dir(folder)
	}
	return err
}

func (c checkout) restoreMissing(changes []change) error {
	missing, err := c.touched(changes, "ls-files", "-z", "--deleted")
	if err != nil || len(missing) == 0 {
		return err
	}
	var paths strings.Builder
	for _, each := range missing {
		paths.WriteString(each.path + "\x00")
	}
	return c.git.withInput(paths.String()).do(c.root, "checkout-index", "-z", "--index", "--stdin")
}
