package watch

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/sessiontest"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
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
	sub.Subscription = Subscribe(s.Connection(), "s", Options{Topics: topics}, func(event skeptype.Event) {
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
