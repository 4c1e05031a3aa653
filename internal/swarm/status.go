package swarm

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/swarm/forecast"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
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

// Status reports on a swarm. Each agent's own last run is the truth, so one that was resumed alone counts.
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
	s.sumUp(r.Home, record)
	if err != nil {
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
			agent, err := s.readAgent(ctx, r, entry, now)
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
	sessionID, sessionErr := session.IDOf(h, s.ID)
	stored, planErr := plan.File(h, s.ID).Require()
	s.plan, s.superseded, s.supersededAgents = stored, nil, nil
	s.report = skeptype.Swarm{SwarmID: s.ID, SessionID: sessionID, Description: stored.Input.Description}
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
	s.report.Remaining = stored.Total - len(s.entries)
	return nil
}

// Missing picks the agents of an earlier report that are no longer in the swarm's.
func (s *Reader) Missing(earlier []skeptype.SwarmAgent) (ids []skeptype.ID) {
	if s.plan.Revision == 0 {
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

// samples is the agents to project from. The superseded ones serve until one has completed under the latest prompt.
func (s *Reader) samples() iter.Seq[skeptype.Agent] {
	agents := s.report.Agents
	if !slices.ContainsFunc(agents, func(agent skeptype.SwarmAgent) bool { return agent.Status == skeptype.Completed }) {
		agents = s.supersededAgents
	}
	return func(yield func(skeptype.Agent) bool) {
		for _, agent := range agents {
			if !yield(agent.Agent) {
				return
			}
		}
	}
}

// rest has the agents that have failed too, once the swarm has ended, since a resume would run them.
func (s *Reader) rest(concurrency int) forecast.Rest {
	rest := forecast.Rest{Unstarted: s.report.Remaining, Concurrency: concurrency}
	for _, agent := range s.report.Agents {
		switch {
		case agent.Status == skeptype.Running || agent.Status == skeptype.Waiting:
			rest.Running++
		case agent.Status == skeptype.Queued || agent.Status != skeptype.Completed && s.progress == nil:
			rest.Unstarted++
		}
	}
	return rest
}

// sumUp works out all of the report that follows from its agents and from the swarm's own record.
func (s *Reader) sumUp(h home.Home, record runs.Record) {
	old := s.report
	report := skeptype.Swarm{
		SwarmID: old.SwarmID, SessionID: old.SessionID, Description: old.Description, Remaining: old.Remaining,
		Agents: old.Agents, Warnings: s.warnings(h, record),
	}
	if s.progress != nil {
		own, _ := runs.ProgressFile(h, s.ID).Read()
		report.WaitingFor = own.Wait().String()
	}
	for _, agent := range report.Agents {
		count(&report, agent.Status)
		addUsage(&report, agent.Agent)
		report.WaitingFor = cmp.Or(report.WaitingFor, agent.WaitingFor)
	}
	for _, agent := range s.supersededAgents {
		if agent.Started {
			report.Superseded = append(report.Superseded, agent.AgentID)
			addUsage(&report, agent.Agent)
		}
	}
	report.Projection = forecast.FromSamples(s.samples(), s.rest(s.plan.Input.Concurrency))
	if s.progress != nil {
		report.Status = s.progress.Phase
		report.DurationMS = time.Since(s.progress.Started).Milliseconds()
	} else {
		addOutcome(&report, record.FinalOutcome())
	}
	s.report = report
}

func count(report *skeptype.Swarm, status skeptype.Status) {
	switch status {
	case skeptype.Running:
		report.Running++
	case skeptype.Waiting:
		report.Waiting++
	case skeptype.Queued:
		report.Queued++
	default:
		wire.CountAgent(&report.Summary, status)
	}
}

func addUsage(report *skeptype.Swarm, agent skeptype.Agent) {
	report.Usage = report.Usage.Plus(agent.Usage)
	report.TokensUsed += agent.TokensUsed
	report.CutOffTokens += agent.CutOffTokens
}

func addOutcome(report *skeptype.Swarm, outcome wire.Outcome) {
	report.Status = finalStatus(*report, outcome.Status == skeptype.Aborted)
	report.DurationMS = outcome.Duration.Milliseconds()
	if report.Status == skeptype.Aborted {
		report.Error = outcome.Error
	}
	hadRefusals := func(agent skeptype.SwarmAgent) bool { return agent.RefusedCalls > 0 }
	if left := len(report.Agents) - report.Summary.Completed; left > 0 {
		report.ResumeHint = fmt.Sprintf("%s did not complete. Resume them, with their conversations, by passing "+
			"their ids to agent_swarm as resume_agent_ids, or with: skep resume %s", text.Plural(left, "agent"),
			report.SwarmID)
	} else if slices.ContainsFunc(report.Agents, hadRefusals) {
		report.ResumeHint = fmt.Sprintf("Some agents had calls refused, so their work may not be done. "+
			"To rerun them: skep resume %s --permission MODE", report.SwarmID)
	}
}

func finalStatus(report skeptype.Swarm, aborted bool) skeptype.Status {
	switch {
	case report.Summary.Completed == len(report.Agents):
		return skeptype.Completed
	case aborted:
		return skeptype.Aborted
	}
	return skeptype.PartialFailure
}

func (s *Reader) warnings(h home.Home, record runs.Record) []string {
	all := slices.Clone(s.plan.Warnings)
	if record.Outcome != nil && record.Work.Warning != "" {
		all = append(all, record.Work.Warning)
	}
	export, _ := exportFile(h, s.ID).Read()
	return append(all, export.warnings()...)
}

// readAsEnded reports on a swarm without asking its workflow, for that workflow's own activities.
func readAsEnded(ctx context.Context, r runs.Client, id skeptype.ID) (skeptype.Swarm, error) {
	reader := Reader{ID: id}
	_, err := reader.readAgents(ctx, r, nil, 0, nil)
	reader.sumUp(r.Home, runs.Record{})
	return reader.report, err
}
