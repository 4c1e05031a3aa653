package swarm

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/swarm/forecast"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// sums is all that a swarm's report says of its agents, apart from listing them.
type sums struct {
	Summary    skeptype.Summary `json:"summary,omitzero"`
	Running    int              `json:"running,omitempty"`
	Waiting    int              `json:"waiting,omitempty"`
	Queued     int              `json:"queued,omitempty"`
	WaitingFor string           `json:"waiting_for,omitempty"`
	Refused    int              `json:"refused,omitempty"`
	Samples    forecast.Samples `json:"samples,omitzero"`

	// These cover the superseded agents too.
	Usage  skeptype.Usage `json:"usage,omitzero"`
	Tokens int            `json:"tokens,omitempty"`
	CutOff int            `json:"cut_off,omitempty"`

	Superseded        []skeptype.ID    `json:"superseded,omitempty"`
	SupersededSamples forecast.Samples `json:"superseded_samples,omitzero"`
}

func sumsOf(agent skeptype.Agent) sums {
	s := sums{
		WaitingFor: agent.WaitingFor, Refused: agent.RefusedCalls, Samples: forecast.SampleOf(agent),
		Usage: agent.Usage, Tokens: agent.TokensUsed, CutOff: agent.CutOffTokens,
	}
	switch agent.Status {
	case skeptype.Running:
		s.Running++
	case skeptype.Waiting:
		s.Waiting++
	case skeptype.Queued:
		s.Queued++
	default:
		wire.CountAgent(&s.Summary, agent.Status)
	}
	return s
}

func sumsOfSuperseded(agent skeptype.SwarmAgent) sums {
	if !agent.Started {
		return sums{}
	}
	return sums{
		Superseded: []skeptype.ID{agent.AgentID}, SupersededSamples: forecast.SampleOf(agent.Agent),
		Usage: agent.Usage, Tokens: agent.TokensUsed, CutOff: agent.CutOffTokens,
	}
}

func (s *sums) add(more sums) {
	s.Summary.Completed += more.Summary.Completed
	s.Summary.Failed += more.Summary.Failed
	s.Summary.Aborted += more.Summary.Aborted
	s.Running += more.Running
	s.Waiting += more.Waiting
	s.Queued += more.Queued
	s.WaitingFor = cmp.Or(s.WaitingFor, more.WaitingFor)
	s.Refused += more.Refused
	s.Samples = s.Samples.Plus(more.Samples)
	s.Usage = s.Usage.Plus(more.Usage)
	s.Tokens += more.Tokens
	s.CutOff += more.CutOff
	s.Superseded = append(s.Superseded, more.Superseded...)
	s.SupersededSamples = s.SupersededSamples.Plus(more.SupersededSamples)
}

// unsuccessful counts the agents that have ended, and did not complete.
func (s sums) unsuccessful() int { return s.Summary.Failed + s.Summary.Aborted }

func (s sums) total() int {
	return s.Summary.Completed + s.unsuccessful() + s.Running + s.Waiting + s.Queued
}

// remaining counts the items that a pilot has left. A pipeline keeps those out of its stages' plans.
func (s sums) remaining(planned plan.Plan) int {
	if planned.IsFed() {
		return 0
	}
	return planned.Total - s.total()
}

func (s sums) finalStatus(planned plan.Plan, aborted bool) skeptype.Status {
	switch {
	case aborted && planned.IsFed(): // More items may have been due.
		return skeptype.Aborted
	case s.Summary.Completed == s.total():
		return skeptype.Completed
	case aborted:
		return skeptype.Aborted
	}
	return skeptype.PartialFailure
}

// project covers the agents that have failed too, once the swarm has ended, since a resume would run them.
// It goes by the superseded agents until one has completed under the latest prompt.
func (s sums) project(planned plan.Plan, isRunning bool) *skeptype.Projection {
	rest := forecast.Rest{
		Unstarted: s.remaining(planned) + s.Queued, Running: s.Running + s.Waiting,
		Concurrency: planned.Input.Concurrency,
	}
	if !isRunning {
		rest.Unstarted += s.unsuccessful()
	}
	if s.Summary.Completed == 0 {
		return s.SupersededSamples.Project(rest)
	}
	return s.Samples.Project(rest)
}

// report lists no agents. progress is nil unless the swarm runs, and record is the swarm's own.
func (s sums) report(
	h home.Home, id skeptype.ID, planned plan.Plan, progress *wire.SwarmProgress, record runs.Record,
) skeptype.Swarm {
	sessionID, _ := session.IDOf(h, id) // The caller has found the swarm by it.
	report := skeptype.Swarm{
		SwarmID: id, SessionID: sessionID, Description: planned.Input.Description, Remaining: s.remaining(planned),
		Summary: s.Summary, Running: s.Running, Waiting: s.Waiting, Queued: s.Queued, WaitingFor: s.WaitingFor,
		Usage: s.Usage, TokensUsed: s.Tokens, CutOffTokens: s.CutOff, RefusedCalls: s.Refused, Superseded: s.Superseded,
		Projection: s.project(planned, progress != nil), Warnings: warningsOf(h, id, planned, record),
	}
	if progress != nil {
		own, _ := runs.ProgressFile(h, id).Read()
		report.WaitingFor = cmp.Or(own.Wait().String(), s.WaitingFor)
		report.Status, report.DurationMS = progress.Phase, time.Since(progress.Started).Milliseconds()
		return report
	}
	outcome := record.FinalOutcome()
	report.Status, report.DurationMS = s.finalStatus(planned, outcome.Status == skeptype.Aborted), outcome.Duration.Milliseconds()
	if report.Status == skeptype.Aborted {
		report.Error = outcome.Error
	}
	report.ResumeHint = s.resumeHint(id)
	return report
}

func (s sums) resumeHint(id skeptype.ID) string {
	if left := s.total() - s.Summary.Completed; left > 0 {
		return fmt.Sprintf("%s did not complete. Resume them, with their conversations, by passing "+
			"their ids to agent_swarm as resume_agent_ids, or with: skep resume %s", text.Plural(left, "agent"), id)
	} else if s.Refused > 0 {
		return fmt.Sprintf("Some agents had calls refused, so their work may not be done. "+
			"To rerun them: skep resume %s --permission MODE", id)
	}
	return ""
}

func warningsOf(h home.Home, id skeptype.ID, planned plan.Plan, record runs.Record) []string {
	all := slices.Clone(planned.Warnings)
	if record.Outcome != nil && record.Work.Warning != "" {
		all = append(all, record.Work.Warning)
	}
	return append(all, ExportWarnings(h, id)...)
}
