package worktree

import (
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/wire"
)

func TestWhatACheckLeavesIsNotCommitted(t *testing.T) {
	r := newRepo(t)
	r.sh(r.dir, "mkdir vendor; echo real > vendor/file")
	tree := r.agent("a", "echo mine > README; echo new > new; rm other")
	status := r.sh(tree.Path, "git status --porcelain")
	r.prepareCheck(tree, "one")
	assert.Equal(t, status, r.sh(tree.Path, "git status --porcelain"))
	r.sh(tree.Path, `ln -s "`+r.dir+`/vendor" vendor; mkdir out; echo x > out/log; echo more >> README; rm new; `+
		"echo out >> .gitignore; touch other; git add -A")
	require.NoError(t, tree.Restore(t.Context(), "one"))

	r.close(tree)
	assert.Equal(t, "M\tREADME\nA\tnew\nD\tother\nmine\nreal",
		r.sh(r.dir, "git diff --name-status main skep/a; git show skep/a:README; cat vendor/file"))
}

// The keeper of an engine that was killed may start a check just as the next engine prepares for it again.
func TestACheckThatIsPreparedTwiceIsNotTakenForTheAgent(t *testing.T) {
	r := newRepo(t)
	tree := r.agent("a", "echo work > new")
	r.prepareCheck(tree, "one")
	r.sh(tree.Path, "touch report; git init -q fixture; touch fixture/file")
	r.prepareCheck(tree, "one")
	require.NoError(t, tree.Restore(t.Context(), "one"))
	r.close(tree)
	assert.Equal(t, "A\tnew", r.sh(r.dir, "git diff --name-status main skep/a"))
}

// A run that is terminated during its check leaves a snapshot behind.
func TestOnlyItsOwnCheckGoesBackToASnapshot(t *testing.T) {
	for name, next := range map[string]func(*repo, Tree){
		"not a close": func(*repo, Tree) {},
		"not another check": func(r *repo, tree Tree) {
			r.prepareCheck(tree, "two")
			require.NoError(r, tree.Restore(r.Context(), "two"))
		},
		"not one that was cut off before its own": func(r *repo, tree Tree) {
			require.NoError(r, tree.Restore(r.Context(), "two"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t)
			tree := r.agent("a", "echo work > first")
			r.prepareCheck(tree, "one")
			r.sh(tree.Path, "echo work > second")
			next(r, tree)
			r.close(tree)
			assert.Equal(t, "A\tfirst\nA\tsecond", r.sh(r.dir, "git diff --name-status main skep/a"))
		})
	}
}

func TestUnfinishedWorkIsNotChecked(t *testing.T) {
	tree := newRepo(t).agent("a", "git init -q nested; touch nested/file")
	problem, err := tree.PrepareCheck("one")
	require.NoError(t, err)
	assert.Contains(t, problem, "does not have a commit checked out")
}

func TestUnfinishedWorkIsNamedAndKept(t *testing.T) {
	const diverge = "git checkout -qb side; echo a > README; git commit -qam a; git checkout -q skep/a; " +
		"echo b > README; git commit -qam b; "
	for script, want := range map[string]string{
		diverge + "! git merge side": "git merge is unfinished, " +
			"with conflicts in README",
		diverge + "! git merge side; git add .":                                         "git merge is unfinished",
		diverge + "! git rebase side":                                                   "git rebase is unfinished",
		diverge + "! git cherry-pick side":                                              "git cherry-pick is unfinished",
		diverge + "echo c > README; git stash; git reset --hard HEAD~; ! git stash pop": "unresolved conflicts in README",
		"git init -q nested; touch nested/file":                                         "does not have a commit checked out",
		diverge + "git checkout -q HEAD~":                                               "HEAD has left the branch",
	} {
		t.Run(want, func(t *testing.T) {
			r := newRepo(t)
			tree := r.agent("a", script)
			left := r.sh(tree.Path, "cat README; git rev-parse skep/a")
			assert.Contains(t, tree.Unfinished(), want)
			_, err := tree.Close(t.Context(), "work")
			assert.ErrorIs(t, err, wire.ErrInvalid)
			assert.ErrorContains(t, r.release(), tree.Path)
			assert.Equal(t, left, r.sh(tree.Path, "cat README; git rev-parse skep/a"))
		})
	}
}

func TestNothingIsCommittedToThePersonsBranch(t *testing.T) {
	r := newRepo(t)
	r.sh(r.dir, "git branch develop")
	assert.Contains(t, r.close(r.agent("a", "git checkout -q develop; echo x > new")), "1 file changed")
	assert.Equal(t, "first", r.sh(r.dir, "git log --format=%s develop"))
}

func TestWorkInASubmoduleIsKeptAndReported(t *testing.T) {
	const checkOut = "git submodule -q update --init; "
	for name, script := range map[string]string{
		"not checked out": "echo edit > lib/file",
		"edited":          checkOut + "echo edit > lib/file",
		"committed":       checkOut + "cd lib; echo edit > file; git commit -qam edit",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t)
			r.addSubmodule()
			tree := r.agent("a", script)
			assert.Contains(t, r.close(tree), "inside the submodule lib")
			_, err := r.merge(tree)
			assert.ErrorContains(t, err, "inside the submodule lib")
			assert.ErrorContains(t, r.release(), "inside the submodule lib")
			assert.Equal(t, "edit", r.sh(tree.Path, "cat lib/file"))
		})
	}
	t.Run("only read", func(t *testing.T) {
		r := newRepo(t)
		r.addSubmodule()
		tree := r.agent("a", checkOut+"cat lib/file")
		assert.Empty(t, r.close(tree))
		assert.NoDirExists(t, tree.Path)
	})
}

func TestAWorktreeFollowsItsRepositoryOrIsNotReleased(t *testing.T) {
	r := newRepo(t)
	tree := r.agent("a", "echo work > new")
	require.NoError(t, os.Rename(r.dir, r.dir+"2"))
	assert.ErrorContains(t, r.release(), "may hold work that is on no branch")
	assert.FileExists(t, filepath.Join(tree.Path, "new"))

	moved := r.folder + "2"
	require.NoError(t, os.Rename(r.folder, moved))
	r.dir, r.folder = r.dir+"2", moved
	require.NoError(t, r.release())
	assert.Equal(t, "work\n1", r.sh(r.dir, "git show skep/a:new; git worktree list | grep -c ."))
}

func TestWhatARebootLeavesOfGitsWorkIsClearedAway(t *testing.T) {
	r := newRepo(t)
	tree := r.agent("a", "echo work > new")
	r.sh(r.dir, "cd .git; touch worktrees/a/index.lock worktrees/a/HEAD.lock refs/heads/skep/a.lock")
	assert.Contains(t, r.close(tree), "1 file changed")

	half := r.agent("b", "true")
	r.sh(r.dir, "rm "+half.readyFile()+" "+half.Path+
		"/README; : > .git/worktrees/b/commondir; touch .git/worktrees/b/locked .git/refs/heads/skep/b.lock")
	require.NoError(t, half.Open(t.Context()))
	assert.Empty(t, r.close(half), "it was checked out whole")
}

func TestACancelledCheckAndACloseTakeTurns(t *testing.T) {
	r := newRepo(t)
	for i := range 20 {
		tree := r.agent(strconv.Itoa(i), "echo work > new")
		r.prepareCheck(tree, "one")
		var both sync.WaitGroup
		both.Go(func() {
			assert.NoError(t, tree.Use(t.Context(), func(tree Tree) error { return tree.Restore(t.Context(), "one") }))
		})
		both.Go(func() {
			assert.NoError(t, tree.Use(t.Context(), func(tree Tree) error {
				diffstat, err := tree.Close(t.Context(), "work")
				assert.Equal(t, "1 file changed, 1 insertion(+)", diffstat)
				return err
			}))
		})
		both.Wait()
	}
}

func TestChangesThatGitWouldNotCommitAreKeptOrNamed(t *testing.T) {
	r := newRepo(t)
	for i, c := range [][2]string{
		{"git update-index --assume-unchanged README; echo x > README", "1 file changed"},
		{"git update-index --skip-worktree README; echo x > README", "1 file changed"},
		{"echo x > README; git stash -q", "in git's stash"},
	} {
		assert.Contains(t, r.close(r.agent(strconv.Itoa(i), c[0])), c[1], c[0])
	}
	assert.Empty(t, r.close(r.agent("idle", "true")))
}

func TestAWorktreeThatGitHasForgottenKeepsItsWork(t *testing.T) {
	r := newRepo(t)
	tree := r.agent("a", "echo work > new")
	r.sh(r.dir, "rm -r .git/worktrees; git branch -D skep/a")
	require.NoError(t, tree.Open(t.Context()))
	assert.Equal(t, "1 file changed, 1 insertion(+)", r.close(tree))
	require.NoError(t, r.release())
	assert.Equal(t, "1", r.sh(r.dir, "git worktree list | grep -c ."))
}
