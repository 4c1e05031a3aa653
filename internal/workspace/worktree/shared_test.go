package worktree

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (r *repo) share() error {
	r.folder = filepath.Join(r.dir, SharedFolder, "s-0000")
	return r.git.MakeFolder(r.Context(), r.dir, r.folder)
}

func TestASharedWorktreeIsUnseenAndOutlivesAClean(t *testing.T) {
	r := newRepo(t)
	r.sh(r.dir, "printf mine > .git/info/exclude; touch mine")
	require.NoError(t, r.share())
	require.NoError(t, r.share())
	tree := r.agent("a", "echo new > new")
	assert.Empty(t, r.sh(r.dir, "git status --porcelain"))
	assert.Equal(t, "mine\n/.skep-worktrees/", r.sh(r.dir, "cat .git/info/exclude"))

	r.sh(r.dir, "git clean -xdfq")
	assert.Contains(t, r.close(tree), "1 file changed")
	_, err := r.merge(tree)
	require.NoError(t, err)
	require.NoError(t, r.release())
	require.NoError(t, RemoveShared(r.folder))
	assert.Equal(t, "README\nnew\nother", r.sh(r.dir, "LC_ALL=C ls"))
	assert.NoDirExists(t, filepath.Dir(r.folder))
}

func TestALinkInPlaceOfTheSharedFolderIsRefused(t *testing.T) {
	r, outside := newRepo(t), t.TempDir()
	require.NoError(t, os.Symlink(outside, filepath.Join(r.dir, SharedFolder)))
	assert.ErrorContains(t, r.share(), "delete that link")
	assert.Empty(t, r.sh(outside, "ls -A"))
}
