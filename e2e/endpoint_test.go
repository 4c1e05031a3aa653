package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/standin"
)

func TestPassingFailuresAreRetried(t *testing.T) {
	var calls atomic.Int32
	w := newWorld(t, func(r *request) reply {
		failures := []reply{
			{Reasoning: "stalls", Until: r}, fail(500, "oops"), standin.Fail(429, "slow down"),
			standin.Fail(529, "busy"),
		}
		if n := int(calls.Add(1)); n <= len(failures) {
			return failures[n-1]
		}
		return say("through")
	})
	w.mayCut(1) // the one that stalls
	w.configure(`stall_timeout = "1s"`)
	got := w.skep("run", "go")
	assert.Equal(t, "through\n", got.stdout)
	assert.Contains(t, got.stderr, "sent nothing for 1s")
}

func TestWaitingShowsAndUsesUpNoTimeout(t *testing.T) {
	var calls atomic.Int32
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		if calls.Add(1) <= 5 { // their delays add up to more than the timeout
			return fail(http.StatusTooManyRequests, "slow down")
		}
		<-release
		return say("through")
	})
	running := w.swarm(1, "--timeout", "5s")
	w.untilRequests(2)
	agent := status[client.Agent](w, "s.0")
	close(release)
	assert.Equal(t, client.Waiting, agent.Status)
	assert.Contains(t, agent.WaitingFor, "rate limit")
	assert.Equal(t, client.Completed, result[client.Swarm](w, running, 0).Status)
}

func TestMaxWaitEndsAWait(t *testing.T) {
	w := newWorld(t, func(*request) reply { return fail(http.StatusTooManyRequests, "slow down") })
	assert.Contains(t, result[client.Turn](w, w.start("run", "--json", "--max-wait", "300ms", "go"), 1).Error,
		"gave up after waiting 300ms")
}

func TestABadKeyHaltsASwarmAndAResumeTakesTheNewOne(t *testing.T) {
	w := newWorld(t, steps(say("done")))
	good := w.env
	w.env = append(good[:len(good):len(good)], "SKEP_API_KEY=sk-wrong-wrong")
	swarm := result[client.Swarm](w, w.swarm(6, "--concurrency", "2"), 1)
	assert.Equal(t, client.Failed, swarm.Agents[0].Status)
	assert.Regexp(t, `HTTP 401.*\[redacted\].*SKEP_API_KEY`, swarm.Agents[0].Error)
	assert.False(t, swarm.Agents[2].Started)

	w.env = good
	assert.Equal(t, 6, result[client.Swarm](w, w.start("resume", "s", "--json"), 0).Summary.Completed)
	w.env = good[len(w.model.Env()):]
	assert.Contains(t, w.ok("resume", "s.0", "from a shell with no model"), "from a shell with no model")
}

func TestAnEndpointThatNeverAnsweredFailsAtOnce(t *testing.T) {
	w := newWorld(t, nil)
	w.model.Close()
	assert.Contains(t, result[client.Turn](w, w.start("run", "--json", "go"), 1).Error, "connection refused")
}

func TestDoctorMakesAToolCallRoundTrip(t *testing.T) {
	var usesTools atomic.Bool
	w := newWorld(t, func(r *request) reply {
		if !usesTools.Load() {
			return say("I only chat")
		}
		return steps(use("glob", args{"pattern": "skep-doctor-*"}))(r)
	})
	w.maySpendElsewhere(3)
	got := w.skep("doctor")
	assert.Equal(t, 1, got.code)
	assert.Regexp(t, "FAIL tools +the model called no tool", got.stdout)
	assert.NotRegexp(t, "ok +protocol", got.stdout)

	usesTools.Store(true)
	w.model.Behave(standin.Provider{CachesPrefixes: true})
	report := w.with("SKEP_PROTOCOL=messages", "SKEP_MODEL=claude-haiku-4-5").ok("doctor")
	assert.Equal(t, 10, strings.Count("\n"+report, "\nok "))
	assert.Regexp(t, `protocol +messages\n.*window +200000 tokens, by skep's table.*\n.*from the provider's cache\n.*1 input`,
		report)
	assert.True(t, w.lastRequest().IsLead(), "the request is of real size")
	assert.Equal(t, "[]\n", w.ok("ls", "--json"), "no session is left")
	assert.Len(t, w.lastRequest().Results(), 1)
}

func TestWorkWaitsVisiblyWhileTheConfigIsBroken(t *testing.T) {
	w := newWorld(t, steps(sh("echo $$ > pid; "+gate("go")+"; echo on")))
	w.detach()
	w.processIn("pid")
	w.configure("typo = 1")
	w.write("go", "")
	w.untilWaiting("s")
	assert.Contains(t, status[client.Session](w, "s").WaitingFor, `unknown key "typo"`)
	w.configure("")
	assert.Equal(t, "on\n", w.ok("wait", "s"))
}
