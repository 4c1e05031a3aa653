package swarm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session/sessiontest"
	"github.com/skep/skep/internal/standin/property"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func statusesOf(report skeptype.Swarm) (statuses []skeptype.Status) {
	for _, agent := range report.Agents {
		statuses = append(statuses, agent.Status)
	}
	return statuses
}

func TestAReaderThatFollowsASwarmAgreesWithAFreshStatus(t *testing.T) {
	const size = 6
	s, ctx := planSwarm(t, requestOf(size)), t.Context()
	endings := []skeptype.Status{skeptype.Completed, skeptype.Failed, skeptype.TimedOut}
	property.Check(t, func(t *rapid.T) {
		for i := range size {
			require.NoError(t, store.Work(s.Home, wire.MemberID(swarmID, i)).RemoveAll())
		}
		reader, progress := Reader{ID: swarmID}, wire.SwarmProgress{Phase: skeptype.Running}
		var followed skeptype.Snapshot
		for progress.Cursor < size || len(progress.Running) > 0 {
			if len(progress.Running) == 0 || progress.Cursor < size && rapid.Bool().Draw(t, "start") {
				id := wire.MemberID(swarmID, progress.Cursor)
				s.Start(t, id)
				progress.Running = append(progress.Running, wire.Child{ID: id})
				progress.Cursor++
			} else {
				s.End(t, progress.Running[0].ID, wire.Outcome{Status: rapid.SampledFrom(endings).Draw(t, "status")})
				progress.Running = progress.Running[1:]
			}
			s.Temporal.Open(swarmID, progress)
			if rapid.Bool().Draw(t, "unseen") {
				continue
			}
			changed, err := reader.Update(ctx, s.Runs, nil)
			require.NoError(t, err)
			followed = followed.Apply(skeptype.Event{Change: &skeptype.Change{Swarm: new(reader.ReportWith(changed))}})
			fresh, err := Status(ctx, s.Runs, swarmID)
			require.NoError(t, err)
			require.Equal(t, statusesOf(fresh), statusesOf(*followed.Swarm))
			require.Equal(t, fresh.Summary, followed.Swarm.Summary)
		}
	})
}

// endedSwarm has run its agents to the given ends.
func endedSwarm(t *testing.T, statuses ...skeptype.Status) sessiontest.Session {
	s := planSwarm(t, requestOf(len(statuses)))
	s.Start(t, swarmID)
	for i, status := range statuses {
		s.Start(t, wire.MemberID(swarmID, i))
		s.End(t, wire.MemberID(swarmID, i), wire.Outcome{
			Status: status, Tally: wire.Tally{Usage: wire.Usage{Input: 10}},
		})
	}
	s.End(t, swarmID, wire.Outcome{Status: skeptype.PartialFailure})
	return s
}

func statusOf(t *testing.T, s sessiontest.Session) skeptype.Swarm {
	report, err := Status(t.Context(), s.Runs, swarmID)
	require.NoError(t, err)
	return report
}

func TestAnEndedSwarmSumsUpItsAgents(t *testing.T) {
	report := statusOf(t, endedSwarm(t, skeptype.Completed, skeptype.TimedOut))
	assert.Equal(t, skeptype.PartialFailure, report.Status)
	assert.Equal(t, skeptype.Summary{Completed: 1, Failed: 1}, report.Summary)
	assert.Equal(t, 20, report.TokensUsed)
	assert.Contains(t, report.ResumeHint, "skep resume s.s1")
}

func TestAnAgentThatIsResumedAloneCompletesItsSwarm(t *testing.T) {
	s := endedSwarm(t, skeptype.Completed, skeptype.Failed)
	s.Start(t, "s.s1.1")
	s.End(t, "s.s1.1", wire.Outcome{Status: skeptype.Completed})
	report := statusOf(t, s)
	assert.Equal(t, skeptype.Completed, report.Status)
	assert.True(t, report.Agents[1].Resumed)
}

func TestADamagedAgentFailsAlone(t *testing.T) {
	s := endedSwarm(t, skeptype.Completed, skeptype.Completed)
	require.NoError(t, runs.RecordFile(s.Home, "s.s1.0").WriteBytes([]byte("{")))
	assert.Equal(t, []skeptype.Status{skeptype.Failed, skeptype.Completed}, statusesOf(statusOf(t, s)))
}
