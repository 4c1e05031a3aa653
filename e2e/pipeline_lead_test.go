package e2e

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/notify"
)

func TestAModelWritesAPipelineThatAPersonApprovesAndGoesOnWithIt(t *testing.T) {
	var hasFailed atomic.Bool
	w := newWorld(t, func(r *request) reply {
		switch {
		case r.IsLead():
			return steps(
				use("write_file", args{"path": "p.yaml", "content": "items: [item0, item1]" + threeStages}),
				use("pipeline", args{"path": "p.yaml"}),
				use("write_file", args{"path": "p.yaml", "content": "items: [item0, item1, item2]" + threeStages}),
				use("pipeline", args{"path": "p.yaml", "pipeline_id": "s.p2"}),
			)(r)
		case jobOf(r) == "find item1" && !hasFailed.Swap(true):
			return fail(400, "no")
		}
		return staged(r)
	})
	w.ok("run", "--session", "s", "--allow", "write_file", "--detach", "go")
	assert.Contains(t, w.untilAsked(1)[0].Detail, "3. report: an agent for all the items")
	w.killEngine()
	w.ok("approve", "s.q2", "--always")

	turn := result[client.Turn](w, w.start("wait", "s", "--json"), 0)
	first := parse[client.Pipeline](t, w.lastRequest().Results()[1])
	assert.Equal(t, "find partial_failure 1+1, confirm completed 1+0, report completed 1+0", outline(first))
	assert.Equal(t, "report [\n\"real0\",\n\"real1\",\n\"real2\"\n]", parse[client.Pipeline](t, turn.Output).Output)
	assert.Equal(t, []int{4, 3, 2}, []int{w.calls("find"), w.calls("confirm"), w.calls("report")})
	session := status[client.Session](w, "s")
	assert.Equal(t, session.Usage, turn.Usage)
	assert.Equal(t, []client.ID{"s.p2"}, append(session.Swarms, session.Pipelines...))
	assert.Contains(t, w.ok("status", "s"), "s.p2.confirm")
}

func TestAPersonsPipelineIsReportedAndItsLeadIsBriefed(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.IsLead() {
			return steps(use("pipeline", args{"path": "own.yaml"}))(r)
		} else if itemOf(r) == "make" {
			return steps(sh("touch made"))(r)
		}
		return staged(r)
	})
	w.write("own.yaml", "items: [it]\nstages: [{name: make, template: 'make {{item}}'}]")
	h := w.hook()
	result[client.Pipeline](w, w.pipeline(1, threeStages, "--notify", h.url), 0)
	sent := receive(w, h.posts)
	assert.Equal(t, notify.PipelineEnded, sent.Type)
	assert.Contains(t, sent.Output, "confirm: 1 completed, 0 failed, 0 aborted.")
	assert.Contains(t, sent.Output, "real0")

	w.ok("run", "--session", "p.session", "--allow", "agent_swarm", "--detach", "Go on from there.")
	asked := w.untilAsked(1)[0]
	assert.Regexp(t, `(?s)The person has run the pipeline p.*real0`, w.model.Requests()[3].Last())
	assert.Equal(t, client.ID("p.session.p1.make.0"), asked.AgentID, "no agent has a longer id")
	w.ok("approve", string(asked.ApprovalID))
	w.ok("wait", "p.session.p1")
	assert.True(t, w.exists("made"))
	w.until("the lead has answered", func() bool { return status[client.Session](w, "p.session").Status == client.Idle })
}

func TestAFileCannotDoWhatItsAgentsMayNot(t *testing.T) {
	w := newWorld(t, staged)
	w.configure("[permissions]\ndeny = ['bash(curl *)']")
	checked := func(command string) string {
		return strings.Replace(threeStages, "- name: find", "- name: find\n    verify: "+command, 1)
	}
	assert.Contains(t, w.pipeline(1, checked("curl x")).wait().stderr, "p.yaml, line 4: a pipeline's file cannot do what its agents may not")
	assert.Equal(t, 2, w.pipeline(1, checked("touch made"), "--permission", "plan").wait().code)
	assert.Zero(t, w.client().EnginePID())

	outside := t.TempDir()
	w.write("p.yaml", "items: {command: touch "+outside+"/made}"+threeStages)
	assert.Contains(t, w.skep("pipeline", "p.yaml").stderr, "Permission denied")
	require.NoFileExists(t, outside+"/made")
}
