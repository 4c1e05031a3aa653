package workflows

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// pipelineRig has one stage, whose swarm takes a minute. It counts the swarm's starts.
func pipelineRig(t *testing.T, version *atomic.Int64) (*rig, *int) {
	r, starts := newRig(t, nil), new(int)
	returns(r, wire.EndPipeline, wire.None{})
	on(r, wire.OpenStages, func(context.Context, wire.None) (wire.Stages, error) {
		stage := wire.StageSwarm{Input: wire.SwarmInput{ID: "p.find", Feed: &wire.Feed{}}}
		return wire.Stages{Version: int(version.Load()), Swarms: []wire.StageSwarm{stage}}, nil
	})
	r.replace(wire.KindSwarm, func(ctx workflow.Context, _ wire.SwarmInput) (wire.Ending, error) {
		*starts++
		return wire.Ending{Outcome: wire.Outcome{Tally: wire.Tally{Refused: 1}}}, workflow.Sleep(ctx, time.Minute)
	})
	return r, starts
}

func TestAPipelineTakesAnotherRoundForAChangeThatCameAsItWasEnding(t *testing.T) {
	var version atomic.Int64
	r, starts := pipelineRig(t, &version)
	returns(r, wire.FeedStages, wire.FeedEnd{Status: skeptype.Completed})
	r.RegisterDelayedCallback(func() { version.Store(2) }, time.Second)
	rejection := r.update(2*time.Second, wire.UpdateSteer, 2)
	outcome := r.run(wire.KindPipeline, wire.PipelineInput{ID: "p"}).Outcome
	require.NoError(t, *rejection)
	assert.Equal(t, 2, *starts)
	assert.Equal(t, 2, outcome.Tally.Refused, "both runs of the swarm are counted")
}

func TestAPipelineReopensItsStagesOnlySoOftenByItself(t *testing.T) {
	r, starts := pipelineRig(t, new(atomic.Int64))
	on(r, wire.FeedStages, func(_ context.Context, request wire.FeedRequest) (wire.FeedEnd, error) {
		return wire.FeedEnd{Again: request.MayReopen, Status: skeptype.Aborted}, nil
	})
	assert.Equal(t, skeptype.Aborted, r.run(wire.KindPipeline, wire.PipelineInput{ID: "p"}).Outcome.Status)
	assert.Equal(t, 1+maxReopenings, *starts)
}

func TestAPipelineWhoseFeedingFailsStopsItsStagesAndSaysWhy(t *testing.T) {
	r, _ := pipelineRig(t, new(atomic.Int64))
	on(r, wire.FeedStages, func(context.Context, wire.FeedRequest) (wire.FeedEnd, error) {
		return wire.FeedEnd{}, fault(wire.FaultRequest, "a page is damaged")
	})
	outcome := r.run(wire.KindPipeline, wire.PipelineInput{ID: "p"}).Outcome
	assert.Equal(t, "failed: a page is damaged", string(outcome.Status)+": "+outcome.Error)
	assert.Less(t, outcome.Duration, time.Minute)
}

func TestAFedSwarmStartsOnlyWhatItHasBeenToldOfAndWaitsForMore(t *testing.T) {
	r := newRig(t, func(skeptype.ID, int) (wire.ModelReply, error) { return answer("done"), nil })
	on(r, wire.EndSwarm, func(_ context.Context, outcome wire.Outcome) (wire.Outcome, error) { return outcome, nil })
	on(r, wire.NextAgents, func(_ context.Context, request wire.PageRequest) (page []wire.PageEntry, _ error) {
		for number := request.From; number < 3; number++ {
			agent := wire.AgentInput{AgentSpec: wire.AgentSpec{ID: wire.MemberID("p.find", number)}}
			page = append(page, wire.PageEntry{Agent: &agent})
		}
		return page, nil
	})
	var startedBefore []int
	for i, feed := range []wire.Feed{
		{Version: 1, End: 1, Open: true}, {Version: 1, End: 1, Open: true}, {Version: 1, End: 2},
	} {
		r.RegisterDelayedCallback(func() {
			feed.Concurrency, startedBefore = 1, append(startedBefore, len(r.requests))
			r.SignalWorkflow(wire.SignalFeed, feed)
		}, time.Duration(i+1)*time.Hour)
	}
	r.run(wire.KindSwarm, wire.SwarmInput{ID: "p.find", Concurrency: 1, Feed: &wire.Feed{Version: 1, Open: true}})
	assert.Equal(t, []int{0, 1, 1, 2}, append(startedBefore, len(r.requests)))
}

func TestAFedSwarmWithNoFreeSlotContinuesAsNew(t *testing.T) {
	r := newRig(t, nil)
	r.replace(wire.KindAgent, func(ctx workflow.Context, _ wire.AgentInput) (wire.Ending, error) {
		return wire.Ending{}, workflow.Sleep(ctx, time.Hour)
	})
	returns(r, wire.NextAgents, []wire.PageEntry{{Agent: &wire.AgentInput{AgentSpec: wire.AgentSpec{ID: "p.find.0"}}}})
	r.RegisterDelayedCallback(func() { r.SignalWorkflow(wire.SignalFeed, wire.Feed{End: 2, Concurrency: 1}) }, time.Second)
	r.RegisterDelayedCallback(func() {
		r.SetContinueAsNewSuggested(true)
		r.SignalWorkflow(wire.SignalFeed, wire.Feed{End: 3, Concurrency: 1})
	}, time.Minute)
	r.ExecuteWorkflow(string(wire.KindSwarm), wire.SwarmInput{ID: "p.find", Feed: &wire.Feed{Open: true}})
	next, isContinued := errors.AsType[*workflow.ContinueAsNewError](r.GetWorkflowError())
	require.True(t, isContinued)
	var in wire.SwarmInput
	require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(next.Input, &in))
	assert.Len(t, in.Carried.Running, 1, "it has not waited for that agent")
}
