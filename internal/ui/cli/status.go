package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

func (a *app) lsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "ls", Short: "List the sessions and swarms, newest first", Args: cobra.NoArgs,
		RunE: withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			sessions, err := c.List(ctx)
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(a.console, sessions)
			}
			if len(sessions) == 0 {
				a.notef(`Nothing yet. "skep run PROMPT" starts a session.`)
				return nil
			}
			rows := [][]string{{"ID", "KIND", "STATUS", "CREATED", "TITLE", "DIRECTORY"}}
			var damage []string
			for _, s := range sessions {
				id, kind := wire.Root(s.SessionID), "session"
				if id != s.SessionID {
					kind = "swarm"
				}
				state := string(s.Status)
				created := s.CreatedAt.Local().Format(time.RFC3339)
				if s.Damage != "" {
					state, damage = "damaged", append(damage, s.Damage)
				}
				if s.CreatedAt.IsZero() {
					created = ""
				}
				rows = append(rows, []string{string(id), kind, state, created, text.Clip(s.Title, 40), s.Cwd})
			}
			a.table(rows)
			a.warn(damage)
			return nil
		}),
	}
}

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use: "status ID", Short: "Show a session, swarm, agent or task as it is now", Args: cobra.ExactArgs(1),
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			found, err := c.Status(ctx, client.ID(args[0]))
			switch {
			case err != nil:
				return err
			case a.json:
				return printJSON(a.console, subjectOf(found))
			case found.Session != nil:
				return a.printSession(ctx, c, found.Session)
			case found.Swarm != nil:
				a.printSwarm(found.Swarm)
			case found.Task != nil:
				a.printTask(*found.Task)
			default:
				a.printAgent(found.Agent)
			}
			return nil
		}),
	}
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
			a.printSwarm(child.Swarm)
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

func (a *app) printSwarm(s *client.Swarm) {
	hint := ""
	if s.ResumeHint != "" {
		hint = "skep resume " + string(s.SwarmID)
	}
	remaining := ""
	if s.Remaining > 0 {
		remaining = text.Plural(s.Remaining, "item") + " that the pilot left out"
	}
	a.printFields("swarm", string(s.SwarmID), "remaining", remaining, "status", string(s.Status), "description",
		s.Description,
		"agents", strconv.Itoa(len(s.Agents))+": "+formatCounts(s.Summary), "waiting for", s.WaitingFor, "tokens",
		formatUsage(s.Usage),
		"cut off", cutOff(s.CutOffTokens), "error", s.Error, "to go on", hint)
	rows := [][]string{{"AGENT", "STATUS", "ITEM", "RESULT"}}
	for _, agent := range s.Agents {
		rows = append(rows, []string{
			string(agent.AgentID), string(agent.Status), text.OneLine(agent.Item, 40), agentSummary(agent.Agent),
		})
	}
	a.table(rows)
	a.warn(s.Warnings)
}

func cutOff(tokens int) string {
	if tokens == 0 {
		return ""
	}
	return "about " + text.Plural(tokens, "more token") + ", in calls that did not end"
}

func agentSummary(agent client.Agent) string {
	return text.OneLine(cmp.Or(agent.Error, agent.Output, agent.WaitingFor, agent.Action), 80)
}

func (a *app) printAgent(agent *client.Agent) {
	hint := ""
	if agent.ResumeHint != "" {
		hint = "skep resume " + string(agent.AgentID)
	}
	a.printFields("agent", string(agent.AgentID), "status", string(agent.Status), "type", string(agent.Type), "task",
		agent.Description,
		"doing", agent.Action, "waiting for", agent.WaitingFor, "time", formatDuration(agent.DurationMS), "tokens",
		formatUsage(agent.Usage), "branch", agent.Branch, "diffstat", agent.Diffstat,
		"changed", strings.Join(agent.FilesChanged, ", "), "error", agent.Error, "warning", agent.Warning,
		"to go on", hint)
	if agent.Output != "" {
		a.printf("\n%s", agent.Output)
	}
}
