package swarm

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session/sessiontest"
	"github.com/skep/skep/internal/standin/property"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// largeSize is the least that has a ledger, and a little more.
const largeSize = 2*plan.PageSize + 10

func runMember(t require.TestingT, s sessiontest.Session, number int, status skeptype.Status) {
	id := wire.MemberID(swarmID, number)
	s.Start(t, id)
	s.End(t, id, wire.Outcome{Status: status, Tally: wire.Tally{Usage: wire.Usage{Input: 10 + number}}})
}

// largeSwarm has ended, and only the agents with the given numbers have failed.
func largeSwarm(t *testing.T, failed ...int) sessiontest.Session {
	statuses := make([]skeptype.Status, largeSize)
	for i := range statuses {
		statuses[i] = skeptype.Completed
	}
	for _, number := range failed {
		statuses[number] = skeptype.Failed
	}
	return endedSwarm(t, statuses...)
}

func overviewOf(t *testing.T, s sessiontest.Session, most int) skeptype.Swarm {
	report, err := Overview(t.Context(), s.Runs, swarmID, most)
	require.NoError(t, err)
	return report
}

func readAgents(t *testing.T, s sessiontest.Session, cursor Cursor) (agents []skeptype.SwarmAgent) {
	for agent, err := range Agents(t.Context(), s.Connection(), swarmID, cursor) {
		require.NoError(t, err)
		agents = append(agents, agent)
	}
	return agents
}

// counts is a report without its list, and without what moves with the clock.
func counts(report skeptype.Swarm) skeptype.Swarm {
	report.Agents, report.Omitted, report.DurationMS = nil, 0, 0
	return report
}

func indexesOf(agents []skeptype.SwarmAgent) (indexes []int) {
	for _, agent := range agents {
		indexes = append(indexes, agent.Index)
	}
	return indexes
}

// The swarm is resumed again and again, and each time the ledger is left as the last case had it.
func TestAnOverviewCountsAsAFullReadDoes(t *testing.T) {
	s, ctx := largeSwarm(t, 3, 200), t.Context()
	anyAgent := rapid.SampledFrom([]int{0, 3, plan.PageSize - 1, plan.PageSize, 200, largeSize - 1})
	anyEnd := rapid.SampledFrom([]skeptype.Status{skeptype.Completed, skeptype.Failed, skeptype.Aborted})
	property.Check(t, func(t *rapid.T) {
		number := anyAgent.Draw(t, "agent")
		id := wire.MemberID(swarmID, number)
		progress := wire.SwarmProgress{
			Phase: skeptype.Running, Cursor: anyAgent.Draw(t, "cursor"), Seen: anyAgent.Draw(t, "seen"),
			Halted: rapid.SampledFrom([]string{"", "", "stopped"}).Draw(t, "halted"),
		}
		switch rapid.SampledFrom([]string{"rerun", "start", "remove", "ask for a rerun"}).Draw(t, "change") {
		case "rerun":
			runMember(t, s, number, anyEnd.Draw(t, "end"))
		case "start":
			s.Start(t, id)
			defer s.End(t, id, wire.Outcome{Status: anyEnd.Draw(t, "end")})
			if rapid.Bool().Draw(t, "by the swarm") {
				progress.Running = []wire.Child{{ID: id}}
			}
		case "remove":
			require.NoError(t, store.Work(s.Home, id).RemoveAll())
			require.NoError(t, plan.MarkChange(s.Home, id))
		default:
			record, _, _ := runs.RecordFile(s.Home, id).Read()
			ask := func(entry *plan.Entry) { entry.Rerun.After = record.Launches }
			require.NoError(t, plan.Edit(s.Home, swarmID, map[int]func(*plan.Entry){number: ask}))
		}
		s.Temporal.Terminate(swarmID)
		if rapid.Bool().Draw(t, "the swarm runs") {
			s.Temporal.Open(swarmID, progress)
		}
		whole, err := Status(ctx, s.Runs, swarmID)
		require.NoError(t, err)
		overview, err := Overview(ctx, s.Runs, swarmID, 0)
		require.NoError(t, err)
		require.Equal(t, counts(whole), counts(overview))
	})
}

func TestAnOverviewFollowsASwarmFromItsStart(t *testing.T) {
	s := planSwarm(t, requestOf(largeSize))
	s.Start(t, swarmID)
	for number := range largeSize {
		if number%plan.PageSize < 2 {
			s.Temporal.Open(swarmID, wire.SwarmProgress{Phase: skeptype.Running, Cursor: number})
			overview := overviewOf(t, s, 0)
			assert.Equal(t, skeptype.Summary{Completed: number}, overview.Summary)
			assert.Equal(t, largeSize-number, overview.Queued)
		}
		runMember(t, s, number, skeptype.Completed)
	}
	s.End(t, swarmID, wire.Outcome{Status: skeptype.Completed})
	assert.Equal(t, counts(statusOf(t, s)), counts(overviewOf(t, s, 0)))
}

func TestAnOverviewFollowsAPilotAndItsAmendments(t *testing.T) {
	lines := func(from, to int) (source string) {
		for i := from; i < to; i++ {
			source += fmt.Sprintln("item", i)
		}
		return source
	}
	pilot := amendment(t, "{{item}}", lines(0, largeSize))
	pilot.Limit = 3
	s := planSwarm(t, pilot)
	s.Start(t, swarmID)
	s.End(t, swarmID, wire.Outcome{Status: skeptype.Completed})
	shifted := amendment(t, "{{item}}", lines(largeSize, 2*largeSize)+lines(2, 5))
	shifted.Limit = 2
	for _, request := range []Request{pilot, shifted, amendment(t, "{{item}}", lines(1, largeSize))} {
		assert.Equal(t, counts(statusOf(t, s)), counts(overviewOf(t, s, 0)))
		require.NotEmpty(t, repeat(t, s, request))
		whole := statusOf(t, s)
		assert.Equal(t, counts(whole), counts(overviewOf(t, s, 0)))
		assert.Equal(t, whole.Agents, readAgents(t, s, Cursor{}))
	}
}

func TestRerunsDoNotPileMarksUp(t *testing.T) {
	s := planSwarm(t, requestOf(2))
	for range 5 {
		runMember(t, s, 0, skeptype.Failed)
	}
	marks, err := store.Work(s.Home, swarmID).At("marks").List()
	require.NoError(t, err)
	assert.Len(t, marks, 2, "of the first launch, and of the latest")
}

func TestCountingASwarmAtRestReadsNoAgent(t *testing.T) {
	s := largeSwarm(t, 200)
	before := overviewOf(t, s, 0)
	for number := range largeSize {
		require.NoError(t, store.Work(s.Home, wire.MemberID(swarmID, number)).RemoveAll())
	}
	assert.Equal(t, before, overviewOf(t, s, 0))
	assert.Equal(t, skeptype.Summary{Completed: largeSize - 1, Failed: 1}, before.Summary)
}

func TestADamagedLedgerIsMadeAgain(t *testing.T) {
	s := largeSwarm(t, 200)
	before := overviewOf(t, s, 0)
	require.NoError(t, store.Work(s.Home, swarmID).At("ledger.json").WriteBytes([]byte("{")))
	assert.Equal(t, before, overviewOf(t, s, 0))
}

func TestAShortListHasTheAgentsThatNeedALook(t *testing.T) {
	s := largeSwarm(t, 200, largeSize-1)
	s.Start(t, wire.MemberID(swarmID, 150))
	short := overviewOf(t, s, 5)
	assert.Equal(t, []int{0, 1, 150, 200, largeSize - 1}, indexesOf(short.Agents))
	assert.Equal(t, largeSize-5, short.Omitted)
	assert.Equal(t, largeSize, short.Total())
	assert.Len(t, overviewOf(t, s, largeSize-1).Agents, largeSize-1)
	assert.Zero(t, overviewOf(t, s, largeSize).Omitted)
}

func TestACursorYieldsTheAgentsOfAFullRead(t *testing.T) {
	s := largeSwarm(t, 3, 200, largeSize-1)
	read := func(cursor Cursor) []skeptype.SwarmAgent { return readAgents(t, s, cursor) }
	all := statusOf(t, s).Agents
	for _, from := range []int{0, 1, plan.PageSize, largeSize - 1} {
		assert.Equal(t, all[from:], read(Cursor{From: from}))
	}
	assert.Empty(t, read(Cursor{From: largeSize}))
	assert.Equal(t, []int{200, largeSize - 1}, indexesOf(read(Cursor{From: 4, OnlyUnsuccessful: true})))
}
