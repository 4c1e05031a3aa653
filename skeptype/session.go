package skeptype

import (
	"encoding/json"
	"time"
)

// Session is a session's state.
type Session struct {
	// SessionID names the session. A swarm with no lead model has the session "SWARM.session".
	SessionID ID `json:"session_id"`
	// Status is Idle, Running or Waiting.
	Status Status `json:"status"`
	// WaitingFor is Wait in one line.
	WaitingFor string `json:"waiting_for,omitempty"`
	// Wait says what the session is waiting for, if anything.
	Wait Wait `json:"wait,omitzero"`
	// Damage says why the session cannot go on, if one of its files is damaged or it is half removed.
	Damage string `json:"damage,omitempty"`
	// Title is the start of the first prompt, unless the session has been renamed.
	Title string `json:"title"`
	// Host names the machine of a cluster that has the session's directory.
	Host string `json:"host,omitempty"`
	// Cwd is the working directory.
	Cwd string `json:"cwd"`
	// Model is the model of the next call, as "provider/model" or a bare name.
	Model string `json:"model"`
	// ContextWindow is how many tokens the model can take.
	ContextWindow int `json:"context_window"`
	// Permission is the permission mode.
	Permission Mode `json:"permission"`
	// BeforePlan is the mode that the session had before it last entered plan mode.
	BeforePlan Mode `json:"permission_before_plan,omitempty"`
	// Allow has the session's own rules, which add to those of the config.
	Allow []Rule `json:"allow,omitempty"`
	// SwarmMode says whether the model is urged to use swarms.
	SwarmMode SwarmMode `json:"swarm_mode"`
	// Usage covers all the session's turns and agents.
	Usage Usage `json:"usage"`
	// CutOffTokens estimates the tokens of calls that did not end. They count towards the budget too.
	CutOffTokens int `json:"cut_off_tokens,omitempty"`
	// BudgetTokens is the most that the session may use. Zero means no limit.
	BudgetTokens int `json:"budget_tokens,omitempty"`
	// Budget is the most money that the session may spend. Zero means no limit.
	Budget float64 `json:"budget,omitempty"`
	// Effort is how hard its models reason, if that has been chosen.
	Effort Effort `json:"effort,omitempty"`
	// Tier is the provider's class of service, if that has been chosen.
	Tier Tier `json:"tier,omitempty"`
	// CreatedAt is when the session was made.
	CreatedAt time.Time `json:"created_at"`
	// UpdatedAt is when it was last given work or settings.
	UpdatedAt time.Time `json:"updated_at"`
	// Swarms lists the swarms that it has started.
	Swarms []ID `json:"swarms"`
	// Pipelines lists the pipelines that it has started. Their stages are not among its Swarms.
	Pipelines []ID `json:"pipelines,omitempty"`
	// Agents lists its subagents that belong to no swarm.
	Agents []ID `json:"agents"`
	// CronID names the cron that started it, if one did.
	CronID CronID `json:"cron_id,omitempty"`
	// ForkOf names the session that it was forked from, if it was.
	ForkOf ID `json:"fork_of,omitempty"`
	// Goal is its latest goal, if it has had one.
	Goal *Goal `json:"goal,omitempty"`
	// Warnings lists what was skipped or has failed of its instructions, skills, hooks and MCP servers.
	Warnings []string `json:"warnings,omitempty"`
	// Notifications lists what has been sent about it, oldest first.
	Notifications []Notification `json:"notifications,omitempty"`
	// Outcome says how an idle session's latest turn ended, or its swarm or pipeline if it has no lead. Only a list has it.
	Outcome Status `json:"outcome,omitempty"`
	// Summary counts the agents of that swarm.
	Summary Summary `json:"summary,omitzero"`
	// Remaining counts the items that its pilot has left out.
	Remaining int `json:"remaining,omitempty"`
	// ToResume lists what an idle session has left unfinished: itself, or its swarms, pipelines or agents. Only a list has it.
	ToResume []ID `json:"to_resume,omitempty"`
	// LastTurn is the result of its latest prompt. Only the status of an idle session has it.
	LastTurn *Turn `json:"last_turn,omitempty"`
}

// Turn is the result of one prompt.
type Turn struct {
	// SessionID names the session that took the turn.
	SessionID ID `json:"session_id"`
	// Status says how the turn ended.
	Status Status `json:"status"`
	// Output is the model's answer.
	Output string `json:"output"`
	// Data is the JSON in the answer, if the prompt had a schema and the turn completed.
	Data *json.RawMessage `json:"data,omitempty"`
	// GoalStatus says how the turn left its goal, if it had one.
	GoalStatus GoalStatus `json:"goal_status,omitempty"`
	// Error says why the turn did not complete.
	Error string `json:"error"`
	// PromptDropped says that a hook has blocked the prompt, which the model never saw.
	PromptDropped bool `json:"prompt_dropped,omitempty"`
	// TokensUsed is the input and output tokens of Usage.
	TokensUsed int `json:"tokens_used"`
	// Usage covers the turn and the agents that it started.
	Usage Usage `json:"usage"`
	// DurationMS is the time from the prompt to the answer, in milliseconds.
	DurationMS int64 `json:"duration_ms"`
	// RefusedCalls counts the tool calls that needed a person when there was nobody to ask.
	RefusedCalls int `json:"refused_calls"`
}

// Channel names where a notification goes. It is a table of the config, or a label for a URL, which may be a secret.
type Channel string

// Notification is the state of one message to one channel.
type Notification struct {
	// Channel is where the message goes.
	Channel Channel `json:"channel"`
	// Time is when the message was written.
	Time time.Time `json:"time"`
	// Status is Pending, Completed or Failed.
	Status Status `json:"status"`
	// Error says why the last attempt failed.
	Error string `json:"error,omitempty"`
}
