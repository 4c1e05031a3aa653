package runs

import (
	"cmp"
	"context"
	"strings"

	"github.com/skep/skep/internal/caller"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Session reports on the session that id belongs to. What cannot be read of it is left out, and named as its damage.
func (l Ledger) Session(ctx context.Context, id wire.ID) (skeptype.Session, error) {
	id, err := l.SessionID(id)
	if err != nil {
		return skeptype.Session{}, err
	}
	stored, sessionErr := l.Store(id).Session().Require()
	policy, _, policyErr := l.Store(id).Policy().Read()
	record, _, recordErr := l.Store(id).Record(id).Read()
	stored.ID = id
	session := skeptype.Session{
		SessionID: stored.ID, Status: wire.Idle, Title: stored.Title, Cwd: stored.Dir, CreatedAt: stored.Created,
		Permission: policy.Mode, Allow: policy.Allow, BeforePlan: policy.BeforePlan, SwarmMode: wire.SwarmOff,
	}
	if damage := cmp.Or(l.CheckWhole(id), sessionErr, policyErr, recordErr); damage != nil {
		session.Damage = damage.Error()
	}
	_, session.Host, _ = strings.Cut(stored.Queue, "@")
	// Settings that no longer resolve should not hide a session.
	settings, _ := caller.Load(l.Home, id)
	endpoint, _ := settings.Endpoint(policy.Model)
	session.Model, session.ContextWindow = cmp.Or(endpoint.Name(), policy.Model), endpoint.Window
	if policy.Swarm == wire.SwarmManual {
		session.SwarmMode = policy.Swarm
	}
	session.Swarms, session.Agents, err = l.children(stored.ID)
	if err != nil {
		return session, err
	}
	spent := l.Store(id).Spent()
	session.Usage, session.CutOffTokens, session.BudgetTokens = skeptype.UsageOf(spent.Usage), spent.CutOff, policy.Budget.Session
	session.CronID, session.UpdatedAt = stored.Cron, cmp.Or(record.Started, stored.Created)
	session.Notifications, err = l.Notifications(stored.ID)
	if err != nil {
		return session, err
	}
	open, err := l.IsOpen(ctx, stored.ID)
	if open {
		progress, _ := l.Store(id).Progress(stored.ID).Read()
		session.Status, session.SwarmMode = wire.Running, policy.Swarm
		if waiting, _ := l.Inbox().List(id); len(waiting) > 0 && (progress.Waiting == "" || progress.Cause == wire.WaitTasks) {
			progress = store.Progress{Waiting: text.Plural(len(waiting), "approval") + ` ("skep approvals")`, Since: waiting[0].CreatedAt}
		}
		session.WaitingFor = waitingFor(progress)
		if session.WaitingFor != "" {
			session.Status = wire.Waiting
		}
	}
	return session, err
}

func (l Ledger) children(session wire.ID) (swarms, agents []wire.ID, err error) {
	swarms, agents = []wire.ID{}, []wire.ID{}
	ids, err := l.Store(session).IDs()
	for _, id := range ids {
		if _, _, member := wire.Member(id); member {
			continue
		}
		switch kind, _ := l.Kind(id); kind {
		case wire.KindSwarm:
			swarms = append(swarms, id)
		case wire.KindAgent:
			agents = append(agents, id)
		}
	}
	return swarms, agents, err
}

// Turn reports on the turn that read a message, or with no message on the last. The session's run must have closed.
func (l Ledger) Turn(session wire.ID, message wire.MessageID) (turn skeptype.Turn, err error) {
	var record store.Record
	if message == "" {
		record, _, err = l.Store(session).Record(session).Read()
		record.Outcome = cmp.Or(record.Outcome, &wire.Outcome{Status: wire.Completed}) // it has had only settings
	} else if outcome, found, readErr := l.Store(session).Turn(message).Read(); found {
		record.Outcome = &outcome
	} else {
		err = readErr
	}
	if err != nil {
		return turn, err
	}
	outcome := outcomeOf(record)
	turn = skeptype.Turn{
		SessionID: session, Status: outcome.Status, Error: outcome.Error, TokensUsed: outcome.Tally.Usage.Total(), Usage: skeptype.UsageOf(outcome.Tally.Usage),
		DurationMS: outcome.Duration.Milliseconds(), RefusedCalls: outcome.Tally.Refused,
	}
	turn.Output, err = l.Store(session).LoadText(outcome.Output)
	return turn, err
}

// TerminatedTurn reports on a turn that left no outcome.
func TerminatedTurn(session wire.ID) skeptype.Turn {
	return skeptype.Turn{SessionID: session, Status: wire.Aborted, Error: errTerminated}
}
