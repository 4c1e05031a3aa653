package swarm

import (
	"cmp"
	"context"
	"slices"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// MostListed is how many agents a view or a model is given of one swarm.
const MostListed = 1000

// pagesOfFailures bounds the pages that are read only for their failures, which may be spread over all.
const pagesOfFailures = 8

// Overview is Status at a cost that does not follow the swarm's size. Its counts cover all agents, but if there are
// more than most, it lists only some: those at work, the first that did not complete, and the first of the rest.
func Overview(ctx context.Context, r runs.Client, id skeptype.ID, most int) (report skeptype.Swarm, err error) {
	planned, planErr := plan.File(r.Home, id).Require()
	isLarge := planErr == nil && planned.Count() > max(most, pagesReadWhole*plan.PageSize)
	if isLarge {
		report, err = readByLedger(ctx, r, planned, most)
	}
	if !isLarge || disk.IsDamage(err) { // Status makes a report of damage.
		report, err = Status(ctx, r, id)
	}
	return Shorten(report, most), err
}

func readByLedger(ctx context.Context, r runs.Client, planned plan.Plan, most int) (skeptype.Swarm, error) {
	id := planned.Input.ID
	progress, err := progressIfOpen(ctx, r, id)
	if err != nil {
		return skeptype.Swarm{}, err
	}
	record, _, recordErr := runs.RecordFile(r.Home, id).Read()
	counted, err := countPages(ctx, r, planned, queueOf(progress))
	if err := cmp.Or(err, recordErr); err != nil {
		return skeptype.Swarm{}, err
	}
	agents, err := counted.list(ctx, r, most)
	all := counted.sums()
	report := all.report(r.Home, id, planned, progress, record)
	report.Agents, report.Omitted = agents, all.total()-len(agents)
	return report, err
}

// countedPages is a swarm's sums, page by page.
type countedPages struct {
	plan  plan.Plan
	queue queue
	pages []sums
	read  map[int][]skeptype.SwarmAgent // the agents of those pages that the ledger could not answer for
}

func countPages(ctx context.Context, r runs.Client, planned plan.Plan, q queue) (c countedPages, err error) {
	c = countedPages{plan: planned, queue: q, pages: make([]sums, planned.Pages()), read: map[int][]skeptype.SwarmAgent{}}
	atRest := map[int]pageAtRest{}
	if needsLedger(planned) {
		if atRest, err = updateLedger(ctx, r, planned); err != nil {
			return c, err
		}
	}
	// Only the workflow knows of the agents that it has just started, and where it has got to.
	if q.starting {
		delete(atRest, q.next()/plan.PageSize)
	}
	for agent := range q.running {
		_, number, _ := wire.Member(agent)
		delete(atRest, number/plan.PageSize)
	}
	for place := range c.pages {
		if page, found := atRest[place]; found {
			c.pages[place] = page.sumsIn(q, place)
		} else if err := c.readPage(ctx, r, place); err != nil {
			return c, err
		}
	}
	return c, nil
}

func (c countedPages) readPage(ctx context.Context, r runs.Client, place int) error {
	entries, err := c.plan.WholePage(r.Home, place)
	if err == nil {
		c.read[place], c.pages[place], err = readEntries(ctx, r, c.plan, entries, c.queue)
	}
	return err
}

func (c countedPages) sums() (all sums) {
	for _, page := range c.pages {
		all.add(page)
	}
	return all
}

// list reads the pages that have the agents to choose from, and returns those in order.
func (c countedPages) list(ctx context.Context, r runs.Client, most int) ([]skeptype.SwarmAgent, error) {
	agents, forFailures := []skeptype.SwarmAgent{}, 0
	for place, page := range c.pages {
		_, isRead := c.read[place]
		hasFailures := page.unsuccessful() > 0 && forFailures < pagesOfFailures
		if !isRead && most > 0 && page.total() > 0 && (len(agents) < most || hasFailures) {
			if err := c.readPage(ctx, r, place); err != nil {
				return nil, err
			}
			if len(agents) >= most {
				forFailures++
			}
		}
		agents = append(agents, c.read[place]...)
	}
	slices.SortFunc(agents, byIndex)
	return agents, nil
}

// hasFailed reports whether an agent was started, and has ended without completing.
func hasFailed(agent skeptype.SwarmAgent) bool {
	return agent.Started && wire.IsUnsuccessful(agent.Status)
}

func byIndex(a, b skeptype.SwarmAgent) int { return a.Index - b.Index }

// Shorten leaves a report the agents that most need a look, up to a number of them.
func Shorten(report skeptype.Swarm, most int) skeptype.Swarm {
	if len(report.Agents) <= most {
		return report
	}
	rank := func(agent skeptype.SwarmAgent) int {
		switch {
		case agent.Status == skeptype.Running || agent.Status == skeptype.Waiting:
			return 0
		case hasFailed(agent):
			return 1
		case agent.Status == skeptype.Completed:
			return 2
		}
		return 3
	}
	ranked := slices.SortedStableFunc(slices.Values(report.Agents), func(a, b skeptype.SwarmAgent) int {
		return rank(a) - rank(b)
	})
	report.Omitted += len(ranked) - most
	report.Agents = ranked[:most]
	slices.SortFunc(report.Agents, byIndex)
	return report
}
