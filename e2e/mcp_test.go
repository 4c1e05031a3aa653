//go:build slow

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/proc"
)

var installPeers = sync.OnceValues(func() (string, error) {
	dir, err := filepath.Abs("testdata/peers")
	if err != nil {
		return "", err
	}
	// Two test processes that install at once leave a broken tree, which then looks complete.
	lock := flock.New(filepath.Join(dir, "package.json"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Unlock() }()
	wanted, _ := os.ReadFile(filepath.Join(dir, "package.json"))
	stamp := filepath.Join(dir, "node_modules", ".installed")
	if installed, _ := os.ReadFile(stamp); bytes.Equal(installed, wanted) {
		return dir, nil
	}
	install := exec.Command("npm", "install", "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund")
	install.Dir = dir
	if said, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("npm install: %w\n%s", err, said)
	}
	return dir, disk.Write(stamp, wanted)
})

// peer is a file among the programs that skep's authors did not write, or that use their SDK.
func (w *world) peer(name string) string {
	dir, err := installPeers()
	require.NoError(w, err)
	return filepath.Join(dir, name)
}

const everything = "node_modules/@modelcontextprotocol/server-everything/dist/index.js"

func (w *world) lend(tool string, arguments args) *exec.Cmd {
	encoded, _ := json.Marshal(arguments)
	node := exec.CommandContext(w.ctx, "node", w.peer("client.js"), tool, string(encoded), binary, "mcp",
		"--permission", "auto")
	node.Dir, node.Env, node.SysProcAttr = w.dir, w.env, &syscall.SysProcAttr{Setsid: true}
	return node
}

// lent is what a tool answers, which may be an error. A client that gets no answer fails the test.
func (w *world) lent(tool string, arguments args) string {
	w.Helper()
	var complaint strings.Builder
	node := w.lend(tool, arguments)
	node.Stderr = &complaint
	said, err := node.Output()
	require.NotEmpty(w, said, "%s: %v\n%s", tool, err, &complaint)
	return string(said)
}

func TestASwarmOutlivesTheMCPClientThatStartedIt(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.Prompt() == "b" && r.Step() == 0 {
			return sh("echo $$ > pid; " + gate("go"))
		}
		return say("did %s", r.Last())
	})
	assert.Contains(t, w.lent("swarm_start",
		args{"prompt_template": "{{item}}", "items": []string{"a", "b"}, "permission": "yolo"}),
		`Error: there is no argument "permission"`)
	id := parse[client.Swarm](t, w.lent("swarm_start",
		args{"prompt_template": "{{item}}", "items": []string{"a", "b"}})).SwarmID
	waiting := w.lend("swarm_wait", args{"swarm_id": id})
	require.NoError(t, waiting.Start())
	w.until("it hears of progress", func() bool { return strings.Contains(w.read("progress"), "1/2") })
	w.processIn("pid")
	proc.Tree{Leader: proc.Find(waiting.Process.Pid)}.End(0) // with its server, and the engine that this started
	_ = waiting.Wait()

	assert.Contains(t, w.lent("swarm_status", args{}), id)
	assert.Equal(t, client.Running, parse[client.Swarm](t,
		w.lent("swarm_wait", args{"swarm_id": id, "timeout": 1})).Status)
	assert.Equal(t, client.Aborted, parse[client.Swarm](t, w.lent("swarm_stop", args{"swarm_id": id})).Status)
	w.lent("swarm_resume", args{"swarm_id": id})
	assert.Equal(t, client.Completed, parse[client.Swarm](t, w.lent("swarm_wait", args{"swarm_id": id})).Status)
	again := parse[client.Swarm](t, w.lent("swarm_start",
		args{"resume_agent_ids": args{string(id) + ".0": "more"}})).SwarmID
	assert.Equal(t, "did more", parse[client.Swarm](t, w.lent("swarm_wait", args{"swarm_id": again})).Agents[0].Output)

	created := parse[client.Cron](t, w.lent("cron_create", args{
		"prompt": "later", "schedule_type": "once", "scheduled_at": "+1h",
	}))
	assert.Equal(t, client.ModeAuto, created.Permission)
	assert.Contains(t, w.lent("cron_list", args{}), created.ID)
	w.lent("cron_delete", args{"id": created.ID})
	assert.Equal(t, "[]\n", w.lent("cron_list", args{}))
}

func (w *world) configureAwkwardServer(more string) {
	w.configure(fmt.Sprintf("[mcp.x]\ncommand = ['node', %q]\n%s", w.peer("server.js"), more))
}

func TestOnlyAHarmlessCallIsRepeatedAfterACrash(t *testing.T) {
	for name, crash := range map[string]func(*world){
		"server": func(w *world) { w.processIn("server").Signal(syscall.SIGKILL) }, "engine": (*world).killEngine,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, steps(use("mcp__x__pay", args{}), use("mcp__x__look", args{})))
			w.configureAwkwardServer("")
			running := w.start("run", "--permission", "yolo", "go")
			for _, calls := range []string{"pay\n", "pay\nlook\n"} {
				w.until("the call is in hand", func() bool { return w.read("calls") == calls })
				crash(w)
			}
			w.until("it is repeated", func() bool { return w.read("calls") == "pay\nlook\nlook\n" })
			w.write("go", "")
			assert.Equal(t, "done\n", running.wait().stdout)
			assert.Contains(t, w.lastRequest().Results()[0], "its outcome is unknown")
		})
	}
}

func TestAgentsShareAServerThatIsStartedAgainWhenItHangs(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		names := r.ToolNames()
		return steps(use(names[len(names)-1], args{}))(r)
	})
	w.mayRepeat(1)
	w.configureAwkwardServer("timeout = '5s'")
	w.write("go", "")
	assert.Equal(t, "done", result[client.Swarm](w, w.swarm(32, "--permission", "yolo"), 0).Agents[31].Output)
	assert.Equal(t, "start\n"+strings.Repeat("very\n", 32), w.read("starts")+w.read("calls"))
	assert.Regexp(t, `^mcp__x__very_long_\w{46}$`, w.lastRequest().ToolNames()[len(w.lastRequest().Tools)-1])

	w.processIn("server").Signal(syscall.SIGSTOP)
	assert.Contains(t, w.ok("run", "--permission", "yolo", "go"), "with no answer")
	assert.Equal(t, "done\n", w.ok("run", "--permission", "yolo", "go"))
}

func TestToolsOfServerEverythingOnStdioAndHTTP(t *testing.T) {
	w := newWorld(t,
		steps(use("mcp__local__echo", args{"message": "hi"}).And("mcp__remote__get-sum", args{"a": 1, "b": 2}).And(
			"mcp__local__get-tiny-image", args{}).
			And("mcp__local__get-resource-links", args{"count": 1}).And("mcp__local__get-env", args{}).And(
			"mcp__local__echo", args{}).
			And("mcp__remote__echo", args{"message": "hi"}).And("mcp__broken__any", args{})))
	port := freePort()
	remote := exec.Command("node", w.peer(everything), "streamableHttp")
	remote.Env = []string{fmt.Sprint("PORT=", port)}
	require.NoError(t, remote.Start())
	t.Cleanup(func() { _ = remote.Process.Kill(); _ = remote.Wait() })
	w.until("it listens", func() bool { return get(fmt.Sprint("http://127.0.0.1:", port)) != "" })
	w.configure(fmt.Sprintf("[permissions]\ndeny = ['mcp__remote__echo']\n[mcp.local]\ncommand = ['node', %q]\nenv "+
		"= {GREETING = 'from ${HOME}'}\n"+
		"[mcp.remote]\nurl = 'http://127.0.0.1:%d/mcp'\n[mcp.broken]\ncommand = ['no-such-program']",
		w.peer(everything), port))

	w.yolo()
	results := w.lastRequest().Results()
	for i, want := range []string{
		"^Echo: hi$", "is 3", `image/png, \d+ bytes, saved to /`, "a link: ", "from /", "^Error: .*message",
		"^Error: the rule", "^Error: the MCP server broken is down.*not found",
	} {
		assert.Regexp(t, "(?s)"+want, results[i])
	}
	assert.Equal(t, 1, w.lastRequest().Images)
	w.mayRepeat(1)
	w.maySpendElsewhere(2) // the doctor
	assert.NotContains(t, results[4], "SKEP_API_KEY")
	assert.Equal(t, 4, w.skep("run", "go").code, "in manual they ask")
	assert.Regexp(t, `FAIL mcp +broken: .*not found.*\nok +mcp +local has \d+ tools\nok +mcp +remote has`,
		w.skep("doctor").stdout)
}
