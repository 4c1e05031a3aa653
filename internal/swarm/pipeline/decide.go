package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

type state int

const (
	pending state = iota
	decided
	failed
)

// decision is what has come of an item's agents. It holds for as long as they stand as they did.
type decision struct {
	standings []swarm.Standing
	state     state
	// speaker is the vote whose agent stands for the item: one of the majority, or else one that has not completed.
	speaker int
	votes   []skeptype.Vote
	// failure is set if the item has failed for a cause that is no agent's own.
	failure *skeptype.ItemFailure
}

// isAtWork reports whether any of the agents has yet to end.
func (d decision) isAtWork() bool {
	return slices.ContainsFunc(d.standings, func(agent swarm.Standing) bool { return !agent.Status.Ended() })
}

// isRedone reports whether any of the agents had ended before, and has yet to end again.
func (d decision) isRedone() bool {
	return slices.ContainsFunc(d.standings, func(agent swarm.Standing) bool {
		return agent.Status == skeptype.Queued && agent.Launches > 0 || agent.Status == skeptype.Running && agent.Launches > 1
	})
}

// decide brings an item's decision up to date.
func (s *stage) decide(ctx context.Context, it *item) error {
	isCurrent := len(it.decision.standings) == len(it.orders)
	for vote := 0; isCurrent && vote < len(it.orders); vote++ {
		now, _ := s.swarm.Find(it.orders[vote].Key)
		isCurrent = now == it.decision.standings[vote]
	}
	if isCurrent {
		return nil
	}
	it.decision, it.selection = decision{}, selection{}
	d := &it.decision
	for vote, order := range it.orders {
		agent, _ := s.swarm.Find(order.Key)
		d.standings = append(d.standings, agent)
		if agent.Status != skeptype.Completed {
			d.speaker = vote
		}
	}
	if d.isAtWork() || s.load.isBlocked() {
		return nil
	}
	d.state = failed
	return s.countVotes(ctx, it)
}

// countVotes decides an item if more than half of its agents agree. With one agent, that need only have completed.
func (s *stage) countVotes(ctx context.Context, it *item) error {
	d := &it.decision
	voters := map[string][]int{}
	for vote, order := range it.orders {
		if d.standings[vote].Status != skeptype.Completed {
			continue
		}
		agent, err := s.swarm.Report(order.Key)
		if err != nil {
			return err
		} else if agent.Status != skeptype.Completed { // Its answer is damaged.
			d.speaker = vote
			continue
		}
		if len(it.orders) == 1 {
			d.state = decided
			return nil
		}
		value, err := s.voteOf(ctx, it, agent)
		if err != nil {
			d.failure = new(it.failure(fmt.Errorf("vote_on fails on it: %w", err)))
			d.failure.AgentID, d.speaker, d.votes = agent.AgentID, vote, nil
			return ctx.Err()
		}
		d.votes, voters[string(value)] = withVote(d.votes, value, agent.AgentID), append(voters[string(value)], vote)
	}
	slices.SortStableFunc(d.votes, func(a, b skeptype.Vote) int { return b.Count - a.Count })
	switch {
	case len(d.votes) == 0:
	case 2*d.votes[0].Count > len(it.orders):
		// The earliest answer goes on, so a voter that joins the majority later changes nothing after it.
		d.state, d.speaker = decided, slices.MinFunc(voters[string(d.votes[0].Value)], func(a, b int) int {
			return s.swarm.AnsweredAt(it.orders[a].Key).Compare(s.swarm.AnsweredAt(it.orders[b].Key))
		})
	case slices.ContainsFunc(d.standings, func(agent swarm.Standing) bool { return agent.Status == skeptype.Aborted }):
		d.votes = nil // The vote was stopped, and has not failed.
	default:
		d.failure = new(it.failure(errNoMajority(d.votes, len(it.orders))))
		d.failure.AgentID = d.votes[0].Agents[0]
	}
	return nil
}

// voteOf is what vote_on selects of an answer. Several values count as one list, and none as null.
func (s *stage) voteOf(ctx context.Context, it *item, agent skeptype.SwarmAgent) (json.RawMessage, error) {
	agent.Item, agent.Fields = it.label, swarm.FieldsOf(it.columns, it.row)
	values, err := s.run(ctx, s.voteOn, selectable{agent, it.value})
	if len(values) == 1 {
		return values[0], err
	}
	return json.RawMessage(text.JSON(values, "")), err
}

func withVote(votes []skeptype.Vote, value json.RawMessage, agent skeptype.ID) []skeptype.Vote {
	i := slices.IndexFunc(votes, func(vote skeptype.Vote) bool { return string(vote.Value) == string(value) })
	if i < 0 {
		i, votes = len(votes), append(votes, skeptype.Vote{Value: value})
	}
	votes[i].Count, votes[i].Agents = votes[i].Count+1, append(votes[i].Agents, agent)
	return votes
}

func errNoMajority(votes []skeptype.Vote, asked int) error {
	var split []string
	unheard := asked
	for _, vote := range votes {
		split = append(split, fmt.Sprintf("%d for %s", vote.Count, text.OneLine(string(vote.Value), 60)))
		unheard -= vote.Count
	}
	verdict, remedy := "no answer has a majority", "amend the stage with more votes, or vote on less"
	if len(votes) > 1 && votes[0].Count == votes[1].Count {
		verdict = "the vote is a tie"
	}
	if unheard > 0 {
		split, remedy = append(split, fmt.Sprint(unheard, " did not complete")), "resume the pipeline"
	}
	return fmt.Errorf("%s (%s): %s", verdict, strings.Join(split, ", "), remedy)
}

// report is an item's result, as the next stage's expression and the results file have it.
func (s *stage) report(it *item) (skeptype.SwarmAgent, error) {
	agent, err := s.swarm.Report(it.orders[it.decision.speaker].Key)
	agent.Item, agent.Fields = it.label, swarm.FieldsOf(it.columns, it.row)
	agent.Count, agent.Votes = it.count, it.decision.votes
	if failure := it.decision.failure; failure != nil {
		agent.Status, agent.Error, agent.Output, agent.Data = skeptype.Failed, failure.Error, "", nil
	}
	return agent, err
}
