package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// The Temporal UI asks a workflow for its details, so keeping them current adds nothing to history.

func (c *conversation) describe(ctx workflow.Context, doing string) {
	workflow.SetCurrentDetails(ctx, fmt.Sprintf("%s\n\n**%s** agent · %s · %s · %s running\n\nIts conversation: `skep log %s`",
		text.Markdown(text.Line(doing, 600)), text.Markdown(string(c.agentType)), text.Count(c.Calls, "tool call"), text.Count(c.Usage.Total(), "token"),
		text.Count(len(c.tasks()), "task"), ownID(ctx)))
}

// roster is the agents that a swarm's run has seen, for its table.
type roster []listedAgent

type listedAgent struct {
	id           wire.ID
	title, words string
	status       wire.Status
}

// The UI sends the details to itself in a URL.
const maxListed = 60

func (r *roster) note(id wire.ID, title string, outcome wire.Outcome) {
	i := slices.IndexFunc(*r, func(agent listedAgent) bool { return agent.id == id })
	if i < 0 {
		i, *r = len(*r), append(*r, listedAgent{id: id, title: text.Markdown(title)})
	}
	(*r)[i].status, (*r)[i].words = outcome.Status, text.Markdown(text.Line(cmp.Or(outcome.Error, outcome.Output.Excerpt), 80))
	if len(*r) > maxListed {
		i = max(slices.IndexFunc(*r, func(agent listedAgent) bool { return agent.status == wire.Completed }), 0)
		*r = slices.Delete(*r, i, i+1)
	}
}

func (s *swarm) describe(ctx workflow.Context) {
	var details strings.Builder
	fmt.Fprintf(&details, "**%d of %d completed**, %d failed, %d aborted. All of them: `skep status %s`\n\n| Agent | Item | State | Result |\n|---|---|---|---|\n",
		s.Summary.Completed, s.Size, s.Summary.Failed, s.Summary.Aborted, s.in.ID)
	for _, agent := range s.roster {
		fmt.Fprintf(&details, "| `%s` | %s | %s | %s |\n", agent.id, agent.title, agent.status, agent.words)
	}
	workflow.SetCurrentDetails(ctx, details.String())
}
