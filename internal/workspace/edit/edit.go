// Package edit changes files exactly once, whatever crashes, and without losing another agent's change.
package edit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Transform makes a file's new content from its old, and words the result. exists is false for a new file.
type Transform func(old []byte, exists bool) (content []byte, result string, err error)

// Intent records an edit that is about to happen, or has. If its temporary file is gone, it has.
type Intent struct {
	Temp   string `json:"temp"`
	Path   string `json:"path"`
	Result string `json:"result"` // for the model
	// Before and After are the hashes of the file's content.
	Before wire.Hash `json:"before,omitempty"`
	After  wire.Hash `json:"after,omitempty"`
}

// EffectOf is the edit that an agent makes under a key.
func EffectOf(h home.Home, agent skeptype.ID, key wire.EffectKey) Effect {
	return Effect{
		Key: key, Intent: store.FileAt[Intent](store.Work(h, agent).At("edit-" + string(key))),
		cutOff: store.CutOffOf(h, agent, key),
	}
}

// Effect is one edit, under its key. Its attempts may overlap, since one that Temporal gave up on may still run.
type Effect struct {
	Key    wire.EffectKey
	Intent store.File[Intent]
	cutOff store.CutOff
}

// FindEarlier reports whether an earlier attempt made the edit, and clears up after one that did not.
func (e Effect) FindEarlier() (intent Intent, done bool, err error) {
	intent, intended, err := e.Intent.Read()
	if !intended || !disk.Exists(filepath.Dir(intent.Temp)) {
		return intent, intended, err
	}
	folder, err := lockFolder(filepath.Dir(intent.Temp))
	if err != nil {
		return intent, false, err
	}
	defer folder.Close()
	return e.findUnderLock()
}

// findUnderLock needs the folder's lock, or it would take an attempt that is about to rename for one that died.
func (e Effect) findUnderLock() (intent Intent, done bool, err error) {
	intent, intended, err := e.Intent.Read()
	if !intended || !disk.Exists(intent.Temp) {
		return intent, intended, err
	}
	// The intent goes first, since an intent with no temporary file means done.
	if err := e.Intent.Remove(); err != nil {
		return intent, false, err
	}
	return intent, false, disk.Remove(intent.Temp)
}

// Apply writes a temporary file, records the intent, and renames. The caller has called FindEarlier.
// What is wrong with the file or the change is wire.ErrInvalid.
func (e Effect) Apply(path string, change Transform) (Intent, error) {
	target, err := resolve(path)
	if err != nil {
		return Intent{}, wire.Invalidf("%w", err)
	}
	if !disk.Exists(filepath.Dir(target)) {
		_, _, err := change(nil, false)
		if err := cmp.Or(err, e.cutOff.Check()); err != nil {
			return Intent{}, err // Failing now leaves no empty folders behind.
		}
	}
	folder, err := lockFolder(filepath.Dir(target))
	if err != nil {
		return Intent{}, wire.Invalidf("%w", err)
	}
	defer folder.Close()
	if earlier, done, err := e.findUnderLock(); done || err != nil {
		return earlier, err
	}

	intent := Intent{Path: path, Temp: e.tempBeside(target)}
	if err := stage(target, &intent, change); err != nil {
		_ = disk.Remove(intent.Temp)
		return intent, wire.Invalidf("%w", err)
	}
	if err := e.cutOff.Check(); err != nil {
		return intent, errors.Join(err, disk.Remove(intent.Temp))
	}
	// The temporary file's name must be as durable as the intent, or a power cut could make it look done.
	if err := folder.Sync(); err != nil {
		return intent, err
	}
	if err := e.Intent.Write(intent); err != nil {
		return intent, err
	}
	if err := os.Rename(intent.Temp, target); err != nil {
		_, _, undoErr := e.findUnderLock()
		return intent, errors.Join(wire.Invalidf("%w", err), undoErr)
	}
	return intent, folder.Sync()
}

func (e Effect) tempBeside(target string) string {
	return filepath.Join(filepath.Dir(target), TempPrefix+string(e.Key))
}

// Conclude reports whether an edit that was cut off was made. If it was not, no attempt makes it from now on.
//
// An attempt writes its temporary file and then checks the mark. Conclude sets the mark and then looks for that file.
// So either the attempt gives up, or Conclude waits for it.
func (e Effect) Conclude(path string) (intent Intent, done bool, err error) {
	if intent, done, err := e.FindEarlier(); done || err != nil {
		return intent, done, err
	}
	if err := e.cutOff.Record(); err != nil {
		return intent, false, err
	}
	// The temporary file is of an attempt that still runs, or of one that died before it recorded its intent.
	temp := e.tempBeside(sandbox.Resolve(path))
	if !disk.Exists(temp) {
		return e.FindEarlier()
	}
	folder, err := lockFolder(filepath.Dir(temp))
	if err != nil {
		return intent, false, err
	}
	defer folder.Close()
	intent, done, err = e.findUnderLock()
	if err != nil {
		return intent, false, err
	}
	return intent, done, disk.Remove(temp)
}

// resolve follows links, so that an edit changes the file and leaves the link a link.
func resolve(path string) (string, error) {
	if !disk.Exists(path) {
		return path, nil
	}
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s is a link to %s, which does not exist: write to that path", path, sandbox.Resolve(path))
	}
	return target, err
}

// lockFolder locks the folder because a rename replaces the file. The lock holds against other homes too.
func lockFolder(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}

// stage writes the intent's temporary file, and fills in the rest of the intent.
func stage(target string, intent *Intent, change Transform) error {
	old, err := readOriginal(target)
	if err != nil {
		return err
	}
	content, result, err := change(old.content, old.exists())
	if err != nil {
		return err
	}
	intent.Result = result + old.noteOfLinks()
	intent.Before = wire.HashOf(old.content)
	intent.After = wire.HashOf(content)
	return old.writeSuccessor(intent.Temp, content)
}
