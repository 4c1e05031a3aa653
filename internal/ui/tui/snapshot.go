package tui

import (
	"cmp"
	"maps"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// snapshot is the session as the subscription has last shown it. Until the session exists, Session is a preview.
type snapshot struct{ skeptype.Snapshot }

func (s snapshot) busy() bool {
	return s.Session.Status == client.Running || s.Session.Status == client.Waiting
}

func (s snapshot) swarming() bool { return s.Swarm != nil && !s.Swarm.Status.Ended() }

func (s snapshot) runsPipeline() bool { return s.Pipeline != nil && !s.Pipeline.Status.Ended() }

// showsPipeline reports whether the session's pipeline matters more than its swarm: it runs, or it is the newer.
func (s snapshot) showsPipeline() bool {
	switch {
	case s.runsPipeline():
		return true
	case s.Pipeline == nil || s.swarming():
		return false
	}
	return s.Swarm == nil || wire.CallOf(s.Pipeline.PipelineID) > wire.CallOf(s.Swarm.SwarmID)
}

// accept moves on to a newer snapshot, and rings the bell if work has ended or has come to need the person.
func (m *model) accept(state skeptype.Snapshot) {
	state.Session = cmp.Or(state.Session, m.Session)
	next := snapshot{state}
	messages := len(next.Conversation.Messages)
	hasAnswered := m.busy() && messages > 0 || m.Session.SessionID != "" && messages > len(m.Conversation.Messages)
	isOwnCommand := messages > 0 && next.Conversation.Messages[messages-1].Origin == skeptype.OriginCommand
	hasAnswered = hasAnswered && !m.isRewinding && (!isOwnCommand || m.Conversation.InTurn)
	hasEnded := !next.busy() && (hasAnswered || m.swarming() || m.runsPipeline())
	m.ringBell = m.ringBell || hasEnded || len(next.Approvals) > 0 && len(m.Approvals) == 0
	m.snapshot = next
	if hasEnded && m.notice == restartNotice {
		m.notice = notice{}
	}
	maps.DeleteFunc(m.deferred, func(id client.ApprovalID, _ bool) bool { return !m.awaits(id) })
}

// engineWatch notices that the engine has died. The subscription is what starts another.
type engineWatch struct {
	pid  int
	down bool
}

func (e *engineWatch) observe(pid int) (replaced bool) {
	e.down = pid == 0 && e.pid != 0
	replaced = pid != 0 && e.pid != 0 && pid != e.pid
	e.pid = cmp.Or(pid, e.pid)
	return replaced
}
