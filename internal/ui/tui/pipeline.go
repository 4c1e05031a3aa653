package tui

import (
	"cmp"
	"errors"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func stageRow(stage skeptype.Stage, width int) string {
	const nameWidth = 14
	count := stage.Summary
	facts := formatProgress(count, stage.Running+stage.Waiting, 0, stage.Total())
	if stage.Status == client.Queued {
		facts = faint.Render("waits for items")
	} else if stage.Total() == 0 {
		facts = faint.Render("no items")
	}
	return cell(stage.Name, nameWidth-1) + " " + progressBar(count, stage.Total(), width/4) + " " + facts
}

func pipelineHeader(p client.Pipeline, width int) string {
	facts := string(p.Status) + " · " + formatDuration(time.Duration(p.DurationMS)*time.Millisecond)
	if p.Error != "" {
		return " " + bad.Render(cell(facts+" · "+p.Error, width-1))
	}
	return " " + faint.Render(cell(facts, width-1))
}

// pipelinePanel sits under the chat. If not all stages fit, it starts at the first that has not ended.
func pipelinePanel(p client.Pipeline, width, most int) []string {
	lines := []string{
		spread(bold.Render(" Pipeline: "+text.OneLine(p.Description, 200)), faint.Render("tab: the stages "), width),
		pipelineHeader(p, width),
	}
	stages, room := p.Stages, max(most-len(lines), 0)
	for len(stages) > room && stages[0].Status.Ended() {
		stages = stages[1:]
	}
	for _, stage := range stages[:min(len(stages), room)] {
		lines = append(lines, " "+stageRow(stage, width-1))
	}
	return lines
}

// showStages lists those of the session's newest pipeline. Each opens as a swarm.
func (m *model) showStages() tea.Cmd {
	stages := &list[skeptype.Stage]{
		title: "Pipeline: " + m.Pipeline.Description, keys: "enter agents · s stop · r resume", empty: "It has been removed.",
		row: func(_ *model, stage skeptype.Stage, width int) string { return stageRow(stage, width) },
	}
	stages.items = func(m *model) ([]skeptype.Stage, bool) { return cmp.Or(m.Pipeline, &client.Pipeline{}).Stages, true }
	stages.header = func(m *model) []string {
		if m.Pipeline == nil {
			return nil
		}
		return []string{pipelineHeader(*m.Pipeline, m.width)}
	}
	stages.act = func(m *model, key string, stage skeptype.Stage) tea.Cmd {
		switch key {
		case "enter":
			return m.showAgents(string(stage.SwarmID))
		case "s":
			return m.stop(wire.Parent(stage.SwarmID))
		case "r":
			return m.resume([]client.ID{wire.Parent(stage.SwarmID)})
		}
		return nil
	}
	return m.push(stages)
}

func (m *model) stagesCommand(string) tea.Cmd {
	if m.Pipeline == nil {
		m.fail(errors.New("this session has no pipeline: ask for one, or see skep pipeline --help"))
		return nil
	}
	return m.showStages()
}
