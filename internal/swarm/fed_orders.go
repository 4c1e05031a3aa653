package swarm

import (
	"context"
	"slices"
	"sync"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// Order is one agent that a pipeline wants of a stage.
type Order struct {
	// Key and Terms are as in a plan's entry.
	Key, Terms wire.Hash
	Options    *subagent.Options
	Columns    []string
	// Job is called only if an entry must be written.
	Job func() Job
}

// appendedAtOnce bounds how long the swarm's lock is held.
const appendedAtOnce = 8 * plan.PageSize

// Wanted is all that a pipeline wants of a stage for now.
type Wanted struct {
	Orders []*Order
	Origin worktree.Origin // of new worktrees
	// SparesRunning leaves the agents that run alone, since their orders may come back.
	SparesRunning bool
}

// Fill makes the plan's current entries those of the orders. One whose key has an entry keeps that entry's agent,
// as in an amendment. It reports whether any entry was changed in place, which the swarm must then be told.
func (f *Fed) Fill(ctx context.Context, p Planner, wanted Wanted) (hasEdited bool, _ error) {
	added, renewed, isWanted := f.sort(wanted.Orders)
	edits := map[int]func(*plan.Entry){}
	for number, member := range f.members {
		isSpared := wanted.SparesRunning && member.Status == skeptype.Running
		if !isWanted[number] && !isSpared && !member.entry.Superseded {
			edits[number] = func(entry *plan.Entry) { entry.Superseded = true }
		}
	}
	renewal := renewal{Planner: p, stored: f.plan, texts: map[wire.Hash]string{}}
	renewal.branches = sync.OnceValue(func() map[string]bool { return p.Git().Branches(p.Agents.Scope.Session.Dir) })
	for _, order := range renewed {
		fresh, err := f.newEntry(ctx, p, wanted.Origin, order, f.byKey[order.Key])
		if err != nil {
			return false, err
		}
		edits[fresh.Number] = renewal.edit(order, fresh)
	}
	if err := f.edit(ctx, edits); err != nil {
		return false, err
	}
	for batch := range slices.Chunk(added, appendedAtOnce) {
		if err := f.add(ctx, p, wanted.Origin, batch); err != nil {
			return false, err
		}
	}
	return len(edits) > 0, nil
}

// sort finds the orders that have no entry, and those whose entry must change. The first order with a key counts.
func (f *Fed) sort(orders []*Order) (added, renewed []*Order, isWanted []bool) {
	isWanted, isAdded := make([]bool, len(f.members)), map[wire.Hash]bool{}
	for _, order := range orders {
		number, found := f.byKey[order.Key]
		switch {
		case !found && !isAdded[order.Key]:
			added, isAdded[order.Key] = append(added, order), true
		case found && !isWanted[number]:
			isWanted[number] = true
			if entry := f.members[number].entry; entry.Superseded || entry.Terms != order.Terms {
				renewed = append(renewed, order)
			}
		}
	}
	return added, renewed, isWanted
}

func (f *Fed) newEntry(
	ctx context.Context, p Planner, origin worktree.Origin, order *Order, number int,
) (plan.Entry, error) {
	entry, err := p.newEntry(ctx, wire.MemberID(f.ID, number), order.Job(), *order.Options, origin)
	entry.Number, entry.Agent.Index = number, number
	entry.Key, entry.Terms, entry.Columns = order.Key, order.Terms, order.Columns
	return entry, err
}

func (f *Fed) edit(ctx context.Context, edits map[int]func(*plan.Entry)) error {
	if len(edits) == 0 {
		return nil
	}
	unlock, err := plan.Lock(ctx, f.Runs.Home, f.ID)
	if err != nil {
		return err
	}
	defer unlock()
	if err := plan.Edit(f.Runs.Home, f.ID, edits); err != nil {
		return err
	}
	_, err = f.readMarkedPages()
	return err
}

func (f *Fed) add(ctx context.Context, p Planner, origin worktree.Origin, orders []*Order) (err error) {
	entries := make([]plan.Entry, len(orders))
	for i, order := range orders {
		if entries[i], err = f.newEntry(ctx, p, origin, order, len(f.members)+i); err != nil {
			return err
		}
	}
	unlock, err := plan.Lock(ctx, f.Runs.Home, f.ID)
	if err != nil {
		return err
	}
	defer unlock()
	if f.plan, err = plan.Append(f.Runs.Home, f.ID, entries); err != nil {
		return err
	}
	for _, entry := range entries {
		f.keep(entry)
	}
	return nil
}

// renewal gives entries that are kept the terms of their orders.
type renewal struct {
	Planner
	stored   plan.Plan
	texts    map[wire.Hash]string
	branches func() map[string]bool
}

func (r renewal) edit(order *Order, fresh plan.Entry) func(*plan.Entry) {
	return func(entry *plan.Entry) {
		record, _, _ := runs.RecordFile(r.home(), entry.Agent.ID).Read()
		if entry.Superseded && record.Outcome == nil {
			entry.RevivedIn = record.Launches
		}
		c := comparison{
			Planner: r.Planner, request: Request{Options: *order.Options}, stored: r.stored, texts: r.texts,
			entries: []plan.Entry{*entry}, records: []runs.Record{record},
			otherCells: map[int]bool{0: !slices.Equal(entry.Row, fresh.Row)},
		}
		if order.Options.Worktree {
			c.branches = r.branches()
		}
		*entry = c.carryOver(rowMatch{}, fresh)
		entry.Terms, entry.Columns, entry.Agent.Timeout = fresh.Terms, fresh.Columns, fresh.Agent.Timeout
	}
}
