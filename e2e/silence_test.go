//go:build slow

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
)

// Nothing is dropped, refused or ignored in silence.

func TestPipedInputIsReadOrSaidToBeLeft(t *testing.T) {
	w := newWorld(t, echo)
	assert.Equal(t, "heard Review this\n\nthe diff\n",
		w.startWith("the diff\n", "run", "Review this", "-").wait().stdout)

	w.write("lines", "one\ntwo\n")
	loop := w.launch(exec.CommandContext(w.ctx, "sh", "-c", `cat lines | while read -r line; do "$0" run "$line"; done`,
		binary), "").wait()
	assert.Regexp(t, `(?s)^heard one\n\n\[Something was piped to skep, and it was not read.*\nheard two\n$`,
		loop.stdout)
	assert.Equal(t, 1, strings.Count(loop.stderr, "standard input was not read"))
}

func TestAResumeRerunsAgentsWhoseCallsWereRefused(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.Prompt() == "item0" || r.Messages[len(r.Messages)-1].Role == "tool" {
			return say("done")
		}
		return use("write_file", args{"path": r.Prompt(), "content": "x"})
	})
	assert.Contains(t, result[client.Swarm](w, w.swarm(2), 4).ResumeHint, "skep resume s --permission")
	result[client.Swarm](w, w.swarm(2), 4)
	assert.Contains(t, w.skep("resume", "s").stderr, "skep resume s --permission MODE")
	assert.Equal(t, 3, w.model.Count(), "under the same rights they would only be refused again")
	w.untilClosed("s.session")
	assert.Contains(t, w.skep("prune", "--older-than", "0s").stderr, "Kept s")

	assert.Empty(t, result[client.Swarm](w, w.start("resume", "s", "--permission", "auto", "--json"), 0).ResumeHint)
	assert.Equal(t, "x", w.read("item1"))
	assert.Len(t, w.asked("item0"), 1)
}

func TestAFlagThatHasNoEffectSaysSo(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		if !r.IsLead() {
			hold(r, release)
		}
		return echo(r)
	})
	w.ok("run", "--session", "chat", "one")
	assert.Contains(t, w.skep("resume", "chat", "--timeout", "0s").stderr, "--timeout 0 has no effect")
	assert.Contains(t, w.skep("run", "--max-wait", "0s", "two").stderr, "--max-wait 0 has no effect")
	assert.Contains(t, w.skep("run", "--permission", "plan", "--allow", "bash(make)", "three").stderr,
		"no rule allows a change")
	assert.Contains(t, w.skep("run", "--permission", "yolo", "--allow", "bash(make)", "four").stderr,
		"allow rules have no effect")

	w.swarm(2, "--concurrency", "1", "--permission", "auto", "--detach").wait()
	assert.NotContains(t, w.swarm(2, "--concurrency", "1", "--detach").wait().stderr, "Warning")
	assert.Contains(t, w.swarm(2, "--limit", "1", "--detach").wait().stderr, "swarm s is running, and keeps its limit")
	assert.Contains(t, w.skep("resume", "s", "--detach", "a hint").stderr, "the instruction has no effect")
	close(release)
	w.ok("wait", "s")
}

func TestResultsDoNotOverwriteThePersonsFile(t *testing.T) {
	w := newWorld(t, steps(say("done")))
	w.write("out.csv", "my notes")
	assert.Contains(t, w.swarm(1, "--out", "out.csv").wait().stderr,
		"That is now in "+filepath.Join(w.dir, "out.csv.~1~"))
	assert.Equal(t, "my notes", w.read("out.csv.~1~"))
	assert.Contains(t, w.read("out.csv"), "item0")
}

func TestAFileThatIsReplacedUnreadOutlastsItsSession(t *testing.T) {
	w := newWorld(t, steps(use("write_file", args{"path": "notes", "content": "new"})))
	w.maySpendElsewhere(2)
	w.mayRepeat(1)
	w.write("notes", "mine")
	assert.Contains(t, w.ok("run", "--ephemeral", "--permission", "auto", "go"), "read it first")
	said := regexp.MustCompile(`Warning: s replaced notes .* kept in (.*)`).FindStringSubmatch(
		w.skep("run", "--session", "s", "--permission", "auto", "go").stderr)
	require.NotEmpty(t, said)
	w.ok("rm", "s")
	kept, _ := os.ReadFile(said[1])
	assert.Equal(t, "mine", string(kept))
}
