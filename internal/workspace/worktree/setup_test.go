package worktree

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/wire"
)

// setUp opens a worktree, and prepares it with a script.
func (r *repo) setUp(script string, copied ...string) Tree {
	r.Helper()
	tree := r.agent("a", "true")
	tree.Copy, tree.Setup = copied, wire.HashOf(script)
	require.NoError(r, tree.SetUp(r.Context(), "first", nil, func() error {
		r.sh(tree.Path, script)
		return nil
	}))
	return tree
}

func (r *repo) check(tree Tree, script string) {
	r.Helper()
	r.prepareCheck(tree, "check")
	r.sh(tree.Path, script)
	require.NoError(r, tree.Restore(r.Context(), "check"))
}

const messySetUp = "mkdir vendor; echo dep > vendor/dep; echo lock > lockfile; ln -s /usr link; echo set >> README; rm other"

func TestWhatCopyingSetUpAndChecksLeaveKeepsNoWorktree(t *testing.T) {
	r := newRepo(t)
	r.addSubmodule()
	r.sh(r.dir, "echo secret > .env")
	tree := r.setUp(messySetUp+"; echo built > lib/built; echo more >> lib/file", ".env")
	assert.Equal(t, "secret\nlib\nmore", r.sh(tree.Path, "cat .env lib/file"))
	r.check(tree, "echo cache > vendor/cache; touch lib/report report")
	assert.Empty(t, r.close(tree))
	assert.NoDirExists(t, tree.Path)
	assert.NoFileExists(t, tree.Path+madeSuffix)
}

func TestWhatSetUpLeavesNeverLands(t *testing.T) {
	for name, agent := range map[string]string{
		"left for skep":          "echo work > new",
		"committed by the agent": "echo work > new; git add -A; git commit -qm all",
		"added by force":         "echo work > new; git add -f .env vendor",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t)
			r.sh(r.dir, "echo secret > .env")
			tree := r.setUp(messySetUp, ".env")
			r.sh(tree.Path, agent)
			r.check(tree, "true")
			assert.Equal(t, "1 file changed, 1 insertion(+)", r.close(tree))
			note, err := r.merge(tree)
			require.NoError(t, err)
			assert.Empty(t, note)
			assert.Equal(t, "A\tnew", r.sh(r.dir, "git log --name-status --format= HEAD^.."))
			assert.NoDirExists(t, tree.Path)
		})
	}
}

func TestFilesThatAnAgentStopsIgnoringAreStillNotCommitted(t *testing.T) {
	r := newRepo(t)
	r.sh(r.dir, "echo secret > .env")
	tree := r.setUp("mkdir vendor; touch vendor/dep", ".env")
	r.sh(tree.Path, "echo build > .gitignore")
	r.check(tree, "true")
	r.close(tree)
	assert.Equal(t, ".gitignore", r.sh(r.dir, "git diff --name-only main skep/a"))
}

func TestAFileThatBothSetUpAndTheAgentChangeHasOnlyTheAgentsChange(t *testing.T) {
	r := newRepo(t)
	r.sh(r.dir, "seq 9 > README; git commit -qam lines")
	tree := r.setUp("echo set >> README")
	r.sh(tree.Path, "{ echo mine; cat README; } > next; mv next README")
	r.close(tree)
	assert.Equal(t, r.sh(r.dir, "echo mine; seq 9"), r.sh(r.dir, "git show skep/a:README"))
	assert.Equal(t, "M README\nset", r.sh(tree.Path, "git status --porcelain; tail -1 README"))
	note, err := r.merge(tree)
	require.NoError(t, err)
	assert.Empty(t, note)
}

func TestAnAgentsOwnIgnoredFilesKeepItsWorktree(t *testing.T) {
	for script, kept := range map[string]string{
		"echo report > vendor/report": "vendor/report", "echo patched >> vendor/dep": "vendor/dep", "echo KEY >> .env": ".env",
	} {
		t.Run(kept, func(t *testing.T) {
			r := newRepo(t)
			r.sh(r.dir, "echo secret > .env")
			tree := r.setUp("mkdir vendor; touch vendor/dep", ".env")
			r.sh(tree.Path, script+"; touch new")
			r.check(tree, "touch vendor/cache; echo checked >> "+kept)
			r.close(tree)
			note, err := r.merge(tree)
			require.NoError(t, err)
			assert.Contains(t, note, "("+kept+")")
			assert.FileExists(t, filepath.Join(tree.Path, kept))
		})
	}
}

func TestASetUpRunsUntilItHasSucceededAndAgainIfItChanges(t *testing.T) {
	r := newRepo(t)
	tree, runs := r.agent("a", "true"), 0
	try := func(key wire.EffectKey, setup wire.Hash, err error) error {
		tree.Setup = setup
		return tree.SetUp(t.Context(), key, nil, func() error {
			runs++
			r.sh(tree.Path, "echo "+string(key)+" >> lockfile")
			return err
		})
	}
	require.Error(t, try("1", "old", errors.New("failed")))
	require.NoError(t, errors.Join(try("2", "old", nil), try("3", "old", nil)))
	assert.Equal(t, 2, runs)
	r.sh(tree.Path, "touch new")
	require.NoError(t, try("4", "new", nil))
	assert.Equal(t, 3, runs)
	r.close(tree)
	assert.Equal(t, "new", r.sh(r.dir, "git diff --name-only main skep/a"))
}

func TestAChangedSetUpFindsNothingOfTheEarlierOne(t *testing.T) {
	r := newRepo(t)
	tree := r.setUp(messySetUp)
	r.sh(tree.Path, "touch new")
	r.close(tree)
	tree.Setup = "changed"
	require.NoError(t, tree.SetUp(t.Context(), "second", nil, func() error {
		assert.Empty(t, r.sh(tree.Path, "git status --porcelain --ignored"))
		r.sh(tree.Path, messySetUp)
		return nil
	}))
	assert.Equal(t, "1 file changed, 0 insertions(+), 0 deletions(-)", r.close(tree))
}

func TestAConflictIsTakenUpOverAFileThatSetUpHasChanged(t *testing.T) {
	r := newRepo(t)
	tree := r.setUp("echo set >> README")
	r.sh(tree.Path, "echo mine > other")
	r.close(tree)
	r.sh(r.dir, "echo theirs | tee other > README; git commit -qam theirs")
	_, err := r.merge(tree)
	conflict, _ := errors.AsType[*Conflict](err)
	require.NotNil(t, conflict)

	tree.Base, tree.Conflict = conflict.Onto, conflict.Marked
	require.NoError(t, tree.Open(t.Context()))
	require.NoError(t, tree.SetUp(t.Context(), "second", nil, func() error {
		r.sh(tree.Path, "echo set >> README")
		return nil
	}))
	assert.Equal(t, "theirs\nset", r.sh(tree.Path, "cat README"))
	assert.Contains(t, tree.Unfinished(), "still conflict markers in other")
	r.sh(tree.Path, "echo both > other")
	r.close(tree)
	_, err = r.merge(tree)
	require.NoError(t, err)
	assert.Equal(t, "theirs\nboth", r.sh(r.dir, "cat README other"))
}

func TestCopyingTakesOnlyIgnoredFilesOfTheRepository(t *testing.T) {
	r := newRepo(t)
	outside := t.TempDir()
	r.sh(r.dir, "mkdir -p vendor/bin 'app [1]'; echo x > vendor/tool; chmod +x vendor/tool; ln -s ../tool vendor/bin/tool; "+
		"touch .env 'app [1]/.env' untracked "+outside+"/key; ln -s "+outside+" vendor/out")
	for glob, want := range map[string]string{
		".env": ".env", "./.env": ".env", "**/.env": ".env,app [1]/.env", "vendor/": "vendor/bin/tool,vendor/out,vendor/tool",
		"vendor/b*": "vendor/bin/tool",
	} {
		files, err := r.git.FilesToCopy(r.dir, []string{glob})
		require.NoError(t, err, glob)
		assert.Equal(t, want, strings.ReplaceAll(strings.Join(files, ","), r.sh(r.dir, "pwd -P")+"/", ""), glob)
	}
	fromFolder, err := r.git.FilesToCopy(filepath.Join(r.dir, "app [1]"), []string{".env", "../.env"})
	require.NoError(t, err)
	assert.Len(t, fromFolder, 2)
	for _, glob := range []string{"README", "untracked", "vendor/out/key", "../x", outside + "/key", "["} {
		_, err := r.git.FilesToCopy(r.dir, []string{glob})
		assert.ErrorIs(t, err, wire.ErrInvalid, glob)
	}

	tree := r.setUp("true", "vendor")
	assert.Equal(t, "../tool", r.sh(tree.Path, "test -x vendor/tool; test -L vendor/out; readlink vendor/bin/tool"))
	tree.Copy = []string{".env"}
	assert.ErrorContains(t, tree.CopyIgnored(func(string) bool { return false }), "may not read it")
	assert.NoFileExists(t, filepath.Join(tree.Path, ".env"))
}

func TestTheOriginNamesWhatAWorktreeWouldLack(t *testing.T) {
	r := newRepo(t)
	r.addSubmodule()
	r.sh(r.dir, "mkdir -p vendor/deep; touch vendor/deep/file .env; git submodule -q deinit lib")
	origin, err := r.git.Inspect(r.dir)
	require.NoError(t, err)
	assert.Equal(t, []string{".env", "vendor/"}, origin.Ignored)
	assert.Equal(t, []string{"lib"}, origin.MissingSubmodules)
	assert.False(t, origin.Dirty)
	assert.Empty(t, r.close(r.agent("a", "test ! -e lib/file")))
}

func TestACommitsMessageIsItsAgentsSummary(t *testing.T) {
	long := strings.Repeat("word ", 20) + "end."
	for answer, want := range map[string]string{
		"Ported lib/a to ESM.\n\nThe tests pass.": "Ported lib/a to ESM.\n\nThe tests pass.",
		"Done.":                                "lib/a: Done.",
		"## Summary\n\n**Removed** the shim\n": "lib/a: Removed the shim",
		`{"summary":"Fixed it","risk":"low"}`:  "lib/a: Fixed it",
		`{"risk":"low"}`:                       "lib/a",
		"":                                     "lib/a",
		long:                                   ("lib/a: " + long)[:71] + "…\n\n" + long,
	} {
		assert.Equal(t, want+"\n\nBy skep agent s.1.", CommitMessage("s.1", "lib/a", answer))
	}
	assert.Equal(t, "lib/a: Add z\n\nAlong the way:\n- lib/a: Add y\n\nBy skep agent s.1.",
		CommitMessage("s.1", "lib/a", "Add z", "lib/a", "lib/a: Add y", "lib/a: Add z"))
}
