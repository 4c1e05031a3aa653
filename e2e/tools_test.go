package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/standin"
)

func TestAModelThatKnowsCodexPatchesFiles(t *testing.T) {
	const patch = "*** Begin Patch\n*** Update File: a\n@@\n-one\n+two\n*** Add File: b\n+new\n*** End Patch"
	w := newWorld(t, steps(use("shell", args{"command": []string{"bash", "-lc", "apply_patch <<'EOF'\n" + patch + "\nEOF"}})))
	w.write("a", "one\r\n")
	agent := result[client.Swarm](w, w.swarm(1, "--permission", "auto", "--model", "gpt-6.1-codex"), 0).Agents[0]
	assert.Equal(t, "two\r\nnew\n", w.read("a")+w.read("b"))
	assert.Equal(t, []string{"a", "b"}, agent.FilesChanged)
	assert.Equal(t, "apply_patch", agent.ToolCalls[0].Name)
	assert.Contains(t, w.lastRequest().ToolNames(), "apply_patch")
}

func TestNothingThatACommandRunsWaitsForAPerson(t *testing.T) {
	locked := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("WWW-Authenticate", `Basic realm="own"`)
		out.WriteHeader(http.StatusUnauthorized)
	}))
	defer locked.Close()
	w := newWorld(t, steps(sh("git commit -q --allow-empty -m second && git rebase -q -i HEAD~1 && git log --format=%s").
		And("bash", args{"command": "git fetch " + locked.URL}).And("bash", args{"command": "$VISUAL README"}).
		And("bash", args{"command": "read line </dev/tty"}).
		And("bash", args{"command": `printf '\033[31m 1%%\r99%%\rdone\033[0m\n'`}).
		And("bash", args{"command": "git commit -S --allow-empty -m signed"})))
	w.repository()
	dialog, key := filepath.Join(t.TempDir(), "dialog"), filepath.Join(w.variable("HOME"), ".ssh", "id")
	require.NoError(t, os.WriteFile(dialog, []byte("#!/bin/sh\ntouch "+w.dir+"/opened\n"), 0o700))
	w.git("config", "gpg.format", "ssh")
	w.git("config", "user.signingKey", key)
	for _, setting := range []string{"sequence.editor", "core.editor", "core.askPass", "core.pager"} {
		w.git("config", setting, dialog)
	}
	w.with("GIT_ASKPASS="+dialog, "SSH_ASKPASS="+dialog, "VISUAL="+dialog).ok("run", "--permission", "auto", "go")
	results := w.lastRequest().Results()
	assert.False(t, w.exists("opened"))
	assert.Equal(t, []string{"second\nfirst\n", "done\n"}, []string{results[0], results[4]})
	for _, refused := range results[1:4] {
		assert.True(t, standin.ReadsAsFailure(refused), refused)
	}
	assert.Contains(t, results[5], "the sandbox may be the cause: it hides keys")
}

func TestTheLeadIsToldWhatAPersonResumed(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		switch {
		case r.IsLead():
			return steps(use("agent_swarm", args{"prompt_template": "{{item}}", "items": items(3)}))(r)
		case r.Prompt() != "item0" && len(r.From("user")) == 1:
			return fail(400, "no")
		}
		return say("answer of %s", r.Prompt())
	})
	w.yolo()
	w.ok("resume", "s.s1.1")
	w.ok("run", "--session", "s", "and now")
	assert.Equal(t, []string{
		"[Resumed]\nThe person resumed s.s1.1, which has now ended.\n" +
			`{"agent_id":"s.s1.1","item":"item1","status":"completed","output":"answer of item1","resumed":true}`,
		"and now",
	}, w.lastRequest().From("user")[1:])

	w.ok("resume", "s.s1")
	assert.Len(t, w.asked("go"), 3, "a resume does not wake the lead")
	w.ok("run", "--session", "s", "and then")
	_, told, _ := strings.Cut(w.lastRequest().From("user")[3], "ended.\n")
	swarm := parse[client.Swarm](t, told)
	assert.Equal(t, 3, swarm.Summary.Completed)
	require.Len(t, swarm.Agents, 1, "only what is new")
	assert.Equal(t, "answer of item2", swarm.Agents[0].Output)
}

func TestASmallWindowGetsSmallPagesAndKeepsItsToDoList(t *testing.T) {
	const pages = 8
	read := 0
	w := newWorld(t, func(r *request) reply {
		switch {
		case strings.Contains(r.Last(), "Summarise"):
			return say("A summary that forgets the list.")
		case read == pages:
			return say("done")
		case len(r.Messages) == 2:
			return use("TodoWrite", args{"todos": []args{{"content": "Read it all", "status": "in_progress"}}})
		}
		read++
		return use("read_file", args{"path": "file", "offset": read})
	})
	w.write("file", strings.Repeat("a line of some length, as code has\n", 2000))
	w.with("SKEP_CONTEXT_TOKENS=16000").ok("run", "go")
	assert.Regexp(t, `has\n\[Lines 8-2\d\d of 2000: read on with offset 2\d\d.]$`, w.lastRequest().Last())
	assert.Regexp(t, `forgets the list.\s+Your to-do list:\n\[>] Read it all$`, w.lastRequest().From("user")[1])
}
