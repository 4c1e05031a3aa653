package snapshot

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// These are the doubts of a change.
const (
	doubtAfterEnd   = "it changed while skep was not running, so that may not have been the call's doing"
	doubtMovedIn    = "it is older than the call, so it may have been moved here and be the only copy"
	doubtWasIgnored = "git ignored it before, so what it held is not known"
)

// lastChanged is when a file last changed, or for one that is gone, its nearest folder.
func lastChanged(file Path) time.Time {
	var found unix.Stat_t
	for path := string(file); unix.Lstat(path, &found) != nil && path != "/"; {
		path = filepath.Dir(path)
	}
	return time.Unix(0, found.Ctim.Nano())
}

func (r Repository) compareFiles(watched []Change) (changes []Change, err error) {
	for _, change := range watched {
		if change.After, err = r.keep(current(change.Path)); err != nil {
			return nil, err
		}
		if change.After != change.Before {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

func (r Repository) scanAfter(span Span) (changes []Change, _ error) {
	before, err := readScan(r.spanFile(span.Owner, span.Key, beforeSuffix))
	if err != nil {
		return nil, errors.New("the snapshot from before it is damaged")
	}
	after, err := r.takeScan(before, true)
	if err != nil {
		return nil, err
	}
	gone, isOnlyCopy := before.byName(), onlyCopies(before, after)
	for _, file := range after.Files {
		change := Change{Path: r.pathOf(file.Name), Before: gone[file.Name].Version, After: file.Version}
		delete(gone, file.Name)
		// A file that has only stopped being ignored looks new, and an undo would delete it.
		if !change.Before.Exists() && before.Ignored.has(file.Name) {
			change.Doubt = doubtWasIgnored
			if file.Stat.Changed < before.Began.Add(-clockSlack).UnixNano() {
				continue
			}
		}
		if change.Before == change.After {
			continue
		}
		if change.Doubt == "" && isOnlyCopy(file) {
			change.Doubt = doubtMovedIn
		}
		changes = append(changes, change)
	}
	for name, file := range gone {
		changes = append(changes, Change{Path: r.pathOf(name), Before: file.Version})
	}
	if !isCheckout(r.root) {
		return changes, errors.New("it deleted the git repository, so the files that it added are not known")
	}
	return changes, nil
}

// onlyCopies makes the test for a changed file whose content an undo would leave nowhere. Such a file has come from
// outside the project or from an ignored path. Or it has only had the case of its name changed, on a disk where its old
// name still finds it.
func onlyCopies(before, after scan) func(scannedFile) bool {
	held := sync.OnceValue(func() map[objectID]bool {
		objects := make(map[objectID]bool, len(before.Files))
		for _, file := range before.Files {
			objects[file.Version.Object] = true
		}
		return objects
	})
	names := sync.OnceValue(func() map[uint64][]string {
		byInode := make(map[uint64][]string, len(after.Files))
		for _, file := range after.Files {
			byInode[file.Stat.Inode] = append(byInode[file.Stat.Inode], file.Name)
		}
		return byInode
	})
	return func(file scannedFile) bool {
		isOld := file.Stat.Modified < before.Began.Add(-clockSlack).UnixNano()
		return isOld && !held()[file.Version.Object] || slices.ContainsFunc(names()[file.Stat.Inode], func(other string) bool {
			return other != file.Name && strings.EqualFold(other, file.Name)
		})
	}
}

func (r Repository) pathOf(name string) Path { return Path(filepath.Join(r.root, name)) }
