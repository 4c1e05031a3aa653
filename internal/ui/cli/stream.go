package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
)

// A swarm's report lists up to client.ViewedAgents. Where more are to be printed, they are read as they are printed,
// so that the report on a swarm of any size needs little memory.

// agentStream is some of a swarm's agents, in order. It ends after an error.
type agentStream = iter.Seq2[client.SwarmAgent, error]

// allAgents yields those of a report, and any that it omits.
func allAgents(ctx context.Context, c *client.Client, swarm *client.Swarm, options client.AgentsOptions) agentStream {
	if swarm.Omitted > 0 {
		return c.Agents(ctx, swarm.SwarmID, options)
	}
	return func(yield func(client.SwarmAgent, error) bool) {
		for _, agent := range swarm.Agents {
			if (!options.OnlyUnsuccessful || hasFailed(agent)) && !yield(agent, nil) {
				return
			}
		}
	}
}

func collect(agents agentStream) ([]client.SwarmAgent, error) {
	all := []client.SwarmAgent{}
	for agent, err := range agents {
		if err != nil {
			return nil, err
		}
		all = append(all, agent)
	}
	return all, nil
}

// printReport prints a report's JSON, with all the agents of a swarm.
func (a *app) printReport(ctx context.Context, c *client.Client, r client.Report) error {
	if r.Swarm == nil {
		return printJSON(a.console, subjectOf(r))
	}
	return printWithAgents(a.console, withoutAgents(*r.Swarm), allAgents(ctx, c, r.Swarm, client.AgentsOptions{}), a.outTerm)
}

// withoutAgents is a swarm as printWithAgents needs it.
func withoutAgents(swarm client.Swarm) client.Swarm {
	swarm.Agents, swarm.Omitted = []client.SwarmAgent{}, 0
	return swarm
}

// printWithAgents prints the JSON of a value that ends in an empty list, with the agents in that list.
// After an error the JSON is left open, so that no reader can take it for whole.
func printWithAgents[T any](c console, value T, agents agentStream, indented bool) error {
	frame, err := encodeJSON(value, "", indented)
	if err != nil {
		return err
	}
	terminal, _ := c.raw()
	defer terminal.Close()
	out := bufio.NewWriter(terminal)
	listEnd := strings.LastIndex(frame, "[]") + 1
	fmt.Fprint(out, frame[:listEnd])
	var comma, beforeAgent, beforeEnd string
	for agent, err := range agents {
		encoded, encodeErr := encodeJSON(agent, "    ", indented)
		if indented {
			beforeAgent, beforeEnd = "\n    ", "\n  "
		}
		if err = cmp.Or(err, encodeErr); err == nil {
			_, err = fmt.Fprint(out, comma, beforeAgent, encoded)
		}
		if err != nil {
			return errors.Join(err, out.Flush())
		}
		comma = ","
	}
	fmt.Fprintln(out, beforeEnd+frame[listEnd:])
	return out.Flush()
}

func encodeJSON[T any](value T, margin string, indented bool) (string, error) {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if indented {
		encoder.SetIndent(margin, "  ")
	}
	err := encoder.Encode(value)
	return strings.TrimSuffix(encoded.String(), "\n"), err
}

// printSections prints each agent's answer under its item.
func (c console) printSections(agents agentStream) error {
	gap := ""
	for agent, err := range agents {
		if err != nil {
			return err
		}
		c.answer(gap + section(agent))
		gap = "\n"
	}
	return nil
}

// printAgentTable aligns its columns anew after each so many rows.
func (c console) printAgentTable(agents agentStream) error {
	rows := [][]string{{"AGENT", "STATUS", "ITEM", "RESULT"}}
	defer func() { c.table(rows) }()
	for agent, err := range agents {
		if err != nil {
			return err
		}
		if len(rows) > client.ViewedAgents {
			c.table(rows)
			rows = nil
		}
		state := strings.TrimSuffix(fmt.Sprintf("%s, %s", agent.Status, agent.Review), ", ")
		rows = append(rows, []string{string(agent.AgentID), state, text.OneLine(agent.Item, 40), agentSummary(agent.Agent)})
	}
	return nil
}
