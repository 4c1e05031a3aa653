package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/disk"
)

func (w *world) approvals() []client.Approval {
	return parse[[]client.Approval](w, w.ok("approvals", "--json"))
}

func (w *world) untilAsked(count int) (waiting []client.Approval) {
	w.Helper()
	w.until(fmt.Sprintf("%d calls ask", count), func() bool {
		waiting = w.approvals()
		return len(waiting) == count
	})
	return waiting
}

func (w *world) variable(name string) string { return config.Env(w.env).Get(name) }

// git runs git in the project, and returns what it printed.
func (w *world) git(arguments ...string) string {
	w.Helper()
	command := exec.Command("git", arguments...)
	command.Dir, command.Env = w.dir, w.env
	said, err := command.CombinedOutput()
	require.NoError(w, err, "%s", said)
	return strings.TrimSpace(string(said))
}

func (w *world) repository() {
	w.write("README", "one\n")
	for _, line := range []string{
		"init -b main", "config user.name Test", "config user.email test@example.com", "add .", "commit -m first",
	} {
		w.git(strings.Fields(line)...)
	}
}

func TestWithNobodyToAskACallIsRefused(t *testing.T) {
	w := newWorld(t,
		steps(sh("git status; touch m").And("task_list", args{"command": "touch m"}).And("bash", background("touch m")).
			And("write_file", args{"path": "m", "content": ""}).And("grep", args{"pattern": "secret"}).And("bash", args{
			"command": "git status -s 2>/dev/null",
		})))
	w.repository()
	w.write("a/.env", "secret")
	w.write("b", "no secret")
	w.configure("[permissions]\ndeny = ['read_file(**/.env)']")
	got := w.skep("run", "--json", "--allow", "bash(git *)", "go")
	assert.Equal(t, []int{4, 4}, []int{got.code, parse[client.Turn](t, got.stdout).RefusedCalls})
	assert.Contains(t, got.stderr, "--permission")
	assert.Equal(t, []string{"b:1:no secret\n", "?? a/\n?? b\n"}, w.lastRequest().Results()[4:])
	w.ok("run", "--permission", "plan", "--allow", "bash", "go")
	assert.False(t, w.exists("m"))
}

func TestTheSandbox(t *testing.T) {
	outside := t.TempDir()
	works := []string{`go build -o app . && git add . && git commit -qm second`, `touch "$TMPDIR/t" && ls /usr`}
	fails := []string{
		"touch " + outside + "/m", "touch link/m", "cat ~/.ssh/id", "cat key", `cat "$SKEP_HOME/engine/identity.pem"`,
		`ls "$SKEP_HOME"`, "cat /proc/$PPID/environ",
	}
	var w *world
	w = newWorld(t, func(r *request) reply {
		var all reply
		if r.Prompt() == "explore" {
			address := strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(w.variable("SKEP_BASE_URL"), "http://"),
				"/v1"), ":", "/")
			return steps(sh("git log --format=%s").And("bash", args{"command": "rm README"}).And("bash",
				args{"command": "exec 3<>/dev/tcp/" + address}))(r)
		}
		for _, line := range slices.Concat(works, fails) {
			all = all.And("bash", args{"command": line})
		}
		return steps(all, use("bash", background("touch link/m")),
			use("agent", args{"prompt": "explore", "subagent_type": "explore"}))(r)
	})
	w.repository()
	w.write("go.mod", "module app\n")
	w.write("main.go", "package main\nfunc main() {}\n")
	key := filepath.Join(w.variable("HOME"), ".ssh", "id")
	require.NoError(t, errors.Join(disk.Write(key, []byte("private")), os.Symlink(outside, w.dir+"/link"),
		os.Symlink(key, w.dir+"/key")))

	w.ok("run", "--permission", "auto", "go")
	for i, result := range w.asked("go")[1].Results() {
		if i < len(works) {
			assert.NotContains(t, result, "Error:")
		} else {
			assert.Regexp(t, "(?s)^Error: .*(denied|not permitted|No such file)", result, fails[i-len(works)])
		}
	}
	explored := w.asked("explore")[1].Results()
	assert.Equal(t, "second\nfirst\n", explored[0])
	assert.Regexp(t, "(?s)^Error:.*(denied|permitted).*Error:.*(denied|permitted)", explored[1]+explored[2])
	assert.True(t, w.exists("README") && w.exists("app"))
	assert.NoFileExists(t, outside+"/m")
}

func TestAnApprovalIsGivenAfterAKillAndByTwoAtOnce(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "log")
	w := newWorld(t, steps(use("bash", args{"command": "echo ran >> " + outside, "unsandboxed": true}),
		use("edit_file", args{"path": "file", "old_string": "a", "new_string": "b"})))
	w.write("file", "a\n")
	h := w.hook()
	assert.Contains(t, w.skep("run", "--session", "s", "--detach", "--notify", h.url, "go").stderr,
		"Warning: in permission mode manual")
	asked := w.untilAsked(1)[0]
	assert.Equal(t, asked.ApprovalID, receive(w, h.posts).Approval)
	assert.Equal(t, client.Waiting, status[client.Session](w, "s").Status)
	w.killEngine()
	one, other := w.start("approve", "s.q1"), w.start("approve", "s.q1")
	assert.ElementsMatch(t, []int{0, 2}, []int{one.wait().code, other.wait().code})

	w.until("the edit asks", func() bool { return strings.Contains(w.ok("approvals"), "│ -a\n  │ +b") })
	w.ok("deny", "s.q2", "leave", "it")
	assert.Equal(t, "Error: the person denied this call, and said: leave it\n", w.ok("wait", "s"))
	logged, _ := os.ReadFile(outside)
	assert.Equal(t, "ran\na\n", string(logged)+w.read("file"))
}

func TestStoppingWithdrawsAnApproval(t *testing.T) {
	w := newWorld(t, steps(sh("touch m")))
	w.mayRepeat(2)
	for id, end := range map[string]func(string){
		"stopped": func(id string) { w.ok("stop", id) }, "terminated": w.terminate,
	} {
		w.ok("run", "--session", id, "--detach", "go")
		w.untilAsked(1)
		end(id)
		assert.Empty(t, w.approvals())
		assert.Equal(t, 2, w.skep("approve", id+".q1").code)
		assert.Contains(t, w.ok("resume", id, "--permission", "yolo"), "Continue")
	}
	assert.False(t, w.exists("m"))
}

func TestAlwaysReleasesAllWhoWaitForTheSame(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.Prompt() == "item0" {
			return steps(sh("touch other"))(r)
		}
		return steps(sh("echo ran >> log"), sh("echo ran >> log"))(r)
	})
	w.swarm(21, "--detach", "--concurrency", "21").wait()
	w.untilAsked(21)
	assert.Equal(t, client.Waiting, status[client.Agent](w, "s.3").Status)
	w.ok("approve", "s.3.q1", "--always")
	w.until("the others have completed", func() bool { return status[client.Swarm](w, "s").Summary.Completed == 20 })
	assert.Equal(t, strings.Repeat("ran\n", 40), w.read("log"))
	assert.EqualValues(t, "s.0", w.untilAsked(1)[0].AgentID)
	w.ok("permission", "s", "auto")
	w.ok("wait", "s")
	assert.True(t, w.exists("other"))
}

func TestAStricterModeHoldsForARunningAgent(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.IsLead() {
			return steps(use("agent", args{"prompt": "work"}))(r)
		}
		return steps(sh("echo $$ > pid; "+gate("go")), sh("touch m"))(r)
	})
	w.detach()
	w.processIn("pid")
	w.ok("permission", "s", "manual")
	w.write("go", "")
	assert.JSONEq(t, sh("touch m").Calls[0].Arguments, string(w.untilAsked(1)[0].Arguments))
	assert.False(t, w.exists("m"))
}

func TestAQuestionIsAnsweredByTheNumberOfAnOption(t *testing.T) {
	w := newWorld(t, steps(use("ask_user", args{"question": "Which?", "options": []string{"red", "blue"}})))
	w.ok("run", "--session", "s", "--detach", "go")
	w.untilAsked(1)
	assert.Equal(t, 2, w.skep("approve", "s.q1").code, "a question needs an answer")
	w.ok("approve", "s.q1", "2")
	assert.Equal(t, "The person answered: blue\n", w.ok("wait", "s"))
}

func TestNothingChangesUntilAPlanIsApproved(t *testing.T) {
	w := newWorld(t, steps(sh("touch early"), use("exit_plan_mode", args{"plan": "Touch m."}), sh("touch m")))
	w.ok("run", "--session", "s", "--permission", "plan", "--detach", "go")
	assert.Equal(t, "Touch m.", w.untilAsked(1)[0].Detail)
	w.ok("approve", "s.q2", "--permission", "auto")
	w.ok("wait", "s")
	assert.False(t, w.exists("early"))
	assert.True(t, w.exists("m"))
}

func TestACronsApprovalLapsesBeforeItsNextFire(t *testing.T) {
	w := newWorld(t, steps(sh("touch m")))
	w.ok("engine", "start")
	created := w.cron("create", "go", "--id", "c", "--rrule", "FREQ=DAILY", "--from",
		time.Now().Add(20*time.Second).Format(time.RFC3339))
	assert.Contains(t, created.Warnings[1], "manual")
	w.ok("cron", "trigger", "c")
	assert.True(t, w.untilAsked(1)[0].LapsesAt.Before(created.Next[0]))
	w.until("it has lapsed", func() bool {
		return strings.Contains(w.ok("cron", "show", "c"), "Error: denied: nobody answered")
	})
	assert.False(t, w.exists("m"))
}

func TestADiffThatHasGoneStaleIsShownAgain(t *testing.T) {
	w := newWorld(t, steps(use("write_file", args{"path": "file", "content": "new\n"})))
	w.ok("run", "--session", "s", "--detach", "go")
	w.untilAsked(1)
	w.write("file", "mine\n")
	w.ok("approve", "s.q1")
	assert.Contains(t, w.untilAsked(1)[0].Detail, "-mine")
	assert.Equal(t, "mine\n", w.read("file"))
	w.ok("approve", "s.q1")
	w.ok("wait", "s")
	assert.Equal(t, "new\n", w.read("file"))
}
