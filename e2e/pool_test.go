//go:build slow

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/server/common/testing/freeport"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/standin"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
)

var freePort = freeport.MustGetFreePort

// get gives nothing for a server that is not up.
func get(address string) string {
	response, err := http.Get(address)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

// machine is another host of the cluster, which sees the same project.
func (w *world) machine(name string) *world {
	other := w.with("SKEP_HOME="+filepath.Join(w.TempDir(), name), "MACHINE="+name)
	other.home = home.Home{Dir: other.variable("SKEP_HOME")}
	w.books.homes = append(w.books.homes, other.home)
	w.Cleanup(func() { proc.Tree{Marker: "SKEP_HOME=" + other.home.Dir}.End(0) })
	return other
}

func TestAPoolHasItsOwnKeyACeilingAndMetricsAndDrains(t *testing.T) {
	outside := t.TempDir()
	w := newWorld(t, steps(sh("touch "+outside+"/m").And("bash", args{"command": "rmdir x"}),
		sh("echo $$ > pid; "+gate("go")+"; echo whole")))
	w.configure("[permissions]\ndeny = ['bash(rmdir *)']")
	assert.Contains(t, w.withNoModel().swarm(1, "--pool", "p", "--permission", "yolo", "--detach").wait().stderr,
		"pool p has no worker")
	w.until("the doctor misses a worker", func() bool {
		return strings.Contains(w.withNoModel().skep("doctor").stdout, "pool p has no worker")
	})

	w.ok("stop", "s")
	assert.Equal(t, client.Aborted, status[client.Swarm](w, "s").Status, "though no worker could hear of it")
	w.withNoModel().ok("resume", "s", "--detach")

	address := fmt.Sprint("127.0.0.1:", freePort())
	first := w.start("worker", "--pool", "p", "--metrics", address)
	w.processIn("pid")
	assert.Regexp(t, "(?s)Permission denied.*the rule bash", strings.Join(w.lastRequest().Results(), ""))
	w.until("the agent is counted", func() bool {
		return strings.Contains(get("http://"+address+"/metrics"), `skep_agents{state="running"} 1`)
	})
	assert.Regexp(t, `(?s)skep_limiter_width.*skep_model_latency_seconds_count\S+ `+
		`2.*skep_model_rate_limited_total\S+ 0.*skep_queue_depth.*kind="output"\S+ 2`,
		get("http://"+address+"/metrics"))

	require.NoError(t, first.Process.Signal(syscall.SIGTERM))
	w.write("go", "")
	drained := first.wait()
	assert.Zero(t, drained.code)
	assert.Contains(t, drained.stderr, "worker draining")
	w.start("worker", "--pool", "p")
	assert.Equal(t, "whole\n", result[client.Swarm](w, w.start("wait", "s", "--json"), 0).Agents[0].Output)
	assert.Len(t, w.model.Requests(), 3)
}

func TestTheMetricsAgreeWithTheBill(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.Prompt() == "hang" {
			return reply{Text: "A reply that never ends", Until: t.Context()}
		}
		return steps(use("glob", args{"pattern": "*"}), sh("touch m"))(r)
	})
	w.mayCut(1)
	address := fmt.Sprint("127.0.0.1:", freePort())
	w.configure(fmt.Sprintf("[metrics]\nlisten = %q", address))
	w.env = append(w.env, "SKEP_MODEL=gpt-6.2-sol")
	w.model.Behave(standin.Provider{CachesPrefixes: true})
	metric := func(name string) (value float64) {
		line := regexp.MustCompile(`(?m)^` + name + `\S* (\S+)$`).FindStringSubmatch(get("http://" + address + "/metrics"))
		require.NotNil(t, line, name)
		return parse[float64](t, line[1])
	}
	w.ok("run", "--session", "s", "--detach", "go")
	asked := w.untilAsked(1)
	assert.EqualValues(t, 1, metric("skep_approvals_open"))
	w.ok("approve", string(asked[0].ApprovalID))
	w.ok("wait", "s")
	assert.Zero(t, metric("skep_approvals_open"))
	assert.InEpsilon(t, w.model.Bill().Cost(listPrice), metric("skep_cost_total"), 1e-9)
	assert.EqualValues(t, 2, metric("skep_model_cache_hits_total"))

	assert.Zero(t, metric("skep_model_abandoned_total"))
	w.ok("run", "--session", "cut", "--detach", "hang")
	w.untilRequests(4)
	w.ok("stop", "cut")
	w.until("the call is counted", func() bool { return metric("skep_model_abandoned_total") == 1 })
}

func BenchmarkWorkers(b *testing.B) {
	rate := func(workers int) float64 {
		const count = 192
		w := newWorld(b, func(*request) reply { time.Sleep(time.Second); return say("done") })
		for range workers {
			worker := w.start("worker", "--pool", "p", "--max-calls", "8")
			defer func() { _ = worker.Process.Kill() }()
		}
		skep := w.client()
		w.until("the pool is served", func() bool { served, _ := skep.PoolServed(w.ctx, "p"); return served })
		return count / timed(func() {
			result[client.Swarm](w, w.swarm(count, "--pool", "p", "--concurrency", "32"), 0)
		})
	}
	one, two := rate(1), rate(2)
	publish(b, map[string]float64{"items/s-1": one, "items/s-2": two, "x": two / one})
}
