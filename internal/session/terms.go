package session

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/skep/skep/internal/extension/prompt"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/answer"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/skeptype"
)

// Terms is what a caller holds a prompt to. Any part may be empty.
type Terms struct {
	Schema  []byte
	Verify  string
	Timeout time.Duration
	IsGoal  bool
}

const maxVerifyBytes = 64 << 10

func (t Terms) check(caller Caller) error {
	switch _, err := rule.Parse(t.Verify); {
	case len(t.Verify) > maxVerifyBytes:
		return wire.Invalidf("the command to verify with may be up to %d KB: put it in a script", maxVerifyBytes>>10)
	case err != nil:
		return wire.Invalidf("the command to verify with is not valid: %w", err)
	case caller.Redact(t.Verify) != t.Verify:
		return wire.Invalidf("the command to verify with holds a key, which no session may store: have it read a file")
	case t.Timeout < 0:
		return wire.Invalidf("the timeout cannot be negative")
	case len(t.Schema) == 0:
		return nil
	case t.IsGoal && t.Verify == "":
		return wire.Invalidf("an answer that is only JSON cannot say that a goal is met: add --verify, or leave out --schema")
	}
	_, err := answer.Compile(t.Schema)
	return err
}

// save gives the terms the form in which they travel.
func (t Terms) save(texts store.Store) (saved wire.Terms, _ error) {
	saved = wire.Terms{Timeout: t.Timeout, IsGoal: t.IsGoal}
	var schemaErr, verifyErr error
	if len(t.Schema) > 0 {
		saved.Check.Schema, schemaErr = texts.Put(string(t.Schema))
	}
	if t.Verify != "" {
		saved.Check.Verify, verifyErr = texts.Put(t.Verify)
	}
	saved.Check.MustPass = saved.Check != wire.Check{}
	return saved, errors.Join(schemaErr, verifyErr)
}

// Standing is what a resume of a session goes on with.
type Standing struct {
	// Unmet has the terms of Prompt, until its turn has completed or another has followed it.
	Unmet  wire.Terms         `json:"unmet,omitzero"`
	Prompt skeptype.MessageID `json:"prompt,omitempty"`
	// Goal names the latest goal, by the prompt that set it.
	Goal skeptype.MessageID `json:"goal,omitempty"`
}

// StandingFile is written by the session's workflow.
func StandingFile(h home.Home, id skeptype.ID) store.File[Standing] {
	return store.FileAt[Standing](store.Of(h, id).At("terms.json"))
}

// admitTerms gives a prompt its terms, or for a resume those that are still unmet, and tells the model of them.
func admitTerms(run runs.Run, delivery wire.Delivery, message *wire.Message) error {
	terms := delivery.Terms
	if terms == (wire.Terms{}) && !delivery.Resumes {
		return nil
	}
	standing, _, err := StandingFile(run.Home, run.ID).Read()
	if err != nil {
		return err
	}
	if delivery.Resumes && !terms.IsGoal {
		terms.Check, terms.IsGoal = standing.Unmet.Check, standing.Unmet.IsGoal
		terms.Timeout = cmp.Or(terms.Timeout, standing.Unmet.Timeout)
	}
	if terms.IsGoal {
		if terms, message.Goal, err = activateGoal(run, delivery, terms, standing.Goal); err != nil {
			return err
		}
		standing.Goal = message.Goal.Prompt
	}
	if terms == (wire.Terms{}) {
		return nil
	}
	message.Check, message.Timeout = cmp.Or(terms.Check, message.Check), terms.Timeout
	told, err := describeTerms(store.Of(run.Home, run.ID), terms, message.Goal, delivery.Resumes)
	if err != nil {
		return err
	}
	message.Note = joinNotes(message.Note, told)
	standing.Unmet, standing.Prompt = terms, delivery.ID
	return StandingFile(run.Home, run.ID).Write(standing)
}

func describeTerms(texts store.Store, terms wire.Terms, goal *wire.Goal, resumes bool) (string, error) {
	schema, schemaErr := texts.LoadText(wire.Text{Hash: terms.Check.Schema})
	verify, verifyErr := texts.LoadText(wire.Text{Hash: terms.Check.Verify})
	told := prompt.Terms{Schema: schema, Verify: verify, IsGoal: goal != nil}
	if goal != nil && resumes {
		told.ResumedGoal = goal.Text.Excerpt
	}
	return told.String(), cmp.Or(schemaErr, verifyErr)
}

// settleTerms completes a turn's outcome by its terms, and forgets those that no resume needs.
func settleTerms(run runs.Run, at wire.Checkpoint, outcome *wire.Outcome) (err error) {
	isCompleted := outcome.Status == skeptype.Completed
	outcome.HasData = isCompleted && at.Turn.Check.Schema != ""
	if at.Turn.Goal != nil {
		if outcome.Goal, err = endGoal(run, *at.Turn.Goal, *outcome); err != nil {
			return err
		}
	}
	file := StandingFile(run.Home, run.ID)
	standing, _, _ := file.Read() // Damage is reported by the resume that needs it.
	isUnread := slices.ContainsFunc(at.Inbox, func(next wire.Message) bool { return next.ID == standing.Prompt })
	isUnmet := slices.Contains(at.Turn.Prompts, standing.Prompt) && !isCompleted
	if standing.Prompt == "" || isUnread || isUnmet || len(at.Turn.Prompts) == 0 {
		return nil
	}
	return file.Write(Standing{Goal: standing.Goal})
}

// forgetTerms keeps a resume from taking up the goal or the check of a prompt that was dropped.
func forgetTerms(run runs.Run, prompt skeptype.MessageID) error {
	file := StandingFile(run.Home, run.ID)
	standing, _, err := file.Read()
	if err != nil || standing.Prompt != prompt {
		return err
	}
	if standing.Goal == prompt {
		standing.Goal = ""
	}
	return file.Write(Standing{Goal: standing.Goal})
}

// IsHeldUp reports whether a session waits for something that is no fault of its own, which no timeout counts.
func IsHeldUp(h home.Home, id skeptype.ID) bool {
	approvals, _ := StoredApprovals(h, id)
	progress, _ := runs.ProgressFile(h, id).Read()
	return len(approvals) > 0 || progress.IsHeldUp()
}

// AwaitTimeout returns when a turn has used up its working time. The count is in the store, and not in a heartbeat,
// since a run that continues as new starts this again.
func AwaitTimeout(ctx context.Context, run runs.Run, limit wire.TurnLimit) error {
	type count struct {
		Turn   wire.TurnID   `json:"turn"`
		Worked time.Duration `json:"worked"`
	}
	file := store.BestEffortAt[count](store.Work(run.Home, run.ID).At("clock.json"))
	clock, _ := file.Read()
	if clock.Turn != limit.Turn {
		clock = count{Turn: limit.Turn}
	}
	tick := min(max(limit.Limit/100, 100*time.Millisecond), 5*time.Second)
	for clock.Worked < limit.Limit {
		if err := proc.Sleep(ctx, tick); err != nil {
			return err
		}
		if !IsHeldUp(run.Home, run.ID) {
			clock.Worked += tick
			file.Write(clock)
		}
	}
	return nil
}
