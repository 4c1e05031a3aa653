package pipeline

import (
	"cmp"
	"math"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/swarm/forecast"
	"github.com/skep/skep/skeptype"
)

// project covers the agents that have yet to complete, in all stages. Each stage is taken to go on selecting as many items
// from a result as it has so far, or one where it has had no result.
func (f *flow) project() (all *skeptype.Projection) {
	if !f.hasInput {
		return nil
	}
	// These count the results before a stage: all that it will select from, and those that it has so far.
	expected, had := float64(len(f.input)), len(f.input)
	for _, s := range f.stages {
		if had > 0 {
			expected *= float64(len(s.given)) / float64(had)
		}
		endpoint, _ := f.knownEndpoint(s) // With no model, there is no price.
		results, rest := expected, forecast.Rest{Concurrency: s.concurrency(f.scope.Caller.Config)}
		if s.Gather {
			results, rest.Unstarted = s.expectedGathering(expected, cmp.Or(endpoint.Window, config.DefaultWindow))
		} else {
			rest.Unstarted = int(math.Round(expected))*s.votes() - s.countCompleted(s.asked)
		}
		all = forecast.Then(all, s.project(rest, endpoint.Price, expected), s.Gather)
		expected, had = results, s.countDecided()
	}
	return all
}

func (s *stage) project(rest forecast.Rest, price *config.Price, expected float64) *skeptype.Projection {
	rest.Unstarted = max(rest.Unstarted, 0)
	projection := s.swarm.Samples().Project(rest)
	if projection == nil {
		projection = forecast.Guess(len(s.Template), price, rest)
	}
	if !s.Gather {
		return projection
	}
	// Whatever the agents so far were given, the items of each group that is left must be read once.
	if s.hasItemsFor(expected) && s.groups > 0 {
		expected *= 1 - float64(s.countDecided())/float64(s.groups)
	}
	return forecast.WithInput(projection, int(expected*s.bytesInItem()), price)
}

// hasItemsFor reports whether the stage gathers all the items that it is expected to. If not, it will gather them anew.
func (s *stage) hasItemsFor(expected float64) bool {
	return s.hasAllItems && int(math.Round(expected)) == len(s.given) && s.remaining == 0
}

// expectedGathering counts the groups of so many items, and the agents that they have yet to take.
func (s *stage) expectedGathering(items float64, window int) (groups float64, agents int) {
	if s.hasItemsFor(items) {
		agents = len(s.parts) + s.groups*s.votes() - s.countCompleted(s.parts) - s.countCompleted(s.asked)
		return float64(s.groups), agents
	}
	const usualFixedBytes = 4000
	groups = math.Min(items, 1)
	if s.GroupBy != "" && len(s.given) > 0 {
		groups = float64(len(s.group(s.given)))
	}
	fitting := cmp.Or(s.gathering.room.Bytes, bytesFree(window, usualFixedBytes))
	agents = int(math.Ceil(groups)) * s.votes()
	if shares := items * s.bytesInItem() / float64(fitting); shares > groups {
		agents += int(math.Ceil(shares))
	}
	return groups, agents
}

func (s *stage) bytesInItem() float64 {
	const usual = 1000
	if len(s.given) == 0 {
		return usual
	}
	size := 0
	for _, it := range s.given {
		size += len(it.value)
	}
	return float64(size) / float64(len(s.given))
}

func (s *stage) countCompleted(items []*item) (agents int) {
	for _, it := range items {
		for _, agent := range it.decision.standings {
			if agent.Status == skeptype.Completed {
				agents++
			}
		}
	}
	return agents
}

func (s *stage) countDecided() (items int) {
	for _, it := range s.asked {
		if it.decision.state == decided {
			items++
		}
	}
	return items
}
