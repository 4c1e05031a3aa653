package worktree

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// program writes a script that notes each of its runs in a file, and then does what it is given.
func (r *repo) program(script string) (path, ran string) {
	path = filepath.Join(r.TempDir(), "program")
	require.NoError(r, os.WriteFile(path, []byte("#!/bin/sh\ntouch \"$0.ran\"\n"+script+"\n"), 0o700))
	return path, path + ".ran"
}

// signer speaks as much of gpg's protocol as git needs.
const signer = `cat >/dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; ` +
	`printf -- '-----BEGIN PGP SIGNATURE-----\n\nx\n-----END PGP SIGNATURE-----\n'`

func TestOnlyAMergeSignsAndOnlyWithThePersonsProgram(t *testing.T) {
	r := newRepo(t)
	persons, personsRan := r.program(signer)
	agents, agentsRan := r.program(signer)
	r.sh(r.dir, "git config --global commit.gpgSign true; git config --global gpg.program "+persons)
	tree := r.agent("a", "touch new; git config gpg.openpgp.program "+agents)
	r.close(tree)
	assert.NoFileExists(t, personsRan)

	_, err := r.merge(tree)
	require.NoError(t, err)
	assert.Contains(t, r.sh(r.dir, "git cat-file commit HEAD"), "gpgsig")
	assert.NoFileExists(t, agentsRan)
}

func TestACommitThatCannotBeSignedMergesNothing(t *testing.T) {
	r := newRepo(t)
	tree := r.agent("a", "touch new")
	r.close(tree)
	r.sh(r.dir, "git config --global commit.gpgSign yes; git config --global gpg.program false")
	_, err := r.merge(tree)
	assert.ErrorContains(t, err, "could not be signed")
	assert.Equal(t, "first", r.sh(r.dir, "git log --format=%s"))
}

func TestAMergeRunsNoProgramThatTheRepositoryNames(t *testing.T) {
	const attribute = `echo "README $ATTRIBUTE" > .git/info/attributes; `
	for name, c := range map[string]struct{ settings, refusal string }{
		"a merge driver": {settings: "ATTRIBUTE=merge=x; " + attribute + "git config merge.x.driver $P"},
		"a text filter":  {settings: "ATTRIBUTE=diff=x; " + attribute + "git config diff.x.textconv $P"},
		"a file monitor": {settings: "git config core.fsmonitor $P"},
		"a hook":         {settings: "cp $P .git/hooks/post-merge; sed -i.old s:.0:$P: .git/hooks/post-merge"},
		"a filter": {
			settings: "ATTRIBUTE=filter=x; " + attribute + "git config filter.x.smudge $P; git config filter.x.clean $P",
			refusal:  "README needs the filter x",
		},
		"a filter in an included file": {
			settings: "ATTRIBUTE=filter=x; " + attribute +
				"git config include.path more; git config -f .git/more filter.x.process $P",
			refusal: "README needs the filter x",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t)
			program, ran := r.program("cat")
			r.sh(r.dir, "seq 9 > README; git commit -qam lines")
			tree := r.agent("a", "echo last >> README")
			r.close(tree)
			r.sh(r.dir, "{ echo first; seq 9; } > README; git commit -qam later; touch README; P="+program+"; "+c.settings)

			patch, _, err := r.git.Guarded().Diff(r.dir, Work{From: tree.Base, Tip: tree.Branch})
			require.NoError(t, err)
			assert.Contains(t, patch, "+last")
			_, err = r.merge(tree)
			assert.NoFileExists(t, ran)
			if c.refusal != "" {
				assert.ErrorContains(t, err, c.refusal)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, r.sh(r.dir, "echo first; seq 9; echo last"), r.sh(r.dir, "cat README"))
		})
	}
}

func TestWorkThatHasLandedIsNotMergedAgain(t *testing.T) {
	r := newRepo(t)
	tree := r.agent("a", "echo a > README; touch .env")
	r.close(tree)
	work, err := r.git.WorkOn(r.dir, tree.Worktree, Landing{})
	require.NoError(t, err)
	_, err = r.merge(tree)
	require.NoError(t, err)
	landing := Landing{Work: work, Commit: r.sh(r.dir, "git rev-parse HEAD")}
	r.sh(tree.Path, "touch more; git add more; git commit -qm more")
	r.sh(r.dir, "echo later > README; git commit -qam later")

	filesLeft := func() string {
		left, err := r.git.WorkOn(r.dir, tree.Worktree, landing)
		require.NoError(t, err)
		return r.sh(r.dir, "git diff --name-only "+left.From+" "+left.Tip)
	}
	assert.Equal(t, "more", filesLeft())
	r.sh(r.dir, "git reset -q --hard "+tree.Base)
	assert.Equal(t, "README\nmore", filesLeft(), "unless the person has taken it back")
}

func TestAMergeRunsNoProgramThatANestedRepositoryNames(t *testing.T) {
	r := newRepo(t)
	program, ran := r.program("cat")
	tree := r.agent("a", "git init -q outer; cd outer; git init -q inner; cd inner; echo x > file; git add .; "+
		"git commit -qm inner; cd ..; git add . 2>/dev/null; git commit -qm outer; git update-ref refs/remotes/origin/main HEAD")
	r.close(tree)
	r.sh(filepath.Join(tree.Path, "outer/inner"), "echo '* filter=x' > .git/info/attributes; echo y > file; "+
		"git config filter.x.clean "+program)
	_, err := r.merge(tree)
	assert.ErrorContains(t, err, "inside the submodule outer")
	assert.NoFileExists(t, ran)
}
