package snapshot

import (
	"errors"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// These are the doubts of a change.
const (
	doubtAfterEnd   = "it changed while skep was not running, after the call had ended"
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
	gone := before.byName()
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
		if change.Before != change.After {
			changes = append(changes, change)
		}
	}
	for name, file := range gone {
		changes = append(changes, Change{Path: r.pathOf(name), Before: file.Version})
	}
	if !isCheckout(r.root) {
		return changes, errors.New("it deleted the git repository, so the files that it added are not known")
	}
	return changes, nil
}

func (r Repository) pathOf(name string) Path { return Path(filepath.Join(r.root, name)) }
