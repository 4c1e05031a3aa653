package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func (a *app) pipelineStatus(ctx context.Context, c *client.Client, p *client.Pipeline, options statusOptions) error {
	switch {
	case options.failed && (a.json || options.query != ""):
		return wire.Invalidf(`a pipeline's JSON lists no agents: give --failed the swarm of a stage, `+
			`which "skep status %s" lists`, p.PipelineID)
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
		hint = wayOnFor(p)
	}
	if p.Status.Ended() && p.Remaining() > 0 && !needsAmendment(p) {
		hint = resumeCommandFor(p.PipelineID, p.Error) + " --all"
	}
	if p.Projection != nil {
		projection = p.Projection.String()
	}
	a.printFields("pipeline", string(p.PipelineID), "status", string(p.Status), "description", p.Description,
		"waiting for", p.WaitingFor, "tokens", formatUsage(p.Usage), "cut off", cutOff(p.CutOffTokens),
		"still to run", projection, "error", p.Error, "to go on", hint)
}

// wayOnFor is the command that would help a pipeline which has not completed. It keeps a pilot's limit.
func wayOnFor(p *client.Pipeline) string {
	if !needsAmendment(p) {
		return resumeCommandFor(p.PipelineID, p.Error)
	}
	amend := fmt.Sprintf("mend the file, then: skep pipeline FILE --id %s --amend", p.PipelineID)
	if p.Limit > 0 {
		amend += fmt.Sprint(" --limit ", p.Limit)
	}
	return amend
}

// needsAmendment reports whether a resume would find nothing to do about what is wrong, since it only runs agents again.
func needsAmendment(p *client.Pipeline) bool {
	if p.Status == client.Paused {
		return !largerBudget.MatchString(p.Error)
	}
	all, ofItems := p.Summary(), 0
	for _, stage := range p.Stages {
		ofItems += stage.ItemFailures
	}
	return p.Status == client.PartialFailure && ofItems > 0 && all.Failed+all.Aborted == ofItems
}

func stageRows(p *client.Pipeline) [][]string {
	rows := [][]string{{"STAGE", "SWARM", "STATUS", "ITEMS", "AGENTS"}}
	for _, stage := range p.Stages {
		rows = append(rows, []string{
			stage.Name, string(stage.SwarmID), string(stage.Status), strconv.Itoa(stage.Items), formatStage(stage),
		})
	}
	return rows
}

func formatStage(stage skeptype.Stage) string {
	agents := stage.Summary
	agents.Failed -= stage.ItemFailures
	said := formatCounts(agents)
	if stage.Running+stage.Waiting+stage.Queued > 0 {
		said += fmt.Sprintf(", %d running, %d waiting, %d queued", stage.Running, stage.Waiting, stage.Queued)
	}
	if stage.ItemFailures > 0 {
		said += "; " + text.Plural(stage.ItemFailures, "item") + " failed"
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
		for _, group := range groupItemFailures(stage) {
			a.printf("\n✗ %s", text.OneLine(group[0].Error, 2000))
			for _, failure := range group {
				a.printf("  in %s  %s  %s", stage.Name, failure.AgentID, text.OneLine(failure.Item, 60))
			}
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

// groupItemFailures gives each cause once, in the order in which they are first met.
func groupItemFailures(stage skeptype.Stage) (groups [][]skeptype.ItemFailure) {
	places := map[string]int{}
	for _, failure := range stage.Failures {
		key := causeKey(failure.Error, client.SwarmAgent{Item: failure.Item})
		if _, known := places[key]; !known {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], failure)
	}
	return groups
}

// stageLines says how each stage has ended, with the causes of its failures, and then what is left to land.
func (a *app) stageLines(ctx context.Context, c *client.Client, p *client.Pipeline) (lines, toLand []string) {
	for i, stage := range p.Stages {
		said := formatStage(stage)
		if stage.Total() == 0 && stage.Status == client.Completed {
			said = "no items, so no agent ran"
		}
		lines = append(lines, fmt.Sprintf("%d. %s: %s", i+1, stage.Name, said))
		hasFailedAgents := stage.Summary.Failed > stage.ItemFailures
		if hasFailedAgents || stage.Worktree {
			if found, _ := c.Status(ctx, stage.SwarmID); found.Swarm != nil { // The counts stand without the rest.
				lines, toLand = append(lines, a.failureLines(found.Swarm)...), append(toLand, nextSteps(found.Swarm, false)...)
			}
		}
		lines = append(lines, itemFailureLines(p.PipelineID, stage)...)
	}
	return lines, toLand
}

func itemFailureLines(id client.ID, stage skeptype.Stage) (lines []string) {
	const shown = 2
	groups, unlisted := groupItemFailures(stage), stage.ItemFailures
	for _, group := range groups[:min(len(groups), shown)] {
		var labels []string
		for _, failure := range group {
			labels = append(labels, text.OneLine(failure.Item, 20))
		}
		unlisted -= len(group)
		lines = append(lines, "✗ "+text.OneLine(group[0].Error, 300),
			fmt.Sprintf("  %s: %s", text.Plural(len(group), "item"), text.Some(labels, 3)))
	}
	if unlisted > 0 {
		lines = append(lines, fmt.Sprintf("✗ and %d more: skep status %s --failed", unlisted, id))
	}
	return lines
}

// nextPipelineSteps says what a person can do with a pipeline that has ended, beyond resuming it.
func nextPipelineSteps(p *client.Pipeline, toLand []string, isEphemeral bool) (lines []string) {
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
	if p.Remaining() > 0 && !needsAmendment(p) {
		lines = append(lines, fmt.Sprintf("To run them: skep resume %s --all", p.PipelineID))
	}
	return append(lines, toLand...)
}

// stagesBar is one line for the stages that have been heard of, in their order. If it is too wide, it starts at the first
// that has agents at work.
func stagesBar(stages map[client.ID]skeptype.SwarmProgress, width int) string {
	ids := slices.SortedFunc(maps.Keys(stages), func(a, b client.ID) int { return stages[a].Stage - stages[b].Stage })
	var parts []string
	for _, id := range ids {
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
	line := "  " + strings.Join(parts, " → ")
	for first := 1; first < len(ids) && ansi.StringWidth(line) >= width && stages[ids[first-1]].Running == 0; first++ {
		line = "  … → " + strings.Join(parts[first:], " → ")
	}
	return line
}
