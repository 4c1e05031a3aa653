package snapshot

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/skep/skep/internal/sys/disk"
)

// A project past one of these limits is not scanned.
const (
	maxFiles = 100_000
	maxBytes = 1 << 30
)

var errTooLarge = fmt.Errorf("the project has over %d files or %d GB that git does not ignore", maxFiles, maxBytes>>30)

// clockSlack is how coarse a file system's times may be.
const clockSlack = 2 * time.Second

// scan is all the files of a project at one time.
type scan struct {
	Began   time.Time
	Files   []scannedFile // in the order of their names
	Ignored ignoredSet
}

type scannedFile struct {
	Name    string // from the project's root
	Stat    fileStat
	Version Version
}

func readScan(path string) (s scan, _ error) {
	encoded, err := os.ReadFile(path)
	if err != nil {
		return s, err
	}
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&s); err != nil {
		return scan{}, err
	}
	return s, nil
}

func (s scan) write(path string) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(s); err != nil {
		return err
	}
	return disk.WriteUnsynced(path, encoded.Bytes())
}

func (s scan) byName() map[string]scannedFile {
	files := make(map[string]scannedFile, len(s.Files))
	for _, file := range s.Files {
		files[file.Name] = file
	}
	return files
}

// scanner makes one scan.
type scanner struct {
	Repository
	scan
	folders     folders
	withIgnored bool
}

// takeScan stores the content of all that git does not ignore. It reads only the files that differ from an earlier scan.
// With followsUp, it is the second of a pair: it also looks at the earlier one's files that are ignored by now.
func (r Repository) takeScan(earlier scan, followsUp bool) (scan, error) {
	s := scanner{Repository: r, scan: scan{Began: time.Now()}, folders: r.folders(), withIgnored: !followsUp}
	var also []string
	if followsUp {
		for _, file := range earlier.Files {
			also = append(also, file.Name)
		}
	}
	if err := s.addCheckout("", also); err != nil {
		return scan{}, err
	}
	slices.SortFunc(s.Files, func(a, b scannedFile) int { return strings.Compare(a.Name, b.Name) })
	s.Files = slices.CompactFunc(s.Files, func(a, b scannedFile) bool { return a.Name == b.Name })
	slices.Sort(s.Ignored)
	size := int64(0)
	for _, file := range s.Files {
		if file.Stat.Size <= maxFileBytes {
			size += file.Stat.Size
		}
	}
	if size > maxBytes {
		return scan{}, errTooLarge
	}
	return s.scan, s.readChanged(earlier)
}

// addCheckout adds the files of the project's repository, or of one that is nested in it.
func (s *scanner) addCheckout(folder string, also []string) error {
	listed, err := s.list(folder, s.withIgnored)
	if err != nil {
		return err
	}
	names := slices.Compact(slices.Sorted(slices.Values(append(listed.files, also...))))
	if len(s.Files)+len(names) > maxFiles {
		return errTooLarge
	}
	s.Ignored = append(s.Ignored, listed.ignored...)
	names = slices.DeleteFunc(names, func(name string) bool { return !s.folders.mayHold(name) })
	stats, areFolders := make([]fileStat, len(names)), make([]bool, len(names))
	_ = inParallel(len(names), func(i int) error {
		stats[i], areFolders[i] = statOf(s.root + "/" + names[i])
		return nil
	})
	s.Files = slices.Grow(s.Files, len(names))
	for i, name := range names {
		if stats[i] != (fileStat{}) {
			s.Files = append(s.Files, scannedFile{Name: name, Stat: stats[i]})
		} else if areFolders[i] && isCheckout(filepath.Join(s.root, name)) {
			if err := s.addCheckout(name+"/", nil); errors.Is(err, errTooLarge) {
				return err
			} else if err != nil { // One that git cannot read is as good as ignored.
				s.Ignored = append(s.Ignored, name+"/")
			}
		}
	}
	return nil
}

func (s *scanner) readChanged(earlier scan) error {
	known := earlier.byName()
	// A file that changed just as it was last read may have changed again, and kept its times.
	settled := earlier.Began.Add(-clockSlack).UnixNano()
	return inParallel(len(s.Files), func(i int) (err error) {
		file := &s.Files[i]
		if old := known[file.Name]; old.Stat == file.Stat && old.Stat.Changed < settled {
			file.Version = old.Version
			return nil
		}
		file.Version, err = s.keep(file.Stat.read(s.root + "/" + file.Name))
		return err
	})
}

// inParallel calls do for each index below count.
func inParallel(count int, do func(int) error) error {
	var group errgroup.Group
	workers := min(runtime.GOMAXPROCS(0), 8)
	for first := range workers {
		group.Go(func() (err error) {
			for i := first; i < count && err == nil; i += workers {
				err = do(i)
			}
			return err
		})
	}
	return group.Wait()
}
