package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/jq"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

type statusOptions struct {
	failed, summary bool
	query           string
}

func (a *app) statusCommand() *cobra.Command {
	var options statusOptions
	command := &cobra.Command{
		Use: "status ID", Short: "Show a session, swarm, agent or task as it is now", Args: cobra.ExactArgs(1),
		Example: `  skep status port --failed
  skep status audit --jq '.agents[] | select(.data.risk == "high") | .item'`,
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			return a.status(ctx, c, client.ID(args[0]), options)
		}),
	}
	flags := command.Flags()
	flags.BoolVar(&options.failed, "failed", false, "list only a swarm's agents that ended and did not complete")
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
	found, err := c.Status(ctx, id)
	if err != nil {
		return err
	}
	if found.Swarm == nil && (options.failed || options.summary) {
		return wire.Invalidf(`--failed and --summary are for a swarm, and %s is none: `+
			`"skep status %[1]s" lists those of a session`, id)
	}
	subject := subjectOf(found)
	if options.summary {
		subject = swarmSummary{Swarm: found.Swarm, Total: len(found.Swarm.Agents)}
	} else if options.failed {
		found.Swarm.Agents = slices.DeleteFunc(found.Swarm.Agents,
			func(agent client.SwarmAgent) bool { return !hasFailed(agent) })
	}
	switch {
	case options.query != "":
		return printSelection(ctx, a, options.query, subject)
	case a.json:
		return printJSON(a.console, subject)
	case found.Session != nil:
		return a.printSession(ctx, c, found.Session)
	case found.Swarm != nil:
		a.printSwarm(found.Swarm, options)
	case found.Task != nil:
		a.printTask(*found.Task)
	default:
		a.printAgent(found.Agent)
	}
	return nil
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
	a.printFields("session", string(s.SessionID), "status", string(s.Status), "waiting for", s.WaitingFor, "title",
		s.Title, "directory", s.Cwd,
		"model", s.Model, "effort", string(s.Effort), "tier", string(s.Tier), "budget", formatBudget(s.Budget),
		"permission", string(s.Permission), "allow", strings.Trim(fmt.Sprint(s.Allow), "[]"),
		"swarm mode", string(s.SwarmMode), "tokens", formatUsage(s.Usage),
		"cut off", cutOff(s.CutOffTokens), "last turn", string(last.Status), "error", last.Error, "damage", s.Damage)
	a.warnOfUndelivered(s.Notifications)
	for _, id := range append(s.Agents, s.Swarms...) {
		child, err := c.Status(ctx, id)
		if err != nil {
			return err
		}
		a.printf("")
		if child.Swarm != nil {
			a.printSwarm(child.Swarm, statusOptions{})
		} else {
			a.printFields("agent", string(id), "status", string(child.Agent.Status), "task", child.Agent.Description,
				"result", agentSummary(*child.Agent))
		}
	}
	tasks, err := c.Tasks(ctx, s.SessionID)
	if len(tasks) > 0 {
		a.printf("")
		a.printTasks(tasks)
	}
	return err
}

func (a *app) printSwarm(s *client.Swarm, options statusOptions) {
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
	total := s.Summary.Completed + s.Summary.Failed + s.Summary.Aborted + s.Running + s.Waiting + s.Queued
	a.printFields("swarm", string(s.SwarmID), "remaining", remaining, "status", string(s.Status),
		"description", s.Description, "agents", strconv.Itoa(total)+": "+counts, "waiting for", s.WaitingFor,
		"tokens", formatUsage(s.Usage), "cut off", cutOff(s.CutOffTokens), "still to run", projection,
		"superseded", text.Some(s.Superseded, 5), "error", s.Error, "to go on", hint)
	switch {
	case options.summary:
	case options.failed:
		a.printFailures(s.Agents)
	default:
		rows := [][]string{{"AGENT", "STATUS", "ITEM", "RESULT"}}
		for _, agent := range s.Agents {
			state := strings.TrimSuffix(fmt.Sprintf("%s, %s", agent.Status, agent.Review), ", ")
			rows = append(rows, []string{
				string(agent.AgentID), state, text.OneLine(agent.Item, 40), agentSummary(agent.Agent),
			})
		}
		a.table(rows)
	}
	a.warn(s.Warnings)
}

func (a *app) printFailures(agents []client.SwarmAgent) {
	for _, group := range groupFailures(agents) {
		a.printf("\n✗ %s", group.cause)
		if first := group.agents[0]; !first.Started { // After a stop, there may be thousands.
			a.printf("  %s, from %s on", text.Plural(len(group.agents), "agent"), first.AgentID)
			continue
		}
		for _, agent := range group.agents {
			a.printf("  %s  %s  %s", agent.AgentID, agent.Status, text.OneLine(agent.Item, 60))
		}
	}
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
