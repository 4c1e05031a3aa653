package trust

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sys/unix"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/wire"
)

// fileHashes has the hash of each file, by its path from the item's folder.
type fileHashes map[string]wire.Hash

// differences lists the files that have changed, come or gone.
func (was fileHashes) differences(now fileHashes) []string {
	all := slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(now)))
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(name string) bool { return was[name] == now[name] })
}

// namedFiles hashes the files of the repository that the item names.
func (i Item) namedFiles(root string) fileHashes {
	files, realRoot := fileHashes{}, sandbox.Resolve(root)
	for _, name := range namesIn(i.script) {
		// A variable before a path most likely holds one of these two folders.
		paths := []string{filepath.Join(i.Folder, name.path), filepath.Join(root, name.path)}
		if filepath.IsAbs(name.path) && !name.followsVariable {
			paths = []string{filepath.Clean(name.path)}
		}
		for _, path := range paths {
			if !sandbox.Within(path, root) && !sandbox.Within(sandbox.Resolve(path), realRoot) {
				continue
			}
			if hash := hashOfCode(path); hash != "" {
				relative, _ := filepath.Rel(i.Folder, path)
				files[relative] = hash
			}
		}
	}
	return files
}

// A hook's log and a server's database change because it runs.
var dataExtensions = []string{".log", ".jsonl", ".db", ".sqlite", ".sqlite3"}

// hashOfCode is empty for what is no plain file, or only data.
func hashOfCode(path string) wire.Hash {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 && slices.Contains(dataExtensions, filepath.Ext(path)) {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return "unreadable"
	}
	defer file.Close()
	// No program can set the time of a file's last change. A recent one may not have been its last in that tick.
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil || time.Since(time.Unix(stat.Ctim.Unix())) < 2*time.Second {
		return wire.HashOfStream(file, info.Size())
	}
	version := fileVersion{path, stat.Ino, stat.Size, stat.Ctim.Nano()}
	hash, isKnown := knownHashes.Get(version)
	if !isKnown {
		hash = wire.HashOfStream(file, info.Size())
		knownHashes.Add(version, hash)
	}
	return hash
}

type fileVersion struct {
	path          string
	inode         uint64
	size, changed int64
}

// knownHashes spares every step the reading of a server's whole binary.
var knownHashes, _ = lru.New[fileVersion, wire.Hash](1000)
