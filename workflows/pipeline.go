package workflows

import (
	"cmp"
	"errors"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// maxReopenings bounds the rounds in a row that no person has asked for.
const maxReopenings = 3

// pipeline works in rounds. Each starts the swarms of the stages that are not running, and then has one long activity
// carry results from each stage to the next. No item enters its history. Whatever a person asks for begins a new round.
type pipeline struct {
	wire.PipelineProgress
	in     wire.PipelineInput
	swarms children
	stages wire.Stages // of the latest round
	wanted int         // the latest version of the plan that a person has told it of

	work       workflow.Context // ends when the pipeline is stopped, or is ending
	stopSwarms workflow.CancelFunc
}

func runPipeline(ctx workflow.Context, in wire.PipelineInput) (wire.Ending, error) {
	p := &pipeline{in: in}
	p.PipelineProgress = *cmp.Or(in.Carried, &wire.PipelineProgress{Started: workflow.Now(ctx)})
	p.swarms = children{live: &p.Running, onEnd: p.count}
	p.work, p.stopSwarms = workflow.WithCancel(ctx)
	err := workflow.SetUpdateHandlerWithOptions(ctx, wire.UpdateSteer, p.steer, workflow.UpdateHandlerOptions{
		Validator: p.validateSteering,
	})
	if err != nil {
		return wire.Ending{}, err
	}
	if _, err := beginRun(ctx, wire.RunStart{Continued: in.Carried != nil}); err != nil {
		return wire.Ending{}, err
	}
	return p.run(ctx)
}

func (p *pipeline) run(ctx workflow.Context) (wire.Ending, error) {
	p.swarms.adopt(p.work)
	workflow.Go(p.work, p.recordStop)
	for reopenings := 0; ; {
		version, wanted := p.stages.Version, p.wanted
		end, err := p.takeRound(ctx, reopenings < maxReopenings)
		if errors.Is(err, errContinueAsNew) {
			p.in.Carried = &p.PipelineProgress
			return wire.Ending{}, workflow.NewContinueAsNewError(ctx, string(wire.KindPipeline), p.in)
		}
		if err == nil && !end.Again {
			awaitUncancelled(ctx, func() bool { return p.swarms.empty() || p.isBehind() })
		}
		// After an error, only a request that has come during this round is worth another.
		goesOn := end.Again || p.isBehind() && (err == nil || p.wanted > wanted)
		if !goesOn || ctx.Err() != nil {
			return p.report(ctx, end, err)
		}
		reopenings++
		if p.stages.Version > version {
			reopenings = 0
		}
	}
}

// takeRound feeds the stages through a stop too, so that the feeding can count and write the last results.
func (p *pipeline) takeRound(ctx workflow.Context, mayReopen bool) (wire.FeedEnd, error) {
	stages, err := execute(ctx, wire.OpenStages, "read the stages", wire.None{})
	if err != nil {
		return wire.FeedEnd{}, err
	}
	for _, stage := range stages.Swarms {
		p.open(ctx, stage)
	}
	awaitUncancelled(ctx, p.swarms.allStarted)
	p.stages = stages
	// Whoever has asked for this round is answered first.
	awaitUncancelled(ctx, func() bool { return workflow.AllHandlersFinished(ctx) || p.isBehind() })
	if historyIsLong(ctx) && !p.isBehind() && ctx.Err() == nil {
		return wire.FeedEnd{}, errContinueAsNew
	}
	if stages.ListsItems {
		if err := p.listItems(ctx); err != nil {
			return wire.FeedEnd{}, err
		}
	}
	return execute(detached(ctx), wire.FeedStages, "carry results from stage to stage", wire.FeedRequest{Version: stages.Version, MayReopen: mayReopen})
}

// listItems gives way to a person, who may have mended the command. If not, the next round finds that still running.
func (p *pipeline) listItems(ctx workflow.Context) error {
	listing, giveWay := workflow.WithCancel(ctx)
	defer giveWay()
	workflow.Go(listing, func(listing workflow.Context) {
		_ = workflow.Await(listing, p.isBehind)
		giveWay()
	})
	_, err := execute(listing, wire.ListItems, "list the items", wire.None{})
	return err
}

// open starts a stage's swarm, or follows one that a terminated run has left running.
func (p *pipeline) open(ctx workflow.Context, stage wire.StageSwarm) {
	id := stage.Input.ID
	if !stage.IsOpen { // Its end may not have reached this run yet.
		awaitUncancelled(ctx, func() bool { return p.swarms.index(id) < 0 })
	}
	if launch := (wire.Launch{Swarm: &stage.Input}); p.swarms.index(id) < 0 {
		p.swarms.launch(p.work, childOf(launch), launch)
	}
}

func (p *pipeline) count(_ workflow.Context, _ wire.Child, outcome wire.Outcome) {
	p.Tally = p.Tally.Plus(outcome.Tally)
}

func (p *pipeline) isBehind() bool { return p.stages.Version < p.wanted }

func (p *pipeline) validateSteering(int) error {
	if p.work.Err() != nil {
		return temporal.NewApplicationError("the pipeline is ending", string(wire.FaultStopping))
	}
	return nil
}

// steer returns once the stages run under a version of the plan, or never will.
func (p *pipeline) steer(ctx workflow.Context, version int) error {
	p.wanted = max(p.wanted, version)
	awaitUncancelled(ctx, func() bool { return p.stages.Version >= version || p.work.Err() != nil })
	return nil
}

// recordStop puts a stop on record once the pipeline is cancelled, which holds all its agents back at once.
func (p *pipeline) recordStop(work workflow.Context) {
	_ = workflow.Await(work, func() bool { return false })
	if !p.swarms.empty() {
		_, _ = executeLocal(work, wire.RecordStop, "hold all agents back", wire.None{})
	}
}

func (p *pipeline) report(ctx workflow.Context, end wire.FeedEnd, failure error) (wire.Ending, error) {
	p.stopSwarms()
	awaitUncancelled(ctx, func() bool { return p.swarms.empty() && workflow.AllHandlersFinished(ctx) })
	outcome := wire.Outcome{
		Status: end.Status, Error: end.Error, Tally: p.Tally, Duration: workflow.Now(ctx).Sub(p.Started),
	}
	switch fault, reason := faultOf(failure); {
	case end.Status == skeptype.Completed:
	case ctx.Err() != nil, fault == wire.FaultStopped:
		outcome.Status, outcome.Error = skeptype.Aborted, "stopped"
	case failure != nil:
		outcome.Status, outcome.Error = skeptype.Failed, reason
	}
	if _, err := executeLocal(ctx, wire.EndPipeline, "record the outcome", outcome); err != nil {
		return wire.Ending{}, err
	}
	return closeRun(ctx, wire.Ending{Outcome: outcome}, p.in.ID)
}
