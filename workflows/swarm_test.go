package workflows

import (
	"cmp"
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// swarmRig runs a swarm whose agents take a minute for each unit of their index, and a minute more.
type swarmRig struct {
	*rig
	outcomes      map[int]wire.Outcome // of the agents that do not complete
	done          map[int]bool         // the agents that completed in an earlier run
	steering      *wire.Steering       // sent once the first agent has ended
	started       []int
	running, most int
}

func (s *swarmRig) run(t *testing.T, in wire.SwarmInput) (wire.Outcome, wire.SwarmProgress) {
	s.rig = newRig(t, nil)
	on(s.rig, wire.EndSwarm, func(_ context.Context, outcome wire.Outcome) (wire.Outcome, error) {
		return outcome, nil
	})
	on(s.rig, wire.NextAgents, func(_ context.Context, request wire.PageRequest) (page []wire.PageEntry, _ error) {
		for i := request.From; i < min(request.From+4, in.Size); i++ {
			page = append(page, wire.PageEntry{Skip: i < request.Seen})
			if !s.done[i] && i >= request.Seen {
				page[len(page)-1].Agent = &wire.AgentInput{
					AgentSpec: wire.AgentSpec{ID: wire.MemberID("s", i), Index: i},
				}
			}
		}
		return page, nil
	})
	on(s.rig, wire.SurveySwarm, func(_ context.Context, request wire.SurveyRequest) (wire.Survey, error) {
		ended := skeptype.Summary{Completed: request.Seen - len(request.Running)}
		return wire.Survey{Size: in.Size, End: in.Size, Summary: ended}, nil
	})
	if s.steering != nil {
		s.update(90*time.Second, wire.UpdateSteer, *s.steering)
	}
	s.replace(wire.KindAgent, s.agent)
	outcome := s.rig.run(wire.KindSwarm, in).Outcome
	var progress wire.SwarmProgress
	answered, err := s.QueryWorkflow(wire.QueryProgress)
	require.NoError(t, err)
	require.NoError(t, answered.Get(&progress))
	return outcome, progress
}

func (s *swarmRig) agent(ctx workflow.Context, in wire.AgentInput) (wire.Ending, error) {
	s.mu.Lock()
	s.started = append(s.started, in.Index)
	s.running++
	s.most = max(s.most, s.running)
	s.mu.Unlock()
	outcome := cmp.Or(s.outcomes[in.Index], wire.Outcome{Status: skeptype.Completed})
	if workflow.Sleep(ctx, time.Duration(in.Index+1)*time.Minute) != nil {
		outcome.Status = skeptype.Aborted
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running--
	return wire.Ending{Outcome: outcome}, nil
}

func TestTheWindowFillsAndSlides(t *testing.T) {
	var s swarmRig
	outcome, progress := s.run(t, wire.SwarmInput{Size: 5, Concurrency: 3})
	assert.Equal(t, 3, s.most)
	assert.Equal(t, skeptype.Summary{Completed: 5}, progress.Summary)
	// The fifth agent starts when the second ends. Batches of three would have it wait for the third.
	assert.InDelta(t, 2+5, outcome.Duration.Minutes(), 0.5)
}

func TestARerunSkipsTheAgentsThatCompleted(t *testing.T) {
	s := swarmRig{done: map[int]bool{0: true, 2: true}}
	_, progress := s.run(t, wire.SwarmInput{Size: 4, Concurrency: 1})
	assert.Equal(t, []int{1, 3}, s.started)
	assert.Equal(t, skeptype.Summary{Completed: 4}, progress.Summary)
}

func TestAFailureHoldsUpNoOtherAgent(t *testing.T) {
	s := swarmRig{outcomes: map[int]wire.Outcome{0: {Status: skeptype.Failed}}}
	outcome, progress := s.run(t, wire.SwarmInput{Size: 4, Concurrency: 2, OnError: skeptype.Continue})
	assert.Empty(t, outcome.Error)
	assert.Equal(t, skeptype.Summary{Completed: 3, Failed: 1}, progress.Summary)
}

func TestAFatalFailureLetsRunningAgentsFinishAndStartsNoMore(t *testing.T) {
	s := swarmRig{outcomes: map[int]wire.Outcome{0: {Status: skeptype.Failed, Error: "bad key", Fatal: true}}}
	outcome, progress := s.run(t, wire.SwarmInput{Size: 4, Concurrency: 2})
	assert.Equal(t, "agent s.0 failed: bad key", outcome.Error)
	assert.Equal(t, skeptype.Summary{Completed: 1, Failed: 1}, progress.Summary)
}

func TestAbortAllStopsTheRunningAgents(t *testing.T) {
	s := swarmRig{outcomes: map[int]wire.Outcome{0: {Status: skeptype.Failed}}}
	_, progress := s.run(t, wire.SwarmInput{Size: 4, Concurrency: 2, OnError: skeptype.AbortAll})
	assert.Equal(t, skeptype.Summary{Failed: 1, Aborted: 1}, progress.Summary)
}

func TestSteeringWidensTheWindowAtOnceAndStartsNoAgentTwice(t *testing.T) {
	s := swarmRig{steering: &wire.Steering{Concurrency: 4}}
	_, progress := s.run(t, wire.SwarmInput{Size: 6, Concurrency: 2})
	assert.Equal(t, 4, s.most)
	assert.ElementsMatch(t, []int{0, 1, 2, 3, 4, 5}, s.started)
	assert.Equal(t, skeptype.Summary{Completed: 6}, progress.Summary)
}

func TestAHaltedSwarmGoesOnOnlyIfItIsToldTo(t *testing.T) {
	for goOn, started := range map[bool]int{false: 2, true: 4} {
		s := swarmRig{
			outcomes: map[int]wire.Outcome{0: {Status: skeptype.Failed, Error: "out of budget", Fatal: true}},
			steering: &wire.Steering{GoOn: goOn},
		}
		outcome, _ := s.run(t, wire.SwarmInput{Size: 4, Concurrency: 2})
		assert.Len(t, s.started, started)
		assert.Equal(t, goOn, outcome.Error == "")
	}
}
