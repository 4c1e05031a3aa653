package tools

import (
	"github.com/skep/skep/internal/cron"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/skeptype"
)

// These let another agent, over MCP, use the tools' own arguments and results.

// ParseSwarm reads the arguments of agent_swarm.
func ParseSwarm(setting Setting, arguments string) (subagent.Swarm, error) {
	a, err := decode[swarmArgs](agentSwarm.parameters, arguments)
	if err != nil {
		return subagent.Swarm{}, err
	}
	return a.request(&Invocation{Setting: setting})
}

// ParseCron reads the arguments of cron_create.
func ParseCron(setting Setting, arguments string) (cron.Cron, error) {
	a, err := decode[cronArgs](cronCreate.parameters, arguments)
	if err != nil {
		return cron.Cron{}, err
	}
	return (&Invocation{Setting: setting}).cronFrom(a)
}

// FitSwarm words a swarm's report within the size of a result.
func FitSwarm(h home.Home, swarm skeptype.Swarm) (string, error) {
	result, err := (&Invocation{Agent: swarm.SwarmID, Key: "report", Ledger: runs.Ledger{Home: h}}).swarmResult(swarm)
	return result.Text, err
}
