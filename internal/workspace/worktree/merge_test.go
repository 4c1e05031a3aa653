package worktree

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/sys/disk"
)

func TestAMergeReplacesNothingThatGitDoesNotTrack(t *testing.T) {
	for name, c := range map[string]struct{ persons, agents, kept string }{
		"a link over an ignored folder": {
			"mkdir vendor; echo mine > vendor/file", "ln -s /nowhere vendor", "vendor/file",
		},
		"an ignored file":               {"echo mine > .env", "echo theirs > .env; git add -f .env", ".env"},
		"an untracked file":             {"echo mine > notes", "echo mine too > notes", "notes"},
		"a folder over an ignored file": {"echo mine > .env", "mkdir .env; touch .env/file; git add -f .env", ".env"},
	} {
		for history, commit := range map[string]string{
			"fast forward": "true", "diverged": "echo 3 > other; git commit -qam later",
		} {
			t.Run(name+", "+history, func(t *testing.T) {
				r := newRepo(t)
				tree := r.agent("a", c.agents+"; echo two > README")
				r.close(tree)
				r.sh(r.dir, commit+"; "+c.persons)
				_, err := r.merge(tree)
				assert.ErrorContains(t, err, "it would replace "+strings.Split(c.kept, "/")[0]+",")
				assert.Equal(t, "mine\none", r.sh(r.dir, "cat "+c.kept+" README"))
			})
		}
	}
}

func TestAConflictNeverReachesTheCheckout(t *testing.T) {
	r := newRepo(t)
	trees := []Tree{
		r.agent("a", "echo a > README"), r.agent("b", "echo b > README; touch new"),
		r.agent("c", "rm other; mkdir other; echo c > other/file"),
	}
	var errs []string
	for _, tree := range trees {
		r.close(tree)
		_, err := r.merge(tree)
		errs = append(errs, fmt.Sprint(err))
	}
	assert.Equal(t, []string{"<nil>", "it conflicts in README", "<nil>"}, errs)
	assert.Equal(t, "a\nc\nwork\nmain\nskep/b\n2", r.sh(r.dir,
		"git status --porcelain; cat README other/file; git log -1 --format=%s; "+
			"git branch --format='%(refname:short)'; git worktree list | grep -c ."))
	_, err := r.merge(trees[0])
	assert.ErrorIs(t, err, ErrGone)
}

func TestAMergeSaysWhatStaysBehind(t *testing.T) {
	for later, want := range map[string]string{
		"touch .env": "files that git ignores", "echo by hand >> README": "changed since its agent ended",
	} {
		t.Run(want, func(t *testing.T) {
			r := newRepo(t)
			tree := r.agent("a", "echo a > README")
			r.close(tree)
			r.sh(tree.Path, later)
			note, err := r.merge(tree)
			require.NoError(t, err)
			assert.Contains(t, note, want)
			assert.DirExists(t, tree.Path)
		})
	}
}

// Each case is what git leaves when it dies at some point of moving the checkout forward.
func TestAnInterruptedMergeIsFinishedByTheNext(t *testing.T) {
	for name, wreck := range map[string]string{
		"before it wrote":    "touch .git/index.lock",
		"in a file":          "touch .git/index.lock; rm other; printf 'a ne' > README; mkdir dir; : > dir/new",
		"before the commit":  "git read-tree -mu HEAD skep/a; touch .git/HEAD.lock .git/refs/heads/main.lock",
		"before the journal": "git merge -q skep/a",
		"deleting the branch": `git merge -q skep/a; rm .git/skep-merge.json; ` +
			`touch "$TREE.deleting" .git/packed-refs.lock .git/refs/heads/skep/a.lock`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t)
			tree := r.interruptedMerge(wreck)
			_, err := r.merge(tree)
			require.NoError(t, err)
			assert.Equal(t, "a new line\nnew",
				r.sh(r.dir, "git status --porcelain; cat README dir/new; git branch --list 'skep/*'; test ! -e other"))
		})
	}
	t.Run("but not over the person's later edit", func(t *testing.T) {
		r := newRepo(t)
		_, err := r.merge(r.interruptedMerge("touch .git/index.lock; rm other; echo mine > README"))
		assert.ErrorContains(t, err, "not committed")
		assert.Equal(t, "M README\nmine\ntwo", r.sh(r.dir, "git status --porcelain; cat README other"))
	})
}

func (r *repo) interruptedMerge(wreck string) Tree {
	tree := r.agent("a", "echo a new line > README; rm other; mkdir dir; echo new > dir/new")
	r.close(tree)
	begun := step{From: tree.Base, To: r.sh(r.dir, "git rev-parse skep/a")}
	require.NoError(r, disk.WriteJSON(filepath.Join(r.dir, ".git/skep-merge.json"), begun))
	r.sh(r.dir, "TREE='"+tree.Path+"'; "+wreck)
	return tree
}

func TestAMergeThatGitRefusesLeavesAnOverlookedFileAsItWas(t *testing.T) {
	r := newRepo(t)
	tree := r.agent("a", "echo secret and more > README")
	r.close(tree)
	r.sh(r.dir, "git update-index --skip-worktree README; printf secret > README")
	_, err := r.merge(tree)
	assert.ErrorContains(t, err, "README")
	assert.Equal(t, "S README\nsecret", r.sh(r.dir, "git ls-files -v README; cat README"))
}
