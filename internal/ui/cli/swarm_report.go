package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

const shownCauses = 4

// section is one agent's part of a swarm's answers.
func section(agent client.SwarmAgent) string {
	heading := "## " + text.OneLine(agent.Item, 200)
	body := strings.TrimSpace(agent.Output)
	if agent.Status != client.Completed {
		heading = fmt.Sprintf("%s (%s: %s)", heading, agent.Status, agent.AgentID)
		body = agent.Error
	}
	if agent.Branch != "" {
		body += fmt.Sprintf("\n\n(%s: %s)", agent.Branch, agent.Diffstat)
	}
	return heading + "\n\n" + body + "\n"
}

func sections(agents []client.SwarmAgent) string {
	var all []string
	for _, agent := range agents {
		all = append(all, section(agent))
	}
	return strings.Join(all, "\n")
}

// answersThatFit gives a terminal the completed agents' answers whole if there is room, or else a line for the first few.
func (c console) answersThatFit(swarm *client.Swarm, room int) string {
	completed := slices.DeleteFunc(slices.Clone(swarm.Agents), hasFailed)
	if len(completed) <= room && swarm.Omitted == 0 {
		if whole := sections(completed); c.linesOf(whole) <= room {
			return whole
		}
	}
	var lines []string
	for _, agent := range completed[:min(len(completed), max(room-1, 0))] {
		line := text.OneLine(agent.Item, 40) + ": " + text.OneLine(agent.Output, 400)
		lines = append(lines, ansi.Truncate(line, c.width(), "…"))
	}
	return strings.Join(append(lines, fmt.Sprintf("… for all %s, whole: skep wait %s | less",
		text.Plural(swarm.Summary.Completed, "answer"), swarm.SwarmID)), "\n")
}

// linesOf is how many lines of the terminal a text takes.
func (c console) linesOf(s string) (count int) {
	for line := range strings.Lines(s) {
		count += max(ansi.StringWidth(line)-1, 0)/c.width() + 1
	}
	return count
}

// failureLines gives each cause once, and then the agents that it struck.
func (c console) failureLines(swarm *client.Swarm) (lines []string) {
	groups, width := groupFailures(swarm.Agents), c.width()
	unlisted := swarm.Summary.Failed + swarm.Summary.Aborted
	for _, group := range groups {
		unlisted -= len(group.agents)
	}
	atLeast := ""
	if unlisted > 0 {
		atLeast = "at least "
	}
	for _, group := range groups[:min(len(groups), shownCauses)] {
		var names []string
		for _, agent := range group.agents {
			names = append(names, fmt.Sprintf("%s (%s)", agent.AgentID, text.OneLine(agent.Item, 20)))
		}
		cause := group.cause
		if room := 2*width - 4; len([]rune(cause)) > room { // The end of an error says the way out.
			cause = text.Head(cause, room*2/3) + "…" + text.Tail(cause, room/3)
		}
		lines = append(lines, "✗ "+cause,
			ansi.Truncate(fmt.Sprintf("  %s%s: %s", atLeast, text.Plural(len(names), "agent"), text.Some(names, 3)), width, "…"))
	}
	if unlisted > 0 {
		lines = append(lines, fmt.Sprintf("✗ %d in all did not complete, for these causes or others: skep status %s --failed",
			swarm.Summary.Failed+swarm.Summary.Aborted, swarm.SwarmID))
	} else if len(groups) > shownCauses {
		lines = append(lines, fmt.Sprintf("✗ and %s: skep status %s --failed",
			text.Plural(len(groups)-shownCauses, "other cause"), swarm.SwarmID))
	}
	return lines
}

// nextSteps says what a person can do with a swarm that has ended, beyond resuming it.
func nextSteps(swarm *client.Swarm, isEphemeral bool) (lines []string) {
	if swarm.Remaining > 0 {
		rest := text.Plural(swarm.Remaining, "item")
		if swarm.Projection != nil {
			rest = swarm.Projection.String()
		}
		lines = append(lines, fmt.Sprintf("That was a pilot. It leaves %s.", rest))
	}
	if isEphemeral {
		return lines
	}
	if swarm.Remaining > 0 && swarm.Summary.Completed > 0 {
		lines = append(lines, fmt.Sprintf("To run them: skep resume %s --all", swarm.SwarmID))
	}
	if slices.ContainsFunc(swarm.Agents, func(agent client.SwarmAgent) bool {
		return agent.Branch != "" && agent.Status == client.Completed && agent.Review != skeptype.Merged
	}) {
		lines = append(lines, fmt.Sprintf("To look, and then land it: skep review %s, skep merge %[1]s", swarm.SwarmID))
	}
	return lines
}
