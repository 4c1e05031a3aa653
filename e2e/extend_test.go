package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/client"
)

func TestATypeFromAFileNarrowsAndOutlastsItsFile(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.IsLead() {
			return steps(use("agent", args{"prompt": "look", "subagent_type": "Reviewer"}))(r)
		}
		return steps(sh("touch m"))(r)
	})
	w.write(".claude/agents/reviewer.md",
		"---\nname: reviewer\ndescription: Finds faults.\ntools: Read, Grep, Task, agent_swarm\nmodel: "+
			"small\n---\nBe strict.")
	w.write(".skep/agents/broken.md", "---\nname: broken\ntools: [\n---\n")
	assert.Regexp(t, `Warning: .*broken\.md: line \d`,
		w.skep("run", "--session", "s", "--permission", "yolo", "go").stderr)
	assert.Contains(t, string(w.asked("go")[0].Body), "reviewer: Finds faults.")
	assert.Contains(t, w.asked("look")[1].Last(), `Error: you have no tool "bash"`)

	w.write(".claude/agents/reviewer.md", "---\nname: reviewer\n---\nDo anything.")
	w.ok("resume", "s.a1", "again")
	resumed := w.lastRequest()
	assert.Equal(t, []string{"read_file", "grep", "small"}, append(resumed.ToolNames(), resumed.Model))
	assert.Contains(t, resumed.Messages[0].Content, "Be strict.")
	assert.EqualValues(t, "reviewer", status[client.Agent](w, "s.a1").Type)
}

func TestFetchingPages(t *testing.T) {
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	t.Cleanup(other.Close)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/page", http.StatusFound)
		case "/away":
			http.Redirect(w, r, other.URL, http.StatusFound)
		case "/page":
			w.Header().Set("Content-Type", "text/html; charset=iso-8859-1")
			fmt.Fprint(w, "<script>no()</script><h1>Caf\xe9</h1><a href='next'>on</a>")
		case "/endless":
			for r.Context().Err() == nil {
				fmt.Fprint(w, strings.Repeat("line\n", 1000))
			}
		case "/image":
			fmt.Fprint(w, "\x89PNG\r\n\x1a\n")
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(site.Close)
	w := newWorld(t, func(r *request) reply {
		var all reply
		for _, path := range []string{"/moved", "/away", "/endless", "/image", "/gone"} {
			all = all.And("fetch_url", args{"url": site.URL + path})
		}
		return steps(all.And("fetch_url", args{"url": "file:///etc/passwd"}))(r)
	})
	w.mayRepeat(1)
	w.ok("run", "--permission", "yolo", "--allow", "fetch_url(*)", "go")
	assert.Contains(t, w.lastRequest().Results()[0], "is a private address, which needs a rule of its own")

	w.ok("run", "--permission", "auto", "--allow", "fetch_url("+site.Listener.Addr().String()+")", "go")
	for i, want := range []string{
		`^# Café\n\n\[on\]\(` + site.URL + `/next\)$`, "^Error: .*private address", "Only the first 5 MB",
		"^Error: it is image/png", "^Error: HTTP 404", "^Error: .*not an http",
	} {
		assert.Regexp(t, want, w.lastRequest().Results()[i])
	}
	assert.False(t, reached.Load())
}
