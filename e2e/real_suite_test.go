//go:build slow

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

// This suite runs against real servers. The tiny model of testdata/tiny runs step.sh until it has seen a Ж,
// and the prompt asks the same of a real model.
const stepPrompt = `Run the command "sh step.sh" with bash, unless you have seen it succeed. Then reply with OK.`

var mayStep = []string{"--permission", "manual", "--allow", "bash(sh step.sh)"}

// runRealSuite calls start for each test, to get the variables that point at a server.
func runRealSuite(t *testing.T, start func(*testing.T) []string) {
	for name, test := range map[string]func(*world){
		"a tool round trip":           realRoundTrip,
		"a swarm behind one slot":     realSwarm,
		"an overflow with compaction": realOverflow,
		"a stop and then a prompt":    realStop,
	} {
		t.Run(name, func(t *testing.T) { test(newRealWorld(t, start)) })
	}
}

func newRealWorld(t *testing.T, start func(*testing.T) []string) *world {
	w := newWorld(t, nil)
	w.books.otherProvider = true
	w.env = slices.Concat(w.env[len(w.model.Env()):], start(t))
	w.write("step.sh", "echo Ж")
	return w
}

func (w *world) promptReal(prompt string, flags ...string) *process {
	return w.startWith(prompt, slices.Concat([]string{"run", "-", "--session", "s"}, mayStep, flags)...)
}

func realRoundTrip(w *world) {
	turn := result[client.Turn](w, w.promptReal(stepPrompt, "--json"), 0)
	assert.Contains(w, turn.Output, "OK")
	assert.Positive(w, turn.Usage.OutputTokens)
	assert.Contains(w, w.ok("log", "s"), "│ Ж")
}

func realSwarm(w *world) {
	assert.Zero(w, runRealSwarm(w).CutOffTokens, "no call was cut off")
}

func runRealSwarm(w *world) client.Swarm {
	const agents = 8
	flags := slices.Concat([]string{"--template", "{{item}}: " + stepPrompt}, mayStep)
	swarm := result[client.Swarm](w, w.swarm(agents, flags...), 0)
	assert.Equal(w, agents, swarm.Summary.Completed)
	for _, agent := range swarm.Agents {
		assert.NotEmpty(w, agent.ToolCalls)
	}
	return swarm
}

func realOverflow(w *world) {
	filler := strings.Repeat("Read the file, then run the tests and say what you found. ", 100)
	compacted := `"type":"` + string(skeptype.EventCompacted) + `"`
	for turn := 0; ; turn++ {
		require.Less(w, turn, 20, "the conversation was never compacted")
		got := w.promptReal("Ignore this: "+filler+"\n\n"+stepPrompt, "--events").wait()
		require.Zero(w, got.code, got.stderr)
		if strings.Contains(got.stdout, compacted) {
			break
		}
	}
	assert.Contains(w, result[client.Turn](w, w.promptReal(stepPrompt, "--json"), 0).Output, "OK")
}

func realStop(w *world) {
	w.write("step.sh", "echo $$ > pid; exec sleep 600")
	running := w.promptReal(stepPrompt)
	w.processIn("pid")
	w.ok("stop", "s")
	running.wait()
	w.write("step.sh", "echo Ж")
	assert.Contains(w, result[client.Turn](w, w.promptReal("Try again. "+stepPrompt, "--json"), 0).Output, "OK")
}
