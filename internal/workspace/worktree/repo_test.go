package worktree

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// repo is a repository with one commit, and a folder for its worktrees.
type repo struct {
	*testing.T
	git         Git
	dir, folder string
}

func newRepo(t *testing.T) *repo {
	t.Parallel()
	r := &repo{T: t, dir: filepath.Join(t.TempDir(), "the project"), folder: t.TempDir()}
	r.git.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "EMAIL=test@example.com", "GIT_AUTHOR_NAME=Test",
		"GIT_COMMITTER_NAME=Test",
	}
	require.NoError(t, os.Mkdir(r.dir, 0o700))
	r.sh(r.dir, "git init -qb main; echo one > README; echo two > other; printf 'vendor/\\n.env\\n' > .gitignore; "+
		"git add .; git commit -qm first")
	return r
}

func (r *repo) sh(dir, script string) string {
	r.Helper()
	shell := exec.Command("sh", "-ec", script)
	shell.Dir, shell.Env = dir, r.git.Env
	said, err := shell.CombinedOutput()
	require.NoError(r, err, "%s: %s", script, said)
	return strings.TrimSpace(string(said))
}

// agent opens a worktree, and runs a script in it.
func (r *repo) agent(name, script string) Tree {
	r.Helper()
	tree := r.git.Tree(r.dir, wire.Worktree{
		Path: filepath.Join(r.folder, name), Branch: "skep/" + name, Base: r.sh(r.dir, "git rev-parse HEAD"),
	})
	require.NoError(r, tree.Open(r.Context()))
	r.sh(tree.Path, script)
	return tree
}

func (r *repo) prepareCheck(tree Tree, check wire.EffectKey) {
	r.Helper()
	problem, err := tree.PrepareCheck(check)
	require.NoError(r, err)
	require.Empty(r, problem)
}

func (r *repo) close(tree Tree) string {
	r.Helper()
	diffstat, err := tree.Close(r.Context(), "work")
	require.NoError(r, err)
	return diffstat
}

func (r *repo) merge(tree Tree) (note string, err error) {
	merger, err := r.git.BeginMerge(r.Context(), r.dir, r.folder)
	if err != nil {
		return "", err
	}
	defer merger.Close()
	if err := merger.CheckClean(); err != nil {
		return "", err
	}
	branch, err := merger.Find(r.Context(), tree.Worktree, Landing{})
	if err != nil {
		return "", err
	}
	head, err := merger.Head()
	require.NoError(r, err)
	commit, err := merger.Apply(head, branch)
	if err == nil && commit != head {
		commit, err = merger.Seal(commit, head, "work")
	}
	if err == nil {
		err = merger.Advance(head, commit)
	}
	if err != nil {
		return "", err
	}
	return merger.Remove(r.Context(), branch), nil
}

func (r *repo) release() error {
	return r.git.Release(r.Context(), r.dir, r.folder, func(skeptype.ID) bool { return true })
}

func (r *repo) addSubmodule() {
	library := r.TempDir()
	r.sh(library, "git init -qb main; echo lib > file; git add .; git commit -qm lib")
	r.sh(r.dir, "git config --global protocol.file.allow always; git submodule -q add "+library+
		" lib; git commit -qm submodule")
}
