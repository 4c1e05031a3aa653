package workflows

import (
	"cmp"
	"errors"
	"fmt"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// child is a child workflow. It reports only to the run that started it; any other has to ask.
type child struct {
	wire.Child
	result workflow.Future // nil unless this run started it
}

func childOf(launch wire.Launch) wire.Child {
	switch {
	case launch.Swarm != nil:
		return wire.Child{ID: launch.Swarm.ID, Kind: wire.KindSwarm}
	case launch.Pipeline != nil:
		return wire.Child{ID: launch.Pipeline.ID, Kind: wire.KindPipeline}
	case launch.Fire != nil:
		return wire.Child{ID: launch.Fire.Session, Kind: wire.KindSession}
	case launch.Task != nil:
		return wire.Child{ID: launch.Task.ID, Kind: wire.KindTask, Service: launch.Task.Service}
	}
	return wire.Child{ID: launch.Agent.ID, Kind: wire.KindAgent}
}

// startChild is the one way that children start. They are abandoned rather than tied to this run, so
// that it can continue as new; the engine's reaper ends those whose parent is really gone.
func startChild(ctx workflow.Context, launch wire.Launch) child {
	started := child{Child: childOf(launch)}
	session, _ := workflow.GetTypedSearchAttributes(ctx).GetKeyword(wire.AttrSession)
	attributes := []temporal.SearchAttributeUpdate{
		wire.AttrSession.ValueSet(cmp.Or(session, string(started.ID))),
		wire.AttrState.ValueSet(string(skeptype.Running)),
	}
	if cron, fired := workflow.GetTypedSearchAttributes(ctx).GetKeyword(wire.AttrCron); fired {
		attributes = append(attributes, wire.AttrCron.ValueSet(cron))
	}
	options := workflow.ChildWorkflowOptions{
		WorkflowID: string(started.ID), WorkflowTaskTimeout: wire.WorkflowTaskTimeout,
		TaskQueue:             workflow.GetInfo(ctx).TaskQueueName,
		ParentClosePolicy:     enums.PARENT_CLOSE_POLICY_ABANDON,
		WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE,
	}
	if launch.Turn != "" {
		options.Memo = map[string]any{wire.MemoTurn: launch.Turn}
	}
	var input any
	switch started.Kind {
	case wire.KindSession:
		input = wire.SessionInput{Title: launch.Fire.Title, First: &launch.Fire.Delivery}
		options.StaticSummary = launch.Fire.Title
	case wire.KindTask:
		input, options.StaticSummary = launch.Task, launch.Task.Name
	case wire.KindSwarm:
		swarm := launch.Swarm
		input = swarm
		options.StaticSummary = fmt.Sprintf("%s (%d agents)", swarm.Description, swarm.Size)
		if swarm.Feed != nil { // Its size is not known yet.
			options.StaticSummary = swarm.Description
		}
		attributes = append(attributes, wire.AttrSwarm.ValueSet(string(swarm.ID)))
	case wire.KindPipeline:
		input, options.StaticSummary = launch.Pipeline, launch.Pipeline.Description
	default:
		input, options.StaticSummary = launch.Agent, launch.Agent.Title
		attributes = append(attributes, wire.AttrAgentType.ValueSet(string(launch.Agent.Type)))
		first, _, _ := wire.Member(started.ID) // An agent that is resumed alone still belongs to its swarm.
		if swarm, _ := workflow.GetTypedSearchAttributes(ctx).GetKeyword(wire.AttrSwarm); cmp.Or(swarm,
			string(first)) != "" {
			attributes = append(attributes, wire.AttrSwarm.ValueSet(cmp.Or(swarm, string(first))))
		}
		if launch.Agent.Pool != "" {
			options.TaskQueue = wire.PoolPrefix + launch.Agent.Pool
		}
		if !launch.Agent.FollowUp {
			options.WorkflowIDReusePolicy = enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY
		}
	}
	options.StaticSummary = text.Code(options.StaticSummary)
	options.TypedSearchAttributes = temporal.NewSearchAttributes(
		append(attributes, wire.AttrHost.ValueSet(wire.HostOfQueue(options.TaskQueue)))...)

	ctx = workflow.WithChildOptions(detached(ctx), options)
	future := workflow.ExecuteChildWorkflow(ctx, string(started.Kind), input)
	// If it has "already started", its own last run is the truth, and await reads that.
	if future.GetChildWorkflowExecution().Get(ctx, nil) == nil {
		started.result = future
	}
	return started
}

// await returns how the child ended. Cancelling ctx cancels the child, which is still waited for.
func (c child) await(ctx workflow.Context) wire.Outcome {
	var outcome wire.Outcome
	if c.result != nil {
		var ending wire.Ending
		if err := c.get(ctx, c.result, &ending); err == nil || endingOf(err, &ending) {
			return ending.Outcome
		}
	}
	if err := c.get(ctx, startActivity(detached(ctx), wire.AwaitChild, string(c.ID), c.Child), &outcome); err != nil {
		_, reason := faultOf(err)
		return wire.Outcome{Status: skeptype.Failed, Error: reason}
	}
	return outcome
}

func (c child) get(ctx workflow.Context, future workflow.Future, result any) error {
	if workflow.Await(ctx, future.IsReady) != nil {
		// It fails only if the child has ended already.
		_ = workflow.RequestCancelExternalWorkflow(detached(ctx), string(c.ID), "").Get(detached(ctx), nil)
	}
	return future.Get(detached(ctx), result)
}

// endingOf finds what closeRun attached to a failure or a cancellation.
func endingOf(err error, ending *wire.Ending) bool {
	if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failed.Details(ending) == nil
	}
	cancelled, ok := errors.AsType[*temporal.CanceledError](err)
	return ok && cancelled.Details(ending) == nil
}
