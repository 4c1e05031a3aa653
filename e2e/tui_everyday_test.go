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

func TestADaysWorkInTheInterface(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if strings.HasPrefix(r.Last(), "talk") {
			return reply{Text: "The first half", Cut: true, Hangs: true}
		}
		return byPrompt(map[string][]reply{"change": {sh("echo new > file"), say("Changed it.")}})(r)
	})
	w.mayCut(1)
	w.write("file", "old\n")
	w.write("shot.png", screenshot(t))
	w.repository()
	editor := filepath.Join(t.TempDir(), "editor")
	require.NoError(t, os.WriteFile(editor, []byte("#!/bin/sh\necho ' from the editor' >> \"$1\""), 0o700))
	screen := w.with("EDITOR="+editor).terminal(80, 24)
	screen.until("manual · swarm off")
	screen.keys("BTab")
	screen.until("auto · swarm off")
	screen.say("!echo mine$((1+1))")
	screen.until("! echo", "mine2")
	screen.say("change @file and @shot.png ")
	screen.until("attached: file, 1 image", "Changed it.")
	first := w.model.Requests()[0]
	assert.Contains(t, first.Prompt(), "mine2")
	assert.Contains(t, first.Last(), "old\n")
	assert.Equal(t, 1, first.Images)

	session := string(parse[[]client.Session](t, w.ok("ls", "--json"))[0].SessionID)
	w.ok("wait", session)
	screen.say("/diff")
	screen.until("What the last prompt changed", "-old", "+new")
	screen.keys("q")
	screen.say("/undo")
	screen.until("Undo 1 prompt and 1 file?", "restore   file")
	screen.keys("y")
	assert.NotContains(t, screen.until("Undone: 1 prompt", "› change @file"), "Changed it.")
	assert.Equal(t, "old\n", w.read("file"))
	screen.say("!echo looked$((1+2))")
	screen.until("looked3")
	w.until("the session has the output", func() bool { return strings.Contains(w.ok("log", session), "looked3") })
	w.until("it is idle", func() bool { return status[client.Session](w, client.ID(session)).Status == client.Idle })
	screen.say("/redo")
	screen.until("Redo 1 prompt and 1 file?")
	screen.keys("y")
	screen.until("Redone", "Changed it.", "looked3")

	screen.keys("-l", "talk")
	screen.keys("C-g")
	screen.until("› talk from the editor")
	screen.keys("Enter")
	screen.until("The first half")
	screen.keys("Escape")
	screen.until("The first half", "■ Interrupted.")
	screen.say("!echo $$ > pid; sleep 9999")
	command := w.processIn("pid")
	screen.until("Running your command")
	screen.keys("Escape")
	screen.until("[stopped by the person]")
	assert.False(t, command.Alive())

	screen.say("/fork 1")
	screen.until("a fork of", "› talk from the editor")
	screen.keys("C-c", "C-r")
	screen.say("echo mine")
	screen.until("› !echo mine$((1+1))")
}

func TestCopyGivesTheLastAnswerToTheMachineAndToTheTerminal(t *testing.T) {
	w := newWorld(t, echo)
	// These take the place of the programs that would overwrite the clipboard of whoever runs the test.
	programs := t.TempDir()
	for _, name := range []string{"xclip", "pbcopy"} {
		require.NoError(t, os.WriteFile(filepath.Join(programs, name), []byte("#!/bin/sh\ncat > clipboard"), 0o700))
	}
	w.ok("run", "--session", "s", "one")
	w.ok("run", "--session", "s", "twö")
	screen := w.with("PATH="+programs+":"+os.Getenv("PATH")).terminal(80, 24, "attach", "s")
	screen.tmux("set-option", "-s", "set-clipboard", "on")
	screen.until("heard one,twö")
	screen.say("/copy")
	screen.until("Copied the last answer.")
	assert.Equal(t, "heard one,twö", w.read("clipboard"))
	w.until("the terminal has a copy", func() bool { return screen.tmux("list-buffers") != "" })
	assert.Equal(t, "heard one,twö", screen.tmux("show-buffer"))

	screen.say("/clear")
	screen.until("Say what you want done")
	screen.say("/copy")
	screen.until("There is no answer to copy yet.")
}

func TestSessionsAreSearchedAndRenamedAndAChatComesBeforeAScript(t *testing.T) {
	w := newWorld(t, func(r *request) reply { return say("About %s-fish.", r.Last()) })
	chat := w.terminal(100, 30, "a chat")
	chat.until("About a chat-fish.")
	w.prompt("script", "cat")
	screen := w.terminal(100, 30, "-c")
	screen.until("About a chat-fish.")
	screen.say("/resume")
	assert.Regexp(t, `(?s)this one +a chat.*script +completed`, screen.until("Sessions", "completed"))
	screen.keys("-l", "cat-fish")
	screen.until("▸script")
	screen.keys("C-r")
	screen.until("Rename script")
	screen.say("On fish")
	screen.until("Renamed.", "On fish")
	screen.keys("Enter")
	screen.until("About cat-fish.")
	screen.say("/clear")
	screen.until("Say what you want done")
}

func TestAGoalInTheInterfaceIsPausedAndResumed(t *testing.T) {
	w := newWorld(t, counter)
	screen := w.terminal(200, 60)
	screen.until("manual · swarm off")
	screen.say(`/goal --verify "[ $(wc -l < lines) -ge 2 ] && { echo $$ > pid; ` + gate("go") + `; }" count`)
	screen.until("A goal in manual mode?")
	screen.keys("a")
	check := w.processIn("pid")
	screen.until("◆ Goal: count", "turn 2 · check failed")
	screen.keys("Escape")
	screen.until("/goal resume goes on")
	assert.False(t, check.Alive())
	w.write("go", "")
	screen.say("/goal resume")
	screen.until("✓ The goal is met")
}

func TestOnATerminalUndoShowsTheFilesAndDoesOnlyWhatItShowed(t *testing.T) {
	w := newWorld(t, doing)
	w.repository()
	w.prompt("s", "sh echo > one; echo > two")
	ask := func() terminal {
		screen := w.terminal(120, 30, "undo", "s")
		screen.until("delete    one", "y or n")
		return screen
	}
	declined := ask()
	declined.say("n")
	declined.until("Nothing was changed", "exit 1")

	stale := ask()
	w.write("two", "mine")
	stale.say("y")
	stale.until("have changed since they were shown", "exit 2")
	assert.True(t, w.exists("one"))

	agreed := ask()
	agreed.say("y")
	agreed.until("Undone: 1 prompt and 1 file (1 skipped)", "exit 3")
	assert.Equal(t, []bool{false, true}, []bool{w.exists("one"), w.exists("two")})
}
