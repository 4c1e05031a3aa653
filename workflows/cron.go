package workflows

import (
	"cmp"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

var (
	scheduledTime = temporal.NewSearchAttributeKeyTime("TemporalScheduledStartTime")
	scheduledBy   = temporal.NewSearchAttributeKeyKeyword("TemporalScheduledById")
)

// runCron is one fire of a cron: a new session, under a timeout.
func runCron(ctx workflow.Context, in wire.CronRunInput) (wire.Ending, error) {
	attributes := workflow.GetTypedSearchAttributes(ctx)
	schedule, _ := attributes.GetKeyword(scheduledBy) // An operator may have edited the input.
	occurrence := wire.Occurrence{Cron: cmp.Or(skeptype.CronID(schedule), in.Cron)}
	occurrence.Time, _ = attributes.GetTime(scheduledTime)
	// The margin is for a trigger, whose time is by another clock.
	occurrence.IsEarly = occurrence.Time.Sub(workflow.GetInfo(ctx).WorkflowStartTime) > time.Minute
	fire, err := executeLocal(ctx, wire.BeginFire, "make the session", occurrence)
	if err != nil {
		return wire.Ending{}, err
	}
	if fire.Session == "" {
		workflow.SetCurrentDetails(ctx, "Nothing was run: "+text.Code(fire.Skipped))
		return wire.Ending{Outcome: wire.Outcome{Error: fire.Skipped}}, nil
	}
	root := wire.Root(fire.Session)
	workflow.SetCurrentDetails(ctx, fmt.Sprintf("%s\n\nIt was started as %s, whose page has its state. Past fires: `skep cron show %s`",
		text.Code(fire.Title), wire.PageLink(workflow.GetInfo(ctx).Namespace, root, ""), fire.Cron))
	end := wire.FireEnd{Fire: fire}
	var resumable skeptype.ID
	if fire.Failure == "" {
		end.TimedOut, resumable = awaitFire(ctx, fire), root
	}
	outcome, err := execute(detached(ctx), wire.EndFire, "record and send the result", end)
	if err != nil {
		return wire.Ending{}, err
	}
	if fire.KeepRuns > 0 { // No fire of formats 1 to 8 has any.
		_, _ = execute(ctx, wire.PruneFires, "prune older fires", wire.Fire{Occurrence: occurrence, KeepRuns: fire.KeepRuns})
	}
	return closeRun(ctx, wire.Ending{Outcome: outcome}, resumable)
}

// awaitFire runs a fire's session, and stops it if it uses up its time.
func awaitFire(ctx workflow.Context, fire wire.Fire) (timedOut bool) {
	session := startChild(ctx, wire.Launch{Fire: &fire})
	work, stop := workflow.WithCancel(ctx)
	defer stop()
	workflow.Go(work, func(ctx workflow.Context) {
		if _, err := execute(ctx, wire.TimeFire, "allow it "+fire.Timeout.String(), fire); err == nil {
			timedOut = true
			stop()
		}
	})
	session.await(work)
	return timedOut
}
