// Package snapshot records what calls change in a project, so that it can be shown and taken back.
//
// Each project has one bare git directory in the home, which its sessions share. So its files are copied once, and
// one session can see that another was at work at the same time. The project's own repository is only asked which
// files it ignores. Content is stored byte for byte, with no filter. Beside git's objects there are:
//
//	root                      the project's path
//	files                     the last scan, which spares the next from reading files that have not changed
//	spans/SESSION/KEY.open    a call that has begun, and KEY.before, the scan that it began with
//	spans/SESSION/KEY.json    a call that has ended, with the files that it changed
//	spans/_removed/KEY.json   the paths and times of a removed session's call, for as long as it overlaps another's
package snapshot

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/walk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// Repository holds the snapshots of one project.
type Repository struct {
	home home.Home
	dir  string
	// workDir is the session's directory, and root that of its git repository, or the same if it has none.
	workDir, root string
	git           worktree.Git
}

// Of is the repository of the project that a directory is in. Git gets env, to find the person's own ignore rules.
func Of(h home.Home, dir string, env []string) Repository {
	dir = sandbox.Resolve(dir)
	root := walk.FoldersFromRoot(dir)[0]
	return Repository{
		home: h, dir: filepath.Join(h.Snapshots(), string(wire.HashOf(root))), workDir: dir, root: root,
		git: worktree.Git{Env: env},
	}
}

func isCheckout(dir string) bool { return disk.Exists(filepath.Join(dir, ".git")) }

// Name is a path as a person in the session's directory would write it.
func (r Repository) Name(path Path) string {
	if relative, err := filepath.Rel(r.workDir, string(path)); err == nil && sandbox.Within(string(path), r.root) {
		return relative
	}
	return string(path)
}

func (r Repository) spanFolder(session skeptype.ID) string {
	return filepath.Join(r.dir, "spans", string(wire.Root(session)))
}

func lockFile(h home.Home) string { return h.Engine("snapshots.lock") }

// use keeps Tidy away while do stores objects that no record names yet, or reads some.
func (r Repository) use(ctx context.Context, do func() error) error {
	if err := disk.MakeDir(filepath.Dir(lockFile(r.home))); err != nil {
		return err
	}
	lock := flock.New(lockFile(r.home))
	if _, err := lock.TryRLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	return do()
}

// create makes the least that git takes for a bare repository.
func (r Repository) create() error {
	head := filepath.Join(r.dir, "HEAD")
	if disk.Exists(head) {
		return nil
	}
	return cmp.Or(os.MkdirAll(filepath.Join(r.dir, "refs"), 0o700), os.MkdirAll(r.objectFolder(), 0o700),
		disk.Write(r.rootFile(), []byte(r.root)), disk.Write(head, []byte("ref: refs/heads/none\n")))
}

func (r Repository) rootFile() string { return filepath.Join(r.dir, "root") }

func allRepositories(h home.Home) (all []Repository, _ error) {
	names, err := disk.List(h.Snapshots())
	for _, name := range names {
		r := Repository{home: h, dir: filepath.Join(h.Snapshots(), name)}
		root, _ := os.ReadFile(r.rootFile()) // Without it, the project only counts as nested in no other.
		r.root = string(root)
		all = append(all, r)
	}
	return all, err
}

// sharesFilesWith reports whether two are of one project, or of a project and a repository that is nested in it.
func (r Repository) sharesFilesWith(other Repository) bool {
	return r.dir == other.dir || other.root != "" && (sandbox.Within(r.root, other.root) || sandbox.Within(other.root, r.root))
}
