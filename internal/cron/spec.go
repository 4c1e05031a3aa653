package cron

import (
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/schedule/v1"
	sdkpb "go.temporal.io/api/sdk/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const (
	// A fire that is later than this was missed.
	lateness         = 10 * time.Second
	unlimitedCatchUp = 100 * 365 * 24 * time.Hour
)

func fireWorkflow(id skeptype.CronID) string { return string(id) + ".fire" }

func (c Cron) policies() *schedule.SchedulePolicies {
	policies := &schedule.SchedulePolicies{
		OverlapPolicy: enums.SCHEDULE_OVERLAP_POLICY_SKIP, CatchupWindow: durationpb.New(unlimitedCatchUp),
	}
	switch c.Missed {
	case skeptype.MissedSkip:
		policies.CatchupWindow = durationpb.New(lateness)
	case skeptype.MissedAll:
		policies.OverlapPolicy = enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ALL
	}
	return policies
}

// note is what a Schedule's page says, unless an operator's reason for a pause has taken its place.
func (c Cron) note() string { return c.When.Rule + c.When.At + " in " + c.When.Zone }

// schedule is the Schedule that the record asks for.
func (c Cron) schedule(queue string, times timetable) *schedule.Schedule {
	encode := converter.GetDefaultDataConverter()
	summary, _ := encode.ToPayload(text.Code(c.title()))
	id, _ := encode.ToPayload(c.ID)
	input := wire.CronRunInput{
		Cron: c.ID, Rule: c.When.Rule, At: c.When.At, From: c.When.From, Until: c.When.Until, Zone: c.When.Zone,
		Prompt: c.Prompt, Pipeline: c.Pipeline.Path, BackfillFrom: times.first,
	}
	fire := &workflow.NewWorkflowExecutionInfo{
		WorkflowId:          fireWorkflow(c.ID),
		WorkflowType:        &common.WorkflowType{Name: string(wire.KindCronRun)},
		TaskQueue:           &taskqueue.TaskQueue{Name: queue},
		WorkflowTaskTimeout: durationpb.New(wire.WorkflowTaskTimeout),
		UserMetadata:        &sdkpb.UserMetadata{Summary: summary},
		SearchAttributes: &common.SearchAttributes{
			IndexedFields: map[string]*common.Payload{wire.AttrCron.GetName(): id},
		},
	}
	made := &schedule.Schedule{
		Spec: times.spec, Policies: c.policies(), State: &schedule.ScheduleState{Paused: c.Paused, Notes: c.note()},
		Action: &schedule.ScheduleAction{Action: &schedule.ScheduleAction_StartWorkflow{StartWorkflow: fire}},
	}
	input.Written, input.Stamp = time.Now().UTC(), stampOf(made, input)
	fire.Input, _ = encode.ToPayloads(input)
	return made
}

// inputOf is zero for an input that an operator has made unreadable.
func inputOf(s *schedule.Schedule) (input wire.CronRunInput) {
	_ = converter.GetDefaultDataConverter().FromPayloads(s.GetAction().GetStartWorkflow().GetInput(), &input)
	return input
}
