package tools

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

// A model pays for a result at every later step, so it gets a swarm's answers and little else.
// The names are those of the whole report.

type leanSwarm struct {
	SwarmID    skeptype.ID      `json:"swarm_id"`
	Status     skeptype.Status  `json:"status"`
	Summary    skeptype.Summary `json:"summary"`
	Hint       string           `json:"resume_hint,omitempty"`
	FullResult string           `json:"full_result,omitempty"`
	Omitted    int              `json:"omitted,omitempty"`
	Agents     []leanAgent      `json:"agents"`
}

type leanAgent struct {
	AgentID skeptype.ID     `json:"agent_id"`
	Item    string          `json:"item,omitempty"`
	Status  skeptype.Status `json:"status"`
	Output  string          `json:"output,omitempty"`
	Error   string          `json:"error,omitempty"`
	Data    json.RawMessage `json:"data,omitempty"`
	Branch  string          `json:"branch,omitempty"`
	Resumed bool            `json:"resumed,omitempty"`
	Started *bool           `json:"started,omitempty"` // It is only ever false.
}

// maxItemChars is enough to know an item by. The model wrote it, and it may be a whole prompt.
const maxItemChars = 200

func leanSwarmOf(swarm skeptype.Swarm) leanSwarm {
	lean := leanSwarm{SwarmID: swarm.SwarmID, Status: swarm.Status, Summary: swarm.Summary, Hint: hintOf(swarm), Omitted: swarm.Omitted}
	for _, member := range swarm.Agents {
		lean.Agents = append(lean.Agents, leanAgentOf(member))
	}
	return lean
}

func leanAgentOf(member skeptype.SwarmAgent) leanAgent {
	lean := leanAgent{
		AgentID: member.AgentID, Item: text.Clip(member.Item, maxItemChars), Status: member.Status,
		Output: member.Output, Error: member.Error, Data: member.Data, Branch: member.Branch, Resumed: member.Resumed,
	}
	if member.Data != nil && json.Valid([]byte(member.Output)) {
		lean.Output = "" // It is the data, and nothing more.
	}
	if !member.Started {
		lean.Started = new(false)
	}
	return lean
}

// hintOf gathers all that the model should know beyond the answers.
func hintOf(swarm skeptype.Swarm) string {
	hints := slices.Concat([]string{swarm.Error}, swarm.Warnings)
	var refused []string
	for _, member := range swarm.Agents {
		if member.RefusedCalls > 0 {
			refused = append(refused, string(member.AgentID))
		}
		if member.Warning != "" {
			hints = append(hints, fmt.Sprintf("%s: %s", member.AgentID, member.Warning))
		}
	}
	if len(refused) > 0 {
		hints = append(hints, "These agents had calls refused: "+text.Clip(strings.Join(refused, ", "), 500))
	}
	hints = slices.DeleteFunc(hints, func(hint string) bool { return hint == "" })
	return strings.TrimSpace(text.Clip(strings.Join(hints, "\n"), 2000) + "\n" + swarm.ResumeHint)
}

func (in *Invocation) swarmResult(report skeptype.Swarm) (Result, error) {
	if report.Omitted > 0 {
		report.Warnings = append(slices.Clip(report.Warnings), omissionNote(report))
	}
	some := leanSwarmOf(swarm.Shorten(report, MostShortened))
	return shorten(in, leanSwarmOf(report), func(path string, room int) string {
		short := some
		short.FullResult, short.Agents = path, slices.Clone(some.Agents)
		for i := range short.Agents {
			short.Agents[i].clip(room)
		}
		return text.JSON(short, "")
	})
}

func (a *leanAgent) clip(room int) {
	a.Item = text.Clip(a.Item, max(room/4, minLabelChars))
	a.Error = text.Clip(a.Error, max(room, minLabelChars))
	if a.Data != nil && len(a.Data) <= room {
		a.Output = ""
	} else {
		a.Output, a.Data = text.ClipMiddle(cmp.Or(a.Output, string(a.Data)), room), nil
	}
}
