// Package sandbox has the kernel confine a command: Landlock on Linux, Seatbelt on macOS.
package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Profile is what a command may reach. It may read whatever is not hidden. All its paths are free of links.
type Profile struct {
	Hidden  []string `json:"hidden"`
	Visible []string `json:"visible"` // though they are inside a hidden folder
	Write   []string `json:"write"`
	Network bool     `json:"network"` // TCP
}

// devices are written by ordinary programs, and hold nothing.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"}

// Within reports whether a path is one of the folders, or inside one.
func Within(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
	})
}

// Hides reports whether a path cannot be read.
func (p Profile) Hides(path string) bool {
	return Within(path, p.Hidden...) && !Within(path, p.Visible...)
}

// HiddenIn is a hidden folder that lies in dir, if there is one.
func (p Profile) HiddenIn(dir string) string {
	if i := slices.IndexFunc(p.Hidden, func(hidden string) bool { return Within(hidden, dir) }); i >= 0 {
		return p.Hidden[i]
	}
	return ""
}

const maxLinks = 40

// Resolve follows every link in an absolute path, even where what it leads to does not exist yet.
func Resolve(path string) string {
	resolved, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			resolved = next
			continue
		}
		links++
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved
}
