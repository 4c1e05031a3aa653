package session

import (
	"cmp"
	"context"
	"encoding/json"

	"go.temporal.io/api/enums/v1"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/answer"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// TurnResult reports on the turn that a receipt names. That turn, or else the session's run, must have ended.
func TurnResult(ctx context.Context, r runs.Client, receipt skeptype.Receipt) (turn skeptype.Turn, err error) {
	if receipt.Message == "" {
		turn, err = lastTurn(ctx, r, receipt.ID)
	} else {
		turn, err = TurnOf(r.Home, receipt.ID, receipt.Message)
	}
	// A turn also has no outcome if damage kept it from recording one.
	if turn == terminatedTurn(receipt.ID) {
		if report, _ := Brief(ctx, r, receipt.ID); report.Damage != "" {
			turn.Status, turn.Error = skeptype.Failed, report.Damage
		}
	}
	return turn, err
}

// HasAnswered reports whether the turn that read a message has ended.
func HasAnswered(h home.Home, id skeptype.ID, message skeptype.MessageID) (bool, error) {
	return turnFile(h, id, message).Exists()
}

// CountAnswered counts the prompts whose turns have ended.
func CountAnswered(h home.Home, id skeptype.ID) (int, error) {
	names, err := turnFolder(h, id).List()
	return len(names), err
}

// TurnOf reports on the turn that read a message. With no outcome on record, it was terminated.
func TurnOf(h home.Home, id skeptype.ID, message skeptype.MessageID) (skeptype.Turn, error) {
	outcome, found, err := turnFile(h, id, message).Read()
	switch {
	case err != nil:
		return skeptype.Turn{}, err
	case !found:
		return terminatedTurn(id), nil
	}
	return reportTurn(h, id, outcome)
}

func lastTurn(ctx context.Context, r runs.Client, id skeptype.ID) (skeptype.Turn, error) {
	status, err := r.Status(ctx, id)
	if err != nil || status == enums.WORKFLOW_EXECUTION_STATUS_TERMINATED {
		return terminatedTurn(id), err
	}
	record, _, err := runs.RecordFile(r.Home, id).Read()
	if err != nil {
		return skeptype.Turn{}, err
	}
	// A session that has had only settings has no outcome.
	return reportTurn(r.Home, id, *cmp.Or(record.Outcome, &wire.Outcome{Status: skeptype.Completed}))
}

func reportTurn(h home.Home, id skeptype.ID, outcome wire.Outcome) (skeptype.Turn, error) {
	output, err := store.Of(h, id).LoadText(outcome.Output)
	var data *json.RawMessage
	if outcome.HasData {
		data = new(answer.Data(output))
	}
	return skeptype.Turn{
		SessionID: id, Status: outcome.Status, Output: output, Error: outcome.Error, Data: data, GoalStatus: outcome.Goal,
		TokensUsed: outcome.Tally.Usage.Total(), Usage: wire.ReportUsage(outcome.Tally.Usage),
		DurationMS: outcome.Duration.Milliseconds(), RefusedCalls: outcome.Tally.Refused, PromptDropped: outcome.Dropped,
	}, err
}

func terminatedTurn(id skeptype.ID) skeptype.Turn {
	return skeptype.Turn{SessionID: id, Status: skeptype.Aborted, Error: runs.Terminated}
}
