// Package owned writes files of skep's in places that are the person's, such as a results file. What is there
// is first moved aside, unless skep wrote it and nobody has changed it since.
package owned

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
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
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return "", err
	}
	after := wire.HashOf(content)
	before, aside, err := setAside(h, path, after)
	if err == nil {
		err = disk.WriteJSON(hashesFile(h, path), written{before, after})
	}
	if err != nil {
		return aside, err
	}
	return aside, disk.Write(path, content)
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
	present, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(present) == 0 {
		return "", "", nil
	} else if err != nil {
		return "", "", err
	}
	known, _, _ := disk.ReadJSON[written](hashesFile(h, path))
	if hash := wire.HashOf(present); hash == next || slices.Contains(known[:], hash) {
		return hash, "", nil
	}
	for n := 1; aside == "" || disk.Exists(aside); n++ {
		aside = fmt.Sprintf("%s.~%d~", path, n)
	}
	if err := os.Rename(path, aside); err != nil {
		return "", "", err
	}
	return "", aside, nil
}
