package worktree

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
)

// made records what copying, set-up and checks have left in a worktree. None of that is the agent's work, so it is
// never committed, and is no reason to keep the worktree.
type made struct {
	// Recipe names the copying and set-up that have succeeded.
	Recipe wire.Hash `json:"recipe,omitempty"`
	// Loose has the files that git ignores, and those inside submodules.
	Loose map[string]stamp `json:"loose,omitempty"`
	// Changes has what set-up did to the files that git would commit.
	Changes map[string]versions `json:"changes,omitempty"`
	// Uncommitted has the files that the last commit left out for that reason.
	Uncommitted map[string]stamp `json:"uncommitted,omitempty"`
	// Pending is the set-up or check that has begun, and whose files are not on record yet.
	Pending *pendingStep `json:"pending,omitempty"`
}

// stamp changes whenever a file does. It is empty for a file that is not there.
type stamp string

// versions is a file before and after, each as "MODE OBJECT".
type versions struct {
	Before string `json:"before"`
	After  string `json:"after"`
}

type pendingStep struct {
	Key wire.EffectKey `json:"key"`
	// Own lists the loose files that were the agent's when the step began. They stay so, even if the step changes them.
	Own []string `json:"own,omitempty"`
	// Tree has all that git would have committed then. A check has none, since Restore takes such changes back.
	Tree string `json:"tree,omitempty"`
}

const madeSuffix = ".made"

func (t Tree) readMade() (made, error) {
	record, _, err := disk.ReadJSON[made](t.Path + madeSuffix)
	return record, disk.IgnoreDamage(err) // With no record, all that is there counts as the agent's.
}

func (t Tree) writeMade(record made) error { return disk.WriteJSON(t.Path+madeSuffix, record) }

func (t Tree) stampOf(path string) stamp {
	info, err := os.Lstat(filepath.Join(t.Path, path))
	if err != nil {
		return ""
	}
	return stamp(fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano()))
}

// isAsIn reports whether a file is among some that were stamped, and has not changed since.
func (t Tree) isAsIn(stamps map[string]stamp, path string) bool {
	then, listed := stamps[path]
	return listed && then == t.stampOf(path)
}

func (t Tree) stampAll(paths []string) map[string]stamp {
	stamps := map[string]stamp{}
	for _, path := range paths {
		stamps[path] = t.stampOf(path)
	}
	return stamps
}

// looseFilesNotIn lists the files that no commit of the repository could hold, but for those that are as stamped.
func (t Tree) looseFilesNotIn(stamps map[string]stamp) ([]string, error) {
	paths, err := t.git.list(t.Path, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
	for _, submodule := range t.git.checkedOutSubmodules(t.Path) {
		inside, listErr := t.git.list(filepath.Join(t.Path, submodule), "ls-files", "-z", "--others", "--modified")
		err = cmp.Or(err, listErr)
		for _, path := range inside {
			paths = append(paths, submodule+"/"+path)
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return t.isAsIn(stamps, path) }), err
}

// beginStep notes what is the agent's, before a set-up or a check adds to it. tree is empty for a check.
func (t Tree) beginStep(record made, key wire.EffectKey, tree string) error {
	own, err := t.looseFilesNotIn(record.Loose)
	if err != nil {
		return err
	}
	record.Pending = &pendingStep{Key: key, Own: own, Tree: tree}
	return t.writeMade(record)
}

// endStep puts on record what the pending step has made, if there is one.
func (t Tree) endStep(record made) error {
	pending := record.Pending
	if pending == nil {
		return nil
	}
	loose, err := t.looseFilesNotIn(nil)
	if err != nil {
		return err
	}
	stamps := t.stampAll(loose)
	for _, path := range pending.Own {
		delete(stamps, path)
	}
	maps.DeleteFunc(record.Loose, func(path string, _ stamp) bool { return !t.isAsIn(record.Loose, path) })
	maps.Copy(stamps, record.Loose) // Git may no longer ignore some of these.
	record.Loose, record.Pending = stamps, nil
	if pending.Tree != "" {
		record.Changes, err = t.addChangesSince(pending.Tree, record.Changes)
		if err != nil {
			return err
		}
	}
	return t.writeMade(record)
}

func (t Tree) addChangesSince(before string, earlier map[string]versions) (map[string]versions, error) {
	after, err := t.writeWholeTree()
	if err != nil {
		return nil, err
	}
	changes, err := t.git.changes(t.Path, step{From: before, To: after})
	all := map[string]versions{}
	maps.Copy(all, earlier)
	for _, each := range changes {
		file := versions{Before: each.oldMode + " " + each.oldObject, After: each.newMode + " " + each.newObject}
		if first := all[each.path]; first.After == file.Before {
			file.Before = first.Before
		}
		all[each.path] = file
	}
	return all, err
}

// writeWholeTree stores all that git would commit now, and leaves the worktree's own index alone.
func (t Tree) writeWholeTree() (tree string, err error) {
	paths, err := t.git.paths(t.Path, "index", "skep-setup")
	if err != nil {
		return "", err
	}
	index := paths[1]
	defer func() { _ = disk.Remove(index) }()
	err = inOrder(
		func() error { return copyIndex(paths[0], index) },
		func() error { return t.withIndex(index, "add", "--all") },
	)
	if err != nil {
		return "", err
	}
	tree, err = t.git.output(t.Path, []string{"GIT_INDEX_FILE=" + index}, "write-tree")
	return strings.TrimSpace(tree), err
}

// unstage takes all that is on record out of the index.
func (t Tree) unstage(record made) error {
	if len(record.Loose)+len(record.Changes) == 0 {
		return nil
	}
	staged, err := t.git.staged(t.Path)
	if err != nil {
		return err
	}
	var entries strings.Builder
	for path, version := range staged {
		if t.isAsIn(record.Loose, path) { // The agent has added it by force, or has had git stop ignoring it.
			fmt.Fprintf(&entries, "%s %s\t%s\x00", noMode, strings.Fields(version)[1], path)
		}
	}
	for path, file := range record.Changes {
		if version, isThere := staged[path]; version == file.After || !isThere && strings.HasPrefix(file.After, noMode) {
			fmt.Fprintf(&entries, "%s\t%s\x00", file.Before, path)
		} else if isThere {
			fmt.Fprintf(&entries, "%s\t%s\x00", t.withoutChange(file, version), path)
		}
	}
	return t.git.withInput(entries.String()).do(t.Path, "update-index", "-z", "--add", "--replace", "--index-info")
}

// withoutChange takes a set-up's change out of a file that the agent has changed too.
// Where the two cannot be told apart, the file is the agent's.
func (t Tree) withoutChange(change versions, staged string) string {
	var files []string
	for _, version := range []string{staged, change.After, change.Before} {
		name, err := t.git.run(t.Path, "unpack-file", strings.Fields(version)[1])
		if err != nil {
			return staged
		}
		defer func() { _ = disk.Remove(filepath.Join(t.Path, name)) }()
		files = append(files, name)
	}
	if t.git.do(t.Path, append([]string{"merge-file"}, files...)...) != nil {
		return staged
	}
	object, err := t.git.run(t.Path, "hash-object", "-w", "--no-filters", files[0])
	if err != nil {
		return staged
	}
	return strings.Fields(staged)[0] + " " + object
}

// noteUncommitted remembers what a commit has left out, so that a later change to those files can be told from it.
func (t Tree) noteUncommitted(record made) error {
	if len(record.Loose)+len(record.Changes) == 0 {
		return nil
	}
	paths, err := t.git.changedPaths(t.Path, "--ignore-submodules=all")
	if err != nil || len(paths)+len(record.Uncommitted) == 0 {
		return err
	}
	record.Uncommitted = t.stampAll(paths)
	return t.writeMade(record)
}
