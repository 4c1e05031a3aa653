package pipeline

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/sessiontest"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/pipeline/definition"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const id skeptype.ID = "s.p1"

// rig has a feeder fill the plans of a pipeline, and plays the part of its swarms and their agents.
type rig struct {
	sessiontest.Session
	t require.TestingT
	*feeder
	// paid has the prompt of each agent that has run.
	paid []string
}

// A script answers an agent, which fails if the answer is empty. number is the agent's in its stage.
type script func(prompt string, number int) string

func newRig(t *testing.T, file string, request Request) *rig {
	r := &rig{Session: sessiontest.New(t), t: t}
	r.amend(file, request)
	return r
}

// amend stores a file's plan, and begins a new feeder.
func (r *rig) amend(content string, request Request) {
	path := filepath.Join(r.Scope.Dir, "p.yaml")
	require.NoError(r.t, os.WriteFile(path, []byte(content), 0o600))
	file, err := definition.Load(path, func(string) error { return nil })
	require.NoError(r.t, err)
	planner := Planner{swarm.PlannerFor(r.Runs, &session.Prepared{Scope: r.Scope})}
	_, err = planner.Plan(context.Background(), id, file, request)
	require.NoError(r.t, err)
	r.restart()
}

// restart forgets all that is not stored, as a crash does.
func (r *rig) restart() {
	var err error
	r.feeder, err = newFeeder(context.Background(), r.Run(id), wire.FeedRequest{})
	require.NoError(r.t, err)
	for _, s := range r.swarms {
		s.hasEnded = true // Nothing then holds a gathering back.
	}
}

// setWindow gives the session's model a window of so many tokens.
func (r *rig) setWindow(tokens string) {
	r.Scope.Caller.Env = append(r.Scope.Caller.Env[:2], "SKEP_CONTEXT_TOKENS="+tokens)
	require.NoError(r.t, r.Scope.Caller.Save(r.Home, "s"))
	r.restart()
}

// due takes passes until the plans are settled, and lists the agents that a swarm would start.
func (r *rig) due() (entries []plan.Entry) {
	for r.isUnsettled = true; r.isUnsettled; {
		_, err := r.refresh(context.Background())
		require.NoError(r.t, err)
		require.NoError(r.t, r.carry(context.Background()))
	}
	for _, s := range r.stages {
		stored, err := plan.File(r.Home, s.SwarmID).Require()
		require.NoError(r.t, err)
		all, err := stored.All(r.Home)
		require.NoError(r.t, err)
		for _, entry := range stored.Asked(all) {
			if record, _, _ := runs.RecordFile(r.Home, entry.Agent.ID).Read(); entry.IsDue(record) {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

func (r *rig) runAgent(entry plan.Entry, answer script) {
	prompt, err := store.Of(r.Home, id).LoadText(entry.Agent.Prompt)
	require.NoError(r.t, err)
	r.paid = append(r.paid, prompt)
	outcome := wire.Outcome{Status: skeptype.Completed, Output: wire.InlineText(answer(prompt, entry.Number))}
	if outcome.Output.Excerpt == "" {
		outcome = wire.Outcome{Status: skeptype.Failed, Error: "no"}
	}
	r.Start(r.t, entry.Agent.ID)
	r.End(r.t, entry.Agent.ID, outcome)
	if entry.Agent.Schema != "" { // Only a voter needs the time of its answer.
		r.noteAnswerTime(entry.Agent.ID)
	}
}

func (r *rig) noteAnswerTime(agent skeptype.ID) {
	head, err := conversation.Open(r.Home, agent).Append(conversation.Node{Time: time.Unix(int64(len(r.paid)), 0)})
	require.NoError(r.t, err)
	record, err := runs.RecordFile(r.Home, agent).Require()
	require.NoError(r.t, err)
	record.Head = &wire.Checkpoint{Head: head}
	require.NoError(r.t, runs.RecordFile(r.Home, agent).WriteInPlace(record))
}

// finish runs agents until none is due, and returns the pipeline's tally.
func (r *rig) finish(answer script) tally {
	for due := r.due(); len(due) > 0; due = r.due() {
		for _, entry := range due {
			r.runAgent(entry, answer)
		}
	}
	counted, err := r.tally()
	require.NoError(r.t, err)
	return counted
}

func (r *rig) lastPrompt() string { return r.paid[len(r.paid)-1] }

// echo answers with all of the prompt but its first word.
func echo(prompt string, _ int) string {
	_, rest, _ := strings.Cut(prompt, " ")
	return rest
}
