package edit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Batch is one change to several files, under its key. Once its record is written, it is finished whatever crashes.
type Batch struct {
	key    wire.EffectKey
	record store.File[BatchRecord]
	cutOff store.CutOff
}

// BatchOf is the batch that an agent makes under a key.
func BatchOf(h home.Home, agent skeptype.ID, key wire.EffectKey) Batch {
	return Batch{
		key: key, record: store.FileAt[BatchRecord](store.Work(h, agent).At("batch-" + string(key))),
		cutOff: store.CutOffOf(h, agent, key),
	}
}

// BatchRecord lists the steps of a batch. A step is done once its temporary file is gone.
type BatchRecord struct {
	Steps  []Step `json:"steps"`
	Result string `json:"result"` // for the model
	// Skipped has the files that were left as they were after all, and Cause says why.
	Skipped []string `json:"skipped,omitempty"`
	Cause   string   `json:"cause,omitempty"`
}

// Step changes or deletes one file. Before is empty for a file that is new, and After for one that is deleted.
type Step struct {
	Intent
	Target string `json:"target"` // Path, with its links followed
}

// Apply makes a plan's changes, all or none. paths has every file that the plan may touch.
// The caller has called FindEarlier. What is wrong with a file or the plan is wire.ErrInvalid.
func (b Batch) Apply(paths []string, plan Plan) (BatchRecord, error) {
	_, _, err := draft(plan)
	if err := cmp.Or(err, b.cutOff.Check()); err != nil {
		// Failing now leaves no empty folders behind. The plan also fails if another attempt has just carried it out.
		if record, done, findErr := b.FindEarlier(); done || findErr != nil {
			return record, findErr
		}
		return BatchRecord{}, err
	}
	folders, err := lockFolders(paths)
	defer folders.close()
	if err != nil {
		return BatchRecord{}, wire.Invalidf("%w", err)
	}
	// After a freeze, an attempt that Temporal gave up on may have held the locks.
	if record, recorded, err := b.record.Read(); err != nil {
		return record, err
	} else if recorded {
		return b.finish(record, folders)
	}
	record, err := b.stage(plan)
	if err != nil {
		b.removeTemps(paths)
		return record, wire.Invalidf("%w", err)
	}
	if err := b.cutOff.Check(); err != nil {
		b.removeTemps(paths)
		return record, err
	}
	if err := folders.sync(); err != nil {
		return record, err
	}
	if err := b.record.Write(record); err != nil {
		return record, err
	}
	return b.finish(record, folders)
}

// FindEarlier reports whether an earlier attempt recorded the batch, and finishes it if so.
func (b Batch) FindEarlier() (record BatchRecord, done bool, err error) {
	record, recorded, err := b.record.Read()
	if !recorded {
		return record, false, err
	}
	var left []string
	for _, step := range record.Steps {
		if disk.Exists(step.Temp) {
			left = append(left, step.Target)
		}
	}
	folders, err := lockFolders(left)
	defer folders.close()
	if err != nil {
		return record, false, err
	}
	// Another attempt may have finished it meanwhile, and noted the files that it had to leave.
	record, err = b.record.Require()
	if err != nil {
		return record, false, err
	}
	record, err = b.finish(record, folders)
	return record, true, err
}

// Conclude reports whether a batch that was cut off was recorded, and finishes it if so. If it was not, no attempt
// makes it from now on, for the same reason as in Effect.Conclude.
func (b Batch) Conclude(paths []string) (record BatchRecord, done bool, err error) {
	if record, done, err := b.FindEarlier(); done || err != nil {
		return record, done, err
	}
	if err := b.cutOff.Record(); err != nil {
		return record, false, err
	}
	if err := b.clearUnrecorded(paths); err != nil {
		return record, false, err
	}
	return b.FindEarlier()
}

// clearUnrecorded waits for an attempt that has written temporary files, and removes them if it recorded nothing.
func (b Batch) clearUnrecorded(paths []string) error {
	staged := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !disk.Exists(b.tempBeside(sandbox.Resolve(path)))
	})
	folders, err := lockFolders(staged)
	defer folders.close()
	if err != nil {
		return err
	}
	recorded, err := b.record.Exists()
	if err == nil && !recorded {
		b.removeTemps(staged)
	}
	return err
}

func (b Batch) removeTemps(paths []string) {
	for _, path := range paths {
		_ = disk.Remove(b.tempBeside(sandbox.Resolve(path)))
	}
}

func (b Batch) tempBeside(target string) string {
	return filepath.Join(filepath.Dir(target), fmt.Sprintf("%s%s-%.8s", TempPrefix, b.key, wire.HashOf(filepath.Base(target))))
}

// stage writes a temporary file for each step. That of a deletion is empty.
func (b Batch) stage(plan Plan) (record BatchRecord, err error) {
	changes, result, err := draft(plan)
	if err != nil {
		return record, err
	}
	record.Result = result
	for _, change := range changes {
		step := Step{Intent: Intent{Path: change.path, Temp: b.tempBeside(change.old.path)}, Target: change.old.path}
		if change.old.exists() {
			step.Before = wire.HashOf(change.old.content)
		}
		if change.exists {
			step.After = wire.HashOf(change.content)
			record.Result += change.like.noteOfLinks()
		}
		if err := change.like.writeSuccessor(step.Temp, change.content); err != nil {
			return record, err
		}
		record.Steps = append(record.Steps, step)
	}
	return record, nil
}

// finish makes the steps that are left, unless someone has changed one of their files, as they may have while skep
// was down.
func (b Batch) finish(record BatchRecord, folders lockedFolders) (BatchRecord, error) {
	left := slices.DeleteFunc(slices.Clone(record.Steps), func(step Step) bool { return !disk.Exists(step.Temp) })
	if record.Cause == "" {
		var cause error
		if left, cause = takeAll(left); cause != nil {
			record.Cause = cause.Error()
			for _, step := range left {
				record.Skipped = append(record.Skipped, step.Path)
			}
			if err := b.record.Write(record); err != nil {
				return record, err
			}
		}
	}
	for _, step := range left {
		_ = disk.Remove(step.Temp)
	}
	return record, folders.sync()
}

// takeAll returns the steps that it could not make.
func takeAll(steps []Step) (left []Step, _ error) {
	for _, step := range steps {
		if Fingerprint(step.Target) != step.Before && (step.After != "" || disk.Exists(step.Target)) {
			return steps, fmt.Errorf("someone else changed %s meanwhile", step.Path)
		}
	}
	for i, step := range steps {
		if err := step.take(); err != nil {
			return steps[i:], err
		}
	}
	return nil, nil
}

func (s Step) take() error {
	if s.After != "" {
		return os.Rename(s.Temp, s.Target)
	}
	if err := disk.Remove(s.Target); err != nil {
		return err
	}
	return disk.Remove(s.Temp)
}

type lockedFolders []*os.File

// lockFolders locks the folders of files in one order, so that two batches cannot wait for each other.
func lockFolders(paths []string) (locked lockedFolders, err error) {
	dirs := map[string]bool{}
	for _, path := range paths {
		dirs[filepath.Dir(sandbox.Resolve(path))] = true
	}
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		if locked.has(dir) { // On some disks two spellings name one folder, and a second lock would wait for ever.
			continue
		}
		folder, err := lockFolder(dir)
		if err != nil {
			return locked, err
		}
		locked = append(locked, folder)
	}
	return locked, nil
}

func (l lockedFolders) has(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && slices.ContainsFunc(l, func(folder *os.File) bool {
		own, err := folder.Stat()
		return err == nil && os.SameFile(own, info)
	})
}

func (l lockedFolders) sync() (err error) {
	for _, folder := range l {
		err = errors.Join(err, folder.Sync())
	}
	return err
}

func (l lockedFolders) close() {
	for _, folder := range l {
		_ = folder.Close()
	}
}
