package e2e

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	sdkpb "go.temporal.io/api/sdk/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/wire"
)

// untilFailures waits for the manual's filter to list just these runs.
func (w *world) untilFailures(swarm string, want ...client.ID) {
	w.Helper()
	operator := w.operator()
	w.until("the failures that are left are listed", func() bool {
		listed, err := operator.List(w.ctx, "WorkflowType = 'Failure' AND SkepSwarm = '"+swarm+"'")
		require.NoError(w, err)
		return slices.Equal(want, slices.Sorted(slices.Values(runs.IDs(listed))))
	})
}

// untilDetails waits for a run's page to say something, in a UI that is not skep's own.
func (w *world) untilDetails(id, want string) {
	w.Helper()
	operator := w.operator()
	w.until(id+"'s page says "+want, func() bool {
		var page sdkpb.WorkflowMetadata
		answer, err := operator.Temporal.QueryWorkflow(w.ctx, id, "", "__temporal_workflow_metadata")
		require.NoError(w, err)
		require.NoError(w, answer.Get(&page))
		return strings.Contains(page.GetCurrentDetails(), want)
	})
}

func TestOneFilterListsTheFailuresThatAreLeft(t *testing.T) {
	var isMended atomic.Bool
	w := newWorld(t, func(r *request) reply {
		if itemOf(r) == "item0" || isMended.Load() {
			return say("done")
		}
		if r.Step() == 0 { // A refusal of the very first call would halt the swarm.
			return use("glob", args{"pattern": "*"})
		}
		return fail(400, "no")
	})
	result[client.Swarm](w, w.swarm(4), 3)
	w.untilFailures("s", "s.1.failure1", "s.2.failure1", "s.3.failure1")
	assert.Contains(t, w.skep("resume", "s.1.failure1").stderr, "use the id of its agent, s.1")
	result[client.Agent](w, w.start("resume", "s.1", "--json"), 1)
	w.untilFailures("s", "s.1.failure2", "s.2.failure1", "s.3.failure1")
	result[client.Swarm](w, w.swarmOf("item0 item1 item2", "--amend"), 3)
	w.untilFailures("s", "s.1.failure2", "s.2.failure1")

	isMended.Store(true)
	w.ok("resume", "s.1")
	w.untilFailures("s", "s.2.failure1")
	w.untilDetails("s", "2 of 3 completed, 1 failed")
	w.ok("resume", "s")
	w.untilFailures("s")
	w.untilDetails("s", "3 of 3 completed")
}

func TestAPageSaysWhatItsAgentWaitsFor(t *testing.T) {
	w := newWorld(t, func(*request) reply { return fail(429, "slow down") })
	w.swarm(1, "--detach").wait()
	w.untilRequests(1)
	w.untilDetails("s.0", "a rate limit")
	w.untilDetails("s", "a rate limit")
	w.mayCut(1) // The agent may be trying again.
	w.terminate("s")
	w.untilDetails("s", "**aborted**")
	w.untilDetails("s.0", "**aborted**")
}

func TestAPipelinesPageNamesItsFailuresAndApprovals(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if jobOf(r) == "confirm fault0" {
			return fail(400, "too long")
		} else if jobOf(r) == "find item1" {
			return sh("touch m")
		}
		return staged(r)
	})
	w.pipeline(2, threeStages, "--detach").wait()
	w.untilDetails("p", "↳ `bash: touch m`")
	w.untilDetails("p", "HTTP 400: too long")
	w.untilDetails("p", "/user-metadata)")
	w.untilFailures("p.confirm", "p.confirm.0.failure1")
}

func TestAStepThatAnotherUIPausesIsShownAsAWait(t *testing.T) {
	w := newWorld(t, steps(sh("echo $$ >> pid; "+gate("go")+"; echo whole")))
	w.mayLog("activity paused")
	w.detach()
	w.processIn("pid")
	server, run := w.operator().Temporal.WorkflowService(), &common.WorkflowExecution{WorkflowId: "s"}
	_, err := server.PauseActivity(w.ctx, &workflowservice.PauseActivityRequest{
		Namespace: w.home.Namespace(), Execution: run, Activity: &workflowservice.PauseActivityRequest_Type{Type: wire.RunTool.Name},
	})
	require.NoError(t, err)
	w.untilDetails("s", "an operator to unpause its step")
	w.write("go", "")
	_, err = server.UnpauseActivity(w.ctx, &workflowservice.UnpauseActivityRequest{
		Namespace: w.home.Namespace(), Execution: run, Activity: &workflowservice.UnpauseActivityRequest_Type{Type: wire.RunTool.Name},
	})
	require.NoError(t, err)
	assert.Equal(t, "whole\n", w.ok("wait", "s"))
	assert.Equal(t, 1, strings.Count(w.read("pid"), "\n"))
}

func TestAResetFromAnotherUIRepeatsNothingAndSaysWhy(t *testing.T) {
	w := newWorld(t, steps(sh("echo ran >> log")))
	w.yolo()
	events := w.runs("WorkflowId = 's' AND ExecutionStatus = 'Completed'", 1)[0].history.GetEvents()
	first := events[slices.IndexFunc(events, ofType(enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED))]
	_, err := w.operator().Temporal.ResetWorkflowExecution(w.ctx, &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: w.home.Namespace(), WorkflowExecution: &common.WorkflowExecution{WorkflowId: "s"},
		WorkflowTaskFinishEventId: first.GetEventId(), Reason: "by a test",
	})
	require.NoError(t, err)
	assert.True(t, slices.ContainsFunc(w.runs("WorkflowId = 's' AND ExecutionStatus = 'Terminated'", 1)[0].history.GetEvents(),
		func(event *history.HistoryEvent) bool {
			return strings.HasPrefix(event.GetWorkflowExecutionTerminatedEventAttributes().GetReason(), "skep does not follow a reset")
		}))

	w.ok("run", "--session", "s", "again")
	assert.Len(t, w.lastRequest().From("user"), 2, "the conversation is whole")
	assert.Len(t, w.lastRequest().Results(), 1)
	assert.Equal(t, "ran\n", w.read("log"))
}
