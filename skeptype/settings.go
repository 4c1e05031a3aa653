package skeptype

import (
	"regexp"
	"time"
)

// Settings is what a caller asks of a session, and of all that the session starts. A zero field keeps what the session
// has, and for a new session means the default.
type Settings struct {
	// Dir is the working directory, by default this program's. It changes later only if the session's own has gone.
	Dir string
	// Model is "provider/model", or a bare name. The default comes from the environment and config.toml.
	Model string
	// Permission is by default that of config.toml, or else manual.
	Permission Mode
	// SwarmMode is SwarmManual, to favour swarms from now on, or SwarmOff.
	SwarmMode SwarmMode
	// Allow adds rules, such as "bash(go test *)", to those of config.toml.
	Allow []string
	// Unattended refuses the calls that need a person, which would otherwise wait for an answer.
	// It lasts until the session is idle.
	Unattended bool
	// BudgetTokens bounds all the tokens of the session, and AgentBudgetTokens those of each agent.
	// Work that reaches either one stops, and can be resumed.
	BudgetTokens, AgentBudgetTokens int
	// Budget and AgentBudget do the same for money, in the currency of the model's prices.
	// They are refused for a model that has none. Infinity takes the bound away.
	Budget, AgentBudget float64
	// Effort is how hard the models reason.
	Effort Effort
	// Tier is the provider's class of service.
	Tier Tier
	// MaxWait is how long to wait for an endpoint that is down, by default 24 hours.
	MaxWait time.Duration
	// Notify has the result sent to each of these URLs, or channels of config.toml. It lasts until the session is idle.
	Notify []string
	// Chat says that a person is typing to the session. It then counts as a chat, and not as a script's run.
	Chat bool
	// MCPServers adds servers, by name, to those of config.toml. Nil keeps those that the session was given before.
	MCPServers map[string]MCPServer
	// Env is the environment of commands, and names the model and its key. Nil means this program's.
	Env []string
}

// Mode is a permission mode.
type Mode string

// These are the permission modes, from the one that allows least to the one that allows most.
const (
	// ModePlan lets agents only read, until a person approves a plan.
	ModePlan Mode = "plan"
	// ModeManual asks a person before each edit and each command.
	ModeManual Mode = "manual"
	// ModeAuto allows edits in the workspace, and commands in the sandbox.
	ModeAuto Mode = "auto"
	// ModeYolo allows anything that no rule denies, with no sandbox.
	ModeYolo Mode = "yolo"
)

// Rule allows or denies tool calls. It is a tool's name with an optional pattern, such as "bash(go test *)".
type Rule string

var bashRule = regexp.MustCompile(`^\s*(?i:bash)\s*(\(.+\))?\s*$`)

// Confined reports whether the rule can allow only commands, which the sandbox then still holds in.
func (r Rule) Confined() bool { return bashRule.MatchString(string(r)) }

// SwarmMode says whether, and for how long, a session's model is urged to use swarms.
type SwarmMode string

// These are the swarm modes.
const (
	// SwarmOff leaves the choice to the model.
	SwarmOff SwarmMode = "off"
	// SwarmManual favours swarms until it is turned off.
	SwarmManual SwarmMode = "manual"
	// SwarmTask favours swarms until the turn ends.
	SwarmTask SwarmMode = "task"
)
