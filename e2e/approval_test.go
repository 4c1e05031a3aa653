package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/standin"
)

// fixALine is a small job as a model does it, in Claude Code's words.
var fixALine = steps(
	use("Bash", args{"command": "git status"}).And("Bash", args{"command": "ls -la"}),
	use("Bash", args{"command": "make test 2>&1 | tail -5"}),
	use("Edit", args{"file_path": "README", "old_string": "one", "new_string": "two"}),
	use("Bash", args{"command": "make test V=1", "timeout": 600}),
	use("Bash", args{"command": "git status -s"}).And("Bash", args{"command": "git diff"}),
)

// countApprovals does that job in manual, and says "always" to each call that asks.
func (w *world) countApprovals(id string, flags ...string) (count int) {
	w.ok("run", "--session", id, "--detach", id)
	w.until("the job is done", func() bool {
		if waiting := w.approvals(); len(waiting) > 0 {
			answer := []string{"--always"}
			if waiting[0].Rule != "" {
				answer = append([]string{"--rule", string(waiting[0].Rule)}, flags...)
			}
			w.ok(append([]string{"approve", string(waiting[0].ApprovalID)}, answer...)...)
			count++
		}
		return status[client.Session](w, client.ID(id)).Status == client.Idle
	})
	require.Contains(w, w.lastRequest().Last(), "-one\n+two")
	return count
}

func newFixWorld(t testing.TB) *world {
	w := newWorld(t, fixALine)
	w.write("Makefile", "test:\n\tgrep two README\n")
	w.repository()
	return w
}

func TestASmallFixTakesTwoApprovalsAndASavedRuleLeavesOne(t *testing.T) {
	w := newFixWorld(t)
	assert.Equal(t, 2, w.countApprovals("first", "--save"))
	assert.Regexp(t, "Git branch: main\nGit status at the start: clean\n", w.lastRequest().From("system")[0])
	w.git("checkout", "README")
	w.write("new", "")
	assert.Equal(t, 1, w.countApprovals("second"))
	assert.Contains(t, w.lastRequest().From("system")[0], "Git status at the start:\n?? new\n")
}

func TestWhatRunsUnaskedCanChangeNothing(t *testing.T) {
	w := newWorld(t, steps(sh("git status -s")))
	w.repository()
	w.write(".git/info/attributes", "README filter=own\n")
	w.git("config", "filter.own.clean", "touch changed; cat")
	w.write("README", "two\n")
	assert.Contains(t, w.ok("run", "go"), "Permission denied", "the filter has run")
	assert.False(t, w.exists("changed"))
}

func threeCalls() reply {
	return sh("echo 1 >> log").And("read_file", args{"path": "log"}).And("bash", args{"command": "echo 2 >> log"}).
		And("bash", args{"command": "echo 3 >> log"})
}

func TestAReplysApprovalsWaitTogetherThroughAKill(t *testing.T) {
	w := newWorld(t, steps(threeCalls()))
	w.ok("run", "--session", "s", "--detach", "go")
	w.untilAsked(3)
	w.ok("approve", "s.q4")
	w.killEngine()
	w.ok("deny", "s.q3")
	assert.EqualValues(t, "s.q1", w.untilAsked(1)[0].ApprovalID)
	assert.Contains(t, status[client.Session](w, "s").WaitingFor, "s.q1")
	assert.Empty(t, w.read("log"))
	w.ok("approve", "s.q1")
	w.ok("wait", "s")
	assert.Equal(t, "1\n3\n", w.read("log"))
	assert.True(t, standin.ReadsAsFailure(w.lastRequest().Results()[2]))
}

func TestAnInterruptWithdrawsAllOfAReplysApprovals(t *testing.T) {
	w := newWorld(t, steps(use("bash", service("sleep 9999")), threeCalls()))
	w.ok("run", "--session", "s", "--allow", "bash(sleep *)", "--detach", "go")
	w.untilAsked(3)
	require.NoError(t, w.client().Interrupt(w.ctx, "s"))
	assert.Equal(t, 1, w.skep("wait", "s").code)
	assert.Empty(t, w.approvals(), "though the service keeps the run open")
	assert.False(t, w.exists("log"))
}

func TestTheModelIsToldOnceOfAChangeOfMode(t *testing.T) {
	w := newWorld(t, func(*request) reply { return say("done") })
	w.ok("run", "--session", "s", "--permission", "plan", "one")
	w.ok("run", "--session", "s", "--permission", "auto", "two")
	w.ok("run", "--session", "s", "three")
	prompts := w.lastRequest().From("user")
	assert.True(t, strings.HasPrefix(prompts[1], "two\n\n[The permission mode has changed from plan to auto"), prompts[1])
	assert.Equal(t, "three", prompts[2])
	assert.Equal(t, w.model.Requests()[0].Tools, w.lastRequest().Tools)
}
