package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func (a *app) pipelineStatus(ctx context.Context, c *client.Client, p *client.Pipeline, options statusOptions) error {
	switch {
	case options.failed && (a.json || options.query != ""):
		return wire.Invalidf("a pipeline's JSON lists no agents: give --failed the swarm of a stage, such as %s",
			p.Stages[0].SwarmID)
	case options.query != "":
		return printSelection(ctx, a, options.query, p)
	case a.json:
		return printJSON(a.console, p)
	}
	defer a.warn(p.Warnings)
	a.printPipelineFields(p)
	a.printf("")
	a.table(stageRows(p))
	if options.failed {
		return a.printStageFailures(ctx, c, p)
	}
	if p.Output != "" && !options.summary {
		a.printf("\n%s", p.Output)
	}
	return nil
}

func (a *app) printPipelineFields(p *client.Pipeline) {
	var hint, projection string
	if wire.IsUnsuccessful(p.Status) {
		hint = resumeCommandFor(p.PipelineID, p.Error)
	}
	if p.Status.Ended() && p.Remaining() > 0 {
		hint = resumeCommandFor(p.PipelineID, p.Error) + " --all"
	}
	if p.Projection != nil {
		projection = p.Projection.String()
	}
	a.printFields("pipeline", string(p.PipelineID), "status", string(p.Status), "description", p.Description,
		"waiting for", p.WaitingFor, "tokens", formatUsage(p.Usage), "cut off", cutOff(p.CutOffTokens),
		"still to run", projection, "error", p.Error, "to go on", hint)
}

func stageRows(p *client.Pipeline) [][]string {
	rows := [][]string{{"STAGE", "STATUS", "ITEMS", "AGENTS"}}
	for _, stage := range p.Stages {
		rows = append(rows, []string{string(stage.SwarmID), string(stage.Status), strconv.Itoa(stage.Items), formatStage(stage)})
	}
	return rows
}

func formatStage(stage skeptype.Stage) string {
	said := formatCounts(stage.Summary)
	if stage.Running+stage.Waiting+stage.Queued > 0 {
		said += fmt.Sprintf(", %d running, %d waiting, %d queued", stage.Running, stage.Waiting, stage.Queued)
	}
	if votes := stage.Votes; votes != nil && votes.Unanimous+votes.Majority+votes.Undecided > 0 {
		said += fmt.Sprintf("; votes: %d unanimous, %d by a majority, %d undecided", votes.Unanimous, votes.Majority, votes.Undecided)
	}
	if stage.Merged > 0 {
		said += "; " + text.Plural(stage.Merged, "repeat") + " merged"
	}
	if stage.Remaining > 0 {
		said += "; " + text.Plural(stage.Remaining, "item") + " left out"
	}
	return said
}

func (a *app) printStageFailures(ctx context.Context, c *client.Client, p *client.Pipeline) error {
	for _, stage := range p.Stages {
		if err := a.printFailures(c.Agents(ctx, stage.SwarmID, client.AgentsOptions{OnlyUnsuccessful: true})); err != nil {
			return err
		}
		for _, failure := range stage.Failures {
			a.printf("\n✗ %s\n  in %s: %s  %s", text.OneLine(failure.Error, 2000), stage.Name, text.OneLine(failure.Item, 60), failure.AgentID)
		}
		if unlisted := stage.ItemFailures - len(stage.Failures); unlisted > 0 {
			a.printf("\n✗ and %d more in %s", unlisted, stage.Name)
		}
	}
	return nil
}

// printPipelineAnswers prints the last stage's one answer, or else each of its results under its item.
func (a *app) printPipelineAnswers(ctx context.Context, c *client.Client, p *client.Pipeline, room int) error {
	switch {
	case p.Output != "":
		a.answer(p.Output)
		return nil
	case len(p.Stages) == 0 || p.Stages[len(p.Stages)-1].Total() == 0:
		return nil
	case room == 0:
		return a.printSections(c.PipelineResults(ctx, p.PipelineID))
	}
	shown := client.Swarm{SwarmID: p.PipelineID}
	for result, err := range c.PipelineResults(ctx, p.PipelineID) {
		if err != nil {
			return err
		}
		wire.CountAgent(&shown.Summary, result.Status)
		if len(shown.Agents) < client.ViewedAgents {
			shown.Agents = append(shown.Agents, result)
		} else {
			shown.Omitted++
		}
	}
	a.answer(a.answersThatFit(&shown, room))
	return nil
}

// stageLines says how each stage has ended, with the causes of its failures.
func (a *app) stageLines(ctx context.Context, c *client.Client, p *client.Pipeline) (lines []string) {
	const shownFailures = 2
	for i, stage := range p.Stages {
		said := formatStage(stage)
		if stage.Total() == 0 && stage.Status == client.Completed {
			said = "no items, so no agent ran"
		}
		lines = append(lines, fmt.Sprintf("%d. %s: %s", i+1, stage.Name, said))
		if stage.Summary.Failed > stage.ItemFailures {
			if found, _ := c.Status(ctx, stage.SwarmID); found.Swarm != nil { // The counts stand without the causes.
				lines = append(lines, a.failureLines(found.Swarm)...)
			}
		}
		for _, failure := range stage.Failures[:min(len(stage.Failures), shownFailures)] {
			lines = append(lines, fmt.Sprintf("✗ %s: %s", text.OneLine(failure.Item, 40), text.OneLine(failure.Error, 300)))
		}
		if stage.ItemFailures > shownFailures {
			lines = append(lines, fmt.Sprintf("✗ and %d more: skep status %s --failed", stage.ItemFailures-shownFailures, p.PipelineID))
		}
	}
	return lines
}

// nextPipelineSteps says what a person can do with a pipeline that has ended, beyond resuming it.
func nextPipelineSteps(p *client.Pipeline, isEphemeral bool) (lines []string) {
	if p.Remaining() > 0 {
		rest := text.Plural(p.Remaining(), "item")
		if p.Projection != nil {
			rest = p.Projection.String()
		}
		lines = append(lines, fmt.Sprintf("That was a pilot. It leaves %s.", rest))
	}
	if isEphemeral {
		return lines
	}
	if p.Remaining() > 0 {
		lines = append(lines, fmt.Sprintf("To run them: skep resume %s --all", p.PipelineID))
	}
	for _, stage := range p.Stages {
		if stage.Worktree && stage.Summary.Completed > 0 {
			lines = append(lines, fmt.Sprintf("To look, and then land it: skep review %s, skep merge %[1]s", stage.SwarmID))
		}
	}
	return lines
}

// stagesBar is one line for all the stages that have been heard of, in their order.
func stagesBar(stages map[client.ID]skeptype.SwarmProgress) string {
	var parts []string
	for _, id := range slices.SortedFunc(maps.Keys(stages), func(a, b client.ID) int { return stages[a].Stage - stages[b].Stage }) {
		count := stages[id]
		ended := count.Summary.Completed + count.Summary.Failed + count.Summary.Aborted
		part := fmt.Sprintf("%s %d/%d", strings.TrimPrefix(string(id), string(wire.Parent(id))+"."), ended, count.Total)
		if count.Summary.Failed > 0 {
			part += fmt.Sprintf(" ✗%d", count.Summary.Failed)
		}
		if count.Running > 0 {
			part += fmt.Sprintf(" (%d running)", count.Running)
		}
		parts = append(parts, part)
	}
	return "  " + strings.Join(parts, " → ")
}
