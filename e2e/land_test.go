//go:build slow

package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

// writer has each agent write a file that is named after its item, or else what a comment says.
func writer(r *request) reply {
	if content, isComment := strings.CutPrefix(r.Last(), "write "); isComment {
		return use("write_file", args{"path": "extra", "content": strings.Fields(content)[0]})
	}
	if r.Step() == 0 {
		return use("write_file", args{"path": itemOf(r), "content": itemOf(r) + "\n"})
	}
	return say("Wrote %s.", itemOf(r))
}

func mergedItems(branches []skeptype.Branch) (items []string) {
	for _, branch := range branches {
		items = append(items, branch.Item)
	}
	return items
}

func TestASetUpRunsOnceInTheSandboxAndReplays(t *testing.T) {
	w := newWorld(t, writer)
	w.write(".gitignore", ".env\ndeps/\n")
	w.write(".env", "secret")
	w.repository()
	flags := func(setup string, more ...string) []string {
		return append([]string{"--worktree", "--permission", "auto", "--copy", ".env", "--setup", setup}, more...)
	}
	failed := result[client.Swarm](w, w.swarm(2, flags(`touch half "$SKEP_CHECKOUT/outside"`)...), 1)
	assert.Regexp(t, "(?s)The set-up .* failed .*(Permission denied|not permitted)", failed.Agents[0].Error)
	assert.Zero(t, w.model.Count())
	assert.Equal(t, "main", w.git("branch", "--format=%(refname:short)"))

	log := `"$SKEP_CHECKOUT/.git/setups"` // An agent's commands may write in the repository's own folder.
	setup := "test -e .env; mkdir deps; touch deps/lib lockfile; echo two >> README; echo >> " + log +
		`; until test -e "$SKEP_CHECKOUT/.git/go"; do sleep 0.05; done`
	running := w.swarm(2, flags(setup, "--amend")...)
	w.until("both set-ups run", func() bool { return w.linesOf(".git/setups") == 2 })
	w.killEngine()
	w.write(".git/go", "")
	result[client.Swarm](w, running, 0)
	w.ok("resume", "s.0", "write more")
	assert.Equal(t, 2, w.linesOf(".git/setups"))
	w.replay("setup", w.runs("WorkflowId = 's' OR WorkflowId = 's.0'", 5))

	merge := result[client.Merge](w, w.start("merge", "s", "--json"), 0)
	assert.Len(t, merge.Commits, 2)
	assert.Equal(t, "Wrote item1.\nWrote item0.\nfirst", w.git("log", "--format=%s"))
	assert.Equal(t, "extra\nitem0\nitem1", w.git("diff", "--name-only", "HEAD~2"))
	assert.NoDirExists(t, filepath.Join(w.home.Worktrees("s"), "s.0"))
}

func TestAStartNamesTheIgnoredFilesThatAgentsWillLack(t *testing.T) {
	w := newWorld(t, writer)
	w.write(".gitignore", ".env\nnode_modules/\n")
	w.write(".env", "")
	w.write("node_modules/dep/index.js", "")
	w.repository()
	said := w.swarm(1, "--worktree", "--permission", "auto").wait().stderr
	assert.Equal(t, 1, strings.Count(said, "the worktrees lack the files that git ignores: .env, node_modules/."), said)
}

func TestAMergeLeavesOutTheBranchThatBreaksItsCheck(t *testing.T) {
	w := newWorld(t, writer)
	w.repository()
	result[client.Swarm](w, w.swarm(6, "--worktree", "--permission", "auto"), 0)
	head := w.git("rev-parse", "HEAD")
	const check = "touch report; if test -e item1 -a -e item3; then echo they clash; exit 1; fi"

	assert.Contains(t, w.skep("merge", "s", "--verify", "false").stderr, "on your HEAD without them too")
	assert.Contains(t, w.skep("merge", "s.5").stderr, "s.5 is one agent: name its swarm, s")
	dry := result[client.Merge](w, w.start("merge", "s", "--json", "--dry-run", "--verify", check), 3)
	assert.Equal(t, head, w.git("rev-parse", "HEAD"))
	assert.Equal(t, []string{"item3"}, mergedItems(dry.Left))

	only := result[client.Merge](w, w.start("merge", "s", "--json", "--only", "s.5"), 0)
	assert.Equal(t, []string{"item5"}, mergedItems(only.Merged))
	rest := result[client.Merge](w, w.start("merge", "s", "--json", "--verify", check), 3)
	assert.Equal(t, []string{"item0", "item1", "item2", "item4"}, mergedItems(rest.Merged))
	assert.Contains(t, rest.Left[0].Reason, "they clash")
	assert.Equal(t, "README\nitem0\nitem1\nitem2\nitem4\nitem5", w.git("ls-files", "--cached", "--others"))
	assert.Contains(t, w.ok("diff", "s.5"), "+item5", "a merged diff can still be read")
}

func TestAMergeThatIsKilledWhileAnAgentResolvesIsFinishedByTheNext(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		switch {
		case strings.Contains(r.Last(), "conflicts with it in: README"):
			hold(r, release)
			return say("I have left the markers.")
		case strings.Contains(r.Last(), "still conflict markers in README"):
			return sh("echo both > README")
		}
		return steps(sh("echo "+itemOf(r)+" > README"), say("done"))(r)
	})
	w.repository()
	result[client.Swarm](w, w.swarm(2, "--worktree", "--permission", "auto"), 0)
	merging := w.start("merge", "s", "--resolve")
	w.untilRequests(5)
	require.NoError(t, merging.Process.Kill())
	merging.wait()
	assert.Equal(t, "one\n", w.read("README"))

	merging = w.start("merge", "s", "--resolve", "--json")
	close(release)
	assert.Len(t, result[client.Merge](w, merging, 0).Merged, 2)
	assert.Equal(t, "both\n", w.read("README"))
	assert.Equal(t, 7, w.model.Count())
	assert.NotContains(t, w.git("log", "--patch"), "<<<<<<<")
}

func TestWorkThatIsRejectedOrSentBackDuringAMergeDoesNotLand(t *testing.T) {
	w := newWorld(t, writer)
	w.repository()
	result[client.Swarm](w, w.swarm(3, "--worktree", "--permission", "auto"), 0)
	merging := w.start("merge", "s", "--json", "--verify",
		`cd "$SKEP_CHECKOUT/.git"; touch checking; until test -e go; do sleep 0.05; done`)
	w.until("the check runs", func() bool { return w.exists(".git/checking") })
	w.ok("review", "s.0", "--reject")
	w.ok("resume", "s.1", "write more")
	w.write(".git/go", "")
	assert.Equal(t, []string{"item0", "item1"}, mergedItems(result[client.Merge](w, merging, 3).Left))
	assert.Equal(t, "README\nitem2", w.git("ls-files"))
	w.ok("merge", "s")
	assert.Equal(t, "README\nextra\nitem1\nitem2", w.git("ls-files"))
}

func TestConflictsAreResolvedWhileTheSwarmRunsAndBeforeTheCheck(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		switch {
		case itemOf(r) == "slow":
			hold(r, release)
			return say("nothing to do")
		case strings.Contains(r.Last(), "conflicts with it"):
			return sh("echo both > README")
		}
		return steps(sh("echo " + itemOf(r) + " > README"))(r)
	})
	w.repository()
	running := w.swarmOf("a b slow", "--worktree", "--permission", "auto", "--setup", `test -n "$SKEP_ITEM"`)
	w.until("two agents have completed", func() bool {
		return w.model.Count() == 5 && status[client.Swarm](w, "s").Summary.Completed == 2
	})
	merge := []string{"merge", "s", "--json", "--resolve", "--verify", "grep both README"}
	assert.Contains(t, w.skep(merge...).stderr, "give --setup a command that prepares the whole project")
	assert.Len(t, result[client.Merge](w, w.start(append(merge, "--setup", "true")...), 3).Merged, 2)
	assert.Equal(t, "both\n", w.read("README"))
	close(release)
	result[client.Swarm](w, running, 0)
}

func TestRejectedWorkDoesNotLandThroughAnotherAgentsResolution(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		switch {
		case strings.Contains(r.Last(), "conflicts with it"):
			hold(r, release)
			return sh("printf 'one\\nitem0\\nitem1\\n' > README")
		case r.Step() > 1:
			return say("Resolved.")
		}
		return steps(sh("echo "+itemOf(r)+" >> README"), say("Added %s.", itemOf(r)))(r)
	})
	w.repository()
	result[client.Swarm](w, w.swarm(2, "--worktree", "--permission", "auto"), 0)
	merging := w.start("merge", "s", "--resolve", "--json")
	w.untilRequests(5)
	w.ok("review", "s.0", "--reject")
	close(release)
	assert.Equal(t, []string{"item1"}, mergedItems(result[client.Merge](w, merging, 3).Merged))
	assert.Equal(t, "one\nitem1\n", w.read("README"))
	assert.Equal(t, "Added item1.\nfirst", w.git("log", "--format=%s"))
	assert.NotContains(t, w.git("log", "--format=%B"), "item0")
}

func TestARunningAgentGetsAnAmendedCopyBeforeTheCheckThatNeedsIt(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		hold(r, release)
		return writer(r)
	})
	w.write(".gitignore", ".env")
	w.write(".env", "")
	w.repository()
	running := w.swarm(1, "--worktree", "--permission", "auto", "--verify", "test -e .env")
	w.untilRequests(1)
	amend := func(check string) *process {
		return w.swarm(1, "--worktree", "--amend", "--copy", ".env", "--verify", check, "--detach")
	}
	result[client.Swarm](w, amend("test -e .env"), 0)
	close(release)
	result[client.Swarm](w, running, 0)

	amend("tezt -e .env").wait()
	assert.Contains(t, result[client.Swarm](w, w.start("wait", "s", "--json"), 1).Agents[0].Error, "tezt: command not found")
	amend("test -f .env").wait()
	assert.Contains(t, w.ok("wait", "s"), "Wrote item0.")
	assert.Equal(t, 2, w.model.Count(), "neither a missing file nor a typo is for a model to mend")
}

func TestAnAcceptanceOutlastsACheckThatNeedsNoModel(t *testing.T) {
	w := newWorld(t, writer)
	w.repository()
	result[client.Swarm](w, w.swarm(1, "--worktree", "--permission", "auto"), 0)
	w.ok("review", "s.0", "--accept")
	checked := result[client.Swarm](w, w.swarm(1, "--worktree", "--amend", "--verify", "true"), 0)
	assert.Equal(t, skeptype.Accepted, checked.Agents[0].Review)
	w.ok("resume", "s.0", "write more")
	assert.Empty(t, status[client.Agent](w, "s.0").Review)
}

func TestDiffsAreAcceptedRejectedAndSentBackOnATerminal(t *testing.T) {
	w := newWorld(t, writer)
	w.repository()
	result[client.Swarm](w, w.swarm(3, "--worktree", "--permission", "auto"), 0)
	screen := w.terminal(80, 24, "review", "s")
	screen.until("3 to review", "Wrote item2.")
	screen.keys("Enter")
	screen.until("+item0")
	screen.keys("a")
	screen.until("+item1")
	screen.keys("r")
	screen.until("+item2")
	screen.keys("c")
	screen.until("Comment:")
	screen.keys("write more", "Enter")
	screen.until("1 accepted · 1 rejected · 1 to review", "2 files")
	screen.keys("Escape")
	screen.until("tab: all agents")
	screen.keys("what did they do?", "Enter")
	w.until("the lead has the results", func() bool {
		return w.lastRequest().IsLead() && strings.Contains(w.lastRequest().Prompt(), "Wrote item1.")
	})
	w.mayCut(1) // The lead may still be answering.
	w.ok("stop", "s.session")

	accepted := result[client.Merge](w, w.start("merge", "s", "--json", "--accepted"), 0)
	assert.Equal(t, []string{"item0"}, mergedItems(accepted.Merged))
	rest := result[client.Merge](w, w.start("merge", "s", "--json"), 0)
	assert.Equal(t, []string{"item1"}, mergedItems(rest.Skipped))
	assert.Equal(t, "README\nextra\nitem0\nitem2", w.git("ls-files"))
}

func TestAnAmendedSwarmContinuesAsNew(t *testing.T) {
	const longEnough = 500
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		if r.Prompt() == "item0" {
			hold(r, release)
		}
		return say("done")
	})
	w.configure(neverStalls)
	running := w.swarm(3, "--concurrency", "1")
	w.untilRequests(1)
	rows := slices.Delete(items(longEnough), 1, 2)
	slices.Reverse(rows)
	result[client.Swarm](w, w.swarmOf(strings.Join(rows, " "), "--amend", "--concurrency", "16", "--detach"), 0)
	w.untilRequests(len(rows))
	w.having(w.runs("WorkflowId = 's'", 2), "continued as new", ofType(enums.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW))
	w.ok("resume", "s", "--redo", `.item == "item2"`, "--detach")
	close(release)
	assert.Equal(t, len(rows), result[client.Swarm](w, running, 0).Summary.Completed)
	assert.Equal(t, len(rows)+1, w.model.Count())
	assert.Empty(t, w.asked("item1"))
}

func TestASteeredSwarmReplays(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		if r.Prompt() == "slow" {
			hold(r, release)
		}
		return say("done")
	})
	running := w.swarmOf("a slow", "--concurrency", "1", "--permission", "auto")
	w.untilRequests(2)
	result[client.Swarm](w, w.swarmOf("a slow b", "--amend", "--verify", `echo "$SKEP_ITEM" >> checked`, "--out", "out.csv",
		"--detach"), 0)
	close(release)
	result[client.Swarm](w, running, 0)
	assert.ElementsMatch(t, []string{"a", "slow", "b"}, strings.Fields(w.read("checked")),
		"the agent that was running is held to the new check too")
	assert.Equal(t, 3, w.model.Count())
	assert.Equal(t, 4, w.linesOf("out.csv"))
	w.replay("steered", w.runs("WorkflowType = 'Swarm' OR WorkflowId = 's.0'", 3))
}
