package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/skep/skep/internal/standin/property"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/edit"
	"github.com/skep/skep/skeptype"
)

// project is a git checkout, with a home of its own.
type project struct {
	require.TestingT
	Repository
	calls int
}

func newProject(t *testing.T, setUp string) *project {
	p := projectIn(t, t.TempDir())
	p.sh(setUp)
	return p
}

func projectIn(t require.TestingT, scratch string) *project {
	dir := filepath.Join(scratch, "project")
	require.NoError(t, os.MkdirAll(dir, 0o755))
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + scratch, "GIT_CONFIG_NOSYSTEM=1"}
	p := &project{TestingT: t, Repository: Of(home.Home{Dir: filepath.Join(scratch, "home")}, dir, env)}
	p.sh("git init -q --template=; git config user.name n; git config user.email e")
	return p
}

func (p *project) sh(script string) string {
	command := exec.Command("bash", "-ec", script)
	command.Dir, command.Env = p.root, p.git.Env
	printed, err := command.CombinedOutput()
	require.NoError(p, err, "%s: %s", script, printed)
	return string(printed)
}

func (p *project) begin(session skeptype.ID, footprint Footprint) Call {
	p.calls++
	call := Call{Owner: session, Key: wire.EffectKey(strconv.Itoa(p.calls)), Label: "call"}
	require.NoError(p, p.Begin(context.Background(), call, footprint))
	return call
}

func (p *project) finish(call Call) {
	require.NoError(p, p.End(context.Background(), call, time.Time{}))
}

// command runs a script as a command of the session "s".
func (p *project) command(script string) {
	call := p.begin("s", Footprint{AnyFile: true})
	p.sh(script)
	p.finish(call)
}

func (p *project) spans() []Span {
	spans, err := p.Spans("s")
	require.NoError(p, err)
	return spans
}

func (p *project) apply(swaps []Swap) []Swap {
	p.calls++
	done, err := p.Apply(context.Background(), Call{Owner: "s", Key: wire.EffectKey(strconv.Itoa(p.calls))}, p.Check(swaps))
	require.NoError(p, err)
	return done
}

// undo takes back all that "s" has done.
func (p *project) undo() []Swap {
	others, err := p.Others("s", time.Time{})
	require.NoError(p, err)
	return p.apply(p.Reversal(p.spans(), others))
}

func (p *project) skipped(swaps []Swap) map[string]string {
	reasons := map[string]string{}
	for _, swap := range swaps {
		if swap.Skipped != "" {
			reasons[p.Name(swap.Path)] = swap.Skipped
		}
	}
	return reasons
}

// tree has each file's mode and content, or each link's target.
func (p *project) tree() map[string]string {
	files := map[string]string{}
	require.NoError(p, filepath.WalkDir(p.root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == ".git" && entry.IsDir() {
			return cmp.Or(err, fs.SkipDir)
		}
		info, err := entry.Info()
		if target, notLink := os.Readlink(path); notLink == nil {
			files[path] = "→" + target
		} else if err == nil && info.Mode().IsRegular() {
			content, _ := os.ReadFile(path)
			files[path] = fmt.Sprint(info.Mode(), string(content))
		}
		return err
	}))
	return files
}

func TestAnUndoGivesBackEveryByteAndARedoTheOthers(t *testing.T) {
	for name, c := range map[string]struct{ setUp, command string }{
		"line ends under a filter": {
			`printf 'a\r\nb\n' > f; echo '* text=auto eol=lf filter=up' > .gitattributes; git config filter.up.clean 'touch ran; cat'`,
			"echo c >> f",
		},
		"bytes and names that are not text":  {`printf '\0\377' > $'\377\n-x'; : > empty`, `echo > $'\377\n-x'; rm empty; : > '-- :(top)*'`},
		"modes":                              {"echo > f; echo > secret; chmod 600 secret", "chmod +x f; rm secret"},
		"links":                              {"echo > f; ln -s f link; ln -s nowhere broken", "rm link f broken; echo x > link; ln -s link f"},
		"a file and a folder change places":  {"mkdir -p a/b; echo > a/b/f; echo > c", "rm -r a c; echo > a; mkdir c; echo > c/f"},
		"a folder becomes a link":            {"mkdir a b; echo 1 > a/f; echo 2 > b/f; git add .", "rm -r a; ln -s b a"},
		"the same size in the same instant":  {"echo 1 > f", "cp -p f ../time; echo 2 > f; touch -r ../time f"},
		"a nested repository":                {"git init -q inner; echo 1 > inner/f", "echo 2 > inner/f; echo > inner/g"},
		"a checkout of another commit":       {"echo 1 > f; git add .; git commit -qm 1; echo 2 > f; git commit -qam 2", "git checkout -q HEAD~"},
		"a hard reset and a clean":           {"echo 1 > f; git add .; git commit -qm 1; echo mine > f; echo mine > g", "git reset -q --hard; git clean -qf"},
		"a tracked file that is ignored":     {"echo 1 > f; git add f; echo f > .gitignore", "echo 2 > f"},
		"folders with nothing that git sees": {"echo '*.log' > .gitignore; mkdir logs empty; echo > logs/a.log", "echo > logs/new; echo > empty/new"},
		"an old file that is moved":          {"echo 1 > f; touch -t 202001010000 f", "mv f g"},
		"a pipe":                             {"mkfifo pipe", "echo > f"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, c.setUp)
			before := p.tree()
			p.command(c.command)
			after := p.tree()
			require.NotEqual(t, before, after)
			undone := p.undo()
			assert.Equal(t, before, p.tree())
			assert.Empty(t, p.skipped(undone))
			p.apply(Inverse(undone))
			assert.Equal(t, after, p.tree())
		})
	}
}

func TestAnyRunOfCommandsIsUndoneAndRedone(t *testing.T) {
	property.Check(t, func(r *rapid.T) {
		p := projectIn(r, t.TempDir())
		path := rapid.SampledFrom([]string{"a", "b", "a/c", "b/d", "a/c/e"})
		step := rapid.Custom(func(r *rapid.T) string {
			form := rapid.SampledFrom([]string{
				"echo %[2]s >> %[1]s", "rm -rf %[1]s # %[2]s", "mkdir -p %[1]s # %[2]s", "mv %[1]s %[2]s", "ln -s %[2]s %[1]s",
				"chmod u+x %[1]s # %[2]s",
			}).Draw(r, "form")
			return "set +e\n" + fmt.Sprintf(form, path.Draw(r, "path"), path.Draw(r, "other")) + "\ntrue\n"
		})
		p.sh(strings.Join(rapid.SliceOfN(step, 3, 6).Draw(r, "set-up"), ""))
		before := p.tree()
		for _, commands := range rapid.SliceOfN(rapid.SliceOfN(step, 1, 3), 1, 4).Draw(r, "calls") {
			p.command(strings.Join(commands, ""))
		}
		after := p.tree()
		undone := p.undo()
		require.Equal(r, before, p.tree())
		p.apply(Inverse(undone))
		require.Equal(r, after, p.tree())
	})
}

func TestAnIgnoredFileIsNeverTouched(t *testing.T) {
	p := newProject(t, "echo '*.env' > .gitignore; echo secret > old.env; echo 1 > later")
	p.command("echo later > .gitignore; echo 2 > later")
	written := p.begin("s", Footprint{Paths: []string{p.root + "/later", p.root + "/.git/config"}})
	p.sh("echo 3 > later; git config a.b c")
	p.finish(written)
	skipped := p.skipped(p.undo())
	assert.Equal(t, "git ignores it", skipped["later"])
	assert.Equal(t, "it is one of git's own files", skipped[".git/config"])
	assert.Equal(t, "secret\n3\nc\n", p.sh("cat old.env later; git config a.b"), "a file that only stopped being ignored is not new")
}

func TestALargeFileIsNamedAndNotKept(t *testing.T) {
	p := newProject(t, "truncate -s 17M large")
	p.command("echo >> large; echo > small")
	assert.Equal(t, map[string]string{"large": "it was over 16 MB, or could not be read"}, p.skipped(p.undo()))
	assert.Equal(t, "large\n", p.sh("ls"))
}

func TestAProjectPastTheLimitHasAGapAndNoDeletions(t *testing.T) {
	p := newProject(t, "for i in $(seq 70); do truncate -s 16M f$i; done")
	p.command("rm f1; echo > new")
	assert.Equal(t, errTooLarge.Error(), p.spans()[0].Gap)
	assert.Empty(t, p.undo())
}

func TestADamagedSnapshotDeletesNothing(t *testing.T) {
	p := newProject(t, "echo 1 > f")
	call := p.begin("s", Footprint{AnyFile: true})
	require.NoError(t, os.WriteFile(p.spanFile("s", call.Key, beforeSuffix), nil, 0o600))
	p.finish(call)
	assert.Contains(t, p.spans()[0].Gap, "damaged")

	p.command("echo 2 > f")
	require.NoError(t, os.WriteFile(p.objectFile(idOf([]byte("1\n"))), compress([]byte("other")), 0o600))
	assert.Equal(t, map[string]string{"f": errNotKept.Error()}, p.skipped(p.undo()))
	assert.Equal(t, "2\n", p.sh("cat f"))
}

func TestARetryKeepsTheFirstSnapshot(t *testing.T) {
	p := newProject(t, "echo 1 > f")
	call := p.begin("s", Footprint{AnyFile: true})
	p.sh("echo 2 > f")
	require.NoError(t, p.Begin(t.Context(), call, Footprint{AnyFile: true}))
	p.finish(call)
	p.sh("echo mine > g")
	require.NoError(t, p.Begin(t.Context(), call, Footprint{AnyFile: true}))
	p.finish(call)
	p.undo()
	assert.Equal(t, "1\nmine\n", p.sh("cat f g"))
}

func TestWhatChangedAfterACommandHadEndedIsNotItsDoing(t *testing.T) {
	p := newProject(t, "echo 1 > f")
	call := p.begin("s", Footprint{AnyFile: true})
	p.sh("echo mine > f")
	require.NoError(t, p.End(t.Context(), call, time.Now().Add(-time.Hour)))
	assert.Equal(t, map[string]string{"f": doubtAfterEnd}, p.skipped(p.undo()))
}

func TestAnotherSessionsRunningCommandPutsOnlyLaterChangesInDoubt(t *testing.T) {
	p := newProject(t, "")
	own := p.begin("s", Footprint{AnyFile: true})
	p.sh("echo > early")
	p.begin("other", Footprint{AnyFile: true})
	p.sh("echo > late")
	p.finish(own)
	assert.Equal(t, []string{"late"}, slices.Collect(maps.Keys(p.skipped(p.undo()))))
	assert.Equal(t, "late\n", p.sh("ls"))
}

func TestADiffIsOneThatGitApplies(t *testing.T) {
	p := newProject(t, "seq 5 > f; echo > gone; git add .; git commit -qm 1")
	p.command(`seq 2 7 > f; rm gone; echo x > 'né w'; chmod +x f`)
	after := p.tree()
	diff, err := p.Diff(t.Context(), p.spans(), nil)
	require.NoError(t, err)
	assert.Contains(t, diff.Stat, "3 files changed")
	p.undo()
	require.NoError(t, os.WriteFile(filepath.Join(p.root, "..", "patch"), []byte(diff.Patch), 0o600))
	p.sh("umask 022; git apply ../patch")
	assert.Equal(t, slices.Sorted(maps.Keys(after)), slices.Sorted(maps.Keys(p.tree())))
	assert.Equal(t, after[p.root+"/f"], p.tree()[p.root+"/f"])
}

func TestPastTheBoundTheOldestVersionsGo(t *testing.T) {
	p := newProject(t, "head -c 10000 /dev/urandom > old; head -c 10000 /dev/urandom > recent")
	p.command("rm old")
	p.command("rm recent")
	p.command("true")
	require.NoError(t, tidyWithin(t.Context(), p.home, 15_000))
	assert.Equal(t, map[string]string{"old": errNotKept.Error()}, p.skipped(p.undo()))
	assert.Equal(t, "recent\n", p.sh("ls"))

	require.NoError(t, Forget(p.home, "s"))
	require.NoError(t, Tidy(t.Context(), p.home))
	assert.NoDirExists(t, p.dir)
}

func TestCommandsThatLastAreNamed(t *testing.T) {
	for line, count := range map[string]int{
		"git push": 1, "make && git -C sub commit -m x | cat": 1, "git add . && git commit -m $M; git push -f": 3, "git stash": 1,
		"gh pr create --fill": 1, "sudo /usr/bin/kubectl apply -f x": 1, "curl -s -X POST $URL": 1, "npm publish": 1, "git branch -D x": 1,
		"git status; git stash list; git branch --list; git log": 0, "echo git push": 0, "curl $URL": 0, "gh pr view": 0, "sshfs": 0,
	} {
		assert.Len(t, LastingIn(line), count, line)
	}
}

func TestAFileThatMayBeTheOnlyCopyIsNotDeleted(t *testing.T) {
	p := newProject(t, `echo /config/secret > .gitignore; mkdir config; echo 1 > config/secret; echo 2 > ../thesis; echo 3 > Name
		touch -t 202001010000 config/secret ../thesis`)
	p.command("mv config conf; mv ../thesis .; ln Name name 2>/dev/null || mv Name name")
	assert.Equal(t, map[string]string{"conf/secret": doubtMovedIn, "thesis": doubtMovedIn, "name": doubtMovedIn}, p.skipped(p.undo()))
}

func TestARestoreFollowsNoLinkThatAppearsWhileItWaits(t *testing.T) {
	p := newProject(t, "mkdir d ../outside; echo ours > d/f; echo theirs > ../outside/f")
	folder, err := edit.LockFolder(t.Context(), p.root, p.root+"/d")
	require.NoError(t, err)
	defer folder.Close()
	p.sh("mv d moved; ln -s ../outside d")
	require.NoError(t, folder.Restore(p.root+"/d/f", []byte("restored\n"), 0o644))
	assert.Equal(t, "theirs\nrestored\n", p.sh("cat ../outside/f moved/f"))

	_, err = edit.LockFolder(t.Context(), p.root, p.root+"/d/sub")
	assert.ErrorIs(t, err, edit.ErrLinkedFolder)
	assert.NoDirExists(t, p.root+"/d/sub")
}

func TestAnotherSessionsWorkDuringACommandIsKnownHoweverItWasDone(t *testing.T) {
	edits := func(p *project, in Repository) {
		call := Call{Owner: "other", Key: "edit"}
		require.NoError(t, in.Begin(t.Context(), call, Footprint{Paths: []string{p.root + "/inner/f"}}))
		p.sh("echo theirs > inner/f")
		require.NoError(t, in.End(t.Context(), call, time.Time{}))
	}
	for name, meanwhile := range map[string]func(*project){
		"it has been removed": func(p *project) {
			edits(p, p.Repository)
			require.NoError(t, errors.Join(Forget(p.home, "other"), Tidy(t.Context(), p.home)))
		},
		"it is in a nested repository": func(p *project) { edits(p, Of(p.home, p.root+"/inner", p.git.Env)) },
		"it is an undo": func(p *project) {
			now, _ := current(p.pathOf("inner/f"))
			earlier, _ := p.keep(Version{Object: idOf([]byte("theirs\n")), Mode: now.Mode}, []byte("theirs\n"))
			_, err := p.Apply(t.Context(), Call{Owner: "other", Key: "undo"}, []Swap{{Path: p.pathOf("inner/f"), From: now, To: earlier}})
			require.NoError(t, err)
		},
	} {
		p := newProject(t, "git init -q inner; echo first > inner/f")
		call := p.begin("s", Footprint{AnyFile: true})
		meanwhile(p)
		p.finish(call)
		assert.Contains(t, p.skipped(p.undo())["inner/f"], "a call of session other", name)

		require.NoError(t, errors.Join(Forget(p.home, "other"), Tidy(t.Context(), p.home), Forget(p.home, "s"), Tidy(t.Context(), p.home)))
		left, _ := disk.List(p.home.Snapshots())
		assert.Empty(t, left, name)
	}
}

func TestWhatChangedDuringALongDowntimeIsNotASwarmsDoing(t *testing.T) {
	p := newProject(t, "")
	shared := p.begin("s", Footprint{AnyFile: true})
	open := p.spanFile("s", shared.Key, openSuffix)
	span, _, _ := disk.ReadJSON[Span](open)
	span.Engine--
	require.NoError(t, errors.Join(disk.WriteJSON(open, span), os.Chtimes(open, time.Time{}, time.Now().Add(-time.Hour))))
	p.sh("echo > mine")

	require.NoError(t, p.Begin(t.Context(), shared, Footprint{AnyFile: true}))
	p.sh("echo > later")
	p.finish(shared)
	assert.Equal(t, map[string]string{"mine": doubtAfterEnd}, p.skipped(p.undo()))
	assert.Equal(t, "mine\n", p.sh("ls"))
}

func TestWhatAnUndoTookAwayOutlastsTheBound(t *testing.T) {
	p := newProject(t, "")
	p.command("echo mine > data")
	undone := p.undo()
	p.command("true")
	require.NoError(t, tidyWithin(t.Context(), p.home, 0))
	p.apply(Inverse(undone))
	assert.Equal(t, "mine\n", p.sh("cat data"))
}
