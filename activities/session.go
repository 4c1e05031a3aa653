package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/skep/skep/internal/extension/agenttype"
	"github.com/skep/skep/internal/extension/prompt"
	"github.com/skep/skep/internal/notify"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
)

func (a *activities) openSession(ctx context.Context, id wire.ID, at *wire.Checkpoint) error {
	err := a.amendPolicy(id, func(policy *wire.Policy) {
		policy.Notify, policy.Attendance = nil, ""
		leaveSwarmMode(policy) // in case a Terminate ended the turn
	})
	if err != nil || at.System != "" {
		return err
	}
	s, err := a.cleanupScope(id) // a run that waited here could not be stopped
	if err != nil {
		return err
	}
	planner := subagent.Planner{Ledger: a.ledger, Caller: s.caller, Session: s.session}
	at.System, err = planner.System(ctx, agenttype.Type{Name: wire.TypeLead}, subagent.Options{})
	return err
}

// admit applies a delivery's settings, and words its prompt for the model.
func (a *activities) admit(ctx context.Context, id wire.ID, delivery wire.Delivery) (wire.Message, error) {
	// A run that is being stopped would swallow the message. The client gives it to the next one.
	if by, err := a.ledger.StoppedBy(ctx, id, activity.GetInfo(ctx).WorkflowExecution.RunID, ""); by != "" || err != nil {
		return wire.Message{}, cmp.Or(err, fault(wire.FaultStopping, "the session is stopping"))
	}
	s, err := a.scope(id)
	if err != nil {
		return wire.Message{}, err
	}
	change := delivery.Change
	policy := s.policy.With(change)
	own := s.caller.Config
	policy.Host = wire.HostRules{Allow: own.Permissions.Allow, Deny: own.Permissions.Deny, Offline: !own.Sandbox.Network}
	var notes []string
	if delivery.Note != "" {
		notes = append(notes, "["+delivery.Note+"]")
	}
	if policy.Swarm != wire.SwarmOff {
		notes = append(notes, prompt.SwarmMode())
	}
	if policy.Mode == wire.ModePlan {
		notes = append(notes, prompt.PlanMode())
	}
	if delivery.ID == wire.FireMessage && s.session.Cron != "" {
		notes = append(notes, prompt.Fire(time.Now().In(s.caller.Env.Zone())))
	}
	// The system prompt keeps its first date, for the cache's sake.
	zone := s.caller.Env.Zone()
	if today := prompt.Today(time.Now().In(zone)); today != prompt.Today(s.session.Created.In(zone)) {
		notes = append(notes, "["+today+"]")
	}
	message := wire.Message{Role: wire.RoleUser, ID: delivery.ID, Text: delivery.Prompt, Note: strings.Join(notes, "\n"), Swarm: change.Swarm == wire.SwarmTask}
	if err := a.ledger.Store(id).Policy().Write(policy); err != nil || change.Mode == "" && change.Swarm == "" && len(change.Allow)+len(change.Grants) == 0 {
		return message, err
	}
	return message, a.ledger.AnnouncePolicy(ctx, id)
}

// closeTurn files the outcome for everyone who asked, and sends it to whoever should be told.
func (a *activities) closeTurn(ctx context.Context, id wire.ID, end wire.TurnEnd) error {
	stored, turn := a.ledger.Store(id), end.Checkpoint.Turn
	if err := a.ledger.Orders().RemoveStop(store.Stop{ID: id, Turn: turn.ID()}); err != nil {
		return err
	}
	for _, message := range turn.Prompts {
		if err := stored.Turn(message).Write(end.Outcome); err != nil {
			return err
		}
	}
	session, _, sessionErr := stored.Session().Read()
	output, err := stored.LoadText(end.Outcome.Output)
	// A cron sends word of its own fire, since only it knows of a timeout.
	err = errors.Join(err, sessionErr)
	if err == nil && (session.Cron == "" || !slices.Contains(turn.Prompts, wire.FireMessage)) {
		err = a.ledger.Notify(ctx, fmt.Sprint("turn ", turn.Started.UnixNano(), turn.Prompts), notify.Message{
			Type: notify.TurnEnded, Subject: id, Status: end.Outcome.Status, Output: output, Error: end.Outcome.Error,
		})
	}
	if err != nil || slices.ContainsFunc(end.Checkpoint.Inbox, func(next wire.Message) bool { return next.Swarm }) {
		return err
	}
	return a.amendPolicy(id, leaveSwarmMode)
}

func leaveSwarmMode(policy *wire.Policy) {
	if policy.Swarm == wire.SwarmTask {
		policy.Swarm = wire.SwarmOff
	}
}

// amendPolicy spares the flush if nothing changes.
func (a *activities) amendPolicy(id wire.ID, amend func(*wire.Policy)) error {
	file := a.ledger.Store(id).Policy()
	before, _, err := file.Read()
	after := before
	amend(&after)
	if err != nil || reflect.DeepEqual(before, after) {
		return err
	}
	return file.Write(after)
}
