package pipeline

import (
	"fmt"
	"slices"
	"time"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

// tally is what only a flow knows of a pipeline, kept so that a report need not work it out again.
type tally struct {
	// Stages has the counts of items. Each Summary is that of the stage's agents at the time.
	Stages []skeptype.Stage `json:"stages"`
	// Speaker names the agent that has the last stage's answer, if there is just one.
	Speaker    skeptype.ID          `json:"speaker,omitempty"`
	Projection *skeptype.Projection `json:"projection,omitempty"`
	Warnings   []string             `json:"warnings,omitempty"`
}

func tallyFile(h home.Home, id skeptype.ID) store.File[tally] {
	return store.FileAt[tally](store.Work(h, id).At("tally.json"))
}

func (f *flow) tally() (tally, error) {
	all := tally{Projection: f.project(), Warnings: slices.Clone(f.inputNotes)}
	for _, s := range f.stages {
		voting, areAllNull := s.voting()
		all.Stages = append(all.Stages, skeptype.Stage{
			SwarmID: s.SwarmID, Summary: s.swarm.Count().Summary, Items: len(s.given), Merged: s.merged,
			Remaining: s.remaining, Votes: voting,
			ItemFailures: len(s.failures), Failures: s.failures[:min(len(s.failures), swarm.MostListed)],
		})
		if s.nulls > 0 {
			all.Warnings = append(all.Warnings,
				fmt.Sprintf("The select of stage %s gave null %s, which is no item.", s.Name, text.Plural(s.nulls, "time")))
		}
		if areAllNull {
			all.Warnings = append(all.Warnings,
				fmt.Sprintf("Every vote in stage %s was for null, so they agree on nothing: check its vote_on.", s.Name))
		}
	}
	if last := f.last(); last.isAtRest && len(last.asked) == 1 && last.asked[0].decision.state == decided {
		agent, err := last.report(last.asked[0])
		all.Speaker = agent.AgentID
		return all, err
	}
	return all, nil
}

// voting is nil for a stage with no votes.
func (s *stage) voting() (_ *skeptype.Voting, areAllNull bool) {
	if s.votes() == 1 {
		return nil, false
	}
	voting, nulls := &skeptype.Voting{}, 0
	for _, it := range s.asked {
		votes := it.decision.votes
		switch {
		case len(votes) == 0:
			continue
		case votes[0].Count == s.votes():
			voting.Unanimous++
			if string(votes[0].Value) == "null" {
				nulls++
			}
			continue
		case it.decision.state == decided:
			voting.Majority++
		default:
			voting.Undecided++
		}
		if len(voting.Splits) < swarm.MostListed {
			voting.Splits = append(voting.Splits, skeptype.Split{Item: text.OneLine(it.label, labelChars), Votes: votes})
		}
	}
	return voting, nulls > 0 && nulls == voting.Unanimous+voting.Majority+voting.Undecided
}

// noteBehind warns that a pipeline was stopped before its last tally. Its next run writes that anew.
func noteBehind(h home.Home, id skeptype.ID) error {
	last, _, _ := tallyFile(h, id).Read()
	const behind = "It was stopped while it was selecting, so its counts of items and its results file are behind until a resume."
	last.Warnings = addWarnings(last.Warnings, behind)
	return tallyFile(h, id).Write(last)
}

// writer keeps a pipeline's tally and its results file up with its flow, at a pace that costs a large one little.
type writer struct {
	isBehind bool
	next     time.Time
}

func (w *writer) write(f *flow, hasEnded bool) error {
	began := time.Now()
	if !hasEnded && (!w.isBehind || began.Before(w.next)) {
		return nil
	}
	now, err := f.tally()
	if err == nil {
		err = tallyFile(f.runs.Home, f.plan.ID).Write(now)
	}
	if err == nil && f.plan.Out != "" {
		err = swarm.WriteResults(f.runs.Home, f.plan.ID, f.plan.Out, f.last().columns(), f.results(hasEnded))
	}
	w.isBehind, w.next = false, time.Now().Add(max(500*time.Millisecond, 30*time.Since(began)))
	return err
}
