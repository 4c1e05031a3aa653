package tui

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/wire"
)

// snapshot is the session as it was last read.
type snapshot struct {
	exists       bool
	session      client.Session
	conversation client.Conversation
	approvals    []client.Approval
	tasks        []client.Task
	swarm        *client.Swarm // the newest
}

func (s snapshot) busy() bool {
	return s.session.Status == client.Running || s.session.Status == client.Waiting
}

func (s snapshot) swarming() bool { return s.swarm != nil && !wire.Ended(s.swarm.Status) }

func (s snapshot) history() (prompts []string) {
	for _, message := range s.conversation.Messages {
		if message.Role == wire.RoleUser && !isNotice(message.Content) {
			prompts = append(prompts, message.Content)
		}
	}
	return prompts
}

func (s snapshot) reread(ctx context.Context, backend Backend, id client.ID) (_ snapshot, err error) {
	found, err := backend.Status(ctx, id)
	if err != nil {
		return s, err
	}
	wasBusy := s.busy()
	s.session = *found.Session
	var errs [4]error
	s.conversation, errs[0] = backend.Conversation(ctx, id, s.conversation)
	s.approvals, errs[1] = backend.Approvals(ctx, id)
	s.tasks, errs[2] = backend.Tasks(ctx, id)
	if swarms := s.session.Swarms; len(swarms) > 0 && (wasBusy || s.busy() || s.swarm == nil) {
		found, errs[3] = backend.Status(ctx, slices.MaxFunc(swarms, byAge))
		s.swarm = found.Swarm
	}
	return s, cmp.Or(errs[:]...)
}

// byAge orders the ids of a session's children, whose numbers count up.
func byAge(a, b client.ID) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

// poll paces the rereading: soon after news, now and then without, and never for most of the time.
type poll struct {
	stale, reading bool
	began          time.Time
	took           time.Duration
	sent           int // prompts that the next reading will have
}

func (p poll) due(now time.Time, busy bool) bool {
	pause := time.Second
	if p.stale {
		pause = tickEvery
	} else if busy {
		pause = 400 * time.Millisecond
	}
	return !p.reading && now.Sub(p.began) >= max(pause, min(4*p.took, 3*time.Second))
}

func (m *model) refresh() tea.Cmd {
	if !m.poll.due(m.now, m.busy()) {
		return nil
	}
	sent, id, last := m.poll.sent, m.id, m.snapshot
	m.poll = poll{reading: true, began: m.now}
	read := func(context.Context) (func(), error) { return func() {}, nil }
	if len(m.screens) > 0 {
		read = m.screens[len(m.screens)-1].reader(m)
	}
	return func() tea.Msg {
		began, next := time.Now(), last
		apply, err := read(m.ctx)
		if last.exists && err == nil {
			next, err = last.reread(m.ctx, m.backend, id)
		}
		return applyMsg(func() tea.Cmd {
			if id != m.id {
				return nil
			}
			m.poll.reading, m.poll.took, m.sending = false, time.Since(began), m.sending[min(sent, len(m.sending)):]
			if err != nil {
				m.fail(err)
			} else {
				apply()
				if last.exists {
					m.accept(next)
				}
			}
			return nil
		})
	}
}

func (m *model) accept(next snapshot) {
	ended := !next.busy() && (m.busy() && len(next.conversation.Messages) > 0 || m.swarming() || m.session.SessionID != "" &&
		len(next.conversation.Messages) > len(m.conversation.Messages))
	m.ringBell = m.ringBell || ended || len(next.approvals) > 0 && len(m.approvals) == 0
	m.snapshot = next
	maps.DeleteFunc(m.deferred, func(id client.ApprovalID, _ bool) bool { return !m.awaits(id) })
}

// engineWatch notices that the engine has died. Reading the session is what starts another.
type engineWatch struct {
	pid  int
	down bool
}

func (e *engineWatch) observe(pid int) (replaced bool) {
	e.down, replaced = pid == 0 && e.pid != 0, pid != 0 && e.pid != 0 && pid != e.pid
	e.pid = cmp.Or(pid, e.pid)
	return replaced
}
