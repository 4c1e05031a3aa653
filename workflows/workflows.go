// Package workflows is skep's deterministic orchestration: Session, Agent, Swarm, Pipeline, Task, CronRun, Notify
// and Failure. Programs that embed skep want package worker.
//
// Runs that a release started must replay on every later one. Guard any change to the order of
// commands with workflow.GetVersion; the histories in testdata hold this package to that.
package workflows

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Register adds the workflows to a worker. Only queries call readTask, so a replayer may pass nil.
func Register(registry worker.WorkflowRegistry, readTask wire.TaskReader) {
	registry.RegisterWorkflowWithOptions(taskWorkflow{readTask}.run, workflow.RegisterOptions{
		Name: string(wire.KindTask),
	})
	registry.RegisterWorkflowWithOptions(runSession, workflow.RegisterOptions{Name: string(wire.KindSession)})
	registry.RegisterWorkflowWithOptions(runAgent, workflow.RegisterOptions{Name: string(wire.KindAgent)})
	registry.RegisterWorkflowWithOptions(runSwarm, workflow.RegisterOptions{Name: string(wire.KindSwarm)})
	registry.RegisterWorkflowWithOptions(runPipeline, workflow.RegisterOptions{Name: string(wire.KindPipeline)})
	registry.RegisterWorkflowWithOptions(runCron, workflow.RegisterOptions{Name: string(wire.KindCronRun)})
	registry.RegisterWorkflowWithOptions(runNotify, workflow.RegisterOptions{Name: string(wire.KindNotify)})
	registry.RegisterWorkflowWithOptions(runFailure, workflow.RegisterOptions{Name: string(wire.KindFailure)})
}

const (
	// Downtime must use up no timeout, so activities have none to speak of, and count their own time.
	forever          = 10 * 365 * 24 * time.Hour
	heartbeatTimeout = 30 * time.Second
	localTimeout     = time.Minute
)

// A crash counts as an attempt, so attempts are unlimited.
var retries = &temporal.RetryPolicy{
	InitialInterval: 50 * time.Millisecond, BackoffCoefficient: 2, MaximumInterval: 10 * time.Second,
}

func startActivity[In, Out any](
	ctx workflow.Context, activity wire.Activity[In, Out], summary string, in In,
) workflow.Future {
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, optionsFor(ctx, activity.Name, summary)),
		activity.Name, in)
}

// hostGrace is how long a host that has a command may be away before the command counts as lost.
const hostGrace = 20 * time.Second

// execute runs an activity. If another host of the pool has its command, it runs the activity again on that host.
func execute[In, Out any](
	ctx workflow.Context, activity wire.Activity[In, Out], summary string, in In,
) (out Out, err error) {
	err = startActivity(ctx, activity, summary, in).Get(ctx, &out)
	var elsewhere wire.RemoteCommand
	if failed, ok := errors.AsType[*temporal.ApplicationError](err); !ok ||
		failed.Type() != string(wire.FaultElsewhere) || failed.Details(&elsewhere) != nil {
		return out, err
	}
	there := optionsFor(ctx, activity.Name, summary)
	there.TaskQueue = elsewhere.Queue
	there.ScheduleToStartTimeout = hostGrace
	err = workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, there), activity.Name, in).Get(ctx, &out)
	if !temporal.IsTimeoutError(err) {
		return out, err
	}
	if _, err := executeLocal(ctx, wire.WriteOff, elsewhere.Queue, elsewhere); err != nil {
		return out, err
	}
	return execute(ctx, activity, summary, in)
}

// setState sets the search attribute that operators filter by. It costs a write, so only approvals and endings set it.
func setState(ctx workflow.Context, state skeptype.Status) {
	_ = workflow.UpsertTypedSearchAttributes(ctx, wire.AttrState.ValueSet(string(state)))
}

// executeLocal runs a short activity inside the workflow task. It is never cancelled half way.
func executeLocal[In, Out any](
	ctx workflow.Context, activity wire.Activity[In, Out], summary string, in In,
) (out Out, err error) {
	ctx = workflow.WithLocalActivityOptions(detached(ctx), workflow.LocalActivityOptions{
		StartToCloseTimeout: localTimeout, ScheduleToCloseTimeout: forever, RetryPolicy: retries,
		Summary: text.Code(summary),
	})
	err = workflow.ExecuteLocalActivity(ctx, activity.Name, in).Get(ctx, &out)
	return out, err
}

// detached makes a context that no cancellation reaches, for clean-ups.
func detached(ctx workflow.Context) workflow.Context {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	return ctx
}

// awaitUncancelled waits for a condition, through any cancellation.
func awaitUncancelled(ctx workflow.Context, condition func() bool) {
	_ = workflow.Await(detached(ctx), condition)
}

func historyIsLong(ctx workflow.Context) bool {
	return workflow.GetInfo(ctx).GetContinueAsNewSuggested()
}

// versionChange names a change to the order of commands. Runs that began before it replay without it.
type versionChange string

const (
	dropStrayInterrupts versionChange = "drop-stray-interrupts"
	recordSwarmStop     versionChange = "record-swarm-stop"
	checkEveryWorktree  versionChange = "check-every-worktree"
	stopCutOffCheck     versionChange = "stop-cut-off-check"
	awaitResumedResults versionChange = "await-resumed-results"
	concludeSkipped     versionChange = "conclude-skipped"
	storeAnswerFirst    versionChange = "store-answer-first"
	updateResultsApart  versionChange = "update-results-apart"
	failPartialFailure  versionChange = "fail-partial-failure"
)

func (c versionChange) applies(ctx workflow.Context) bool {
	return workflow.GetVersion(ctx, string(c), workflow.DefaultVersion, 1) == 1
}

func ownID(ctx workflow.Context) skeptype.ID {
	return skeptype.ID(workflow.GetInfo(ctx).WorkflowExecution.ID)
}

// closeRun gives a run the status in Temporal that an operator would expect, with its ending attached.
// resumable is the id that a person can resume after a failure, if there is one.
func closeRun(ctx workflow.Context, ending wire.Ending, resumable skeptype.ID) (wire.Ending, error) {
	outcome := ending.Outcome
	setState(ctx, cmp.Or(outcome.Status, skeptype.Idle))
	switch outcome.Status {
	case skeptype.Completed, "":
		return ending, nil
	case skeptype.PartialFailure:
		if !failPartialFailure.applies(ctx) {
			return ending, nil
		}
		outcome.Error = cmp.Or(outcome.Error, "it ran to its end, but some of its agents did not complete")
	case skeptype.Aborted, skeptype.Stopped:
		if ctx.Err() != nil || outcome.StoppedBy != "" {
			return wire.Ending{}, temporal.NewCanceledError(ending)
		}
	}
	if resumable != "" {
		outcome.Error += resumeHint(resumable)
	}
	return wire.Ending{}, temporal.NewNonRetryableApplicationError(outcome.Error, string(outcome.Status), nil, ending)
}

func resumeHint(id skeptype.ID) string { return "\nTo go on: skep resume " + string(id) }

// beginRun enters a run in its record. The details that it sets are seldom seen: a worker answers the UI's query for
// them from the store, unless the query comes with a workflow task.
func beginRun(ctx workflow.Context, start wire.RunStart) (wire.ResumePoint, error) {
	workflow.SetCurrentDetails(ctx, "It was busy. Press R to ask again, or run "+text.Code("skep status "+string(ownID(ctx))))
	return executeLocal(ctx, wire.BeginRun, "find where it left off", start)
}

func optionsFor(ctx workflow.Context, activity, summary string) workflow.ActivityOptions {
	options := workflow.ActivityOptions{
		StartToCloseTimeout: forever, HeartbeatTimeout: heartbeatTimeout, RetryPolicy: retries,
		Summary: text.Code(summary),
	}
	options.TaskQueue = workflow.GetInfo(ctx).TaskQueueName
	if activity == wire.CallModel.Name && strings.HasPrefix(options.TaskQueue, wire.PoolPrefix) {
		options.TaskQueue += wire.ModelSuffix
	}
	return options
}
