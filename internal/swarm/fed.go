package swarm

import (
	"context"
	"time"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm/forecast"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Fed is the swarm of a pipeline's stage, as that pipeline keeps it in memory. The store is the truth, so a new Fed
// finds all that an earlier one knew. After the first, a Refresh reads only the agents that may have changed.
type Fed struct {
	// Runs needs no Temporal. Without one, an agent that was terminated is taken to be running.
	Runs runs.Client
	ID   skeptype.ID

	plan    plan.Plan
	members []fedMember       // by number
	byKey   map[wire.Hash]int // the numbers
	marks   map[int]plan.Marks
	// hasNewlyDue is set when an agent that had been launched turns out to be due again.
	hasNewlyDue bool
	// askedAt is when Temporal was last asked whether an agent really runs.
	askedAt time.Time
}

type fedMember struct {
	Standing
	entry plan.Entry // without its prompt and its row, which may be long
}

// Standing is how one agent stands. While it stays the same, so does the agent's result.
type Standing struct {
	// Status is Queued for an agent that is due, and for one that has no entry yet.
	Status   skeptype.Status
	Launches int
	Sample   forecast.Samples
}

// Find is the standing of the agent that has a key, even if it is superseded.
func (f *Fed) Find(key wire.Hash) (_ Standing, found bool) {
	if number, found := f.byKey[key]; found {
		return f.members[number].Standing, true
	}
	return Standing{Status: skeptype.Queued}, false
}

// Report reads the result of the agent that has a key. Its item and its fields are left to the caller.
func (f *Fed) Report(key wire.Hash) (skeptype.SwarmAgent, error) {
	number, found := f.byKey[key]
	if !found {
		return skeptype.SwarmAgent{Agent: subagent.ReportUnstarted(wire.AgentSpec{}, false)}, nil
	}
	entry := f.members[number].entry
	record, _, err := runs.RecordFile(f.Runs.Home, entry.Agent.ID).Read()
	member := skeptype.SwarmAgent{Index: number, Started: record.Launches > 0, Resumed: record.Launches > 1}
	entry.Superseded = false // A result is as good as ever once its key is asked for.
	if err == nil && member.Started {
		member.Agent, err = subagent.ReportMember(f.Runs.Home, entry, record, false)
	} else if err == nil {
		member.Agent = subagent.ReportUnstarted(entry.Agent.AgentSpec, false)
	}
	if disk.IsDamage(err) {
		member.Agent = subagent.ReportDamaged(entry.Agent.AgentSpec, false, err)
	}
	member.ResumeHint = ""
	return member, disk.IgnoreDamage(err)
}

// AnsweredAt is when the agent that has a key last added to its conversation. A check that passes adds nothing.
// It is zero if that cannot be read.
func (f *Fed) AnsweredAt(key wire.Hash) time.Time {
	id := f.members[f.byKey[key]].entry.Agent.ID
	record, _, _ := runs.RecordFile(f.Runs.Home, id).Read()
	if record.Head == nil {
		return time.Time{}
	}
	last, _ := conversation.Open(f.Runs.Home, id).Node(record.Head.Head)
	return last.Time
}

// Count sums up the entries.
func (f *Fed) Count() (count FedCount) {
	count.Entries = len(f.members)
	for _, member := range f.members {
		if member.entry.Superseded {
			continue
		}
		count.Current++
		wire.CountAgent(&count.Summary, member.Status)
		if member.Status == skeptype.Queued {
			count.Due++
		}
	}
	return count
}

// FedCount sums up a Fed. All but Entries leave out the superseded ones.
type FedCount struct {
	Entries, Current, Due int
	Summary               skeptype.Summary
}

// Samples covers the superseded agents too, since they are the best guess until a changed prompt has been tried.
func (f *Fed) Samples() forecast.Samples {
	var current, superseded forecast.Samples
	for _, member := range f.members {
		if member.entry.Superseded {
			superseded = superseded.Plus(member.Sample)
		} else {
			current = current.Plus(member.Sample)
		}
	}
	if current == (forecast.Samples{}) {
		return superseded
	}
	return current
}

// Refresh reports whether anything has changed. A swarm starts its agents in order, so unless it is to be thorough it
// looks no further than the first that has not begun.
func (f *Fed) Refresh(ctx context.Context, isThorough bool) (hasChanged bool, err error) {
	if hasChanged, err = f.readMarkedPages(); err != nil {
		return false, err
	}
	isPastTheLatest := false
	for number := range f.members {
		member := &f.members[number]
		isUnstarted := member.Launches == 0 && member.Status == skeptype.Queued && !member.entry.Superseded
		if member.Status != skeptype.Running && (!isUnstarted || isPastTheLatest || f.marks[number/plan.PageSize] == "") {
			continue
		}
		before := member.Standing
		if err := f.readStanding(member); err != nil {
			return false, err
		}
		hasChanged = hasChanged || member.Standing != before
		isPastTheLatest = isPastTheLatest || member.Launches == 0 && !isThorough
	}
	foundTerminated, err := f.findTerminated(ctx)
	return hasChanged || foundTerminated, err
}

// TakeNewlyDue reports whether an agent has been asked to run again since the last call. Its swarm may not know.
func (f *Fed) TakeNewlyDue() bool {
	defer func() { f.hasNewlyDue = false }()
	return f.hasNewlyDue
}

// readMarkedPages reads the pages that are new, or on which an agent has been edited or launched again.
func (f *Fed) readMarkedPages() (hasRead bool, err error) {
	marks, err := plan.ReadMarks(f.Runs.Home, f.ID)
	if err != nil {
		return false, err
	}
	if f.byKey == nil {
		if f.plan, _, err = plan.File(f.Runs.Home, f.ID).Read(); err != nil {
			return false, err
		}
		f.byKey = map[wire.Hash]int{}
	}
	for place := range f.plan.Pages() {
		if marks[place] == f.marks[place] && len(f.members) >= place*plan.PageSize+f.plan.SizeOfPage(place) {
			continue
		}
		entries, err := f.plan.WholePage(f.Runs.Home, place)
		if err != nil {
			return false, err
		}
		for _, entry := range entries {
			if member := f.keep(entry); marks[place] != "" {
				if err := f.readStanding(member); err != nil {
					return false, err
				}
			}
		}
		hasRead = true
	}
	f.marks = marks
	return hasRead, nil
}

// keep puts an entry in its place, which is the next if it is new.
func (f *Fed) keep(entry plan.Entry) *fedMember {
	if entry.Number == len(f.members) {
		f.members = append(f.members, fedMember{Standing: Standing{Status: skeptype.Queued}})
	}
	entry.Agent.Prompt, entry.Item, entry.Row, entry.Columns = wire.Text{}, wire.Text{}, nil, nil
	f.members[entry.Number].entry, f.byKey[entry.Key] = entry, entry.Number
	return &f.members[entry.Number]
}

func (f *Fed) readStanding(member *fedMember) error {
	record, _, err := runs.RecordFile(f.Runs.Home, member.entry.Agent.ID).Read()
	wasDue := member.Status == skeptype.Queued
	wasTerminated := member.Status == skeptype.Aborted && member.Launches == record.Launches
	member.Standing = Standing{
		Status: record.FinalOutcome().Status, Launches: record.Launches, Sample: forecast.SampleOf(subagent.Figures(record)),
	}
	switch {
	case err != nil:
		member.Status = skeptype.Failed
	case member.entry.IsDue(record):
		member.Status, f.hasNewlyDue = skeptype.Queued, f.hasNewlyDue || !wasDue
	case record.Outcome == nil && !wasTerminated:
		member.Status = skeptype.Running
	}
	return disk.IgnoreDamage(err)
}

// findTerminated looks for agents that an operator has ended, since those record nothing. They matter only once no
// other runs, so it stops at the first that does.
func (f *Fed) findTerminated(ctx context.Context) (found bool, _ error) {
	const askEvery = 2 * time.Second
	if f.Runs.Temporal == nil || time.Since(f.askedAt) < askEvery {
		return false, nil
	}
	f.askedAt = time.Now()
	for number := range f.members {
		member := &f.members[number]
		if member.Status != skeptype.Running {
			continue
		}
		if open, err := f.Runs.IsOpen(ctx, member.entry.Agent.ID); open || err != nil {
			return found, err
		}
		member.Status, found = skeptype.Aborted, true
		if err := f.readStanding(member); err != nil { // It may have ended in the usual way just now.
			return found, err
		}
	}
	return found, nil
}
