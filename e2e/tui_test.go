//go:build slow

package e2e

import (
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/internal/standin"
)

func (s terminal) say(typed string) {
	s.keys("-l", typed)
	s.keys("Enter")
}

func TestASwarmWithAnApprovalADetachAndAnAttach(t *testing.T) {
	var mended atomic.Bool
	w := newWorld(t, func(r *request) reply {
		switch {
		case r.IsLead():
			return steps(use("agent_swarm", args{"description": "Greet", "prompt_template": "{{item}}",
				"items": []string{"alpha", "beta", "gamma"}}), say("**All** merged"))(r)
		case r.Prompt() == "gamma" && !mended.Load():
			return fail(400, "not yet")
		}
		return steps(sh("echo ran >> log; "+gate("go")), say("%s is done", r.Prompt()))(r)
	})
	w.mayCut(4)
	first := w.terminal(80, 24)
	first.until("manual · swarm off")
	first.say("/swarm greet them")
	first.until("Swarm in manual mode?")
	first.keys("m")
	first.until("Swarm: Greet", "asks to use bash", "1 more waiting", "swarm task")
	first.keys("a")
	first.until("busy", "✗ failed", "bash: echo ran")
	w.killEngine()
	first.until("The engine was restarted")
	first.keys("C-d")
	id := regexp.MustCompile(`skep attach (\w+)`).FindStringSubmatch(first.until("To come back", "exit 0"))[1]

	second, third := w.terminal(200, 60, "attach", id), w.terminal(80, 24, "-c")
	second.until("› greet them", "Swarm: Greet", "2 running")
	third.until("2 running") // it rings only for an end that it has seen come
	w.write("go", "")
	second.until("All merged", "2 completed, 1 failed", "swarm off")
	third.until("All merged", "swarm off")
	w.until("the bell has rung", func() bool {
		return third.tmux("display-message", "-p", "#{window_bell_flag}") == "1\n"
	})

	mended.Store(true)
	third.keys("Tab")
	third.until("r resume the failed", "HTTP 400: not yet")
	third.keys("r")
	third.until("gamma is done")
	third.keys("Enter")
	third.until("› gamma", "● bash")
	assert.Equal(t, "ran\nran\nran\n", w.read("log"))
}

func TestSteeringAndInterruptingATurn(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.Step() == 2 {
			return reply{Reasoning: "one two three", Until: r}
		}
		return steps(use("bash", background("sleep 9999")), sh(gate("go")))(r)
	})
	w.mayCut(2) // by Esc, and by the end of the terminal that started the engine
	w.write("notes/plan.md", "")
	screen := w.terminal(80, 24, "--permission", "yolo", "start work")
	screen.until("○ bash until", "1 task")
	screen.keys("-l", "see @pla")
	screen.until("▸ @notes/plan.md")
	screen.keys("Tab", "Enter")
	w.until("the session has it", func() bool {
		return strings.Contains(w.runs("WorkflowType = 'Session'", 1)[0].history.String(), "@notes")
	})
	w.write("go", "")
	screen.until("reasoning, 3 words")
	assert.Regexp(t, `^see @notes/plan.md\s*<file path="notes/plan.md">`, w.lastRequest().Last())
	w.terminal(80, 24, "-c").until("reasoning, 3 words")

	screen.keys("Escape")
	w.until("the model's call is dropped", func() bool { return w.lastRequest().Err() != nil })
	screen.say("/tasks")
	screen.until("▸running   sleep 9999")
	screen.keys("s")
	screen.until("Stopped")
}

func TestWithNoModelAFormSetsOneUp(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.IsLead() {
			return say("hello back")
		}
		return steps(use("get_code", args{"name": "doctor"}))(r)
	})
	w.model.Behave(standin.Provider{Pages: map[string]string{"/v1/models": `{"data":[{"id":"scripted"},{"id":"tiny"}]}`}})
	w.maySpendElsewhere(2) // the form checks the model
	address := w.variable("SKEP_BASE_URL")
	w.env = w.env[len(w.model.Env()):]
	screen := w.terminal(80, 24, "hello there")
	screen.until("No model is set up yet")
	screen.keys("Up", "Enter")
	screen.until("Address")
	screen.say(address)
	screen.until("Key, if it needs one")
	screen.say(testKey)
	screen.until("> scripted", "tiny", "another, by its name")
	screen.keys("Enter")
	screen.until("hello back")
	assert.Equal(t, "hello back\n", w.ok("run", "again"))
}

func TestOnATerminalRunAsksInPlace(t *testing.T) {
	w := newWorld(t, steps(sh("touch m"), sh("touch n")))
	screen := w.terminal(100, 40, "run", "go")
	screen.until("Allow it?")
	screen.keys("y", "Enter")
	screen.until("│ touch n")
	screen.keys("n not that", "Enter")
	screen.until("and said: not that", "exit 0")
	assert.Equal(t, []bool{true, false}, []bool{w.exists("m"), w.exists("n")})
}

// editTestAndServe asks three times in its first reply, and then starts a server that the second answer covers.
var editTestAndServe = steps(
	use("write_file", args{"path": "Makefile", "content": "test:\n\ttouch tested\n\ttest -z '$(SERVE)' || sleep 9999\n"}).
		And("bash", args{"command": "make test"}).And("bash", args{"command": "touch m"}),
	use("bash", args{"command": "make test V=1"}),
	use("bash", service("make test SERVE=1")), say("It is up."))

func TestRunShowsAReplysApprovalsTogetherAndSavesARule(t *testing.T) {
	w := newWorld(t, editTestAndServe)
	screen := w.terminal(160, 60, "run", "--session", "s", "go")
	screen.until("│ +test:", "│ make test", "│ touch m", "Allow s.q1? y, e (each of the 3)")
	screen.keys("e", "Enter")
	screen.until("│ make test V=1", "a (bash(make test *) for this session), s (and save that")
	screen.keys("s", "Enter")
	screen.until("It is up.", "Service s.t5", "exit 0")
	assert.True(t, w.exists("m") && w.exists("tested"))
	saved, _ := os.ReadFile(w.home.Config())
	assert.Contains(t, string(saved), "bash(make test *)")
}

func TestTheInterfaceShowsApprovalsTogetherAndIsIdleBesideAService(t *testing.T) {
	w := newWorld(t, editTestAndServe)
	screen := w.terminal(100, 40, "go")
	screen.until("asks about 3 calls", "+test:", "2. bash", "touch m", "Allow each of the 3")
	screen.keys("e")
	screen.until("make test V=1", "Allow for this session: bash(make test *)", "save for this directory")
	watcher := w.terminal(100, 40, "-c")
	watcher.until("make test V=1")
	screen.keys("a")
	w.until("the answer is shown, and nothing is at work", func() bool {
		shown := watcher.screen()
		return strings.Contains(shown, "It is up.") && !strings.Contains(shown, "Working")
	})
	watcher.until("1 task")
	assert.NoFileExists(t, w.home.Config())
}
