package swarm

import (
	"context"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// queue is where a swarm's workflow has got to among its entries. Its zero value is that of a swarm that has ended.
type queue struct {
	starting     bool // The swarm runs, and has not halted.
	cursor, seen int
	running      map[skeptype.ID]bool
}

func queueOf(progress *wire.SwarmProgress) queue {
	if progress == nil {
		return queue{}
	}
	q := queue{
		starting: progress.Halted == "", cursor: progress.Cursor, seen: progress.Seen, running: map[skeptype.ID]bool{},
	}
	for _, child := range progress.Running {
		q.running[child.ID] = true
	}
	return q
}

// next is the number of the first entry that has not had its turn.
func (q queue) next() int { return max(q.cursor, q.seen) }

// holds reports whether the swarm has yet to start an entry's agent, unless that is done.
func (q queue) holds(entry plan.Entry, record runs.Record) bool {
	return q.starting && (entry.Number >= q.next() || entry.IsDue(record))
}

// mayHaveChanged reports whether the swarm may have started or ended an agent since it was read.
func (q queue) mayHaveChanged(entry plan.Entry, was skeptype.Status) bool {
	return q.running[entry.Agent.ID] || was == skeptype.Running || was == skeptype.Waiting ||
		was == skeptype.Queued && entry.Number < q.cursor
}

// readAgent reports on an entry's agent. One whose files are damaged is no error.
func readAgent(
	ctx context.Context, r runs.Client, planned plan.Plan, entry plan.Entry, q queue,
) (skeptype.SwarmAgent, error) {
	member, err := readMember(ctx, r, entry, q)
	if disk.IsDamage(err) {
		member.Agent = subagent.ReportDamaged(entry.Agent.AgentSpec, q.running[entry.Agent.ID], err)
	}
	member.Index, member.ResumeHint = planned.Index(entry), "" // The swarm's one hint serves them all.
	if !entry.Superseded {
		member.Fields = FieldsOf(planned.ColumnsOf(entry), entry.Row)
	}
	return member, disk.IgnoreDamage(err)
}

// FieldsOf is a row by column. It is nil for an item that is no row.
func FieldsOf(columns, row []string) map[string]string {
	if row == nil {
		return nil
	}
	fields := map[string]string{}
	for i, column := range columns {
		fields[column] = row[i]
	}
	return fields
}

func readMember(ctx context.Context, r runs.Client, entry plan.Entry, q queue) (member skeptype.SwarmAgent, err error) {
	spec := entry.Agent.AgentSpec
	member.Item, err = store.Of(r.Home, spec.ID).LoadText(entry.Item)
	if err != nil {
		return member, err
	}
	record, _, err := runs.RecordFile(r.Home, spec.ID).Read()
	if err != nil {
		return member, err
	}
	running, queued := q.running[spec.ID], q.holds(entry, record) && !entry.Superseded
	member.Started = running || record.Launches > entry.After
	member.Resumed = entry.Resumed || record.Launches > 1
	switch {
	case entry.IsDone(record):
		member.Agent, err = subagent.ReportMember(r.Home, entry, record, false)
	case running:
		member.Agent = subagent.ReportRunning(r.Home, spec, record)
	case !member.Started:
		member.Agent = subagent.ReportUnstarted(spec, queued)
	case record.Outcome != nil || queued:
		member.Agent, err = subagent.ReportMember(r.Home, entry, record, queued)
	default: // It was terminated, or it runs for someone else.
		member.Agent, err = subagent.Status(ctx, r, spec.ID)
	}
	return member, err
}
