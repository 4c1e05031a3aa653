package swarm

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/sessiontest"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/standin/property"
	"github.com/skep/skep/internal/swarm/items"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const swarmID skeptype.ID = "s.s1"

func plannerOf(s sessiontest.Session) Planner {
	return Planner{Agents: &subagent.Planner{Runs: s.Runs, Scope: s.Scope}}
}

func requestOf(count int) (request Request) {
	for i := range count {
		request.Jobs = append(request.Jobs, Job{Item: fmt.Sprint("item", i), Prompt: fmt.Sprint("do ", i)})
	}
	return request
}

func planSwarm(t *testing.T, request Request) sessiontest.Session {
	s := sessiontest.New(t)
	_, err := plannerOf(s).Plan(t.Context(), swarmID, request)
	require.NoError(t, err)
	return s
}

func TestEachItemBecomesItsOwnPromptAndIsNeverExpanded(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		list := rapid.SliceOfN(rapid.StringMatching(`([a-zé$]|\{\{item\}\}){1,6}`), 1, 20).Draw(t, "items")
		jobs, err := Expand("<{{item}}>", items.List{Items: list})
		require.NoError(t, err)
		require.Len(t, jobs, len(list))
		for i, job := range jobs {
			assert.Equal(t, "<"+list[i]+">", job.Prompt)
		}
	})
}

func TestThePagesOfAPlanHoldEveryAgentOnceAndInOrder(t *testing.T) {
	const total = 300
	s := planSwarm(t, requestOf(total))
	property.Check(t, func(t *rapid.T) {
		from := rapid.IntRange(0, total-1).Draw(t, "from")
		page, err := NextAgents(s.Home, swarmID, wire.PageRequest{From: from})
		require.NoError(t, err)
		require.NotEmpty(t, page)
		for i, entry := range page {
			assert.Equal(t, wire.MemberID(swarmID, from+i), entry.Agent.ID)
			assert.Equal(t, fmt.Sprint("do ", from+i), entry.Agent.Prompt.Excerpt)
		}
	})
}

func TestABadRequestIsRefusedAndStoresNothing(t *testing.T) {
	for want, spoil := range map[string]func(*Request){
		"same prompt":          func(r *Request) { r.Jobs[1] = r.Jobs[0] },
		"the prompt is empty":  func(r *Request) { r.Jobs[1].Prompt = " " },
		"unknown agent type":   func(r *Request) { r.Type = "wizard" },
		"unknown error policy": func(r *Request) { r.OnError = "shrug" },
		"from 1 to 512":        func(r *Request) { r.Concurrency = -1 },
		"resumed twice":        func(r *Request) { r.Resume = []subagent.Resumption{{ID: "s.a1"}, {ID: "s.a1"}} },
		"there is no agent":    func(r *Request) { r.Resume = []subagent.Resumption{{ID: "../x"}} },
	} {
		t.Run(want, func(t *testing.T) {
			s, request := sessiontest.New(t), requestOf(2)
			spoil(&request)
			_, err := plannerOf(s).Plan(t.Context(), swarmID, request)
			require.ErrorIs(t, err, wire.ErrInvalid)
			assert.ErrorContains(t, err, want)
			assert.False(t, session.Exists(s.Home, swarmID))
		})
	}
}

func TestARerunLeavesOutOnlyTheAgentsThatCompleted(t *testing.T) {
	s := planSwarm(t, requestOf(3))
	for i, status := range []skeptype.Status{skeptype.Completed, skeptype.Failed} {
		s.Start(t, wire.MemberID(swarmID, i))
		s.End(t, wire.MemberID(swarmID, i), wire.Outcome{Status: status})
	}
	page, err := NextAgents(s.Home, swarmID, wire.PageRequest{})
	require.NoError(t, err)
	assert.Equal(t, []bool{false, true, true}, []bool{page[0].Agent != nil, page[1].Agent != nil, page[2].Agent != nil})
}
