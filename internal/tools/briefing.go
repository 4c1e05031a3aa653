package tools

import (
	"context"
	"fmt"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm"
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
}

// SwarmBriefing tells the lead of a swarm's own session how that swarm stands, since it did not start it.
// It is empty if the lead has been told the same before.
func SwarmBriefing(ctx context.Context, run runs.Run, prompt skeptype.MessageID) (string, error) {
	id := wire.Root(run.ID)
	scope, err := session.ScopeForCleanup(run)
	if err != nil {
		return "", err
	}
	report, err := swarm.Overview(ctx, run.Client, id, swarm.MostListed)
	if err != nil {
		return "", err
	}
	now := briefed{Results: wire.HashOf(text.JSON(leanSwarmOf(report), "")), Prompt: prompt}
	file := store.BestEffortAt[briefed](store.Work(run.Home, run.ID).At("briefed.json"))
	// An attempt that is repeated must give the briefing again.
	if last, _ := file.Read(); last.Results == now.Results && last.Prompt != prompt {
		return "", nil
	}
	in := &Invocation{Scope: scope, Agent: run.ID, Runs: run.Client, Room: briefingChars, Key: wire.EffectKey(now.Results)}
	result, err := in.finish(in.swarmResult(report))
	if err != nil {
		return "", err
	}
	file.Write(now)
	return fmt.Sprintf("[The person has run the swarm %s, with one agent for each item: %q. Its results so far:\n%s]",
		id, report.Description, result.Text), nil
}
