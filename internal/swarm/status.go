package swarm

import (
	"cmp"
	"context"
	"reflect"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Progress asks a running swarm's workflow how far it is.
func Progress(ctx context.Context, r runs.Client, id skeptype.ID) (progress wire.SwarmProgress, err error) {
	answer, err := r.Temporal.QueryWorkflow(ctx, string(id), "", wire.QueryProgress)
	if err == nil {
		err = answer.Get(&progress)
	}
	return progress, err
}

// Status reports on a swarm, with all its agents. Each agent's own last run is the truth, so one that was resumed alone counts.
// Damage to the swarm's own files is the report's Error.
func Status(ctx context.Context, r runs.Client, id skeptype.ID) (skeptype.Swarm, error) {
	reader := Reader{ID: id}
	_, err := reader.Update(ctx, r, nil)
	return reader.ReportWith(append([]skeptype.SwarmAgent{}, reader.report.Agents...)), err
}

// Reader keeps the report on one swarm current. Its first Update reads every agent. Later ones read only the
// agents that may have changed, so their cost follows the swarm's concurrency, and not its size.
type Reader struct {
	ID skeptype.ID

	plan     plan.Plan
	entries  []plan.Entry        // of the report's agents
	progress *wire.SwarmProgress // nil unless the swarm runs
	launches int
	report   skeptype.Swarm

	superseded       []plan.Entry
	supersededAgents []skeptype.SwarmAgent
}

// ReportWith is the report as of the last Update, but with only the given agents in its list.
func (s *Reader) ReportWith(agents []skeptype.SwarmAgent) skeptype.Swarm {
	report := s.report
	report.Agents = agents
	return report
}

// Update reads the swarm again, and returns the agents that have changed. touched names any agents that are
// known to have started or ended, since one that is resumed alone does so without its swarm.
func (s *Reader) Update(
	ctx context.Context, r runs.Client, touched map[skeptype.ID]bool,
) ([]skeptype.SwarmAgent, error) {
	progress, err := progressIfOpen(ctx, r, s.ID)
	if err != nil {
		return nil, err
	}
	record, _, recordErr := runs.RecordFile(r.Home, s.ID).Read()
	changed, err := s.readAgents(ctx, r, progress, record.Launches, touched)
	if progress == nil {
		err = cmp.Or(err, recordErr)
	}
	if err != nil && !disk.IsDamage(err) {
		return nil, err
	}
	agents := s.report.Agents
	s.report = s.sums().report(r.Home, s.ID, s.plan, progress, record)
	s.report.Agents = agents
	if err != nil {
		s.report.Remaining = 0
		s.report.Status, s.report.Error = skeptype.Aborted, err.Error()
		if progress != nil {
			s.report.Status = skeptype.Running
		}
	}
	return changed, nil
}

func progressIfOpen(ctx context.Context, r runs.Client, id skeptype.ID) (*wire.SwarmProgress, error) {
	if open, err := r.IsOpen(ctx, id); !open {
		return nil, err
	}
	progress, err := Progress(ctx, r, id)
	return &progress, err
}

// readAgents brings the report's agents up to date, and returns those that have changed.
func (s *Reader) readAgents(
	ctx context.Context, r runs.Client, progress *wire.SwarmProgress, launches int, touched map[skeptype.ID]bool,
) (changed []skeptype.SwarmAgent, err error) {
	before, now := queueOf(s.progress), queueOf(progress)
	// The agents that were never started all change at once when a swarm starts, halts or ends.
	readAll := s.entries == nil || launches != s.launches || before.starting != now.starting || s.planHasChanged(r.Home)
	s.progress, s.launches = progress, launches
	defer func() {
		if err != nil {
			s.entries = nil
		}
	}()
	if readAll {
		if err := s.readPlan(r.Home); err != nil {
			return nil, err
		}
	}
	refresh := func(entries []plan.Entry, agents []skeptype.SwarmAgent) (changed []skeptype.SwarmAgent, _ error) {
		for i, entry := range entries {
			if !readAll && !touched[entry.Agent.ID] && !now.mayHaveChanged(entry, agents[i].Status) {
				continue
			}
			agent, err := readAgent(ctx, r, s.plan, entry, now)
			if err != nil {
				return nil, err
			}
			if !reflect.DeepEqual(agent, agents[i]) {
				agents[i], changed = agent, append(changed, agent)
			}
		}
		return changed, nil
	}
	if _, err := refresh(s.superseded, s.supersededAgents); err != nil {
		return nil, err
	}
	return refresh(s.entries, s.report.Agents)
}

func (s *Reader) planHasChanged(h home.Home) bool {
	stored, _, _ := plan.File(h, s.ID).Read()
	return !reflect.DeepEqual(stored, s.plan)
}

func (s *Reader) readPlan(h home.Home) error {
	_, sessionErr := session.IDOf(h, s.ID)
	stored, planErr := plan.File(h, s.ID).Require()
	s.plan, s.superseded, s.supersededAgents = stored, nil, nil
	s.report = skeptype.Swarm{}
	if err := cmp.Or(sessionErr, planErr); err != nil {
		return err
	}
	all, err := stored.All(h)
	if err != nil {
		return err
	}
	for _, entry := range all {
		if entry.Superseded {
			s.superseded = append(s.superseded, entry)
		}
	}
	s.entries = stored.Asked(all)
	s.report.Agents = make([]skeptype.SwarmAgent, len(s.entries))
	s.supersededAgents = make([]skeptype.SwarmAgent, len(s.superseded))
	return nil
}

// Missing picks the agents of an earlier report that are no longer in the swarm's.
func (s *Reader) Missing(earlier []skeptype.SwarmAgent) (ids []skeptype.ID) {
	if s.plan.Revision == 0 && !s.plan.IsFed() {
		return nil
	}
	present := map[skeptype.ID]bool{}
	for _, agent := range s.report.Agents {
		present[agent.AgentID] = true
	}
	for _, agent := range earlier {
		if !present[agent.AgentID] {
			ids = append(ids, agent.AgentID)
		}
	}
	return ids
}

func (s *Reader) sums() (all sums) {
	for _, agent := range s.report.Agents {
		all.add(sumsOf(agent.Agent))
	}
	for _, agent := range s.supersededAgents {
		all.add(sumsOfSuperseded(agent))
	}
	return all
}
