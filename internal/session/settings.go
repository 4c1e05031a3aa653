package session

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/skeptype"
)

// CheckSettings turns what a caller asks for into a change of policy. The caller keeps any URLs to notify,
// since they may be secrets.
func CheckSettings(asked skeptype.Settings, caller *Caller) (wire.Policy, error) {
	change := wire.Policy{
		Mode: asked.Permission, Swarm: asked.SwarmMode, Model: asked.Model, MaxWait: asked.MaxWait,
		Effort: asked.Effort, Tier: asked.Tier, Attendance: wire.Attended,
		Budget: wire.Budget{
			Session: asked.BudgetTokens, Agent: asked.AgentBudgetTokens,
			SessionMoney: moneyBound(asked.Budget), AgentMoney: moneyBound(asked.AgentBudget),
		},
	}
	if asked.Unattended {
		change.Attendance = wire.Unattended
	}
	for _, written := range asked.Allow {
		change.Allow = append(change.Allow, skeptype.Rule(written))
	}
	if !(asked.Budget >= 0 && asked.AgentBudget >= 0) {
		return change, wire.Invalidf("a budget must be an amount above zero, such as 2.50")
	}
	if err := checkChange(change); err != nil {
		return change, err
	}
	if err := caller.takeServers(asked.MCPServers); err != nil {
		return change, err
	}
	channels, err := caller.AddTargets(asked.Notify)
	change.Notify = channels
	return change, err
}

// takeServers puts the servers that are given in the place of the caller's earlier ones. Nil keeps those.
func (c *Caller) takeServers(given map[string]skeptype.MCPServer) error {
	if given == nil {
		return nil
	}
	c.MCP = map[string]config.MCPServer{}
	for written, each := range given {
		name := config.MCPServerName(written)
		if _, isTaken := c.MCP[name]; isTaken {
			return wire.Invalidf("two MCP servers would both be called %s: rename one", name)
		}
		c.MCP[name] = config.MCPServer{Command: each.Command, Env: each.Env, URL: each.URL, SSE: each.SSE, Headers: each.Headers}
		if err := c.MCP[name].Check(name); err != nil {
			return wire.Invalidf("the MCP server %q: %w", text.OneLine(written, 64), err)
		}
	}
	return nil
}

var efforts = []skeptype.Effort{
	"", skeptype.EffortDefault, skeptype.EffortNone, "minimal", "low", "medium", "high", "xhigh", "max",
}

func moneyBound(asked float64) float64 {
	if math.IsInf(asked, 1) {
		return wire.NoMoneyBound
	}
	return asked
}

func checkChange(change wire.Policy) error {
	switch {
	case change.Mode != "" && wire.CheckMode(change.Mode) != nil:
		return wire.CheckMode(change.Mode)
	case change.MaxWait < 0:
		return wire.Invalidf("the longest wait cannot be negative")
	case change.Swarm != "" && change.Swarm != skeptype.SwarmManual && change.Swarm != skeptype.SwarmOff:
		return wire.Invalidf("unknown swarm mode %q: use manual or off", change.Swarm)
	case change.Budget.Session < 0 || change.Budget.Agent < 0:
		return wire.Invalidf("a budget cannot be negative")
	case !slices.Contains(efforts, change.Effort):
		return wire.Invalidf("unknown effort %q: use none, minimal, low, medium, high, xhigh, max or default",
			change.Effort)
	case change.Tier != "" && change.Tier != skeptype.TierStandard && change.Tier != skeptype.TierFlex:
		return wire.Invalidf("unknown tier %q: use standard or flex", change.Tier)
	}
	if err := rule.Check(change.Allow...); err != nil {
		return wire.Invalidf("%w", err)
	}
	return nil
}

// EnvOf is the variables that settings give, or else this program's.
func EnvOf(asked skeptype.Settings) config.Env {
	if asked.Env == nil {
		return os.Environ()
	}
	return asked.Env
}

// FindDir makes the path of a working directory absolute, and checks that it is there.
func FindDir(path string) (string, error) {
	dir, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", wire.Invalidf("cannot work in %s: there is no such folder", dir)
	}
	return dir, nil
}

// CheckPrompt refuses a prompt that is empty or too long.
func CheckPrompt(prompt string) error {
	if strings.TrimSpace(prompt) == "" {
		return wire.Invalidf("the prompt is empty: say what is to be done")
	}
	if len(prompt) > config.MaxPromptBytes {
		return wire.Invalidf("the prompt is over %d MB: put the bulk in a file, and name the file",
			config.MaxPromptBytes>>20)
	}
	return nil
}
