package subagent

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"go.temporal.io/api/enums/v1"
	sdk "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Failure names one launch of an agent. While that is the agent's latest and has failed, Temporal lists a run for it,
// so that one filter finds the failures that are left.
type Failure struct {
	Agent  skeptype.ID
	Launch int
}

func (f Failure) id() skeptype.ID {
	return f.Agent + wire.FailureInfix + skeptype.ID(strconv.Itoa(f.Launch))
}

// HasFailed reports whether an agent's latest launch has failed or timed out.
func HasFailed(record runs.Record) bool {
	status := record.FinalOutcome().Status
	return status == skeptype.Failed || status == skeptype.TimedOut
}

// FailuresQuery selects those of a swarm.
func FailuresQuery(swarm skeptype.ID) string {
	return fmt.Sprintf("WorkflowType = '%s' AND %s = '%s'", wire.KindFailure, wire.AttrSwarm.GetName(), swarm)
}

// SyncLaunch lists the failure of a run that has just ended, or unlists the one before a run that has just begun.
func SyncLaunch(ctx context.Context, run runs.Run) error {
	record, _, err := runs.RecordFile(run.Home, run.ID).Read()
	switch {
	case HasFailed(record):
		return Failure{run.ID, record.Launches}.sync(ctx, run.Client)
	case record.Outcome == nil && record.Launches > 1:
		return Failure{run.ID, record.Launches - 1}.sync(ctx, run.Client)
	}
	return err
}

// SyncFailures makes Temporal list just these failures of a swarm. An amendment supersedes some, or brings them back.
func SyncFailures(ctx context.Context, r runs.Client, swarm skeptype.ID, left []Failure) error {
	listed, err := r.List(ctx, FailuresQuery(swarm))
	if err != nil {
		return err
	}
	differs := map[Failure]bool{}
	for _, id := range runs.IDs(listed) {
		launch, _ := strconv.Atoi(strings.TrimPrefix(string(id), string(wire.Parent(id))+wire.FailureInfix))
		differs[Failure{wire.Parent(id), launch}] = true
	}
	for _, failure := range left {
		differs[failure] = !differs[failure]
	}
	for failure := range differs {
		if differs[failure] {
			if err := failure.sync(ctx, r); err != nil {
				return err
			}
		}
	}
	return nil
}

// sync goes by the agent as it is now, since it may have moved on.
func (f Failure) sync(ctx context.Context, r runs.Client) error {
	entry, _, _ := Find(r.Home, f.Agent) // An agent whose plan is damaged has failed all the same.
	record, _, err := runs.RecordFile(r.Home, f.Agent).Read()
	if err != nil {
		return err
	}
	if record.Launches != f.Launch || !HasFailed(record) || entry.Superseded {
		return r.Forget(ctx, f.id())
	}
	owner, err := session.RecordFile(r.Home, f.Agent).Require()
	if err != nil {
		return err
	}
	attributes := []temporal.SearchAttributeUpdate{wire.AttrSession.ValueSet(string(owner.ID))}
	if swarm, _, isMember := wire.Member(f.Agent); isMember {
		attributes = append(attributes, wire.AttrSwarm.ValueSet(string(swarm)))
	}
	if owner.Cron != "" {
		attributes = append(attributes, wire.AttrCron.ValueSet(string(owner.Cron)))
	}
	// An id that has been used is no error here, and starts nothing.
	_, err = r.Temporal.ExecuteWorkflow(ctx, sdk.StartWorkflowOptions{
		ID: string(f.id()), TaskQueue: owner.TaskQueue(), WorkflowTaskTimeout: wire.WorkflowTaskTimeout,
		StaticSummary:         text.Code(entry.Agent.Title),
		WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		TypedSearchAttributes: temporal.NewSearchAttributes(attributes...),
	}, string(wire.KindFailure), wire.FailureInput{Agent: f.Agent, Status: record.Outcome.Status, Error: record.Outcome.Error})
	return err
}
