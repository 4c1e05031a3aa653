package tools

import (
	"context"

	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/skeptype"
)

type cronDeleteArgs struct {
	ID skeptype.CronID `json:"id"`
}

var cronDelete = tool[cronDeleteArgs]{
	definition: definition{name: "cron_delete", audience: leadOnly, parameters: schemaOf[cronDeleteArgs](nil)},
	traits:     func(a cronDeleteArgs) callTraits { return callTraits{summary: string(a.ID)} },
	needs: func(_ context.Context, in *Invocation, a cronDeleteArgs) (need, error) {
		found, err := in.crons().Read(a.ID)
		if err != nil && in.IsRetry {
			return need{}, nil // An earlier attempt got as far as deleting the record.
		}
		deleted := snapshot.Footprint{Lasting: []string{"the deletion of the cron " + string(a.ID)}}
		return permissionTo(permission.DeleteCron(a.ID), string(a.ID)+"\n"+found.Prompt).changing(deleted), err
	},
	run: func(ctx context.Context, in *Invocation, a cronDeleteArgs) (Result, error) {
		return Result{Text: text.JSON(skeptype.CronDeletion{ID: a.ID, Deleted: true}, "")}, in.crons().Delete(ctx, a.ID)
	},
}
