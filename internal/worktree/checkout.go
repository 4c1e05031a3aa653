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

	"github.com/skep/skep/internal/disk"
	"github.com/skep/skep/internal/sandbox"
	"github.com/skep/skep/internal/text"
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
	path, oldMode, oldObject, newMode string
}

const noMode = "000000"

func (c checkout) changes(s step) (changes []change, err error) {
	fields, err := c.git.list(c.root, "diff-tree", "-r", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none", s.From, s.To)
	for pair := range slices.Chunk(fields, 2) {
		about := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		changes = append(changes, change{path: pair[1], oldMode: about[0], newMode: about[1], oldObject: about[2]})
	}
	return changes, err
}

// advance takes a step, or leaves the checkout as it was.
func (c checkout) advance(s step) error {
	changes, err := c.changes(s)
	if err != nil {
		return err
	}
	if path := c.firstInTheWay(changes); path != "" {
		return fmt.Errorf("it would replace %s, which git does not track here: move that away, or take it out of the branch", text.Line(path, 200))
	}
	if err := disk.WriteJSON(c.journal, s); err != nil {
		return err
	}
	if err := c.git.do(c.root, "merge", "--quiet", "--ff-only", "--no-squash", "--no-overwrite-ignore", s.To); err != nil {
		return errors.Join(err, c.undoInterrupted())
	}
	return disk.Remove(c.journal)
}

// firstInTheWay finds an untracked or ignored file, or a folder with one, where a step would put something.
// With none, whatever is later found at such a path was put there by the step.
func (c checkout) firstInTheWay(changes []change) string {
	removed := map[string]bool{}
	for _, each := range changes {
		removed[strings.ToLower(each.path)] = removed[strings.ToLower(each.path)] || each.newMode == noMode // some disks ignore case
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
			if others, err := c.git.run(c.root, "ls-files", "--others", "--directory", "--no-empty-directory", "--", path); others != "" || err != nil {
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
	changes, err := c.changes(s)
	if err != nil {
		return err
	}
	var entries strings.Builder
	for _, each := range changes {
		if c.wasWritten(s, each) {
			err = errors.Join(err, c.removeWithEmptyFolders(each.path))
		}
		fmt.Fprintf(&entries, "%s %s\t%s\x00", each.oldMode, each.oldObject, each.path)
	}
	if err == nil {
		err = c.git.reading(entries.String()).do(c.root, "update-index", "-z", "--add", "--replace", "--index-info")
	}
	if err == nil {
		err = c.restoreMissing(changes)
	}
	if err != nil {
		return err
	}
	return disk.Remove(c.journal)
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
	if each.newMode == noMode || each.newMode == submoduleMode || sandbox.Resolve(filepath.Dir(path)) != filepath.Dir(path) {
		return false
	}
	present, err := os.Readlink(path)
	if err != nil {
		content, err := os.ReadFile(path)
		if present = string(content); err != nil {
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
	var missing strings.Builder
	for _, each := range changes {
		if each.oldMode != noMode && !disk.Exists(filepath.Join(c.root, each.path)) {
			missing.WriteString(each.path + "\x00")
		}
	}
	if err := c.git.reading(missing.String()).do(c.root, "checkout-index", "-z", "--stdin"); err != nil {
		return err
	}
	_ = c.git.do(c.root, "update-index", "-q", "--refresh") // it fails for a file that the person has changed
	return nil
}
