package sheet

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/skep/skep/internal/disk"
	"github.com/skep/skep/internal/home"
	"github.com/skep/skep/internal/wire"
)

// written is the hashes of what skep last put at a path, and of what was there before: a crash may have left either.
type written [2]wire.Hash

// Replace writes results to a file. What is there is first moved aside, unless skep wrote it and nobody has changed it since.
func Replace(h home.Home, path string, content []byte) (aside string, err error) {
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return "", err
	}
	note := h.Engine("results/" + string(wire.HashOf(path)))
	own, _, _ := disk.ReadJSON[written](note)
	present, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	before, after := wire.HashOf(present), wire.HashOf(content)
	if before == after && err == nil {
		return "", nil
	}
	if len(present) > 0 && !slices.Contains(own[:], before) {
		for n := 1; aside == "" || disk.Exists(aside); n++ {
			aside = fmt.Sprintf("%s.~%d~", path, n)
		}
		if err := os.Rename(path, aside); err != nil {
			return "", err
		}
	}
	if err := disk.WriteJSON(note, written{before, after}); err != nil {
		return aside, err
	}
	return aside, disk.Write(path, content)
}
