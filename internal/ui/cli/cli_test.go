package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

// screen is an app whose two streams can be read back.
type screen struct {
	app
	stdout, stderr strings.Builder
}

func newScreen() *screen {
	s := &screen{}
	s.console = console{in: strings.NewReader(""), out: &s.stdout, err: &s.stderr}
	return s
}

func TestTheExitCodeSaysHowWorkEnded(t *testing.T) {
	partial := func(completed int) client.Report {
		return client.Report{
			Swarm: &client.Swarm{Status: client.PartialFailure, Summary: skeptype.Summary{Completed: completed}},
		}
	}
	assert.NoError(t, resultOf(client.Report{Turn: &client.Turn{Status: client.Completed}}).exitCode())
	assert.Equal(t, exitFailed, resultOf(client.Report{Agent: &client.Agent{Status: client.TimedOut}}).exitCode())
	assert.Equal(t, exitFailed, resultOf(partial(0)).exitCode())
	assert.Equal(t, exitPartial, resultOf(partial(1)).exitCode())
	assert.Equal(t, exitRefused,
		resultOf(client.Report{Turn: &client.Turn{Status: client.Completed, RefusedCalls: 1}}).exitCode())
}

func TestAFailedTurnSaysWhyAndHowToGoOn(t *testing.T) {
	s := newScreen()
	turn := client.Turn{SessionID: "s", Status: client.Failed, Error: "bad key"}
	require.Equal(t, exitFailed, s.printEnd(t.Context(), nil, client.Report{Turn: &turn}, workOptions{}, ""))
	assert.Empty(t, s.stdout.String())
	assert.Equal(t, "skep: bad key\ns failed in 0.0s, 0 tokens\nTo go on: skep resume s\n", s.stderr.String())
}

func TestAnAnswerIsExactInAPipeAndHarmlessOnATerminal(t *testing.T) {
	const answer = "\x1b]0;title\aok\n"
	pipe, terminal := newScreen(), newScreen()
	terminal.outTerm = true
	pipe.answer(answer)
	terminal.answer(answer)
	assert.Equal(t, answer, pipe.stdout.String())
	assert.NotContains(t, terminal.stdout.String(), "\x1b")
}

func TestProgressShowsAResultByItsStatusAndNotByItsWords(t *testing.T) {
	s := newScreen()
	view := newProgress(s.console, "s", false)
	view.show(client.Event{Type: skeptype.EventToolResult, ID: "s", Status: client.Completed, Text: "Error: printed"})
	view.show(client.Event{Type: skeptype.EventToolResult, ID: "s", Status: client.Failed, Text: "it broke"})
	assert.Equal(t, "  it broke\n", s.stderr.String())
}

func TestACallThatIsRetriedAfterACrashShowsOnce(t *testing.T) {
	s := newScreen()
	view := newProgress(s.console, "s", false)
	for range 2 {
		view.show(client.Event{Type: skeptype.EventToolCall, ID: "s", Call: 1, Tool: "bash", Text: "make"})
	}
	assert.Equal(t, "● bash make\n", s.stderr.String())
}

func TestAReplyThatStartsAgainIsSaidToHaveBeenCutOff(t *testing.T) {
	s := newScreen()
	view := newProgress(s.console, "s", true)
	for _, piece := range []string{"hal", "whole"} {
		view.show(client.Event{Type: skeptype.EventStep, ID: "s"})
		view.show(client.Event{Type: skeptype.EventText, ID: "s", Text: piece})
	}
	assert.Equal(t, "whole", view.streamed())
	assert.Contains(t, s.stderr.String(), "cut off")
}

func TestAReplyThatWasJoinedHalfWayIsNotStreamed(t *testing.T) {
	s := newScreen()
	view := newProgress(s.console, "s", true)
	view.show(client.Event{Type: skeptype.EventText, ID: "s", Text: "its tail"})
	assert.Empty(t, s.stdout.String())
	assert.Empty(t, view.streamed())
}

func TestACountOfZeroIsRefused(t *testing.T) {
	assert.ErrorContains(t, new(countFlag).Set("0"), "1 or more")
}

func TestASearchForAModelThatFindsNoneSuggestsWhatIsNear(t *testing.T) {
	known := []skeptype.Model{{Name: "openai/gpt-5.5"}, {Name: "anthropic/claude-sonnet-5-6"}}
	for wanted, advice := range map[string]string{
		"sonet": "Did you mean sonnet?", "gpt55": "Did you mean gpt-5.5?", "opneai/gpt-5.5": "Did you mean openai/gpt-5.5?",
		"mistral": "--refresh",
	} {
		s := newScreen()
		require.NoError(t, s.printModels(known, wanted))
		assert.Contains(t, s.stderr.String(), advice)
	}
}
