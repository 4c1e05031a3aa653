package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skep/skep/skeptype"
)

// differences says what a plan has changed that could change a result. A stage's cap and concurrency cannot.
func differences(old, next Plan) (all []string) {
	if old.Items != next.Items || old.Command != next.Command {
		all = append(all, "the items differ")
	}
	for i, s := range next.Stages {
		place := old.stageOf(s.SwarmID)
		if place < 0 {
			all = append(all, fmt.Sprintf("stage %s is new", s.Name))
			continue
		}
		if keys := changedKeys(old.Stages[place], s); len(keys) > 0 {
			all = append(all, fmt.Sprintf("stage %s differs in %s", s.Name, strings.Join(keys, ", ")))
		}
		if old.before(place) != next.before(i) {
			all = append(all, fmt.Sprintf("stage %s takes its items from elsewhere", s.Name))
		}
	}
	for _, s := range old.Stages {
		if next.stageOf(s.SwarmID) < 0 {
			all = append(all, fmt.Sprintf("stage %s is removed", s.Name))
		}
	}
	return all
}

// before names the swarm that the stage in a place selects from. It is empty for the first.
func (p Plan) before(place int) skeptype.ID {
	if place == 0 {
		return ""
	}
	return p.Stages[place-1].SwarmID
}

func changedKeys(old, now Stage) (keys []string) {
	for _, each := range []struct {
		key    string
		isSame bool
	}{
		{"name", old.Name == now.Name}, {"type", old.Type == now.Type}, {"template", old.Template == now.Template},
		{"schema", old.Schema == now.Schema}, {"select", old.Select == now.Select}, {"votes", old.votes() == now.votes()},
		{"vote_on", old.VoteOn == now.VoteOn}, {"gather", old.Gather == now.Gather && old.GroupBy == now.GroupBy},
		{"verify", old.Verify == now.Verify}, {"setup", old.Setup == now.Setup}, {"copy", slices.Equal(old.Copy, now.Copy)},
		{"worktree", old.Worktree == now.Worktree}, {"model", old.Model == now.Model}, {"timeout", old.Timeout == now.Timeout},
	} {
		if !each.isSame {
			keys = append(keys, each.key)
		}
	}
	return keys
}

// hasSameSettings compares the rest of two plans that have no differences.
func hasSameSettings(old, next Plan) bool {
	return old.Limit == next.Limit && old.Out == next.Out && old.Pool == next.Pool && old.ListedFor == next.ListedFor &&
		slices.EqualFunc(old.Stages, next.Stages, func(a, b Stage) bool {
			return a.MaxItems == b.MaxItems && a.Concurrency == b.Concurrency && a.AskedConcurrency == b.AskedConcurrency
		})
}

// withOtherChecks lists the swarms of the stages whose finished work a new check will be tried on.
func withOtherChecks(old, next Plan) (swarms []skeptype.ID) {
	for _, s := range next.Stages {
		place := old.stageOf(s.SwarmID)
		if place >= 0 && s.Schema+s.Verify != "" && (old.Stages[place].Schema != s.Schema || old.Stages[place].Verify != s.Verify) {
			swarms = append(swarms, s.SwarmID)
		}
	}
	return swarms
}
