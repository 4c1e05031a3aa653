package tools

import (
	"context"
	"fmt"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/pipeline"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// briefingChars is small, since a briefing travels in history. A file has the rest.
const briefingChars = 12_000

// briefed is the last briefing that a lead was given, and the prompt that it came with.
type briefed struct {
	Results wire.Hash          `json:"results"`
	Prompt  skeptype.MessageID `json:"prompt"`
	Epoch   int                `json:"epoch,omitempty"` // An undo may have taken that prompt back.
}

// Briefing tells the lead of a swarm's or a pipeline's own session how that stands, since it did not start it.
// It is empty if the lead has been told the same before.
func Briefing(ctx context.Context, run runs.Run, prompt skeptype.MessageID) (string, error) {
	scope, err := session.ScopeForCleanup(run)
	if err != nil {
		return "", err
	}
	work, err := readLeadless(ctx, run.Client, wire.Root(run.ID))
	if err != nil {
		return "", err
	}
	now := briefed{Results: work.results, Prompt: prompt}
	if record, _, _ := runs.RecordFile(run.Home, run.ID).Read(); record.Head != nil {
		now.Epoch = record.Head.Epoch
	}
	file := store.BestEffortAt[briefed](store.Work(run.Home, run.ID).At("briefed.json"))
	// An attempt that is repeated must give the briefing again.
	if last, _ := file.Read(); last.Results == now.Results && last.Epoch == now.Epoch && last.Prompt != prompt {
		return "", nil
	}
	in := &Invocation{Scope: scope, Agent: run.ID, Runs: run.Client, Room: briefingChars, Key: wire.EffectKey(now.Results)}
	result, err := in.finish(work.result(in))
	if err != nil {
		return "", err
	}
	file.Write(now)
	return fmt.Sprintf("[The person has run %s. Its results so far:\n%s]", work.name, result.Text), nil
}

// leadless is a swarm or a pipeline that a person has started.
type leadless struct {
	name    string
	results wire.Hash
	result  func(*Invocation) (Result, error)
}

func readLeadless(ctx context.Context, r runs.Client, id skeptype.ID) (leadless, error) {
	if kind, _ := session.KindOf(r.Home, id); kind == wire.KindPipeline {
		report, err := pipeline.Status(ctx, r, id)
		return leadless{
			name: fmt.Sprintf("the pipeline %s: %q", id, report.Description), results: wire.HashOf(text.JSON(leanPipelineOf(report), "")),
			result: func(in *Invocation) (Result, error) { return in.pipelineResult(withoutResults(report), nil) },
		}, err
	}
	report, err := swarm.Overview(ctx, r, id, swarm.MostListed)
	return leadless{
		name:    fmt.Sprintf("the swarm %s, with one agent for each item: %q", id, report.Description),
		results: wire.HashOf(text.JSON(leanSwarmOf(report), "")),
		result:  func(in *Invocation) (Result, error) { return in.swarmResult(report) },
	}, err
}
