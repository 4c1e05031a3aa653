//go:build slow

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/standin"
)

// manualsLines is the first code block after some words of the page on MCP.
func manualsLines(t testing.TB, after string) string {
	page, err := os.ReadFile("../docs/mcp.md")
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)" + after + ".*?```\\w+\n(.*?)```").FindSubmatch(page)
	require.NotNil(t, block, after)
	return string(block[1])
}

var startedSwarm = regexp.MustCompile(`swarm_id\\?":\s*\\?"([\w-]+)`)

// host is the model of another agent, which starts a swarm, waits for it and repeats its report.
func (w *world) host(toolPrefix string) *standin.Model {
	model := standin.Start("host-key", func(r *request) reply {
		switch results := r.Results(); {
		case len(results) == 0:
			return use(toolPrefix+"swarm_start", args{"prompt_template": "{{item}}", "items": items(2)})
		case startedSwarm.MatchString(results[0]) && !strings.Contains(results[len(results)-1], "heard item1"):
			return use(toolPrefix+"swarm_wait", args{"swarm_id": startedSwarm.FindStringSubmatch(results[0])[1]})
		default:
			return say("%s", results[len(results)-1])
		}
	})
	model.Behave(standin.Provider{ServesOthers: true})
	w.Cleanup(func() {
		model.Close()
		assert.Empty(w, model.Refused())
	})
	return model
}

// runHost runs a program from npm. Whatever it might send beyond this machine goes to a proxy that refuses it.
func (w *world) runHost(variables []string, program string, arguments ...string) {
	proxy := w.serve(http.NotFoundHandler())
	offline := w.with(append(variables, "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"), "HTTP_PROXY="+proxy,
		"HTTPS_PROXY="+proxy, "ALL_PROXY="+proxy, "NO_PROXY=127.0.0.1", "NODE_USE_ENV_PROXY=1")...)
	command := exec.CommandContext(w.ctx, "node", slices.Concat([]string{w.peer("node_modules/.bin/" + program)}, arguments)...)
	got := offline.launch(command, "").wait()
	require.Zero(w, got.code, got)
	assert.Regexp(w, `(?s)heard item0.*heard item1`, got.stdout, got.stderr)
	sessions := parse[[]client.Session](w, w.ok("ls", "--json"))
	require.Len(w, sessions, 1)
	assert.Equal(w, []any{client.ModeAuto, w.dir}, []any{sessions[0].Permission, sessions[0].Cwd})
}

func TestCodexRunsASwarmByTheManualsLines(t *testing.T) {
	w := newWorld(t, echo)
	w.writeOwn(".codex/config.toml", fmt.Sprintf(`model = "scripted"
model_provider = "standin"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = {apps = false, plugins = false, daemon_auto_start = false, daemon_updates = false}
model_providers.standin = {name = "standin", base_url = %q, env_key = "HOST_KEY"}
%s`, w.host("mcp__skep.").URL(), manualsLines(t, "For Codex")))
	w.runHost([]string{"HOST_KEY=host-key"}, "codex", "exec", "--skip-git-repo-check", "Run a swarm.")
}

func TestKimiCodeRunsASwarmByTheManualsLines(t *testing.T) {
	w := newWorld(t, echo)
	w.writeOwn(".kimi-code/mcp.json", manualsLines(t, "For Kimi Code"))
	w.runHost([]string{
		"KIMI_DISABLE_TELEMETRY=1", "KIMI_CODE_NO_AUTO_UPDATE=1", "KIMI_CODE_MODEL_CATALOG_REFRESH_ON_START=0",
		"KIMI_MODEL_NAME=scripted", "KIMI_MODEL_PROVIDER_TYPE=openai", "KIMI_MODEL_API_KEY=host-key",
		"KIMI_MODEL_BASE_URL=" + w.host("mcp__skep__").URL(),
	}, "kimi", "--prompt", "Run a swarm.")
}

func TestTheManualsWebSearch(t *testing.T) {
	w := newWorld(t, steps(use("mcp__web__search", args{"query": "skep"})))
	own := w.serve(remoteTool("search", `{"type": "object", "properties": {"query": {"type": "string"}}}`))
	w.configure(regexp.MustCompile(`https://[^"]+`).ReplaceAllString(manualsLines(t, "### Web search"), own))
	assert.Equal(t, "found {\"query\":\"skep\"}\n", w.ok("run", "Search the web"))
}
