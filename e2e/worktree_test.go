//go:build slow

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
)

func TestACheckThatLinksToThePersonsFolderDestroysNothing(t *testing.T) {
	w := newWorld(t, func(r *request) reply { return steps(sh("touch " + itemOf(r)))(r) })
	w.write(".gitignore", "vendor/\n")
	w.repository()
	w.write("vendor/file", "real")
	result[client.Swarm](w, w.swarm(2, "--worktree", "--permission", "auto", "--verify",
		"ln -s "+w.dir+"/vendor vendor && cat vendor/file"), 0)
	w.ok("merge", "s")
	assert.Equal(t, ".gitignore\nREADME\nitem0\nitem1", w.git("ls-files"))
	assert.Equal(t, "real", w.read("vendor/file"))
}

func TestAnAgentIsToldOfItsUnresolvedMergeAndThenFails(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if itemOf(r) == "item1" && strings.Contains(r.Last(), "git merge is unfinished") {
			return sh("git merge --abort")
		}
		return steps(sh("echo mine > README; git commit -qam mine; git merge side"), say("done"))(r)
	})
	w.repository()
	w.git("checkout", "-qb", "side")
	w.write("README", "theirs")
	w.git("commit", "-qam", "theirs")
	w.git("checkout", "-q", "main")

	swarm := result[client.Swarm](w, w.swarm(2, "--worktree", "--permission", "auto"), 3)
	assert.Contains(t, swarm.Agents[0].Error, "after 3 tries: A git merge is unfinished, with conflicts in README")
	assert.Len(t, result[client.Merge](w, w.start("merge", "s", "--json"), 3).Left, 1)
	assert.Equal(t, "mine\n", w.read("README"))
	assert.Contains(t, w.skep("rm", "s").stderr, "may hold work that is on no branch")
	require.NoError(t, os.RemoveAll(filepath.Join(w.home.Worktrees("s"), "s.0")))
	w.ok("rm", "s")
}

func TestASwarmFollowsItsRenamedRepository(t *testing.T) {
	renamed := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		if r.Step() == 1 {
			hold(r, renamed)
		}
		return steps(sh("echo early > new"), sh("true"), sh("echo late >> new"), say("done"))(r)
	})
	w.repository()
	w.ok("engine", "start")
	running := w.swarm(1, "--worktree", "--permission", "auto", "--out", "out.csv")
	w.untilRequests(2)
	former := w.dir
	w.dir = filepath.Join(t.TempDir(), "renamed")
	require.NoError(t, os.Rename(former, w.dir))
	close(renamed)

	assert.Contains(t, result[client.Swarm](w, running, 1).Agents[0].Error, `"skep resume s -C DIR" follows it`)
	assert.Contains(t, w.skep("rm", "s").stderr, "s was not removed")
	assert.Contains(t, w.skep("resume", "s").stderr, "there is no such folder any more")
	w.ok("resume", "s", "-C", ".")
	w.ok("merge", "s")
	assert.Equal(t, "early\nlate\n", w.read("new"))
	assert.Contains(t, w.lastRequest().Messages[0].Content, "moved to "+w.dir)
	assert.Contains(t, w.read("out.csv"), "completed")
	assert.NoDirExists(t, former)
}

func TestAStopDuringChecksKeepsTheAgentsWorkAndNotTheChecks(t *testing.T) {
	const agents = 12
	w := newWorld(t, func(r *request) reply { return steps(sh("echo work > " + itemOf(r)))(r) })
	w.repository()
	checking := filepath.Join(w.dir, ".git", "checking")
	w.swarm(agents, "--worktree", "--permission", "yolo", "--verify", "touch report; echo >> "+checking+"; sleep 9999",
		"--detach").wait()
	w.until("every check runs", func() bool { return w.linesOf(".git/checking") == agents })
	w.ok("stop", "s")
	swarm := status[client.Swarm](w, "s")
	w.ok("rm", "s")
	for _, agent := range swarm.Agents {
		assert.Equal(t, "A\t"+agent.Item, w.git("diff", "--name-status", "main", agent.Branch))
	}
}
