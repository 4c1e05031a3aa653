package swarm

import (
	"cmp"
	"context"
	"iter"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Cursor says which of a swarm's agents to read.
type Cursor struct {
	// From is the index of the first.
	From int
	// OnlyUnsuccessful leaves out all but those that have ended, and did not complete.
	OnlyUnsuccessful bool
}

// Agents yields a swarm's agents in the order of its input. It holds one page of them at a time.
func Agents(
	ctx context.Context, conn runs.Connection, id skeptype.ID, cursor Cursor,
) iter.Seq2[skeptype.SwarmAgent, error] {
	return func(yield func(skeptype.SwarmAgent, error) bool) {
		planned, err := plan.File(conn.Home, id).Require()
		if err != nil {
			yield(skeptype.SwarmAgent{}, err)
			return
		}
		counted, err := runs.Get(ctx, conn, func(r runs.Client) (countedPages, error) {
			progress, err := progressIfOpen(ctx, r, id)
			if err != nil || !cursor.OnlyUnsuccessful {
				return countedPages{queue: queueOf(progress)}, err
			}
			return countPages(ctx, r, planned, queueOf(progress))
		})
		if err != nil {
			yield(skeptype.SwarmAgent{}, err)
			return
		}
		hasWanted := func(place int) bool { return !cursor.OnlyUnsuccessful || counted.pages[place].unsuccessful() > 0 }
		for agent, err := range agentsIn(ctx, conn, planned, counted.queue, planned.InOrder(conn.Home, cursor.From, hasWanted)) {
			isWanted := !cursor.OnlyUnsuccessful || wire.IsUnsuccessful(agent.Status)
			if (isWanted || err != nil) && !yield(agent, err) {
				return
			}
		}
	}
}

// agentsIn yields the agents of some entries. It ends after an error.
func agentsIn(
	ctx context.Context, conn runs.Connection, planned plan.Plan, q queue, pages iter.Seq2[[]plan.Entry, error],
) iter.Seq2[skeptype.SwarmAgent, error] {
	return func(yield func(skeptype.SwarmAgent, error) bool) {
		for entries, err := range pages {
			var agents []skeptype.SwarmAgent
			if err = cmp.Or(err, ctx.Err()); err == nil {
				err = conn.Do(ctx, func(r runs.Client) (err error) {
					agents, _, err = readEntries(ctx, r, planned, entries, q)
					return err
				})
			}
			if err != nil {
				yield(skeptype.SwarmAgent{}, err)
				return
			}
			for _, agent := range agents {
				if !yield(agent, nil) {
					return
				}
			}
		}
	}
}

// readEntries reports on the entries that are asked for. Their sums cover the superseded ones too.
func readEntries(
	ctx context.Context, r runs.Client, planned plan.Plan, entries []plan.Entry, q queue,
) (agents []skeptype.SwarmAgent, all sums, _ error) {
	for _, entry := range entries {
		if !planned.Asks(entry) && !entry.Superseded {
			continue
		}
		agent, err := readAgent(ctx, r, planned, entry, q)
		switch {
		case err != nil:
			return nil, all, err
		case entry.Superseded:
			all.add(sumsOfSuperseded(agent))
		default:
			all.add(sumsOf(agent.Agent))
			agents = append(agents, agent)
		}
	}
	return agents, all, nil
}
