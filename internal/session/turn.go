package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/extension/prompt"
	"github.com/skep/skep/internal/notify"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/runs/feed"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// BeginRun enters a session's run in its record, and finds where the earlier runs left off.
func BeginRun(ctx context.Context, run runs.Run, start wire.RunStart) (point wire.ResumePoint, err error) {
	if err := noteBegun(run.Home, run.ID, run.RunID); err != nil {
		return point, err
	}
	var startedBefore time.Time
	err = run.Enter(start, func(record *runs.Record) (err error) {
		startedBefore = record.Started
		point, record.Runs, err = conversation.FindResumePoint(ctx, run.Client, run.ID, *record)
		if err != nil {
			return err
		}
		err = amendPolicy(run, func(policy *wire.Policy) {
			policy.Notify, policy.Attendance = nil, ""
			leaveSwarmMode(policy) // A Terminate may have ended the last turn.
		})
		if err == nil && point.Checkpoint.System == "" {
			point.Checkpoint.System, err = storeLeadPrompt(ctx, run)
		}
		return err
	})
	if err != nil || start.Continued {
		return point, err
	}
	return point, noteUse(run, startedBefore)
}

func storeLeadPrompt(ctx context.Context, run runs.Run) (wire.Hash, error) {
	scope, err := ScopeForCleanup(run) // A run that waited here for a broken config could not be stopped.
	if err != nil {
		return "", err
	}
	return store.Of(run.Home, run.ID).Put(scope.ForAgent(skeptype.TypeLead, wire.Toolset{}, "").leadPrompt(ctx))
}

// Admit applies a delivery's change of policy, and turns its prompt into a message for the model.
func Admit(ctx context.Context, run runs.Run, delivery wire.Delivery) (wire.Message, error) {
	// A run that is being stopped would swallow the message. The client gives it to the next one.
	if by, err := run.StoppedBy(ctx, run.ID, run.RunID, ""); by != "" || err != nil {
		return wire.Message{}, cmp.Or(err, runs.Fault(wire.FaultStopping, "the session is stopping"))
	}
	scope, err := ScopeOf(run)
	if err != nil {
		return wire.Message{}, err
	}
	change, own := delivery.Change, scope.Caller.Config
	wasResting := isResting(run.Client, run.ID)
	if wasResting {
		scope.Policy.Notify, scope.Policy.Attendance = nil, "" // These last until the session is idle.
	}
	scope.Policy = scope.Policy.With(change)
	scope.Policy.Host = wire.HostRules{
		Allow: own.Permissions.Allow, Deny: own.Permissions.Deny, Offline: !own.Sandbox.Network,
	}
	message := wire.Message{
		Role: skeptype.RoleUser, Origin: skeptype.OriginPerson, ID: delivery.ID, Text: delivery.Prompt,
		Images: delivery.Images, Note: noteFor(scope, delivery, time.Now()), Swarm: change.Swarm == skeptype.SwarmTask,
		Files: delivery.Files, Skill: delivery.Skill,
	}
	if scope.HasHooks(wire.UserPromptSubmit, wire.SessionStart) {
		message.AwaitsHooks, message.IsResume = true, delivery.Resumes
	}
	if scope.Session.Check != (wire.Check{}) && !hasCompleted(run) {
		message.Check = scope.Session.Check
	}
	if delivery.IsCommand {
		message = commandMessage(delivery)
	}
	if err := admitTerms(run, delivery, &message); err != nil {
		return message, err
	}
	if err := PolicyFile(run.Home, run.ID).Write(scope.Policy); err != nil {
		return message, err
	}
	if wasResting {
		if err := wake(run); err != nil {
			return message, err
		}
	}
	if change.Mode == "" && change.Swarm == "" && len(change.Allow)+len(change.Grants) == 0 {
		return message, nil
	}
	return message, signalPolicyChange(ctx, run.Client, run.ID)
}

// RefusePrompt tells the sender of a prompt that it was dropped, whatever becomes of the turn that it was to join.
// An agent's prompt has no id, and fails its agent.
func RefusePrompt(run runs.Run, prompt skeptype.MessageID, reason string) error {
	if prompt == "" {
		return nil
	}
	if err := forgetTerms(run, prompt); err != nil {
		return err
	}
	return turnFile(run.Home, run.ID, prompt).Write(wire.Outcome{Status: skeptype.Failed, Error: reason, Dropped: true})
}

// commandMessage waits for the next step, and starts none.
func commandMessage(delivery wire.Delivery) wire.Message {
	return wire.Message{
		Role: skeptype.RoleUser, Origin: skeptype.OriginCommand, ID: delivery.ID, Text: delivery.Prompt, Quiet: true,
		Note: "[The person ran that command themselves. It asks nothing of you.]",
	}
}

func joinNotes(first, second string) string { return strings.TrimSpace(first + "\n" + second) }

// hasCompleted reports whether the session's last turn did.
func hasCompleted(run runs.Run) bool {
	record, _, _ := runs.RecordFile(run.Home, run.ID).Read()
	return record.FinalOutcome().Status == skeptype.Completed
}

// noteFor is what skep adds to a prompt, about the modes that are on and the date.
func noteFor(scope Scope, delivery wire.Delivery, now time.Time) string {
	var notes []string
	zone := scope.Caller.Env.Zone()
	if delivery.ID == wire.FireMessage && scope.Session.Cron != "" {
		notes = append(notes, prompt.Fire(now.In(zone)))
	}
	if delivery.Note != "" {
		notes = append(notes, "["+delivery.Note+"]")
	}
	if scope.Policy.Swarm != skeptype.SwarmOff {
		notes = append(notes, prompt.SwarmMode())
	}
	if scope.Policy.Mode == skeptype.ModePlan {
		notes = append(notes, prompt.PlanMode())
	}
	// The system prompt keeps its first date, so that the provider's cache stays valid.
	if today := prompt.Today(now.In(zone)); today != prompt.Today(scope.Session.Created.In(zone)) {
		notes = append(notes, "["+today+"]")
	}
	return strings.Join(notes, "\n")
}

// EndTurn stores a turn's last messages and its outcome, tells whoever should know, and returns the new head.
func EndTurn(ctx context.Context, run runs.Run, end wire.TurnEnd) (wire.Hash, error) {
	if err := keepUnfinishedReply(run, &end); err != nil {
		return "", err
	}
	between, err := conversation.Open(run.Home, run.ID).EndTurn(end.Checkpoint)
	if err != nil {
		return "", err
	}
	outcome, _ := AddLostTokens(run, end)
	if err := settleTerms(run, end.Checkpoint, &outcome); err != nil {
		return "", err
	}
	defer run.Publish(skeptype.Event{Type: skeptype.EventTurnEnded, Status: outcome.Status, Text: outcome.Error})
	if err := reportToSenders(ctx, run, end.Checkpoint.Turn, outcome); err != nil {
		return "", err
	}
	if !slices.ContainsFunc(end.Checkpoint.Inbox, func(next wire.Message) bool { return next.Swarm }) {
		if err := amendPolicy(run, leaveSwarmMode); err != nil {
			return "", err
		}
	}
	return between.Head, run.RecordOutcome(outcome, runs.Work{}, &between)
}

// keepUnfinishedReply adds as much of a reply as had been shown when its turn was stopped.
func keepUnfinishedReply(run runs.Run, end *wire.TurnEnd) error {
	if end.Outcome.Status != skeptype.Aborted && end.Outcome.Status != skeptype.TimedOut {
		return nil
	}
	tail := feed.Of(run.Home, run.ID).Tail()
	defer tail.Close()
	var shown strings.Builder
	for _, event := range tail.Unfinished() {
		// A call that is being cancelled may publish a few more words after its own turn has ended.
		if event.Type == skeptype.EventText && event.Time.After(end.Checkpoint.Turn.Started) {
			shown.WriteString(event.Text)
		}
	}
	if strings.TrimSpace(shown.String()) == "" {
		return nil
	}
	caller, _ := LoadCaller(run.Home, run.ID) // It knows the keys even if the config is broken.
	saved, err := store.Of(run.Home, run.ID).SaveText(caller.Redact(shown.String()))
	unfinished := wire.Message{Role: skeptype.RoleAssistant, Origin: skeptype.OriginModel, Text: saved}
	end.Checkpoint.Pending = append(end.Checkpoint.Pending, unfinished)
	return err
}

// AddLostTokens completes a turn's outcome with the calls that were paid for and gave no reply, of which the
// workflow never hears. It also returns all that the conversation has lost.
func AddLostTokens(run runs.Run, end wire.TurnEnd) (wire.Outcome, LostTokens) {
	lost, _ := LostTokensFile(run.Home, run.ID).Read()
	end.Outcome.Tally.Usage = end.Outcome.Tally.Usage.Plus(lost.InTurn(end.Checkpoint.Turn.ID()))
	return end.Outcome, lost
}

// reportToSenders files the outcome under each prompt that the turn read, and sends it to the session's channels.
func reportToSenders(ctx context.Context, run runs.Run, turn *wire.Turn, outcome wire.Outcome) error {
	if err := runs.RemoveStop(run.Home, runs.StopRecord{ID: run.ID, Turn: turn.ID()}); err != nil {
		return err
	}
	for _, message := range turn.Prompts {
		if err := turnFile(run.Home, run.ID, message).Write(outcome); err != nil {
			return err
		}
	}
	record, _, recordErr := RecordFile(run.Home, run.ID).Read()
	output, outputErr := store.Of(run.Home, run.ID).LoadText(outcome.Output)
	if err := errors.Join(outputErr, recordErr); err != nil {
		return err
	}
	if record.Cron != "" && slices.Contains(turn.Prompts, wire.FireMessage) {
		return nil // The cron reports its own fire, since only it knows of a timeout.
	}
	return Notify(ctx, run.Client, fmt.Sprint("turn ", turn.Started.UnixNano(), turn.Prompts), notify.Message{
		Type: notify.TurnEnded, Subject: run.ID, Status: outcome.Status, Output: output, Error: outcome.Error,
	})
}

func leaveSwarmMode(policy *wire.Policy) {
	if policy.Swarm == skeptype.SwarmTask {
		policy.Swarm = skeptype.SwarmOff
	}
}

// amendPolicy writes the policy only if it has changed, since a write costs a flush.
func amendPolicy(run runs.Run, amend func(*wire.Policy)) error {
	file := PolicyFile(run.Home, run.ID)
	before, _, err := file.Read()
	after := before
	amend(&after)
	if err != nil || reflect.DeepEqual(before, after) {
		return err
	}
	return file.Write(after)
}
