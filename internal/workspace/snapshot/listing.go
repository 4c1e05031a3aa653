package snapshot

import (
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/sys/walk"
	"github.com/skep/skep/internal/workspace/edit"
)

// listing is what git says of a project's files. Its names are from the project's root.
type listing struct {
	files   []string
	ignored ignoredSet
}

// ignoredSet has files, and folders with a slash, in order.
type ignoredSet []string

func (s ignoredSet) has(name string) bool {
	_, found := slices.BinarySearch(s, name)
	for folder := path.Dir(name); !found && folder != "." && folder != "/"; folder = path.Dir(folder) {
		_, found = slices.BinarySearch(s, folder+"/")
	}
	return found
}

// list asks git about the checkout in a folder of the project.
func (r Repository) list(folder string, withIgnored bool) (found listing, _ error) {
	checkout := filepath.Join(r.root, folder)
	if !isCheckout(checkout) {
		return found, nil // A command has deleted the repository.
	}
	var ignoredErr error
	var both sync.WaitGroup
	if withIgnored {
		both.Go(func() { found.ignored, ignoredErr = r.git.Ignored(checkout) })
	}
	files, err := r.git.Unignored(checkout)
	both.Wait()
	for i, name := range found.ignored {
		found.ignored[i] = folder + name
	}
	for _, name := range files {
		found.files = append(found.files, folder+strings.TrimSuffix(name, "/"))
	}
	return found, cmp.Or(err, ignoredErr)
}

// folders knows which of a project's folders may be entered. Git lists a tracked file even behind a link.
type folders struct {
	root, home string
	known      map[string]bool
}

func (r Repository) folders() folders {
	return folders{root: r.root, home: sandbox.Resolve(r.home.Dir), known: map[string]bool{".": true}}
}

// mayHold reports whether a name can be that of one of the person's own files.
func (f folders) mayHold(name string) bool {
	return filepath.IsLocal(name) && !strings.HasPrefix(path.Base(name), edit.TempPrefix) && f.mayEnter(path.Dir(name))
}

func (f folders) mayEnter(folder string) bool {
	may, isKnown := f.known[folder]
	if !isKnown {
		whole := filepath.Join(f.root, folder)
		stat, isFolder := statOf(whole)
		may = (isFolder || stat.Mode.Type() == fs.ModeIrregular) && whole != f.home && f.mayEnter(path.Dir(folder))
		f.known[folder] = may
	}
	return may
}

// ignores tells which paths git ignores now, in the project or in a repository that is nested in it.
type ignores struct {
	Repository
	byCheckout map[string]ignoredSet
}

func (r Repository) ignores() ignores { return ignores{r, map[string]ignoredSet{}} }

// has is false for all of a project whose own directory is ignored, since git has no say there.
func (i ignores) has(file Path) bool {
	if !sandbox.Within(string(file), i.root) || i.hasWorkDir() {
		return false
	}
	checkout := walk.FoldersFromRoot(filepath.Dir(string(file)))[0]
	return i.isIgnoredBy(checkout, string(file)) || i.isIgnoredBy(i.root, string(file))
}

func (i ignores) hasWorkDir() bool {
	return i.workDir != i.root && i.isIgnoredBy(i.root, i.workDir+"/")
}

func (i ignores) isIgnoredBy(checkout, whole string) bool {
	ignored, isKnown := i.byCheckout[checkout]
	if !isKnown && isCheckout(checkout) {
		ignored, _ = i.git.Ignored(checkout) // Where git cannot read a checkout, it ignores nothing.
		i.byCheckout[checkout] = ignored
	}
	return ignored.has(strings.TrimPrefix(whole, strings.TrimSuffix(checkout, "/")+"/"))
}
