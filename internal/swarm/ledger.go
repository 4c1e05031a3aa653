package swarm

import (
	"context"
	"slices"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// ledger keeps the sums of a plan's pages whose agents are at rest, so that counting a swarm reads only the pages that
// are at work. It only saves work: the agents' own records are the truth, and a ledger that is lost is made again.
type ledger struct {
	Of    ledgerKey          `json:"of"`
	Pages map[int]pageAtRest `json:"pages"` // by their place in the plan
}

// ledgerKey changes whenever other entries are asked for, and when an id is used again.
type ledgerKey struct {
	Created  int64 `json:"created"`
	Revision int   `json:"revision"`
	Size     int   `json:"size"`
}

// pageAtRest sums a page up as it stands while its swarm starts no agents.
type pageAtRest struct {
	sums
	Marks plan.Marks `json:"marks,omitempty"` // those that the page had before it was read
	// Entries counts those of a page that may still grow.
	Entries int `json:"entries,omitempty"`
	// Due counts those of its agents that the swarm will start, even if the page has had its turn.
	Due skeptype.Summary `json:"due,omitzero"`
}

// sumsIn counts the agents as queued that the swarm has yet to start. The page must not be the one that it has got to.
func (p pageAtRest) sumsIn(q queue, place int) sums {
	s, queued := p.sums, p.Due
	if !q.starting {
		return s
	}
	if place*plan.PageSize >= q.next() {
		queued = s.Summary
	}
	s.Queued = queued.Failed + queued.Aborted
	s.Summary.Failed -= queued.Failed
	s.Summary.Aborted -= queued.Aborted
	return s
}

// updateLedger brings a swarm's ledger up to date, and returns its pages.
func updateLedger(ctx context.Context, r runs.Client, planned plan.Plan) (map[int]pageAtRest, error) {
	id := planned.Input.ID
	owner, _, _ := session.RecordFile(r.Home, id).Read()
	key := ledgerKey{Created: owner.Created.UnixNano(), Revision: planned.Revision, Size: planned.Input.Size}
	sizeOf := func(int) int { return 0 }
	if planned.IsFed() { // Its growth changes only its last page.
		key.Size, sizeOf = 0, planned.SizeOfPage
	}
	file := store.FileAt[ledger](store.Work(r.Home, id).At("ledger.json"))
	kept, _, _ := file.Read()
	if kept.Of != key || kept.Pages == nil {
		kept = ledger{Of: key, Pages: map[int]pageAtRest{}}
	}
	marks, err := plan.ReadMarks(r.Home, id)
	if err != nil {
		return nil, err
	}
	hasNews := false
	for place := range planned.Pages() {
		if known, found := kept.Pages[place]; found && known.Marks == marks[place] && known.Entries == sizeOf(place) {
			continue
		}
		delete(kept.Pages, place)
		page, isAtRest, err := sumPage(ctx, r, planned, place, marks[place], owner)
		if err != nil {
			return nil, err
		} else if isAtRest {
			page.Entries = sizeOf(place)
			kept.Pages[place], hasNews = page, true
		}
	}
	if exists, _ := plan.File(r.Home, id).Exists(); exists && hasNews {
		_ = file.Write(kept) // Without it, the next reader does the same work.
	}
	return kept.Pages, nil
}

func sumPage(
	ctx context.Context, r runs.Client, planned plan.Plan, place int, marks plan.Marks, owner session.Record,
) (page pageAtRest, isAtRest bool, err error) {
	entries, err := planned.WholePage(r.Home, place)
	if err != nil {
		return page, false, err
	}
	// Formats 1 to 6 left no marks, and an agent that was resumed here leaves them with the swarm that made it.
	if marks == "" && owner.ListsChildren && !slices.ContainsFunc(entries, isResumed) {
		return sumUnstarted(planned, entries), true, nil
	}
	return sumIfAtRest(ctx, r, planned, entries, marks)
}

func isResumed(entry plan.Entry) bool { return entry.Resumed }

// sumUnstarted sums up a page of which no agent has been launched, and so has nothing to read.
func sumUnstarted(planned plan.Plan, entries []plan.Entry) (page pageAtRest) {
	for _, entry := range planned.Asked(entries) {
		page.add(sumsOf(subagent.ReportUnstarted(entry.Agent.AgentSpec, false)))
	}
	page.Due = page.Summary
	return page
}

// sumIfAtRest sums up a page whose agents cannot change without leaving a new mark.
func sumIfAtRest(
	ctx context.Context, r runs.Client, planned plan.Plan, entries []plan.Entry, marks plan.Marks,
) (page pageAtRest, isAtRest bool, err error) {
	isDue := map[skeptype.ID]bool{}
	for _, entry := range entries {
		record, _, err := runs.RecordFile(r.Home, entry.Agent.ID).Read()
		isAtWork := record.Launches > 0 && record.Outcome == nil
		mayBeginUnmarked := record.Launches == 0 && marks != "" && planned.Asks(entry)
		if err != nil || isAtWork || mayBeginUnmarked || entry.Resumed {
			return page, false, disk.IgnoreDamage(err)
		}
		isDue[entry.Agent.ID] = entry.IsDue(record)
	}
	agents, summed, err := readEntries(ctx, r, planned, entries, queue{})
	page = pageAtRest{sums: summed, Marks: marks}
	for _, agent := range agents {
		if isDue[agent.AgentID] {
			wire.CountAgent(&page.Due, agent.Status)
		}
	}
	return page, err == nil, err
}

// KeepLedger is called as a swarm goes, so that whoever asks about it finds little left to read.
func KeepLedger(ctx context.Context, r runs.Client, id skeptype.ID) {
	if planned, err := plan.File(r.Home, id).Require(); err == nil && needsLedger(planned) {
		_, _ = updateLedger(ctx, r, planned) // Whoever asks meets the same error, and is told of it.
	}
}

// pagesReadWhole is how many are as quickly read as a ledger is kept.
const pagesReadWhole = 2

func needsLedger(planned plan.Plan) bool { return planned.Pages() > pagesReadWhole }
