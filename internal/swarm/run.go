package swarm

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/skep/skep/internal/notify"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const afterRefusals = "Some of your calls were refused, with nobody to ask. You have been resumed, " +
	"and may have more rights now: make those calls again, finish your task, and answer again."

// NextAgents reads a page of a swarm's plan, from a number on. The agents that need not run are left empty.
func NextAgents(h home.Home, id skeptype.ID, request wire.PageRequest) ([]wire.PageEntry, error) {
	stored, _, planErr := plan.File(h, id).Read()
	stored.Input.ID, stored.Input.Size = id, min(cmp.Or(request.Limit, stored.Input.Size), stored.Input.Size)
	entries, err := stored.Page(h, request.From)
	if err := cmp.Or(planErr, err); err != nil || len(entries) == 0 {
		return nil, cmp.Or(err, runs.Fault(wire.FaultRequest, "the swarm's plan has been deleted"))
	}
	page := make([]wire.PageEntry, len(entries))
	for i, entry := range entries {
		record, _, err := runs.RecordFile(h, entry.Agent.ID).Read()
		if disk.IgnoreDamage(err) != nil { // A damaged agent fails by itself, and holds up no other.
			return nil, err
		}
		agent := entry.Launch(record)
		switch done := entry.IsDone(record); {
		case !stored.Asks(entry), entry.Number < request.Seen && !entry.IsDue(record):
			page[i].Skip = true
		case done && subagent.RefusalsMayPass(h, agent.ID, *record.Outcome):
			agent.Instruction = wire.InlineText(afterRefusals)
			page[i].Agent = &agent
		case !done:
			page[i] = wire.PageEntry{Agent: &agent, Asked: entry.AwaitsRerun(record) && agent.Instruction != wire.Text{}}
		}
	}
	return page, nil
}

// End settles a swarm's status from its agents' own records, and writes its results file for the last time.
func End(ctx context.Context, run runs.Run, outcome wire.Outcome) (wire.Outcome, error) {
	planned, err := plan.File(run.Home, run.ID).Require()
	if err != nil {
		return outcome, err
	}
	counted, err := countPages(ctx, run.Client, planned, queue{})
	if err != nil {
		return outcome, err
	}
	if err := session.EndSwarmSpan(ctx, run); err != nil {
		return outcome, err
	}
	all := counted.sums()
	outcome.Status = all.finalStatus(planned, outcome.Error != "")
	defer run.Publish(skeptype.Event{
		Type: skeptype.EventSwarmEnded, Status: outcome.Status,
		Progress: &skeptype.SwarmProgress{Total: all.total(), Summary: all.Summary, Stage: planned.Stage},
	})
	if err := run.RecordOutcome(outcome, runs.Work{}, nil); err != nil {
		return outcome, err
	}
	return outcome, export(ctx, run.Client, run.ID, false)
}

// NotifyOfEnd tells the session's channels how a swarm that a person started has ended.
func NotifyOfEnd(ctx context.Context, r runs.Client, id skeptype.ID) error {
	return session.NotifyOfLaunch(ctx, r, id, func() (notify.Message, error) {
		report, err := Overview(ctx, r, id, MostListed)
		return notify.Message{
			Type: notify.SwarmEnded, Status: report.Status, Error: report.Error, Output: digest(report),
		}, err
	})
}

// digest puts what went wrong first, where no channel's limit cuts it.
func digest(swarm skeptype.Swarm) string {
	lines := []string{
		fmt.Sprintf("%d completed, %d failed, %d aborted.", swarm.Summary.Completed, swarm.Summary.Failed,
			swarm.Summary.Aborted),
	}
	if swarm.Omitted > 0 {
		lines[0] += fmt.Sprintf(` Only some are listed here: "skep status %s" has all.`, swarm.SwarmID)
	}
	var answers []string
	for _, agent := range swarm.Agents {
		if item := text.OneLine(agent.Item, 80); agent.Status == skeptype.Completed {
			answers = append(answers, item+": "+text.OneLine(agent.Output, 300))
		} else {
			lines = append(lines, fmt.Sprintf("%s (%s): %s", item, agent.Status, text.OneLine(agent.Error, 300)))
		}
	}
	return strings.Join(append(lines, answers...), "\n")
}
