// Package archive copies a home into a tar file, from which it can be restored with tar alone.
package archive

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
)

// transient matches what belongs to running processes, or would be made again.
var transient = regexp.MustCompile(
	`^(backups|engine/(commands|frozen|state\.json|ui\..*|.*\.log|.*\.lock|.*-shm)|files/[^/]+/tmp|host/[^/]+/events\.jsonl)$`)

// Name is the path for a backup that is made now.
func Name(h home.Home, reason string) string {
	return filepath.Join(h.Backups(), time.Now().UTC().Format("20060102-150405.000")+"-"+reason+".tar")
}

// Home writes an owner-only archive, whole or not at all, to a path that is free.
// Nothing may be writing the home's databases.
// It leaves out what agents have made unreadable, and returns a warning for each.
func Home(ctx context.Context, h home.Home, path string) (warnings []string, err error) {
	if disk.Exists(path) {
		return nil, wire.Invalidf("%s exists: name a new file", path)
	}
	if err := disk.MakeDir(filepath.Dir(path)); err != nil {
		return nil, err
	}
	// A home makes one backup at a time, so under this name each clears away what a killed one left.
	partial := filepath.Join(filepath.Dir(path), ".skep-backup-"+string(wire.HashOf(h.Dir)))
	_ = disk.Remove(partial)
	file, err := os.OpenFile(partial, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = disk.Remove(file.Name()) }()
	buffered := bufio.NewWriter(file)
	writer, root := tar.NewWriter(buffered), os.DirFS(h.Dir)
	err = fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch skip := transient.MatchString(name) || filepath.Base(name) == filepath.Base(file.Name()); {
		case err == nil && skip && entry.IsDir():
			return fs.SkipDir
		case err == nil && !skip:
			err = add(writer, root, name)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // Commands go on during a backup, and may remove their files.
		}
		if errors.Is(err, fs.ErrPermission) && strings.HasPrefix(name, "files/") {
			warnings = append(warnings, fmt.Sprintf("%s cannot be read, and is not in the backup.",
				filepath.Join(h.Dir, name)))
			err = nil
		}
		return cmp.Or(err, ctx.Err())
	})
	err = errors.Join(err, writer.Close(), buffered.Flush(), file.Sync(), file.Close())
	if err != nil {
		return nil, err
	}
	return warnings, cmp.Or(os.Rename(partial, path), disk.Sync(filepath.Dir(path)))
}

func add(writer *tar.Writer, root fs.FS, name string) error {
	info, err := fs.Lstat(root, name)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Typeflag: tar.TypeDir}
	switch {
	case info.IsDir():
		return writer.WriteHeader(header)
	case info.Mode().Type() == fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = fs.ReadLink(root, name)
		return cmp.Or(err, writer.WriteHeader(header))
	case !info.Mode().IsRegular():
		return nil
	}
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err = file.Stat()
	if err != nil { // The size must be that of the open file, since a rename may have replaced the path.
		return err
	}
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	err = writer.WriteHeader(header)
	if err == nil {
		_, err = io.CopyN(writer, file, header.Size)
	}
	return err
}
