package details

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/task"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func (p *page) addAgent(ctx context.Context, agent skeptype.Agent) error {
	id := agent.AgentID
	p.add("**%s** · %s agent · %s", agent.Status, text.Code(string(agent.Type)), spent(agent.Usage))
	approvalsErr := p.addActivity(ctx, id, agent.Wait, agent.Action)
	p.addText("Error", agent.Error)
	p.addWarnings(agent.Warning)
	if agent.ResumeHint != "" {
		p.addCommand("To go on", "resume", string(id))
	}
	p.addText("Answer", agent.Output)
	p.addFact("Branch:", agent.Branch)
	entry, _, _ := subagent.Find(p.Home, id) // Damage is the agent's error already.
	prompt, promptErr := store.Of(p.Home, id).LoadText(entry.Agent.Prompt)
	p.addText("Prompt", prompt)
	p.addCommand("Its whole conversation", "log", string(id))
	return cmp.Or(approvalsErr, promptErr)
}

func (p *page) addSession(ctx context.Context, report skeptype.Session) error {
	id := report.SessionID
	p.add("**%s** · %s · %s", report.Status, text.Code(cmp.Or(report.Model, "no model")), spent(report.Usage))
	progress, _ := runs.ProgressFile(p.Home, id).Read()
	if report.Status == skeptype.Idle {
		progress.Action = ""
	}
	err := p.addActivity(ctx, id, report.Wait, progress.Action)
	p.addText("Damage", report.Damage)
	p.addGoal(report.Goal)
	if last := report.LastTurn; last != nil {
		p.add("Its last turn: **%s**", last.Status)
		p.addText("Error", last.Error)
		if last.Status != skeptype.Completed {
			p.addCommand("To go on", "resume", string(id))
		}
		p.addText("Answer", last.Output)
	}
	children := slices.Concat(report.Pipelines, report.Swarms, report.Agents)
	var links []string
	for _, child := range children[:min(len(children), mostInSection)] {
		links = append(links, p.link(child))
	}
	if len(links) > 0 {
		p.add("It has started %s%s.", strings.Join(links, ", "), andMore(len(children)-len(links)))
	}
	p.addFact("Directory:", report.Cwd)
	if id == wire.Root(id) {
		p.addCommand("Its whole conversation", "log", string(id))
	}
	return err
}

func (p *page) addGoal(goal *skeptype.Goal) {
	if goal == nil {
		return
	}
	p.add("Its goal is **%s**, after %s.", goal.Status, text.Plural(goal.Turns, "turn"))
	p.addText("Goal", goal.Text)
	p.addText("Checked with", goal.Verify)
	if goal.LastCheck != nil {
		p.addText("The last check", cmp.Or(goal.LastCheck.Output, "It passed."))
	}
}

// addActivity says what a conversation is doing or waiting for.
func (p *page) addActivity(ctx context.Context, id skeptype.ID, wait skeptype.Wait, action string) error {
	asks, err := p.addApprovals(ctx, id)
	switch {
	case asks:
	case wait.Text != "":
		p.addFact("Waiting for", wait.String())
	default:
		p.addFact("Now:", action)
	}
	return err
}

func (p *page) addTask(report skeptype.Task) error {
	p.add("**%s**", report.Status)
	p.addText("Command", report.Command)
	p.addText("Error", report.Error)
	last, err := task.Snapshot(p.Home, report.TaskID)
	p.addText("Its last lines", last.Stdout)
	p.addText("Its last lines on standard error", last.Stderr)
	p.addCommand("All its output", "task output", string(report.TaskID))
	return err
}
