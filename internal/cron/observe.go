package cron

import (
	"context"
	"slices"
	"time"

	"go.temporal.io/api/schedule/v1"
	service "go.temporal.io/api/workflowservice/v1"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/schedules/recur"
	"github.com/skep/skep/skeptype"
)

// observed is a cron with its Schedule as that is now. Its Paused is the Schedule's.
type observed struct {
	listed
	// found is nil if there is no Schedule, or if that has only been seen in Temporal's list.
	found     *service.DescribeScheduleResponse
	isMissing bool
	// isTaken says that it is missing since another host has made a cron with the same id.
	isTaken bool
}

func (cs Crons) observe(ctx context.Context, c listed) (observed, error) {
	seen, err := cs.describe(ctx, c)
	queue := seen.found.GetSchedule().GetAction().GetStartWorkflow().GetTaskQueue().GetName()
	if c.Host == "" && queue != cs.Home.Queue() && inputOf(seen.found.GetSchedule()).Stamp != "" && !seen.isEdited() {
		return observed{listed: c, isMissing: true, isTaken: true}, nil
	}
	return seen, err
}

// describe has the Schedule with the cron's id, whoever made it.
func (cs Crons) describe(ctx context.Context, c listed) (observed, error) {
	found, err := cs.Temporal.WorkflowService().DescribeSchedule(ctx, &service.DescribeScheduleRequest{
		Namespace: cs.Home.Namespace(), ScheduleId: string(c.ID),
	})
	if err != nil {
		return observed{listed: c, isMissing: runs.IgnoreNotFound(err) == nil}, runs.IgnoreNotFound(err)
	}
	c.Paused = found.GetSchedule().GetState().GetPaused()
	return observed{listed: c, found: found}, nil
}

func (cs Crons) findAndObserve(ctx context.Context, id skeptype.CronID) (observed, error) {
	c, err := cs.find(id)
	if err != nil {
		return observed{}, err
	}
	return cs.observe(ctx, c)
}

// isGone reports whether the Schedule has been deleted. One that has run out vanishes by itself.
func (o observed) isGone() bool {
	return o.isTaken || o.isMissing && !o.replacesSchedule() && o.hasTimesLeft()
}

// replacesSchedule reports whether a change of its times has yet to reach Temporal.
func (c Cron) replacesSchedule() bool { return c.isPending() && !c.KeepsTimes }

func (c Cron) hasTimesLeft() bool { return len(c.nextOfRule(time.Now().Add(-lateness), 1)) > 0 }

func (c Cron) nextOfRule(from time.Time, n int) []time.Time {
	series, err := recur.New(c.When)
	if err != nil {
		return nil // Its report has the error.
	}
	return series.Next(from, n)
}

func (o observed) nextOfSchedule() []time.Time {
	return timesOf(o.found.GetInfo().GetFutureActionTimes())
}

func timesOf(stamps []*timestamppb.Timestamp) (times []time.Time) {
	for _, stamp := range stamps {
		times = append(times, stamp.AsTime())
	}
	return times
}

// isActive reports whether the cron will fire again by itself.
func (o observed) isActive() bool {
	if o.isEdited() {
		return !o.Paused && len(o.nextOfSchedule()) > 0
	}
	return !o.Paused && !o.isGone() && o.hasTimesLeft()
}

// mostDescribed is how many crons are all asked about. Of more, only those are whose entries in Temporal's list of
// Schedules differ from their records. That list is a moment behind, and has no policies, but costs far less.
const mostDescribed = 32

func (cs Crons) observeAll(ctx context.Context, all []listed) ([]observed, error) {
	var entries map[skeptype.CronID]*schedule.ScheduleListInfo
	if len(all) > mostDescribed {
		var err error
		if entries, err = cs.listSchedules(ctx); err != nil {
			return nil, err
		}
	}
	seen := make([]observed, len(all))
	var group errgroup.Group
	group.SetLimit(4)
	for i, c := range all {
		group.Go(func() (err error) {
			seen[i] = observed{listed: c}
			if !c.agreesWith(entries[c.ID]) {
				seen[i], err = cs.observe(ctx, c)
			}
			return err
		})
	}
	return seen, group.Wait()
}

func (c Cron) agreesWith(entry *schedule.ScheduleListInfo) bool {
	return entry != nil && entry.GetPaused() == c.Paused && entry.GetNotes() == c.note() &&
		slices.EqualFunc(timesOf(entry.GetFutureActionTimes()), c.nextOfRule(time.Now(), nextTimes), time.Time.Equal)
}

func (cs Crons) listSchedules(ctx context.Context) (map[skeptype.CronID]*schedule.ScheduleListInfo, error) {
	entries := map[skeptype.CronID]*schedule.ScheduleListInfo{}
	request := &service.ListSchedulesRequest{Namespace: cs.Home.Namespace(), MaximumPageSize: 200}
	for {
		page, err := cs.Temporal.WorkflowService().ListSchedules(ctx, request)
		for _, entry := range page.GetSchedules() {
			entries[skeptype.CronID(entry.GetScheduleId())] = entry.GetInfo()
		}
		request.NextPageToken = page.GetNextPageToken()
		if err != nil || len(request.NextPageToken) == 0 {
			return entries, err
		}
	}
}

// AnyActive reports whether a cron of this host will fire again by itself. If that cannot be known, one may.
func (cs Crons) AnyActive(ctx context.Context) bool {
	all, _ := cs.All() // A damaged cron cannot fire.
	return slices.ContainsFunc(all, func(c Cron) bool {
		seen, err := cs.observe(ctx, listed{Cron: c})
		return err != nil || seen.isActive()
	})
}
