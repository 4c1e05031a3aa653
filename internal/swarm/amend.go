package swarm

import (
	"context"
	"fmt"
	"slices"

	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
)

// amend stores the next revision of the plan, and returns it. New and changed jobs get new entries, at the end.
func (c *comparison) amend(ctx context.Context) (plan.Plan, error) {
	origin, err := c.inspect(c.request)
	if err != nil {
		return plan.Plan{}, err
	}
	entries := slices.Clone(c.entries)
	for number := range entries {
		entries[number].Superseded = true
	}
	var merged []string
	for index, job := range c.request.Jobs {
		row := c.rows[index]
		number := len(entries)
		if c.keeps(row) {
			number = row.number
		}
		fresh, err := c.newEntry(ctx, wire.MemberID(c.stored.Input.ID, number), job, c.request.Options, origin)
		if err != nil {
			return plan.Plan{}, err
		}
		fresh.Agent.Index = index
		if !c.keeps(row) {
			entries = append(entries, fresh)
			continue
		}
		entries[number] = c.carryOver(row, fresh)
		if c.fateOf(number) == leaveMerged {
			merged = append(merged, string(fresh.Agent.ID))
		}
	}
	next := c.revise(len(entries), origin)
	if len(merged) > 0 {
		next.Warnings = append(next.Warnings, fmt.Sprintf("The changed check was not tried on work that has been "+
			"merged or removed: %s.", text.Some(merged, namedInList)))
	}
	return next, next.Write(c.home(), entries)
}

// carryOver gives a kept entry the place and the settings that a fresh one for its job would have.
func (c *comparison) carryOver(row rowMatch, fresh plan.Entry) plan.Entry {
	entry, record := c.entries[row.number], c.records[row.number]
	fate := c.fateOf(row.number)
	if fate == startFirst {
		return fresh // It is made from today's HEAD, as the new ones are.
	}
	if c.hasOtherCheck(entry) {
		agent := &entry.Agent
		agent.Schema, agent.Verify, agent.System = fresh.Agent.Schema, fresh.Agent.Verify, fresh.Agent.System
	}
	if old, now := entry.Agent.Worktree, fresh.Agent.Worktree; old != nil {
		kept := *old
		kept.Setup, kept.Copy, kept.FromModel = now.Setup, now.Copy, now.FromModel
		entry.Agent.Worktree = &kept
	}
	switch fate {
	case checkAgain:
		entry.CheckedUpTo = record.Launches
	case goOn, checkThenGoOn:
		entry.Rerun = plan.Rerun{After: record.Launches, Model: entry.Rerun.Model, CheckFirst: fate == checkThenGoOn}
	}
	if row.changed {
		entry.StandsFor = row.key
	}
	entry.Superseded, entry.Kept = false, true
	entry.Agent.Index, entry.Agent.Title, entry.Item, entry.Row = fresh.Agent.Index, fresh.Agent.Title, fresh.Item, fresh.Row
	return entry
}

func (c *comparison) revise(count int, origin worktree.Origin) plan.Plan {
	next := withSettings(c.stored, c.request)
	next.Revision++
	next.Total, next.Superseded = len(c.request.Jobs), count-len(c.request.Jobs)
	next.Fingerprint, next.Columns = c.request.fingerprint(), c.request.Columns
	next.Warnings = planWarnings(c.request, origin)
	next.Input.Size, next.Input.Amended = c.request.size(next.Total), true
	next.Input.Description = text.OneLine(c.request.Description, subagent.MaxTitleChars)
	return next
}
