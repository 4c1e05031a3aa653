package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// The Temporal UI asks a workflow for its details, so keeping them current adds nothing to history.

func (c *conversation) showDetails(ctx workflow.Context, doing string) {
	workflow.SetCurrentDetails(ctx,
		fmt.Sprintf("%s\n\n**%s** agent · %s · %s · %s running\n\nIts conversation: `skep log %s`",
			text.EscapeMarkdown(text.OneLine(doing, 600)), text.EscapeMarkdown(string(c.agentType)),
			text.Plural(c.Calls, "tool call"), text.Plural(c.Usage.Total(), "token"),
			text.Plural(len(c.tasks()), "task"), ownID(ctx)))
}

// agentTable is the agents that a swarm's run has seen, for its table.
type agentTable []agentRow

type agentRow struct {
	id           skeptype.ID
	title, words string
	status       skeptype.Status
}

// The UI sends the details to itself in a URL.
const maxListed = 60

func (r *agentTable) update(id skeptype.ID, title string, outcome wire.Outcome) {
	i := slices.IndexFunc(*r, func(agent agentRow) bool { return agent.id == id })
	if i < 0 {
		i = len(*r)
		*r = append(*r, agentRow{id: id, title: text.EscapeMarkdown(title)})
	}
	(*r)[i].status, (*r)[i].words = outcome.Status,
		text.EscapeMarkdown(text.OneLine(cmp.Or(outcome.Error, outcome.Output.Excerpt), 80))
	if len(*r) > maxListed {
		i = max(slices.IndexFunc(*r, func(agent agentRow) bool { return agent.status == skeptype.Completed }), 0)
		*r = slices.Delete(*r, i, i+1)
	}
}

func (s *swarm) showDetails(ctx workflow.Context) {
	var details strings.Builder
	if s.awaitsItems() {
		fmt.Fprintf(&details, "Stage %d of `%s`, which may give it more items.\n\n", s.Feed.Stage, wire.Parent(s.in.ID))
	}
	fmt.Fprintf(&details, "**%d of %d completed**, %d failed, %d aborted. All of them: "+
		"`skep status %s`\n\n| Agent | Item | State | Result |\n|---|---|---|---|\n",
		s.Summary.Completed, s.Size, s.Summary.Failed, s.Summary.Aborted, s.in.ID)
	for _, agent := range s.table {
		fmt.Fprintf(&details, "| `%s` | %s | %s | %s |\n", agent.id, agent.title, agent.status, agent.words)
	}
	workflow.SetCurrentDetails(ctx, details.String())
}

func (p *pipeline) showDetails(ctx workflow.Context) {
	var details strings.Builder
	fmt.Fprintf(&details, "Each stage is a swarm, with a page of its own. Their counts: `skep status %s`\n\n"+
		"| Stage | State | Error |\n|---|---|---|\n", p.in.ID)
	for _, stage := range p.stages.Swarms {
		outcome, hasEnded := p.ended[stage.Input.ID]
		if !hasEnded {
			outcome.Status = skeptype.Running
		}
		fmt.Fprintf(&details, "| `%s` | %s | %s |\n", stage.Input.ID, outcome.Status,
			text.EscapeMarkdown(text.OneLine(outcome.Error, 200)))
	}
	workflow.SetCurrentDetails(ctx, details.String())
}
