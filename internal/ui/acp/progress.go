package acp

import (
	"fmt"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/skep/skep/skeptype"
)

// showProgress keeps the counts of a swarm or a pipeline in the call that waits for it.
func (t *thread) showProgress() {
	swarm, pipeline := t.state.Swarm, t.state.Pipeline
	for _, call := range t.calls {
		var lines []string
		switch {
		case call.Name == "agent_swarm" && swarm != nil && !swarm.Status.Ended():
			lines = append(lines, counts(string(swarm.SwarmID), swarm.Summary, swarm.Running, swarm.Waiting, swarm.Queued))
		case call.Name == "pipeline" && pipeline != nil && !pipeline.Status.Ended():
			for _, stage := range pipeline.Stages {
				lines = append(lines, counts(stage.Name, stage.Summary, stage.Running, stage.Waiting, stage.Queued))
			}
		}
		if now := strings.Join(lines, "\n"); now != "" && now != call.progress {
			call.progress = now
			t.send(sdk.UpdateToolCall(call.id, sdk.WithUpdateStatus(sdk.ToolCallStatusInProgress),
				sdk.WithUpdateTitle(call.title()+" ("+lines[len(lines)-1]+")"),
				sdk.WithUpdateContent([]sdk.ToolCallContent{asText(now)})))
		}
	}
}

func counts(name string, ended skeptype.Summary, running, waiting, queued int) string {
	unsuccessful := ended.Failed + ended.Aborted
	said := fmt.Sprintf("%s: %d of %d completed", name, ended.Completed, ended.Completed+unsuccessful+running+waiting+queued)
	for _, part := range []struct {
		count int
		state string
	}{{unsuccessful, "failed or stopped"}, {running, "running"}, {waiting, "waiting"}} {
		if part.count > 0 {
			said += fmt.Sprintf(", %d %s", part.count, part.state)
		}
	}
	return said
}
