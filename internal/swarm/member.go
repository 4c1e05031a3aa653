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

// queue is where a swarm's workflow has got to among its agents. Its zero value is that of a swarm that has ended.
type queue struct {
	starting bool // The swarm runs, and has not halted.
	cursor   int
	running  map[skeptype.ID]bool
}

func queueOf(progress *wire.SwarmProgress) queue {
	if progress == nil {
		return queue{}
	}
	q := queue{starting: progress.Halted == "", cursor: progress.Cursor, running: map[skeptype.ID]bool{}}
	for _, child := range progress.Running {
		q.running[child.ID] = true
	}
	return q
}

// holds reports whether the swarm has yet to come to the agent at an index.
func (q queue) holds(index int) bool { return q.starting && index >= q.cursor }

// readAgent reports on the agent at an index. One whose files are damaged is no error.
func (s *Reader) readAgent(ctx context.Context, r runs.Client, index int, q queue) (skeptype.SwarmAgent, error) {
	entry := s.entries[index]
	running := q.running[entry.Agent.ID]
	member, err := readMember(ctx, r, entry, running, q.holds(index))
	if disk.IsDamage(err) {
		member.Agent = subagent.ReportDamaged(entry.Agent.AgentSpec, running, err)
	}
	member.Index, member.ResumeHint = index, "" // The swarm's one hint serves them all.
	if entry.Row != nil {
		member.Fields = map[string]string{}
		for i, column := range s.plan.Columns {
			member.Fields[column] = entry.Row[i]
		}
	}
	return member, disk.IgnoreDamage(err)
}

func readMember(
	ctx context.Context, r runs.Client, entry plan.Entry, running, queued bool,
) (member skeptype.SwarmAgent, err error) {
	spec := entry.Agent.AgentSpec
	member.Item, err = store.Of(r.Home, spec.ID).LoadText(entry.Item)
	if err != nil {
		return member, err
	}
	record, _, err := runs.RecordFile(r.Home, spec.ID).Read()
	if err != nil {
		return member, err
	}
	member.Started = running || record.Launches > entry.After
	member.Resumed = entry.Resumed || record.Launches > 1
	switch {
	case entry.IsDone(record):
		member.Agent, err = subagent.ReportEnded(r.Home, spec, record)
	case running:
		member.Agent = subagent.ReportRunning(r.Home, spec, record)
	case queued || !member.Started:
		member.Agent = subagent.ReportUnstarted(spec, queued)
	case record.Outcome != nil:
		member.Agent, err = subagent.ReportEnded(r.Home, spec, record)
	default: // It was terminated, or it runs for someone else.
		member.Agent, err = subagent.Status(ctx, r, spec.ID)
	}
	return member, err
}
