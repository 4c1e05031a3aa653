package walk

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"

	"github.com/skep/skep/internal/sys/text"
)

// rules is the ignore files that apply in one folder. Those of other branches are left out, so that a repository
// with thousands of them costs no more for each path.
type rules struct {
	root    string
	files   []ignoreFile
	matcher *gitignore.Matcher // nil while there are no files
}

type ignoreFile struct {
	folder   string // from the root
	patterns []byte
}

const maxIgnoreBytes = 1 << 20

// with adds the rules of a file, which apply under dir.
func (r rules) with(dir, path string) rules {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return r
	}
	file, err := os.Open(path)
	if err != nil {
		return r
	}
	defer file.Close()
	patterns, _ := io.ReadAll(io.LimitReader(text.Reader(file), maxIgnoreBytes))
	r.files = append(slices.Clip(r.files), ignoreFile{folder: r.relative(dir), patterns: patterns})
	r.matcher = gitignore.New("")
	for _, each := range r.files {
		r.matcher.AddPatterns(each.patterns, each.folder)
	}
	return r
}

func (r rules) relative(path string) string {
	return strings.TrimPrefix(strings.TrimPrefix(path, r.root), "/")
}

func (r rules) ignore(path string, isDir bool) bool {
	return r.matcher != nil && r.matcher.MatchPath(r.relative(path), isDir)
}

func (r rules) ignoreIn(dir string, entry fs.DirEntry) bool {
	return r.matcher != nil && r.ignore(dir+"/"+entry.Name(), entry.IsDir())
}

// inherited is what the folders above dir, up to its repository's root, ignore in it.
func inherited(dir string) rules {
	lineage := FoldersFromRoot(filepath.Clean(dir))
	root := lineage[0]
	above := rules{root: root}.with(root, filepath.Join(root, ".git", "info", "exclude"))
	for i, parent := range lineage[:len(lineage)-1] {
		above = above.with(parent, filepath.Join(parent, ".gitignore"))
		if above.ignore(lineage[i+1], true) {
			return rules{root: root} // Whoever names an ignored folder wants to see into it.
		}
	}
	return above
}
