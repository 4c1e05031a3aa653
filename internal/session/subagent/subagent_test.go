package subagent

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session/sessiontest"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func planAgent(t *testing.T, options Options) (sessiontest.Session, *Planner, wire.AgentInput) {
	s := sessiontest.New(t)
	planner := &Planner{Runs: s.Runs, Scope: s.Scope}
	launch, err := planner.Agent(t.Context(), "s.a1", "look around", options)
	require.NoError(t, err)
	return s, planner, *launch.Agent
}

func statusOf(t *testing.T, s sessiontest.Session) skeptype.Agent {
	agent, err := Status(t.Context(), s.Runs, "s.a1")
	require.NoError(t, err)
	return agent
}

func TestAnAgentIsACoderWithTwoHoursByDefault(t *testing.T) {
	_, _, agent := planAgent(t, Options{})
	assert.Equal(t, skeptype.TypeCoder, agent.Type)
	assert.Equal(t, 2*time.Hour, agent.Timeout)
	assert.Equal(t, "look around", agent.Title)
}

func TestBadOptionsAreRefused(t *testing.T) {
	_, planner, _ := planAgent(t, Options{})
	for want, options := range map[string]Options{
		"timeout is negative": {Timeout: -1},
		"unknown agent type":  {Type: "lead"},
		"is not valid":        {Verify: "echo 'open"},
	} {
		err := planner.Check(options)
		require.ErrorIs(t, err, wire.ErrInvalid, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestAnAgentThatWaitsSaysForWhat(t *testing.T) {
	s, _, _ := planAgent(t, Options{})
	s.Start(t, "s.a1")
	runs.Run{Client: s.Runs, ID: "s.a1"}.ShowWait(skeptype.Wait{Cause: skeptype.WaitRateLimit, Text: "a limit"})
	agent := statusOf(t, s)
	assert.Equal(t, skeptype.Waiting, agent.Status)
	assert.Equal(t, skeptype.WaitRateLimit, agent.Wait.Cause)
}

func TestARunThatClosedWithNoOutcomeWasTerminated(t *testing.T) {
	s, _, _ := planAgent(t, Options{})
	s.Start(t, "s.a1")
	s.Temporal.Terminate("s.a1")
	agent := statusOf(t, s)
	assert.Equal(t, runs.Terminated, agent.Error)
	assert.Contains(t, agent.ResumeHint, "skep resume s.a1")
}

func TestARunningAgentCannotBeResumed(t *testing.T) {
	s, planner, _ := planAgent(t, Options{})
	s.Start(t, "s.a1")
	_, err := planner.Resume(t.Context(), Resumption{ID: "s.a1"}, Options{})
	assert.ErrorContains(t, err, "still running")
}

func TestAResumeKeepsTheSpecButForWhatItChanges(t *testing.T) {
	s, planner, first := planAgent(t, Options{Type: "explore"})
	s.Start(t, "s.a1")
	s.End(t, "s.a1", wire.Outcome{Status: skeptype.Completed})
	launch, err := planner.Resume(t.Context(), Resumption{ID: "s.a1", Instruction: "more"},
		Options{Timeout: time.Minute})
	require.NoError(t, err)
	want := first
	want.Timeout = time.Minute
	want.Instruction = wire.InlineText("more")
	want.FollowUp = true
	assert.Equal(t, want, *launch.Agent)
}
