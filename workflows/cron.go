package workflows

import (
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

var scheduledTime = temporal.NewSearchAttributeKeyTime("TemporalScheduledStartTime")

// runCron is one fire of a cron: a new session, under a timeout.
func runCron(ctx workflow.Context, in wire.CronRunInput) (wire.Ending, error) {
	occurrence := wire.Occurrence{Cron: in.Cron}
	occurrence.Time, _ = workflow.GetTypedSearchAttributes(ctx).GetTime(scheduledTime)
	fire, err := executeLocal(ctx, wire.BeginFire, "make the session", occurrence)
	if err != nil || fire.Session == "" {
		return wire.Ending{}, err
	}
	session := startChild(ctx, wire.Launch{Fire: &fire})
	workflow.SetCurrentDetails(ctx, fmt.Sprintf("%s\n\nIt runs as session `%s`. Past runs: `skep cron show %s`",
		text.Code(fire.Title), fire.Session, fire.Cron))
	work, stop := workflow.WithCancel(ctx)
	end := wire.FireEnd{Fire: fire}
	workflow.Go(work, func(ctx workflow.Context) {
		if _, err := execute(ctx, wire.TimeFire, fire.Timeout.String(), fire); err == nil {
			end.TimedOut = true
			stop()
		}
	})
	session.await(work)
	stop()
	outcome, err := execute(detached(ctx), wire.EndFire, "record and send the result", end)
	if err != nil {
		return wire.Ending{}, err
	}
	return closeRun(ctx, wire.Ending{Outcome: outcome}, fire.Session)
}
