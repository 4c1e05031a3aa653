package session

import (
	"cmp"
	"fmt"
	"time"

	"github.com/skep/skep/internal/extension/prompt"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const (
	// mostIdleTurns in a row, with no tool call, end a goal as blocked.
	mostIdleTurns = 3
	// mostGoalTurns bounds one launch of a goal, even if it has no budget.
	mostGoalTurns = 200
)

// goalRecord is a goal, and how it stands.
type goalRecord struct {
	Text      wire.Text           `json:"text"`
	Terms     wire.Terms          `json:"terms"`
	Status    skeptype.GoalStatus `json:"status"`
	Reason    string              `json:"reason,omitempty"`
	Turns     int                 `json:"turns,omitempty"`
	LastCheck *skeptype.GoalCheck `json:"last_check,omitempty"`
}

func goalFile(h home.Home, id skeptype.ID, setBy skeptype.MessageID) store.File[goalRecord] {
	return store.FileAt[goalRecord](store.Of(h, id).At("goals", string(setBy)))
}

// activateGoal records the goal that a prompt sets, or for a resume takes up the latest with the terms that it had.
func activateGoal(
	run runs.Run, delivery wire.Delivery, terms wire.Terms, latest skeptype.MessageID,
) (_ wire.Terms, _ *wire.Goal, err error) {
	setBy, record := delivery.ID, goalRecord{Text: delivery.Prompt, Terms: terms}
	if delivery.Resumes {
		if latest == "" {
			return terms, nil, runs.Fault(wire.FaultInvalid, "the session has had no goal, so there is none to resume")
		}
		setBy = latest
		if record, err = goalFile(run.Home, run.ID, setBy).Require(); err != nil {
			return terms, nil, err
		}
		record.Terms.Timeout = cmp.Or(terms.Timeout, record.Terms.Timeout)
	}
	record.Status, record.Reason = skeptype.GoalActive, ""
	goal := wire.Goal{Prompt: setBy, Text: record.Text, Turns: record.Turns, PauseAt: record.Turns + mostGoalTurns}
	return record.Terms, &goal, goalFile(run.Home, run.ID, setBy).Write(record)
}

// JudgeGoal decides what follows an answer. check runs the goal's command, and is called only if it has one.
func JudgeGoal(run runs.Run, turn wire.GoalTurn, check func() (wire.CheckResult, error)) (verdict wire.GoalVerdict, _ error) {
	texts, file := store.Of(run.Home, run.ID), goalFile(run.Home, run.ID, turn.Goal.Prompt)
	record, recordErr := file.Require()
	said, saidErr := texts.LoadText(turn.Candidate.Answer)
	goal, goalErr := texts.LoadText(turn.Goal.Text)
	if err := cmp.Or(recordErr, saidErr, goalErr); err != nil {
		return verdict, err
	}
	problem := ""
	record.Turns = turn.Goal.Turns
	record.Status, record.Reason = prompt.ReadClaim(said)
	if turn.Candidate.Check.Verify != "" {
		result, err := check()
		if err == nil {
			problem, err = texts.LoadText(result.Problem)
		}
		if err != nil {
			return verdict, err
		}
		record.takeCheck(problem)
	}
	record.applyLimits(turn.Goal)
	if err := file.Write(record); err != nil {
		return verdict, err
	}
	run.Publish(skeptype.Event{Type: skeptype.EventGoal, Text: record.news()})
	var err error
	switch record.Status {
	case skeptype.GoalActive:
		verdict.Next, err = texts.SaveText(prompt.NextGoalTurn(goal, problem, mostIdleTurns-turn.Goal.IdleTurns))
	case skeptype.GoalBlocked, skeptype.GoalPaused:
		verdict.Failure = fmt.Sprintf("the goal is %s: %s", record.Status, record.Reason)
	}
	return verdict, err
}

// takeCheck lets the command decide, whatever the model has claimed.
func (g *goalRecord) takeCheck(problem string) {
	g.LastCheck = &skeptype.GoalCheck{Passed: problem == "", Output: problem, Time: time.Now()}
	g.Status, g.Reason = skeptype.GoalActive, ""
	if problem == "" {
		g.Status = skeptype.GoalMet
	}
}

func (g *goalRecord) applyLimits(progress wire.Goal) {
	switch {
	case g.Status != skeptype.GoalActive:
	case progress.IdleTurns >= mostIdleTurns:
		g.Status, g.Reason = skeptype.GoalBlocked, fmt.Sprintf("%d turns in a row made no tool call that was allowed", mostIdleTurns)
	case progress.Turns >= progress.PauseAt:
		g.Status, g.Reason = skeptype.GoalPaused, fmt.Sprintf("it has had %d turns since it was last started", mostGoalTurns)
	}
}

func (g *goalRecord) news() string {
	if g.Status != skeptype.GoalActive {
		return fmt.Sprintf("the goal is %s after %s", g.Status, text.Plural(g.Turns, "turn"))
	}
	news := "the goal is not met after " + text.Plural(g.Turns, "turn")
	if g.LastCheck != nil {
		news += ": " + text.OneLine(g.LastCheck.Output, 160)
	}
	return news
}

// endGoal pauses a goal whose turn has ended for a reason other than its own.
func endGoal(run runs.Run, goal wire.Goal, outcome wire.Outcome) (skeptype.GoalStatus, error) {
	file := goalFile(run.Home, run.ID, goal.Prompt)
	record, found, _ := file.Read() // If it is damaged, the turn has failed for that.
	if !found {
		return skeptype.GoalPaused, nil
	}
	if record.Status != skeptype.GoalActive && (record.Status == skeptype.GoalMet) == (outcome.Status == skeptype.Completed) {
		return record.Status, nil
	}
	record.Status, record.Reason = skeptype.GoalPaused, outcome.Error
	return record.Status, file.Write(record)
}

// reportGoal describes a session's latest goal. It is nil if there is none, or it cannot be read.
func reportGoal(h home.Home, id skeptype.ID, isAtWork bool) *skeptype.Goal {
	standing, _, _ := StandingFile(h, id).Read()
	if standing.Goal == "" {
		return nil
	}
	record, found, _ := goalFile(h, id, standing.Goal).Read()
	if !found {
		return nil
	}
	if record.Status == skeptype.GoalActive && !isAtWork {
		record.Status, record.Reason = skeptype.GoalPaused, runs.Terminated
	}
	verify, _ := store.Of(h, id).LoadText(wire.Text{Hash: record.Terms.Check.Verify})
	return &skeptype.Goal{
		Text: record.Text.Excerpt, Verify: verify, Status: record.Status, Reason: record.Reason, Turns: record.Turns,
		LastCheck: record.LastCheck,
	}
}
