package watch

import (
	"math"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/sessiontest"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/items"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// subscriber keeps what a front end would.
type subscriber struct {
	*Subscription
	mu       sync.Mutex
	events   []skeptype.Event
	snapshot skeptype.Snapshot
}

func subscribe(t *testing.T, s sessiontest.Session, topics ...skeptype.Topic) *subscriber {
	sub := &subscriber{}
	options := Options{Topics: topics, MostAgents: math.MaxInt}
	sub.Subscription = Subscribe(s.Connection(), "s", options, func(event skeptype.Event) {
		sub.mu.Lock()
		defer sub.mu.Unlock()
		sub.events = append(sub.events, event)
		sub.snapshot = sub.snapshot.Apply(event)
	})
	t.Cleanup(sub.Close)
	return sub
}

func (s *subscriber) current(t *testing.T) skeptype.Snapshot {
	require.NoError(t, s.Sync(t.Context()))
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.snapshot
}

func startAgent(t *testing.T, s sessiontest.Session, id skeptype.ID) {
	planner := subagent.Planner{Runs: s.Runs, Scope: s.Scope}
	_, err := planner.Agent(t.Context(), id, "go", subagent.Options{})
	require.NoError(t, err)
	s.Start(t, id)
}

func TestTheSnapshotComesFirstAndEventsAreNumberedWithNoGaps(t *testing.T) {
	s := sessiontest.New(t)
	sub := subscribe(t, s, skeptype.TopicSession)
	for range 3 {
		runs.Run{Client: s.Runs, ID: "s"}.Publish(skeptype.Event{Type: skeptype.EventText})
	}
	sub.Close()
	require.Len(t, sub.events, 4)
	assert.Equal(t, skeptype.EventSnapshot, sub.events[0].Type)
	for i, event := range sub.events {
		assert.EqualValues(t, i+1, event.Seq)
	}
}

func TestTheSnapshotStaysTrueWhenAllNewsIsLost(t *testing.T) {
	s := sessiontest.New(t)
	sub := subscribe(t, s, skeptype.TopicAgents)
	assert.Empty(t, sub.current(t).Agents)
	startAgent(t, s, "s.a1")
	assert.Equal(t, skeptype.Running, sub.current(t).Agents[0].Status)
	s.End(t, "s.a1", wire.Outcome{Status: skeptype.Failed})
	assert.Equal(t, skeptype.Failed, sub.current(t).Agents[0].Status)
	require.NoError(t, store.Work(s.Home, "s.a1").RemoveAll())
	assert.Empty(t, sub.current(t).Agents)
}

func TestNothingIsSentWhileNothingChanges(t *testing.T) {
	sub := subscribe(t, sessiontest.New(t), skeptype.TopicSession, skeptype.TopicAgents, skeptype.TopicTasks,
		skeptype.TopicApprovals, skeptype.TopicConversation)
	sub.current(t)
	sub.current(t)
	sub.Close()
	assert.Len(t, sub.events, 1)
}

func TestAnApprovalLeavesTheSnapshotWithItsRun(t *testing.T) {
	s := sessiontest.New(t)
	startAgent(t, s, "s.a1")
	approval := skeptype.Approval{ApprovalID: "s.a1.q1", AgentID: "s.a1"}
	require.NoError(t, session.ApprovalFile(s.Home, approval.ApprovalID).Write(session.Approval{Approval: approval}))
	sub := subscribe(t, s, skeptype.TopicApprovals)
	assert.Len(t, sub.current(t).Approvals, 1)
	s.Temporal.Terminate("s.a1")
	assert.Empty(t, sub.current(t).Approvals)
}

func TestSyncAfterCloseIsAnError(t *testing.T) {
	sub := subscribe(t, sessiontest.New(t), skeptype.TopicSession)
	sub.Close()
	assert.ErrorIs(t, sub.Sync(t.Context()), errClosed)
}

func TestASwarmTooLargeToListIsFollowedAfterItsEnd(t *testing.T) {
	s := sessiontest.New(t)
	jobs, err := swarm.Expand("{{item}}", items.List{Items: []string{"a", "b", "c"}})
	require.NoError(t, err)
	planner := swarm.Planner{Agents: &subagent.Planner{Runs: s.Runs, Scope: s.Scope}}
	_, err = planner.Plan(t.Context(), "s.s1", swarm.Request{Jobs: jobs})
	require.NoError(t, err)
	for _, id := range []skeptype.ID{"s.s1.2", "s.s1"} {
		s.Start(t, id)
		s.End(t, id, wire.Outcome{Status: skeptype.Failed})
	}
	options := Options{Topics: []skeptype.Topic{skeptype.TopicAgents}, MostAgents: 1}
	reader := stateReader{conn: s.Connection(), id: "s.s1", kind: wire.KindSwarm, options: options}
	read := func() skeptype.Swarm {
		pass := reading{stateReader: &reader, runs: s.Runs}
		require.NoError(t, pass.readSwarm(t.Context()))
		reader.snapshot = reader.snapshot.Apply(skeptype.Event{Change: &pass.change})
		return *reader.snapshot.Swarm
	}
	assert.Equal(t, 2, read().Omitted)
	assert.Equal(t, "c", read().Agents[0].Item, "the failure is the one that is listed")

	rename := func(entry *plan.Entry) { entry.Item = wire.InlineText("edited") }
	require.NoError(t, plan.Edit(s.Home, "s.s1", map[int]func(*plan.Entry){2: rename}))
	assert.Equal(t, "edited", read().Agents[0].Item, "an edit, such as a verdict, sends no news")
}
