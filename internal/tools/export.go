package tools

import (
	"encoding/json"
	"iter"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/cron"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Exported lets another agent, over MCP, use the descriptions, arguments and results of skep's own tools.
type Exported struct{ scope session.Scope }

// Export offers the tools as a lead in dir would have them.
func Export(h home.Home, settings config.Config, dir string) Exported {
	scope := session.Scope{Home: h, Session: session.Record{Dir: dir}, Caller: session.Caller{Config: settings}}
	return Exported{scope.ForAgent(skeptype.TypeLead, wire.Toolset{}, "")}
}

// Describe gives a tool's description and the schema of its arguments.
func (e Exported) Describe(name string) (description string, parameters json.RawMessage) {
	for _, t := range builtInTools(e.scope, "") {
		if t.Name == name {
			return t.Description, t.Parameters
		}
	}
	return "", nil
}

// ParseSwarm reads the arguments of agent_swarm.
func (e Exported) ParseSwarm(arguments string) (swarm.Request, error) {
	a, err := decodeArguments[swarmArgs](agentSwarm.parameters, arguments)
	if err != nil {
		return swarm.Request{}, err
	}
	return a.request(&Invocation{Scope: e.scope})
}

// ParsePipeline reads the arguments of pipeline. The id is empty for a new one.
func (e Exported) ParsePipeline(arguments string) (path string, id skeptype.ID, err error) {
	a, err := decodeArguments[pipelineArgs](pipelineTool.parameters, arguments)
	return (&Invocation{Scope: e.scope}).abs(a.Path), a.ID, err
}

// ParseCron reads the arguments of cron_create.
func (e Exported) ParseCron(arguments string) (cron.Cron, error) {
	a, err := decodeArguments[cronArgs](cronCreate.parameters, arguments)
	if err != nil {
		return cron.Cron{}, err
	}
	return a.cron(e.scope)
}

// FitSwarm words a swarm's report within the size of a result.
func (e Exported) FitSwarm(report skeptype.Swarm) (string, error) {
	in := &Invocation{Agent: report.SwarmID, Key: "report", Scope: session.Scope{Home: e.scope.Home}}
	result, err := in.swarmReport(report)
	return result.Text, err
}

// FitPipeline words a pipeline's report within the size of a result.
func (e Exported) FitPipeline(report skeptype.Pipeline, results iter.Seq2[skeptype.SwarmAgent, error]) (string, error) {
	in := &Invocation{Agent: report.PipelineID, Key: "report", Scope: session.Scope{Home: e.scope.Home}}
	result, err := in.pipelineResult(report, results)
	return result.Text, err
}
