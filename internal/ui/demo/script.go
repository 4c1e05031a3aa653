package demo

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/internal/standin"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

const (
	task     = "Survey this directory, a file for each agent, then summarise."
	template = "Count the lines and the TODO notes of "
	latency  = 400 * time.Millisecond // so that there is something in flight to kill
)

// lead fans the files out, resumes an agent that has failed, and then merges what has come back.
func lead(request *standin.Request, files []string) standin.Reply {
	if request.Step() == 0 {
		return standin.Use("agent_swarm", standin.Args{
			"description": "Survey the files", "prompt_template": template + "{{item}}", "items": files,
			"subagent_type": "explore", "concurrency": 4,
		})
	}
	var swarm skeptype.Swarm
	if json.Unmarshal([]byte(request.Results()[0]), &swarm) != nil {
		return standin.Say("The swarm gave no report: %s", request.Last())
	}
	failed := slices.IndexFunc(swarm.Agents, func(agent skeptype.SwarmAgent) bool { return agent.Status == skeptype.Failed })
	if failed >= 0 && request.Step() == 1 {
		id := swarm.Agents[failed].AgentID
		return standin.Use("agent", standin.Args{"description": "Resume " + string(id) + ", which has failed", "resume_agent_id": id})
	}
	if failed >= 0 && json.Unmarshal([]byte(request.Last()), &swarm.Agents[failed].Agent) == nil &&
		swarm.Agents[failed].Status == skeptype.Completed {
		swarm.Summary.Completed++
		swarm.Agents[failed].Output += " (once resumed)"
	}
	lines := []string{fmt.Sprintf("%d of %d agents completed:", swarm.Summary.Completed, len(swarm.Agents))}
	for _, agent := range swarm.Agents {
		finding := agent.Output
		if agent.Status != skeptype.Completed {
			finding = string(agent.Status) + ": " + agent.Error
		}
		lines = append(lines, fmt.Sprintf("  %-40s %s", agent.Item, finding))
	}
	return standin.Say("%s", strings.Join(lines, "\n"))
}

// surveyor answers from what its tools really returned. The one for the unlucky file fails at its first answer.
func surveyor(request *standin.Request, unlucky string) standin.Reply {
	file := strings.TrimPrefix(request.Prompt(), template)
	switch request.Step() {
	case 0:
		return standin.Use("read_file", standin.Args{"path": file})
	case 1:
		return standin.Use("grep", standin.Args{"pattern": `\bTODO\b`, "path": file})
	case 2:
		if file == unlucky {
			return standin.Reply{Text: "The count is", OutOfTokens: true}
		}
	}
	page, notes := request.Results()[0], request.Results()[1]
	if standin.ReadsAsFailure(page) {
		return standin.Say("not readable as text")
	}
	lines := text.Plural(strings.Count(page, "\n"), "line")
	if !strings.HasSuffix(page, "\n") && strings.Contains(page, "\n") {
		lines = "over " + lines
	}
	return standin.Say("%s, %s", lines, text.Plural(strings.Count(notes, "\n"), "TODO"))
}
