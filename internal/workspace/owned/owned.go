// Package owned writes files of skep's in places that are the person's, such as a results file. What is there
// is first moved aside, unless skep wrote it and nobody has changed it since.
package owned

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/keylock"
	"github.com/skep/skep/internal/wire"
)

// written is the hashes of what skep last put at a path, and of what it had put there before: a crash may have left
// either.
type written [2]wire.Hash

func hashesFile(h home.Home, path string) string {
	return h.Engine("written/" + string(wire.HashOf(path)))
}

// Write replaces a file, in a folder that exists. It returns where the old one is now, if that was not skep's own.
func Write(h home.Home, path string, content []byte) (aside string, err error) {
	return Stream(h, path, func(file io.Writer) error {
		_, err := file.Write(content)
		return err
	})
}

// Stream is Write for content that is too long to hold. If fill fails, the old file stays.
func Stream(h home.Home, path string, fill func(io.Writer) error) (aside string, err error) {
	// The draft's name is always the same, so that crashes leave no more than one among the person's files.
	draft := filepath.Join(filepath.Dir(path), ".skep-"+string(wire.HashOf(h.Dir, path)))
	unlock, _ := drafts.Lock(context.Background(), draft)
	defer unlock()
	defer func() { _ = disk.Remove(draft) }()
	if err := writeDraft(draft, fill); err != nil {
		return "", err
	}
	after, err := hashOfFile(draft)
	if err != nil {
		return "", err
	}
	before, aside, err := setAside(h, path, after)
	if err == nil {
		err = disk.WriteJSON(hashesFile(h, path), written{before, after})
	}
	if err == nil {
		err = os.Rename(draft, path)
	}
	return aside, cmp.Or(err, disk.Sync(filepath.Dir(path)))
}

var drafts keylock.Set[string]

func writeDraft(path string, fill func(io.Writer) error) error {
	if err := disk.Remove(path); err != nil { // An agent may have put a link there.
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	return cmp.Or(fill(buffered), buffered.Flush(), file.Sync(), file.Close())
}

func hashOfFile(path string) (wire.Hash, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if hash := wire.HashOfStream(file, info.Size()); hash != "" {
		return hash, nil
	}
	return "", fmt.Errorf("%s cannot be read", path)
}

// Remove deletes a file, or else returns where it is now.
func Remove(h home.Home, path string) (aside string, err error) {
	_, aside, err = setAside(h, path, "")
	if err != nil {
		return "", err
	}
	return aside, disk.Remove(path)
}

// setAside returns the hash of the file, if that is skep's own or the same as the next.
func setAside(h home.Home, path string, next wire.Hash) (own wire.Hash, aside string, err error) {
	present, err := hashOfFile(path)
	if errors.Is(err, fs.ErrNotExist) || present == wire.HashOf("") {
		return "", "", nil
	} else if err != nil {
		return "", "", err
	}
	known, _, _ := disk.ReadJSON[written](hashesFile(h, path))
	if present == next || slices.Contains(known[:], present) {
		return present, "", nil
	}
	for n := 1; aside == "" || disk.Exists(aside); n++ {
		aside = fmt.Sprintf("%s.~%d~", path, n)
	}
	if err := os.Rename(path, aside); err != nil {
		return "", "", err
	}
	return "", aside, nil
}
