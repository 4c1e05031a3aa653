package tools

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/pipeline"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// ResumedNotice tells a lead how an agent, a swarm or a pipeline that a person resumed has ended, since the result that it has of
// that is now out of date. The notice is empty for a session that has no lead.
func ResumedNotice(ctx context.Context, run runs.Run, child wire.Child) (wire.Message, error) {
	if run.ID != wire.Root(run.ID) {
		return wire.Message{}, nil
	}
	scope, err := session.ScopeForCleanup(run)
	if err != nil {
		return wire.Message{}, err
	}
	record, _, _ := runs.RecordFile(run.Home, child.ID).Read()
	in := &Invocation{
		Scope: scope, Agent: run.ID, Runs: run.Client, Room: keptChars,
		Key: wire.EffectKey(wire.HashOf(string(child.ID), fmt.Sprint(record.Launches))),
	}
	result, err := in.finish(in.resumedResult(ctx, child, record.Started))
	if err != nil {
		return wire.Message{}, err
	}
	heading := fmt.Sprintf("[Resumed]\nThe person resumed %s, which has now ended.", child.ID)
	// It goes by its hash, so that a checkpoint can hold the notices of a whole swarm's agents.
	hash, err := store.Of(run.Home, run.ID).Put(heading + "\n" + result.Text)
	return wire.Message{
		Role: skeptype.RoleUser, Origin: skeptype.OriginTask, Quiet: true, Text: wire.Text{Excerpt: heading, Hash: hash},
	}, err
}

func (in *Invocation) resumedResult(ctx context.Context, child wire.Child, launched time.Time) (Result, error) {
	if child.Kind == wire.KindPipeline {
		ended, err := pipeline.Status(ctx, in.Runs, child.ID)
		if err != nil {
			return Result{}, err
		}
		return in.pipelineResult(withoutResults(ended), nil)
	}
	if child.Kind == wire.KindSwarm {
		ended, err := swarm.Overview(ctx, in.Runs, child.ID, swarm.MostListed)
		if err != nil {
			return Result{}, err
		}
		// The lead has the answers of the agents that completed at once.
		ended.Agents = slices.DeleteFunc(ended.Agents, func(member skeptype.SwarmAgent) bool {
			return member.Status == skeptype.Completed && !in.hasRunSince(member.AgentID, launched)
		})
		return in.swarmResult(ended)
	}
	ended, err := subagent.Status(ctx, in.Runs, child.ID)
	entry, _, _ := subagent.Find(in.Home, child.ID)
	member := skeptype.SwarmAgent{Agent: ended, Item: entry.Item.Excerpt, Started: true, Resumed: true}
	return Result{Text: text.JSON(leanAgentOf(member), "")}, err
}

func (in *Invocation) hasRunSince(agent skeptype.ID, since time.Time) bool {
	record, _, _ := runs.RecordFile(in.Home, agent).Read()
	return !record.Started.Before(since)
}
