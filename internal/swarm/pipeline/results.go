package pipeline

import (
	"cmp"
	"context"
	"iter"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/skeptype"
)

// Results yields one result for each item of a pipeline's last stage, in the order of the input, and then that stage's
// failures that no agent was asked about. It leaves out the items that are at work. It needs no engine.
func Results(ctx context.Context, h home.Home, id skeptype.ID) iter.Seq2[skeptype.SwarmAgent, error] {
	return func(yield func(skeptype.SwarmAgent, error) bool) {
		p, planErr := planFile(h, id).Require()
		list, itemsErr := p.readItems(h)
		record, _, _ := runs.RecordFile(h, id).Read()
		f, err := newFlow(runs.Client{Home: h}, p, list, nil)
		if err = cmp.Or(planErr, itemsErr, err); err == nil {
			err = f.read(ctx)
		}
		if err != nil {
			yield(skeptype.SwarmAgent{}, err)
			return
		}
		f.results(record.Outcome != nil)(yield)
	}
}

// results has the items that were never decided too, once the pipeline has ended.
func (f *flow) results(hasEnded bool) iter.Seq2[skeptype.SwarmAgent, error] {
	s := f.last()
	return func(yield func(skeptype.SwarmAgent, error) bool) {
		reported := map[skeptype.ItemFailure]bool{}
		for index, it := range s.asked {
			if it.decision.state == pending && !hasEnded {
				continue
			}
			if it.decision.failure != nil {
				reported[*it.decision.failure] = true
			}
			result, err := s.result(it)
			result.Index = index
			if !yield(result, err) || err != nil {
				return
			}
		}
		index := len(s.asked)
		for _, failure := range s.failures {
			if reported[failure] {
				continue
			}
			agent := skeptype.Agent{AgentID: failure.AgentID, Status: skeptype.Failed, Error: failure.Error}
			if !yield(skeptype.SwarmAgent{Index: index, Item: failure.Item, Agent: agent}, nil) {
				return
			}
			index++
		}
	}
}

// result is report with what all the item's agents have used.
func (s *stage) result(it *item) (skeptype.SwarmAgent, error) {
	result, err := s.report(it)
	for vote, order := range it.orders {
		if vote != it.decision.speaker {
			other, otherErr := s.swarm.Report(order.Key)
			result.Usage, result.TokensUsed = result.Usage.Plus(other.Usage), result.TokensUsed+other.TokensUsed
			err = cmp.Or(err, otherErr)
		}
	}
	return result, err
}

// columns has those of all the stage's items, in the order in which they are first met.
func (s *stage) columns() (all []string) {
	seen := map[string]bool{}
	for _, it := range s.asked {
		for _, column := range it.columns {
			if !seen[column] {
				all, seen[column] = append(all, column), true
			}
		}
	}
	return all
}
