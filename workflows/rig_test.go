package workflows

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// rig runs the real workflows on Temporal's test clock, with a function in the place of each activity.
type rig struct {
	*testsuite.TestWorkflowEnvironment
	t *testing.T

	mu       sync.Mutex
	requests []wire.ModelRequest
	outcomes []wire.Outcome // of the turns that have ended
}

// newRig takes the model's part. It is called with the agent's id, and how many calls that agent has made.
func newRig(t *testing.T, model func(id skeptype.ID, calls int) (wire.ModelReply, error)) *rig {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	r := &rig{TestWorkflowEnvironment: suite.NewTestWorkflowEnvironment(), t: t}
	r.SetTestTimeout(time.Minute)
	Register(registry{r.TestWorkflowEnvironment}, nil)
	returns(r, wire.BeginRun, wire.ResumePoint{})
	returns(r, wire.RunTool, wire.ToolResult{Text: wire.InlineText("ran")})
	returns(r, wire.ConcludeTool, wire.ToolResult{Text: wire.InlineText("concluded")})
	// The test environment closes a cancelled child at once, so its parent has to ask how it ended.
	returns(r, wire.AwaitChild, wire.Outcome{Status: skeptype.Aborted})
	returns(r, wire.RecordStop, wire.None{})
	returns(r, wire.NoteWait, wire.None{})
	on(r, wire.Admit, func(_ context.Context, delivery wire.Delivery) (wire.Message, error) {
		return wire.Message{Role: skeptype.RoleUser, ID: delivery.ID, Text: delivery.Prompt}, nil
	})
	on(r, wire.CallModel, func(ctx context.Context, request wire.ModelRequest) (wire.ModelReply, error) {
		record(r, &r.requests, request)
		return model(skeptype.ID(activity.GetInfo(ctx).WorkflowExecution.ID), request.Checkpoint.Calls)
	})
	on(r, wire.EndTurn, func(_ context.Context, end wire.TurnEnd) (wire.Hash, error) {
		record(r, &r.outcomes, end.Outcome)
		return "head", nil
	})
	return r
}

// registry adds the one method that the test environment lacks.
type registry struct {
	*testsuite.TestWorkflowEnvironment
}

func (registry) RegisterDynamicWorkflow(any, workflow.DynamicRegisterOptions) {}

// replace puts a function in the place of a child workflow.
func (r *rig) replace(kind wire.Kind, child any) {
	options := workflow.RegisterOptions{Name: string(kind), DisableAlreadyRegisteredCheck: true}
	r.RegisterWorkflowWithOptions(child, options)
}

func on[In, Out any](r *rig, name wire.Activity[In, Out], do func(context.Context, In) (Out, error)) {
	r.RegisterActivityWithOptions(do, activity.RegisterOptions{Name: name.Name, DisableAlreadyRegisteredCheck: true})
}

func returns[In, Out any](r *rig, name wire.Activity[In, Out], result Out) {
	on(r, name, func(context.Context, In) (Out, error) { return result, nil })
}

func record[T any](r *rig, list *[]T, item T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*list = append(*list, item)
}

// run returns how the workflow ended, whether Temporal counts that as a success or not.
func (r *rig) run(kind wire.Kind, input any) (ending wire.Ending) {
	r.t.Helper()
	r.OnRequestCancelExternalWorkflow(mock.Anything, mock.Anything, mock.Anything).Return(nil)
	r.ExecuteWorkflow(string(kind), input)
	if err := r.GetWorkflowError(); err != nil {
		require.True(r.t, endingOf(err, &ending), "no ending is attached to: %v", err)
	} else {
		require.NoError(r.t, r.GetWorkflowResult(&ending))
	}
	return ending
}

func (r *rig) runAgent(spec wire.AgentSpec) wire.Outcome {
	r.t.Helper()
	spec.ID, spec.Prompt = "s.a1", wire.InlineText("go")
	return r.run(wire.KindAgent, wire.AgentInput{AgentSpec: spec}).Outcome
}

// lastShown is what the model was sent in its last request, beyond what it had seen before.
func (r *rig) lastShown() []wire.Message { return r.requests[len(r.requests)-1].Checkpoint.Pending }

// update sends an update at a time on the test's clock. The error that it returns is set if that is rejected.
func (r *rig) update(at time.Duration, name string, argument any) *error {
	rejection := new(error)
	r.RegisterDelayedCallback(func() {
		r.UpdateWorkflow(name, at.String(), &testsuite.TestUpdateCallback{
			OnAccept: func() {}, OnComplete: func(any, error) {}, OnReject: func(err error) { *rejection = err },
		}, argument)
	}, at)
	return rejection
}

func answer(words string) wire.ModelReply { return wire.ModelReply{Text: wire.InlineText(words)} }

func calling(tools ...string) (reply wire.ModelReply) {
	for i, tool := range tools {
		reply.Calls = append(reply.Calls, wire.CallInfo{Position: i, Number: i + 1, Tool: tool})
	}
	reply.Fingerprint = wire.HashOf(tools...)
	return reply
}

// callsThenAnswers is a model that makes the calls in one reply, and then answers "done".
func callsThenAnswers(tools ...string) func(skeptype.ID, int) (wire.ModelReply, error) {
	return func(_ skeptype.ID, calls int) (wire.ModelReply, error) {
		if calls < len(tools) {
			return calling(tools...), nil
		}
		return answer("done"), nil
	}
}

func fault(kind wire.Fault, reason string) error {
	return temporal.NewNonRetryableApplicationError(reason, string(kind), nil)
}
