package cron

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/schedule/v1"
	sdkpb "go.temporal.io/api/sdk/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflow/v1"
	service "go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/schedules"
	"github.com/skep/skep/schedules/recur"
	"github.com/skep/skep/skeptype"
)

const (
	// A spec is made anew so often, in case the laws of its zone have changed.
	refreshEvery = 7 * 24 * time.Hour
	// A fire that is later than this was missed.
	lateness         = 10 * time.Second
	unlimitedCatchUp = 100 * 365 * 24 * time.Hour
)

func (c Cron) schedule(queue string, spec *schedule.ScheduleSpec) *schedule.Schedule {
	policies := &schedule.SchedulePolicies{
		OverlapPolicy: enums.SCHEDULE_OVERLAP_POLICY_SKIP, CatchupWindow: durationpb.New(unlimitedCatchUp),
	}
	switch c.Missed {
	case skeptype.MissedSkip:
		policies.CatchupWindow = durationpb.New(lateness)
	case skeptype.MissedAll:
		policies.OverlapPolicy = enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ALL
	}
	input, _ := converter.GetDefaultDataConverter().ToPayloads(wire.CronRunInput{Cron: c.ID})
	summary, _ := converter.GetDefaultDataConverter().ToPayload(text.Code(text.OneLine(c.Prompt, 80)))
	id, _ := converter.GetDefaultDataConverter().ToPayload(c.ID)
	fire := &workflow.NewWorkflowExecutionInfo{
		WorkflowId:          string(c.ID) + ".fire",
		WorkflowType:        &common.WorkflowType{Name: string(wire.KindCronRun)},
		Input:               input,
		TaskQueue:           &taskqueue.TaskQueue{Name: queue},
		WorkflowTaskTimeout: durationpb.New(wire.WorkflowTaskTimeout),
		UserMetadata:        &sdkpb.UserMetadata{Summary: summary},
		SearchAttributes: &common.SearchAttributes{
			IndexedFields: map[string]*common.Payload{wire.AttrCron.GetName(): id},
		},
	}
	return &schedule.Schedule{
		Spec: spec, Policies: policies,
		State:  &schedule.ScheduleState{Paused: c.Paused, Notes: c.When.Rule + c.When.At + " in " + c.When.Zone},
		Action: &schedule.ScheduleAction{Action: &schedule.ScheduleAction_StartWorkflow{StartWorkflow: fire}},
	}
}

// sync makes the Schedule say what the record does. The caller holds the lock.
func (cs Crons) sync(ctx context.Context, c Cron) error {
	series, err := recur.New(c.When)
	if err != nil {
		return err
	}
	now := time.Now()
	from, changed := now, c.ScheduleValidUntil.IsZero()
	if changed {
		from = c.Changed
	}
	spec, horizon := schedules.Spec(series, from)
	if err := cs.put(ctx, c.ID, c.schedule(cs.Home.Queue(), spec)); err != nil {
		return err
	}
	if changed && !c.Paused {
		if err := cs.catchUp(ctx, c, series); err != nil {
			return err
		}
	}
	c.ScheduleValidUntil = now.Add(refreshEvery)
	if !horizon.IsZero() {
		c.ScheduleValidUntil = now.Add(min(refreshEvery, horizon.Sub(now)/2))
	}
	return cs.write(c)
}

func (cs Crons) put(ctx context.Context, id skeptype.CronID, wanted *schedule.Schedule) error {
	_, err := cs.Temporal.WorkflowService().UpdateSchedule(ctx, &service.UpdateScheduleRequest{
		Namespace: cs.Home.Namespace(), ScheduleId: string(id), Schedule: wanted, RequestId: rand.Text(),
	})
	if err != nil && runs.IgnoreNotFound(err) == nil {
		_, err = cs.Temporal.WorkflowService().CreateSchedule(ctx, &service.CreateScheduleRequest{
			Namespace: cs.Home.Namespace(), ScheduleId: string(id), Schedule: wanted, RequestId: rand.Text(),
		})
	}
	return err
}

// catchUp fires what fell due between a change and Temporal's taking it up, which Temporal would pass over.
func (cs Crons) catchUp(ctx context.Context, c Cron, series *recur.Series) error {
	// Describing waits for the Schedule to have dealt with the change.
	info, err := cs.describe(ctx, c.ID)
	if err != nil {
		return err
	}
	from, takenUp := c.Changed, info.GetCreateTime().AsTime()
	if updated := info.GetUpdateTime().AsTime(); updated.After(takenUp) {
		takenUp = updated
	}
	if c.Missed == skeptype.MissedSkip && time.Since(from) > lateness {
		from = time.Now().Add(-lateness)
	}
	if due := series.Next(from, 1); len(due) == 0 || due[0].After(takenUp) {
		return nil
	}
	return cs.patch(ctx, c.ID, c.Changed.String(),
		&schedule.SchedulePatch{BackfillRequest: []*schedule.BackfillRequest{{
			StartTime: timestamppb.New(from), EndTime: timestamppb.New(takenUp),
		}}})
}

func (cs Crons) patch(ctx context.Context, id skeptype.CronID, key string, patch *schedule.SchedulePatch) error {
	_, err := cs.Temporal.WorkflowService().PatchSchedule(ctx, &service.PatchScheduleRequest{
		Namespace: cs.Home.Namespace(), ScheduleId: string(id), Patch: patch, RequestId: string(wire.HashOf(key)),
	})
	return err
}

// describe returns nil for a Schedule that no longer exists.
func (cs Crons) describe(ctx context.Context, id skeptype.CronID) (*schedule.ScheduleInfo, error) {
	description, err := cs.Temporal.WorkflowService().DescribeSchedule(ctx, &service.DescribeScheduleRequest{
		Namespace: cs.Home.Namespace(), ScheduleId: string(id),
	})
	return description.GetInfo(), runs.IgnoreNotFound(err)
}

func (cs Crons) deleteSchedule(ctx context.Context, id skeptype.CronID) error {
	_, err := cs.Temporal.WorkflowService().DeleteSchedule(ctx, &service.DeleteScheduleRequest{
		Namespace: cs.Home.Namespace(), ScheduleId: string(id),
	})
	return runs.IgnoreNotFound(err)
}

// Trigger fires a cron now, paused or finished though it may be, once for each time that is given.
func (cs Crons) Trigger(ctx context.Context, id skeptype.CronID, at time.Time) error {
	return cs.locked(ctx, id, func() error {
		c, err := cs.Read(id)
		if err != nil {
			return err
		}
		info, err := cs.describe(ctx, id)
		if err == nil && info == nil {
			err = cs.sync(ctx, c)
		}
		if err != nil {
			return err
		}
		return cs.patch(ctx, id, at.String(), &schedule.SchedulePatch{
			TriggerImmediately: &schedule.TriggerImmediatelyRequest{ScheduledTime: timestamppb.New(at)},
		})
	})
}

// Maintain brings each Schedule up to date that needs it: after a crash half way through a change, or as its spec grows
// old.
func (cs Crons) Maintain(ctx context.Context) error {
	all, err := cs.All()
	for _, listed := range all {
		if time.Now().Before(listed.ScheduleValidUntil) || !listed.ScheduleValidUntil.IsZero() && !listed.Active() {
			continue
		}
		err = errors.Join(err, cs.locked(ctx, listed.ID, func() error {
			if c, err := cs.Read(listed.ID); err == nil && !time.Now().Before(c.ScheduleValidUntil) {
				return cs.sync(ctx, c)
			}
			return nil
		}))
	}
	return err
}

// Active reports whether a cron will fire again by itself.
func (c Cron) Active() bool {
	series, err := recur.New(c.When)
	return !c.Paused && err == nil && len(series.Next(time.Now().Add(-lateness), 1)) > 0
}
