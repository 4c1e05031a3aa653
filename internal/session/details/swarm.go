package details

import (
	"cmp"
	"context"
	"fmt"
	"net/url"

	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// mostInSection is how many agents a page names under one heading.
const mostInSection = 20

// section is a heading of a swarm's page. They are in the order in which an operator needs them.
type section int

const (
	failed section = iota
	asking
	heldUp
	running
	aborted
	completed
	unstarted
)

var headings = [unstarted]string{"Failed", "Waiting for approval", "Waiting", "Running", "Aborted", "Completed"}

func sectionOf(agent skeptype.SwarmAgent) section {
	switch status := agent.Status; {
	case status == skeptype.Failed, status == skeptype.TimedOut:
		return failed
	case status == skeptype.Waiting && agent.WaitCause == skeptype.WaitApproval:
		return asking
	case status == skeptype.Waiting:
		return heldUp
	case status == skeptype.Running:
		return running
	case status == skeptype.Completed:
		return completed
	case status == skeptype.Aborted && agent.Started:
		return aborted
	}
	return unstarted
}

// addSwarm has no table, since the UI gives it under 500 pixels.
func (p *page) addSwarm(report skeptype.Swarm) {
	id := string(report.SwarmID)
	p.add("**%s** · %s · %s", report.Status, counts(report), spent(report.Usage))
	p.addFact("Error:", report.Error)
	if report.Waiting == 0 { // Otherwise its agents say it.
		p.addFact("Waiting for", report.WaitingFor)
	}
	p.addWarnings(report.Warnings...)
	if report.Remaining > 0 {
		p.addCommand("To run the "+text.Plural(report.Remaining, "item")+" that the pilot left out", "resume", id, "--all")
	} else if report.Status.Ended() && report.Status != skeptype.Completed {
		p.addCommand("To go on", "resume", id)
	}
	if left := report.Total() - p.addMembers(report, completed); left > 0 {
		p.addCommand("For the other "+text.Plural(left, "agent"), "status", id)
	}
}

// addMembers adds a swarm's sections up to the last that is wanted, and counts the agents that it has shown.
func (p *page) addMembers(report skeptype.Swarm, last section) (shown int) {
	var sections [unstarted + 1][]skeptype.SwarmAgent
	for _, agent := range report.Agents {
		sections[sectionOf(agent)] = append(sections[sectionOf(agent)], agent)
	}
	for i, heading := range headings[:last+1] {
		agents := sections[i][:min(len(sections[i]), mostInSection)]
		if len(agents) > 0 {
			p.add("**%s**", heading)
		}
		for _, agent := range agents {
			p.addMember(agent)
		}
		shown += len(agents)
	}
	if report.Summary.Failed > 0 {
		p.add("[List the failures that are left](%s?query=%s)", wire.WorkflowsPage(p.Home.Namespace()),
			url.PathEscape(subagent.FailuresQuery(report.SwarmID)))
	}
	return shown
}

func (p *page) addMember(agent skeptype.SwarmAgent) {
	line := p.link(agent.AgentID) + " " + text.Code(text.OneLine(cmp.Or(agent.Item, agent.Description), 60))
	words := cmp.Or(agent.Error, agent.Wait.Call, agent.WaitingFor, agent.Action, text.OneLine(agent.Output, 120))
	if words != "" {
		line += "\n↳ " + text.Code(text.OneLine(words, 300))
	}
	p.add("%s", line)
}

func counts(report skeptype.Swarm) string {
	ended := report.Summary
	said := fmt.Sprintf("%d of %d completed, %d failed, %d aborted", ended.Completed, report.Total(), ended.Failed, ended.Aborted)
	if report.Running+report.Waiting+report.Queued > 0 {
		said += fmt.Sprintf(", %d running, %d waiting, %d queued", report.Running, report.Waiting, report.Queued)
	}
	return said
}

func (p *page) addPipeline(ctx context.Context, report skeptype.Pipeline) (err error) {
	id := string(report.PipelineID)
	p.add("**%s** · %s", report.Status, spent(report.Usage))
	p.addText("Error", report.Error)
	p.addFact("Waiting for", report.WaitingFor)
	p.addWarnings(report.Warnings...)
	for _, stage := range report.Stages {
		p.add("%s **%s**\n↳ %s", p.link(stage.SwarmID), stage.Status, counts(skeptype.Swarm{
			Summary: stage.Summary, Running: stage.Running, Waiting: stage.Waiting, Queued: stage.Queued,
		}))
		for _, failure := range stage.Failures[:min(len(stage.Failures), mostInSection)] {
			p.addFact("Item "+text.Code(text.OneLine(failure.Item, 60))+" failed:", failure.Error)
		}
		if stage.Summary.Failed+stage.Waiting > 0 && err == nil {
			var agents skeptype.Swarm
			agents, err = swarm.Overview(ctx, p.Client, stage.SwarmID, mostInSection)
			p.addMembers(agents, heldUp)
		}
	}
	if report.Status.Ended() && report.Status != skeptype.Completed {
		p.addCommand("To go on", "resume", id)
	}
	p.addText("Answer", report.Output)
	p.addCommand("More", "status", id)
	return err
}

func andMore(count int) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", count)
}
