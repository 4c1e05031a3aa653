package home

import (
	"errors"
	"io/fs"
	"os"
)

// Watcher notices when a home is moved or deleted. Its zero value notices nothing.
type Watcher struct {
	dir   string
	first fs.FileInfo
}

// Watch remembers which folder the home is now.
func (h Home) Watch() Watcher {
	first, _ := os.Stat(h.Dir)
	return Watcher{dir: h.Dir, first: first}
}

// InPlace reports whether the home is still that folder.
func (w Watcher) InPlace() bool {
	now, err := os.Stat(w.dir)
	return w.dir == "" || !errors.Is(err, fs.ErrNotExist) && (err != nil || os.SameFile(w.first, now))
}

// BlockIfGone never returns once the home has been moved or deleted. The databases are still open, and
// whatever this process told them now would be wrong at the new place. Its engine is about to stop.
func (w Watcher) BlockIfGone() {
	if !w.InPlace() {
		select {}
	}
}
