package swarm

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/swarm/items"
	"github.com/skep/skep/internal/sys/jq"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// DefaultSelection passes on each agent's fields, or its plain item, and its output.
const DefaultSelection = `(.fields // {item}) + {output}`

// Select makes items of what a jq expression gives for each of a swarm's completed agents. An object's keys are columns.
func Select(
	ctx context.Context, from skeptype.Swarm, agents iter.Seq2[skeptype.SwarmAgent, error], expression string,
	template items.Template,
) (items.List, error) {
	query, err := jq.Parse(cmp.Or(expression, DefaultSelection))
	if err != nil {
		return items.List{}, wire.Invalidf("--select: %w", err)
	}
	var selected []string
	seen, repeats, nulls, incomplete := map[string]bool{}, 0, 0, from.Remaining
	for agent, err := range agents {
		if err != nil {
			return items.List{}, err
		}
		if agent.Status != skeptype.Completed {
			incomplete++
			continue
		}
		outputs, err := jq.Run(ctx, query, agent)
		if err != nil {
			return items.List{}, wire.Invalidf("--select fails on agent %s: %w", agent.AgentID, err)
		}
		for _, output := range outputs {
			switch item := string(output); {
			case item == "true" || item == "false":
				return items.List{}, wire.Invalidf("--select gives %s for agent %s, which is no item. "+
					"To filter, write select(CONDITION) | .item", item, agent.AgentID)
			case item == "null":
				nulls++
			case seen[item]:
				repeats++
			default:
				selected, seen[item] = append(selected, item), true
			}
		}
		if len(selected) > config.MaxItems {
			return items.List{}, wire.Invalidf("--select gives more than the %d items that a swarm takes: select fewer",
				config.MaxItems)
		}
	}
	list, err := items.Parse(".json", "["+strings.Join(selected, ",")+"]", template)
	if _, unfit := template.Bind(list.Columns); unfit != nil && len(selected) > 0 && selected[0][0] == '[' {
		return list, wire.Invalidf("--select gives lists, which have no columns: end it with [] for their elements")
	} else if err != nil {
		return list, wire.Invalidf("of what --select gives, %w", err)
	}
	note := func(count int, noun, format string) {
		if count > 0 {
			list.Notes = append(list.Notes, fmt.Sprintf(format, text.Plural(count, noun)))
		}
	}
	note(incomplete, "item",
		"nothing is selected from %s of "+string(from.SwarmID)+" that did not complete, or not yet")
	note(repeats, "item", "--select gave %s a second time, and each runs once")
	note(nulls, "time", "--select gave null %s, which is no item")
	return list, nil
}
