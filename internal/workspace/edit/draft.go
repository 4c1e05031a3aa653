package edit

import (
	"bytes"
	"io/fs"
	"os"
	"slices"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/wire"
)

// Plan changes several files in a draft, and words the result. It is called more than once.
type Plan func(*Draft) (result string, err error)

// Draft is a view of the disk in which a plan makes its changes, before any is real.
type Draft struct{ files []*draftFile }

type draftFile struct {
	path    string // as the plan first named it
	old     original
	like    original // the file whose owner and mode it gets
	content []byte
	exists  bool
}

func (d *Draft) open(path string) (*draftFile, error) {
	target := sandbox.Resolve(path)
	if i := slices.IndexFunc(d.files, func(f *draftFile) bool { return f.old.path == target }); i >= 0 {
		return d.files[i], nil
	}
	old, err := readOriginal(target)
	if err != nil {
		return nil, err
	}
	file := &draftFile{path: path, old: old, like: old, content: old.content, exists: old.exists()}
	d.files = append(d.files, file)
	return file, nil
}

// Change transforms a file, which need not exist.
func (d *Draft) Change(path string, change Transform) (result string, err error) {
	file, err := d.open(path)
	if err != nil {
		return "", err
	}
	file.content, result, err = change(file.content, file.exists)
	file.exists = true
	return result, err
}

// Delete takes a file away, and returns what it held.
func (d *Draft) Delete(path string) (content []byte, err error) {
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return nil, wire.Invalidf("it is a link: move or delete it with a command")
	}
	file, err := d.open(path)
	if err != nil {
		return nil, err
	}
	if !file.exists {
		return nil, fs.ErrNotExist
	}
	content, file.content, file.exists = file.content, nil, false
	return content, nil
}

// Move gives a file a name that is free, and returns what it holds.
func (d *Draft) Move(from, to string) (content []byte, err error) {
	content, err = d.Delete(from)
	if err != nil {
		return nil, err
	}
	source, _ := d.open(from)
	moved, err := d.open(to)
	if err != nil {
		return nil, err
	}
	if moved.exists {
		return nil, wire.Invalidf("%s exists, and a move would replace it: delete it first, in the same patch", to)
	}
	moved.content, moved.exists, moved.like = content, true, source.like
	return content, nil
}

// draft runs a plan, and lists the files that it changes, with the deleted ones last.
func draft(plan Plan) (changes []*draftFile, result string, err error) {
	var d Draft
	result, err = plan(&d)
	if err != nil {
		return nil, "", wire.Invalidf("%w", err)
	}
	var deleted []*draftFile
	for _, file := range d.files {
		if file.exists && (!file.old.exists() || !bytes.Equal(file.content, file.old.content)) {
			changes = append(changes, file)
		} else if !file.exists && file.old.exists() {
			deleted = append(deleted, file)
		}
	}
	if len(changes)+len(deleted) == 0 {
		return nil, "", wire.Invalidf("that would change nothing")
	}
	return append(changes, deleted...), result, nil
}
