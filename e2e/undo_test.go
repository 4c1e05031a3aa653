package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/skeptype"
)

// byPrompt gives the replies of the latest prompt that it knows by its first word, in order, and then "done".
func byPrompt(scripts map[string][]reply) func(*request) reply {
	return func(r *request) reply {
		step := 0
		for _, message := range slices.Backward(r.Messages) {
			replies, isKnown := scripts[append(strings.Fields(message.Content), "")[0]]
			if message.Role == "assistant" {
				step++
			} else if message.Role == "user" && isKnown {
				return append(slices.Clone(replies), say("done"))[min(step, len(replies))]
			}
		}
		return say("done")
	}
}

// doing has the model run each prompt that starts with "sh" as a command.
func doing(r *request) reply {
	if command, isCommand := strings.CutPrefix(r.Last(), "sh "); isCommand {
		return sh(command)
	}
	return say("done")
}

func (w *world) prompt(id, text string, flags ...string) string {
	w.Helper()
	return w.ok(slices.Concat([]string{"run", "--session", id, "--permission", "yolo"}, flags, []string{text})...)
}

func (w *world) undo(code int, arguments ...string) skeptype.Undo {
	w.Helper()
	return result[skeptype.Undo](w, w.start(append(arguments, "--json")...), code)
}

func filesOf(files []skeptype.UndoFile) (all []string) {
	for _, file := range files {
		all = append(all, string(file.Action)+" "+file.Path)
	}
	return all
}

func (w *world) promptsOf(id string) (prompts []string) {
	for _, message := range parse[[]client.Message](w, w.ok("log", id, "--json")) {
		if message.Origin == skeptype.OriginPerson {
			prompts = append(prompts, message.Content)
		}
	}
	return prompts
}

func TestTwoSessionsAndThePersonEditByTurnsAndOneUndoes(t *testing.T) {
	w := newWorld(t, doing)
	for _, name := range []string{"own", "theirs", "persons", "shared", "between", "doomed", "staged"} {
		w.write(name, "0\n")
	}
	w.write(".gitignore", "*.log\n")
	w.repository()
	w.write("staged", "stashed\n")
	w.git("stash")
	w.write("staged", "staged\n")
	w.git("add", "staged")
	index := w.read(".git/index")

	w.prompt("a", "sh echo a1 >> own; echo a1 >> between; echo a1 >> shared; rm doomed; echo a > build.log")
	w.prompt("b", "sh echo b >> theirs; echo b >> shared")
	w.write("persons", "mine\n")
	w.write("between", w.read("between")+"mine\n")
	w.prompt("a", "sh echo a2 >> own; echo a2 >> between; mkdir new; echo a > new/file; echo a >> staged")
	assert.Equal(t, index, w.read(".git/index"))
	diff := w.ok("diff", "a")
	assert.Contains(t, diff, "+a1\n+a2\n")
	assert.NotContains(t, diff, "theirs")
	assert.NotContains(t, diff, "persons")
	assert.NotContains(t, w.ok("diff", "a", "--turns", "1", "--stat"), "doomed")

	shown := w.undo(0, "undo", "a", "--turns", "2", "--dry-run")
	assert.Equal(t, "0\na1\na2\n", w.read("own"))
	done := w.undo(3, "undo", "a", "--turns", "2")
	assert.Equal(t, shown.Files, done.Files)
	assert.Equal(t, []string{"recreate doomed", "delete new/file", "restore own", "restore staged"}, filesOf(done.Files))
	assert.Equal(t, []string{"restore between", "restore shared"}, filesOf(done.Skipped))
	for name, content := range map[string]string{
		"own": "0\n", "doomed": "0\n", "staged": "staged\n", "theirs": "0\nb\n", "persons": "mine\n", "shared": "0\na1\nb\n",
		"between": "0\na1\nmine\na2\n", "build.log": "a\n",
	} {
		assert.Equal(t, content, w.read(name), name)
	}
	assert.False(t, w.exists("new"))
	assert.Equal(t, index, w.read(".git/index"))
	assert.Contains(t, w.git("stash", "list"), "stash@{0}")
	assert.Empty(t, w.promptsOf("a"))
	assert.Contains(t, w.ok("diff", "a", "--stat"), "2 files changed", "those that were skipped")

	assert.Len(t, w.undo(0, "redo", "a").Files, 4)
	assert.Equal(t, "0\na1\na2\na\n", w.read("own")+w.read("new/file"))
	assert.Len(t, w.promptsOf("a"), 2)
	assert.Contains(t, w.skep("redo", "a").stderr, "nothing to redo")

	w.ok("rm", "a")
	assert.Equal(t, []string{"restore shared", "restore theirs"}, filesOf(w.undo(0, "undo", "b").Files))
	w.ok("rm", "b")
	left, _ := disk.List(w.home.Snapshots())
	assert.Empty(t, left)
}

func TestAFileThatAnotherSessionChangedDuringACommandIsSkipped(t *testing.T) {
	w := newWorld(t, doing)
	w.write(".gitignore", "pid\ngo\n")
	w.repository()
	w.prompt("a", "sh echo a > own; echo $$ > pid; "+gate("go"), "--detach")
	w.processIn("pid")
	assert.Contains(t, w.skep("undo", "a").stderr, "the session is at work")
	w.prompt("b", "sh echo b > theirs")
	w.write("persons", "typed meanwhile")
	w.write("go", "")
	w.ok("wait", "a")

	done := w.undo(3, "undo", "a")
	assert.Equal(t, []string{"delete own", "delete persons"}, filesOf(done.Files))
	assert.Contains(t, done.Skipped[0].Reason, "a call of session b ran at the same time")
	assert.Equal(t, "b\n", w.read("theirs"))
	w.prompt("a", "something else")
	assert.Contains(t, w.lastRequest().Prompt(), "may still be in these files: theirs")

	redone := w.undo(0, "redo", "a")
	assert.False(t, redone.Messages, "the conversation has gone on")
	assert.Equal(t, "typed meanwhile", w.read("persons"))
}

func TestAfterAnUndoTheSamePromptIsAskedAndRunAgain(t *testing.T) {
	counter := filepath.Join(t.TempDir(), "runs")
	w := newWorld(t, byPrompt(map[string][]reply{
		"work": {
			use("write_file", args{"path": "file", "content": "new"}).And("bash", args{"command": "echo lead >> " + counter}),
			use("agent", args{"prompt": "help"}),
			use("bash", background("echo task > by-task")),
		},
		"help": {sh("echo agent >> " + counter + "; echo agent > by-agent")},
	}))
	w.write("file", "old")
	w.repository()
	w.prompt("s", "hello")
	w.prompt("s", "work")
	calls := len(w.asked("help"))
	w.mayRepeat(w.model.Count())

	w.killEngine()
	assert.Equal(t, []string{"delete by-agent", "delete by-task", "restore file"}, filesOf(w.undo(0, "undo", "s").Files))
	assert.Equal(t, "old", w.read("file"))
	w.killEngine()
	before := w.model.Count()
	w.prompt("s", "work")
	assert.Equal(t, []string{"hello", "work"}, w.model.Requests()[before].From("user"))
	assert.Len(t, w.asked("help"), 2*calls)
	ran, _ := os.ReadFile(counter)
	assert.Equal(t, "lead\nagent\nlead\nagent\n", string(ran))
	assert.Equal(t, "newagent\ntask\n", w.read("file")+w.read("by-agent")+w.read("by-task"))
}

func TestAKillInTheMiddleOfAnUndoLosesNothing(t *testing.T) {
	const files = 400
	w := newWorld(t, doing)
	name := func(i int) string { return fmt.Sprintf("d%03d/file", i) }
	for i := range files {
		w.write(name(i), "old\n")
	}
	w.repository()
	w.prompt("s", "first")
	w.prompt("s", "sh for file in d*/file; do echo new > $file; done")

	// An undo takes each folder's lock in turn, so this one holds it half way.
	halfWay := lockFolder(w, filepath.Join(w.dir, filepath.Dir(name(files/2))))
	undoing := w.start("undo", "s", "--json")
	w.until("the first half is restored", func() bool { return w.read(name(files/2-1)) == "old\n" })
	require.NoError(t, undoing.Process.Kill())
	undoing.wait()
	w.killEngine()
	assert.Equal(t, "new\n", w.read(name(files/2)))
	w.write(name(files-1), "mine\n")
	require.NoError(t, halfWay.Close())

	w.prompt("s", "next")
	assert.Equal(t, []string{"first", "next"}, w.promptsOf("s"))
	assert.Equal(t, "M "+name(files-1), strings.TrimSpace(w.git("status", "--short")))
	assert.Equal(t, "mine\n", w.read(name(files-1)))
	assert.Len(t, w.undo(0, "redo", "s").Files, files-1)
	assert.Equal(t, "new\nnew\n", w.read(name(0))+w.read(name(files/2)))
}

func lockFolder(w *world, path string) *os.File {
	folder, err := os.Open(path)
	require.NoError(w, err)
	require.NoError(w, syscall.Flock(int(folder.Fd()), syscall.LOCK_EX))
	return folder
}

func TestAnUndoOfWhatTheFirstReleaseStoredSaysThatTheFilesCannotGoBack(t *testing.T) {
	released := make(chan struct{})
	close(released)
	w := busyWorld(t, released)
	w.restore("testdata/busy-homes/first.tar.gz", busyPlace)
	w.configureModel()
	w.ok("wait", "s")
	before := w.ok("log", "long")
	w.ok("fork", "long", "--id", "copy")

	got := w.skep("undo", "long")
	assert.Zero(t, got.code, got.stderr)
	assert.Contains(t, got.stdout, "its changes to files cannot be taken back")
	assert.Empty(t, w.promptsOf("long"))
	w.ok("redo", "long")
	assert.Equal(t, before, w.ok("log", "long"))
	w.ok("rm", "long")
	assert.Contains(t, w.ok("run", "--session", "copy", "again"), "A summary with no ids.")
}

func TestAnUndoCrossesACompactionAndOutlivesTheHistory(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if summarising(r) {
			return say("A summary.")
		}
		return doing(r)
	})
	w.repository()
	for _, name := range []string{"one", "two", "three"} {
		w.prompt("s", "sh echo > "+name)
	}
	require.NoError(t, w.client().Compact(w.ctx, "s"))
	w.ok("wait", "s")
	w.prompt("s", "sh echo > four")
	require.Contains(t, string(w.lastRequest().Body), "A summary.")

	assert.Equal(t, []string{"delete four", "delete three", "delete two"}, filesOf(w.undo(0, "undo", "s", "--turns", "3").Files))
	w.ok("engine", "stop")
	databases, _ := filepath.Glob(filepath.Join(strings.NewReplacer("?", `\?`).Replace(w.home.Engine("")), "*.db*"))
	require.NotEmpty(t, databases)
	for _, database := range databases {
		require.NoError(t, os.Remove(database))
	}
	w.prompt("s", "five")
	assert.Equal(t, []string{"sh echo > one", "five"}, w.lastRequest().From("user"))
	assert.Contains(t, w.skep("undo", "s", "--turns", "3").stderr, "has only 2 prompts")
}

func TestAnUndoOfOnlyTheMessagesOrOnlyTheFilesTellsTheModel(t *testing.T) {
	w := newWorld(t, doing)
	w.repository()
	w.prompt("s", "sh echo > kept")
	assert.Empty(t, w.undo(0, "undo", "s", "--keep-files").Files)
	w.prompt("s", "sh echo > taken")
	assert.Contains(t, w.lastRequest().Prompt(), "may still be in these files: kept")

	assert.Equal(t, []string{"delete taken"}, filesOf(w.undo(0, "undo", "s", "--keep-messages").Files))
	assert.Contains(t, w.skep("undo", "s", "--keep-messages").stderr, "nothing to undo")
	w.prompt("s", "and now")
	assert.Equal(t, []string{"sh echo > taken", "and now"}, w.promptsOf("s"))
	assert.Contains(t, string(w.lastRequest().Body), "changes to these files were undone: taken")
	assert.Empty(t, w.undo(0, "undo", "s", "--turns", "2").Files)
	assert.Contains(t, w.skep("undo", "s").stderr, "nothing to undo")
	assert.True(t, w.exists("kept"))
}

func TestAFileThatWasSkippedCanBeTriedAgain(t *testing.T) {
	w := newWorld(t, doing)
	w.write("file", "old\n")
	w.repository()
	w.prompt("s", "sh echo new > file")
	w.write("file", "mine\n")
	assert.Len(t, w.undo(3, "undo", "s", "--keep-messages").Skipped, 1)
	w.write("file", "new\n")
	assert.Equal(t, []string{"restore file"}, filesOf(w.undo(0, "undo", "s").Files))

	w.write("file", "mine\n")
	assert.True(t, w.undo(3, "redo", "s").Messages)
	assert.Contains(t, w.skep("redo", "s").stderr, "file cannot come back: it has changed since")
	w.write("file", "old\n")
	w.undo(0, "redo", "s")
	assert.Equal(t, "new\n", w.read("file"))
	assert.Contains(t, w.ok("diff", "s"), "+new")
}

func TestAnUndoNamesWhatItCannotTakeBack(t *testing.T) {
	w := newWorld(t, byPrompt(map[string][]reply{"ship": {
		sh("echo > file; git add file; git -c user.name=n -c user.email=e commit -qm m; git push nowhere"),
		use("cron_create", args{"prompt": "later", "schedule_type": "once", "scheduled_at": "+100h"}),
	}}))
	w.repository()
	w.prompt("s", "ship", "--notify", w.hook().url)
	head := w.git("rev-parse", "HEAD")
	named := strings.Join(w.undo(0, "undo", "s").NotUndone, "\n")
	for _, lasting := range []string{"commit -qm m", "git push nowhere", "the cron ", "the message to "} {
		assert.Contains(t, named, lasting)
	}
	assert.Equal(t, head, w.git("rev-parse", "HEAD"))
	assert.False(t, w.exists("file"))
}

func TestOutsideGitAnUndoCoversTheFileToolsAndSaysSo(t *testing.T) {
	w := newWorld(t, steps(use("write_file", args{"path": "written", "content": "x"}), sh("touch touched")))
	w.yolo()
	done := w.undo(0, "undo", "s")
	assert.Equal(t, []string{"delete written"}, filesOf(done.Files))
	assert.Contains(t, done.Warnings[0], "bash: touch touched is not on record: outside a git repository, only the file tools")
	assert.True(t, w.exists("touched"))
}

func TestASwarmInOneDirectoryIsOneSnapshotAndIsUndone(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		return steps(sh("echo > "+itemOf(r)), use("write_file", args{"path": itemOf(r) + ".md", "content": "x"}))(r)
	})
	w.repository()
	result[client.Swarm](w, w.swarm(6, "--permission", "yolo"), 0)
	spans, err := snapshot.Of(w.home, w.dir, nil).Spans("s")
	require.NoError(t, err)
	assert.Len(t, slices.DeleteFunc(spans, func(span snapshot.Span) bool { return !span.AnyFile }), 1)
	assert.Contains(t, w.ok("diff", "s", "--stat"), "12 files changed")
	one := w.ok("diff", "s.2")
	assert.Contains(t, one, "+++ b/item2.md")
	assert.Contains(t, one, `see "skep diff s"`)
	assert.Contains(t, w.skep("undo", "s.2").stderr, "a part of session s")

	assert.Len(t, w.undo(0, "undo", "s").Files, 12)
	assert.Empty(t, w.git("status", "--short"))
}

func TestAForkAndItsOriginalAreIndependent(t *testing.T) {
	long := strings.Repeat("a long line of output\n", 4000)
	w := newWorld(t, func(r *request) reply {
		if r.Last() == "read on" {
			whole := strings.TrimSpace(r.Results()[0])
			return use("read_file", args{"path": whole[strings.LastIndex(whole, "\n")+1:], "limit": 1})
		}
		return doing(r)
	})
	w.write("long", long)
	w.repository()
	w.prompt("s", "sh cat long; echo > made", "--budget-tokens", "900000")
	w.prompt("s", "second "+long)
	fork := result[client.Session](w, w.start("fork", "s", "--id", "end", "--json"), 0)
	assert.Equal(t, client.ID("s"), fork.ForkOf)
	assert.Equal(t, []any{client.ModeYolo, 900000, 0}, []any{fork.Permission, fork.BudgetTokens, fork.Usage.InputTokens})
	earlier := strings.TrimSpace(w.ok("fork", "s", "--turns", "1"))
	assert.Contains(t, w.skep("fork", "s", "--id", "end").stderr, "is taken")

	w.ok("rm", earlier)
	w.prompt("s", "third")
	assert.Len(t, w.promptsOf("s"), 3)
	earlier = strings.TrimSpace(w.ok("fork", "s", "--turns", "2"))
	assert.Equal(t, []string{"sh cat long; echo > made"}, w.promptsOf(earlier))
	w.ok("rm", "s")

	w.prompt("end", "read on")
	assert.Contains(t, w.lastRequest().From("user")[1], long)
	assert.Contains(t, w.lastRequest().Last(), "a long line of output", "it has its own copy of a long result")
	assert.Contains(t, w.undo(0, "undo", earlier).Warnings[0], "before the fork is on record only in session s")
	assert.True(t, w.exists("made"))
}

func TestAnUndoIsRedoneAfterAPromptThatWasSentByMistake(t *testing.T) {
	w := newWorld(t, doing)
	w.prompt("s", "first")
	w.prompt("s", "second")
	w.ok("undo", "s")
	w.prompt("s", "oops")
	assert.Contains(t, w.skep("redo", "s").stderr, "skep redo --skip 1")
	w.ok("undo", "s")
	w.ok("redo", "s", "--skip", "1")
	assert.Equal(t, []string{"first", "second"}, w.promptsOf("s"))
}
