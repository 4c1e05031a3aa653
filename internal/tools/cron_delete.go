package tools

import (
	"context"

	"go.temporal.io/sdk/activity"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

type cronDeleteArgs struct {
	ID wire.CronID `json:"id"`
}

var cronDelete = tool[cronDeleteArgs]{
	definition: definition{name: "cron_delete", audience: leadOnly, parameters: object(fields{"id": str("From cron_create or cron_list.")}, "id")},
	traits:     func(a cronDeleteArgs) callTraits { return callTraits{summary: string(a.ID)} },
	run: func(ctx context.Context, in *Invocation, a cronDeleteArgs) (Result, error) {
		// A later attempt may find that an earlier one got as far as the record.
		if doomed, err := in.crons().Read(a.ID); err == nil {
			if err := in.permit(in.guard().DeleteCron(a.ID), showing(string(a.ID)+"\n"+doomed.Prompt)); err != nil {
				return Result{}, err
			}
		} else if activity.GetInfo(ctx).Attempt == 1 {
			return Result{}, err
		}
		return Result{Text: toJSON(skeptype.CronDeletion{ID: a.ID, Deleted: true}, "")}, in.crons().Delete(ctx, a.ID)
	},
}
