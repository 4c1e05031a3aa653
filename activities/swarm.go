package activities

import (
	"cmp"
	"context"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// nextAgents reads a page of a swarm's plan, leaving out the agents that have completed.
func (a *activities) nextAgents(_ context.Context, id wire.ID, page wire.PageRequest) ([]wire.PageEntry, error) {
	entries, err := a.ledger.Store(id).EntriesFrom(id, page.From)
	if err != nil || len(entries) == 0 {
		return nil, cmp.Or(err, fault(wire.FaultRequest, "the swarm's plan has been deleted"))
	}
	slots := make([]wire.PageEntry, len(entries))
	for i, entry := range entries {
		record, _, err := a.ledger.Store(id).Record(entry.Agent.ID).Read()
		if err != nil && !disk.IsDamage(err) { // a damaged agent fails by itself, and holds up no other
			return nil, err
		}
		switch done := runs.Done(entry, record); {
		case done && a.mayPassNow(entry.Agent.ID, record):
			entry.Agent.Instruction, entry.Agent.FollowUp = wire.InlineText(refusedBefore), true
		case done:
			continue
		case record.Launches > entry.After: // it has had the plan's instruction
			entry.Agent.Instruction, entry.Agent.FollowUp = wire.Text{}, false
		}
		slots[i].Agent = &entry.Agent
	}
	return slots, nil
}

// endSwarm settles a swarm's status from its agents' own records.
func (a *activities) endSwarm(ctx context.Context, id wire.ID, outcome wire.Outcome) (wire.Outcome, error) {
	swarm, err := a.ledger.Members(ctx, id, nil)
	if err != nil {
		return outcome, err
	}
	outcome.Status = runs.Verdict(swarm, outcome.Error != "")
	defer a.publish(skeptype.Event{
		Type: skeptype.EventSwarmEnded, ID: id, Status: outcome.Status,
		Progress: &skeptype.SwarmProgress{Total: len(swarm.Agents), Summary: swarm.Summary},
	})
	if err := a.recordOutcome(ctx, id, outcome, store.Work{}, nil); err != nil {
		return outcome, err
	}
	return outcome, a.exportSwarm(ctx, id, true)
}
