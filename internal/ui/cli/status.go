package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/jq"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

type statusOptions struct {
	failed, summary bool
	query           string
}

func (a *app) statusCommand() *cobra.Command {
	var options statusOptions
	command := &cobra.Command{
		Use: "status ID", Short: "Show a session, pipeline, swarm, agent or task as it is now", Args: cobra.ExactArgs(1),
		Example: `  skep status port --failed
  skep status audit --jq '.agents[] | select(.data.risk == "high") | .item'`,
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			return a.status(ctx, c, client.ID(args[0]), options)
		}),
	}
	flags := command.Flags()
	flags.BoolVar(&options.failed, "failed", false, "list only what has ended and did not complete, of a swarm or a pipeline")
	flags.BoolVar(&options.summary, "summary", false, "give a swarm's counts, and list no agents")
	flags.StringVar(&options.query, "jq", "", "print what a jq `EXPRESSION` makes of the JSON")
	return command
}

// swarmSummary is a swarm's JSON with no list of agents.
type swarmSummary struct {
	*client.Swarm
	Agents []client.SwarmAgent `json:"agents,omitempty"`
	Total  int                 `json:"total"`
}

func (a *app) status(ctx context.Context, c *client.Client, id client.ID, options statusOptions) error {
	listed := client.ViewedAgents
	if options.summary {
		listed = 0
	}
	found, err := c.WithMostAgents(listed).Status(ctx, id)
	switch {
	case err != nil:
		return err
	case found.Swarm != nil:
		return a.swarmStatus(ctx, c, found.Swarm, options)
	case found.Pipeline != nil:
		return a.pipelineStatus(ctx, c, found.Pipeline, options)
	case options.failed || options.summary:
		return wire.Invalidf(`--failed and --summary are for a swarm, and %s is none: `+
			`"skep status %[1]s" lists those of a session`, id)
	case options.query != "":
		return printSelection(ctx, a, options.query, subjectOf(found))
	case a.json:
		return printJSON(a.console, subjectOf(found))
	case found.Session != nil:
		return a.printSession(ctx, c, found.Session)
	case found.Task != nil:
		a.printTask(*found.Task)
	default:
		a.printAgent(found.Agent)
	}
	return nil
}

func (a *app) swarmStatus(ctx context.Context, c *client.Client, s *client.Swarm, options statusOptions) (err error) {
	agents := allAgents(ctx, c, s, client.AgentsOptions{OnlyUnsuccessful: options.failed})
	report := withoutAgents(*s)
	summary := swarmSummary{Swarm: &report, Total: s.Total()}
	switch {
	case options.summary && options.query != "":
		return printSelection(ctx, a, options.query, summary)
	case options.summary && a.json:
		return printJSON(a.console, summary)
	case options.query != "": // An expression needs its whole input at once.
		if report.Agents, err = collect(agents); err != nil {
			return err
		}
		return printSelection(ctx, a, options.query, report)
	case a.json:
		return printWithAgents(a.console, report, agents, a.outTerm)
	}
	defer a.warn(s.Warnings)
	a.printSwarmFields(s)
	switch {
	case options.summary:
		return nil
	case options.failed:
		return a.printFailures(agents)
	}
	return a.printAgentTable(agents)
}

// printSelection prints each value on a line. A string is bare, as with jq -r, unless JSON was asked for.
func printSelection[T any](ctx context.Context, a *app, expression string, subject T) error {
	query, err := jq.Parse(expression)
	if err != nil {
		return wire.Invalidf("--jq: %w", err)
	}
	outputs, err := jq.Run(ctx, query, subject)
	if err != nil {
		return wire.Invalidf("--jq: %w", err)
	}
	for _, output := range outputs {
		line := string(output)
		if !a.json {
			_ = json.Unmarshal(output, &line) // Any other value stays JSON.
		}
		a.answer(line + "\n")
	}
	return nil
}

// printFields prints labels and values, leaving out those with no value.
func (a *app) printFields(pairs ...string) {
	var rows [][]string
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			rows = append(rows, pairs[i:i+2])
		}
	}
	a.table(rows)
}

func (a *app) printSession(ctx context.Context, c *client.Client, s *client.Session) error {
	last := cmp.Or(s.LastTurn, &client.Turn{})
	a.printFields(append([]string{"session", string(s.SessionID), "status", string(s.Status), "waiting for", s.WaitingFor,
		"title", s.Title, "fork of", string(s.ForkOf), "directory", s.Cwd,
		"model", s.Model, "effort", string(s.Effort), "tier", string(s.Tier), "budget", formatBudget(s.Budget),
		"token budget", countOrNothing(s.BudgetTokens),
		"permission", string(s.Permission), "allow", strings.Trim(fmt.Sprint(s.Allow), "[]"),
		"swarm mode", string(s.SwarmMode), "tokens", formatUsage(s.Usage),
		"cut off", cutOff(s.CutOffTokens), "last turn", string(last.Status), "error", last.Error, "damage", s.Damage,
	}, goalFields(s.Goal)...)...)
	a.warn(s.Warnings)
	a.warnOfUndelivered(s.Notifications)
	for _, id := range slices.Concat(s.Agents, s.Swarms, s.Pipelines) {
		child, err := c.WithMostAgents(client.ViewedAgents).Status(ctx, id)
		if err != nil {
			return err
		}
		a.printf("")
		switch {
		case child.Swarm != nil:
			err = a.swarmStatus(ctx, c, child.Swarm, statusOptions{})
		case child.Pipeline != nil:
			err = a.pipelineStatus(ctx, c, child.Pipeline, statusOptions{summary: true})
		default:
			a.printFields("agent", string(id), "status", string(child.Agent.Status), "task", child.Agent.Description,
				"result", agentSummary(*child.Agent))
		}
		if err != nil {
			return err
		}
	}
	tasks, err := c.Tasks(ctx, s.SessionID)
	if len(tasks) > 0 {
		a.printf("")
		a.printTasks(tasks)
	}
	return err
}

func countOrNothing(count int) string {
	if count == 0 {
		return ""
	}
	return strconv.Itoa(count)
}

func goalFields(goal *skeptype.Goal) []string {
	if goal == nil {
		return nil
	}
	state := fmt.Sprintf("%s, after %s", goal.Status, text.Plural(goal.Turns, "turn"))
	if goal.Reason != "" {
		state += ": " + goal.Reason
	}
	lastCheck := ""
	if check := goal.LastCheck; check != nil {
		lastCheck = check.Time.Local().Format(time.DateTime) + ": " + cmp.Or(text.ClipMiddle(check.Output, 600), "passed")
	}
	return []string{"goal", goal.Text, "goal status", state, "check", goal.Verify, "last check", lastCheck}
}

func (a *app) printSwarmFields(s *client.Swarm) {
	var hint, remaining, projection string
	if s.ResumeHint != "" {
		hint = resumeCommandFor(s.SwarmID, s.Error)
	}
	if s.Remaining > 0 {
		remaining = text.Plural(s.Remaining, "item") + " that the pilot left out"
		hint = resumeCommandFor(s.SwarmID, s.Error) + " --all"
	}
	if s.Projection != nil {
		projection = s.Projection.String()
	}
	counts := formatCounts(s.Summary)
	if !s.Status.Ended() || s.Running+s.Waiting > 0 {
		counts += fmt.Sprintf(", %d running, %d waiting, %d queued", s.Running, s.Waiting, s.Queued)
	}
	a.printFields("swarm", string(s.SwarmID), "remaining", remaining, "status", string(s.Status),
		"description", s.Description, "agents", strconv.Itoa(s.Total())+": "+counts, "waiting for", s.WaitingFor,
		"tokens", formatUsage(s.Usage), "cut off", cutOff(s.CutOffTokens), "still to run", projection,
		"superseded", text.Some(s.Superseded, 5), "error", s.Error, "to go on", hint)
}

func (a *app) printFailures(agents agentStream) error {
	failed, err := collect(agents)
	for _, group := range groupFailures(failed) {
		a.printf("\n✗ %s", group.cause)
		if first := group.agents[0]; !first.Started { // After a stop, there may be thousands.
			a.printf("  %s, from %s on", text.Plural(len(group.agents), "agent"), first.AgentID)
			continue
		}
		for _, agent := range group.agents {
			a.printf("  %s  %s  %s", agent.AgentID, agent.Status, text.OneLine(agent.Item, 60))
		}
	}
	return err
}

func cutOff(tokens int) string {
	if tokens == 0 {
		return ""
	}
	return "about " + text.Plural(tokens, "more token") + ", in calls that did not end"
}

func agentSummary(agent client.Agent) string {
	return text.OneLine(cmp.Or(causeOf(agent.Error), agent.Output, agent.WaitingFor, agent.Action), 80)
}

func (a *app) printAgent(agent *client.Agent) {
	hint := ""
	if agent.ResumeHint != "" {
		hint = resumeCommandFor(agent.AgentID, agent.Error)
	}
	a.printFields("agent", string(agent.AgentID), "status", string(agent.Status), "type", string(agent.Type), "task",
		agent.Description,
		"doing", agent.Action, "waiting for", agent.WaitingFor, "time", formatDuration(agent.DurationMS), "tokens",
		formatUsage(agent.Usage), "branch", agent.Branch, "diffstat", agent.Diffstat, "review", string(agent.Review),
		"changed", strings.Join(agent.FilesChanged, ", "), "error", agent.Error, "warning", agent.Warning,
		"to go on", hint)
	if agent.Output != "" {
		a.printf("\n%s", agent.Output)
	}
}
