package worktree

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// FilesToCopy lists the absolute paths of the ignored files that some globs match, from dir.
// A glob that matches none is wire.ErrInvalid.
func (g Git) FilesToCopy(dir string, globs []string) (files []string, err error) {
	root, rootErr := g.run(dir, "rev-parse", "--show-toplevel")
	folder, err := g.run(dir, "rev-parse", "--show-prefix")
	if err := cmp.Or(rootErr, err); err != nil {
		return nil, wire.Invalidf("cannot copy from %s: %w", dir, err)
	}
	for _, glob := range globs {
		matches, err := g.ignoredMatching(root, folder, glob)
		if err != nil {
			return nil, err
		}
		if len(matches) == 0 {
			return nil, wire.Invalidf("there is nothing to copy for %q: it matches no file in %s that git ignores. "+
				"Tracked files are in each worktree already, and others must first be committed or ignored",
				text.OneLine(glob, 200), dir)
		}
		for _, match := range matches {
			files = append(files, filepath.Join(root, match))
		}
	}
	return files, nil
}

// ignoredMatching lists, from the repository's root, the ignored files that match a glob or lie in a folder that does.
// It follows no link, so it finds nothing outside the repository.
func (g Git) ignoredMatching(root, folder, glob string) (files []string, err error) {
	pattern := path.Join(escapeGlob(folder), glob)
	if path.IsAbs(glob) || !filepath.IsLocal(pattern) || !doublestar.ValidatePattern(pattern) {
		return nil, wire.Invalidf("cannot copy %q: give a relative path or a glob, such as .env or **/.env, "+
			"that stays inside the repository", text.OneLine(glob, 200))
	}
	within := pattern
	if strings.ContainsAny(pattern, globMarks) {
		within, _ = doublestar.SplitPattern(pattern)
	}
	listed, err := g.list(root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", within)
	for _, name := range listed {
		// Git lists a repository that lies in an ignored folder as one entry.
		walkErr := filepath.WalkDir(filepath.Join(root, name), func(file string, entry fs.DirEntry, err error) error {
			file = strings.TrimPrefix(file, root+"/")
			if err == nil && !entry.IsDir() && matchesOrLiesIn(pattern, file) {
				files = append(files, file)
			}
			return err
		})
		if !errors.Is(walkErr, fs.ErrNotExist) {
			err = cmp.Or(err, walkErr)
		}
	}
	return files, err
}

const globMarks = `*?[]{}\`

func escapeGlob(literal string) string {
	var escaped strings.Builder
	for _, r := range literal {
		if strings.ContainsRune(globMarks, r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}

func matchesOrLiesIn(pattern, file string) bool {
	return pattern == "." || doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern+"/**", file)
}

// CopyIgnored brings the worktree's Copy from the person's checkout. It replaces nothing.
// mayCopy, unless it is nil, is asked about each file.
func (t Tree) CopyIgnored(mayCopy func(path string) bool) error {
	if len(t.Copy) == 0 {
		return nil
	}
	files, err := t.git.FilesToCopy(t.repository, t.Copy)
	root, rootErr := t.git.run(t.repository, "rev-parse", "--show-toplevel")
	if err := cmp.Or(err, rootErr); err != nil {
		return err
	}
	if i := slices.IndexFunc(files, func(file string) bool { return mayCopy != nil && !mayCopy(file) }); i >= 0 {
		return wire.Invalidf("%s was not copied, since this session may not read it", files[i])
	}
	// Neither root lets a link lead out of it.
	from, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenRoot(t.Path)
	if err != nil {
		return err
	}
	defer to.Close()
	for _, file := range files {
		if err := copyFile(from, to, strings.TrimPrefix(file, root+"/")); err != nil {
			return err
		}
	}
	return nil
}

// copyFile copies a link as a link, and a file whole or not at all. Sockets and pipes hold nothing to copy.
func copyFile(from, to *os.Root, name string) error {
	if _, err := to.Lstat(name); err == nil {
		return nil
	}
	info, err := from.Lstat(name)
	if err := cmp.Or(err, to.MkdirAll(path.Dir(name), 0o777)); err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := from.Readlink(name)
		if err != nil {
			return err
		}
		return to.Symlink(target, name)
	}
	if !info.Mode().IsRegular() {
		return nil
	}
	source, err := from.Open(name)
	if err != nil {
		return err
	}
	defer source.Close()
	draft := path.Join(path.Dir(name), ".skep-copying")
	_ = to.Remove(draft) // A crash may have left one.
	copied, err := to.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	if err := errors.Join(err, copied.Close()); err != nil {
		return err
	}
	return to.Rename(draft, name)
}
