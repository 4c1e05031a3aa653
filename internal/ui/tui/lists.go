package tui

import (
	"cmp"
	"context"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

func taskList() screen {
	return &list[client.Task]{
		title: "Tasks", keys: "enter output · s stop", empty: "This session has started no tasks.",
		items: func(m *model) ([]client.Task, bool) { return m.Tasks, true },
		row: func(_ *model, task client.Task, width int) string {
			style := map[client.Status]lipgloss.Style{client.Running: accent, client.Completed: good,
				client.Failed: bad}[task.Status]
			return spread(style.Render(cell(string(task.Status), 10))+text.OneLine(
				strings.TrimSuffix(task.Name+": "+task.Error, ": "), 200), faint.Render(string(task.TaskID)+" "), width)
		},
		act: func(m *model, key string, task client.Task) tea.Cmd {
			switch key {
			case "enter":
				return m.push(outputPage(task))
			case "s":
				return m.stop(task.TaskID)
			}
			return nil
		},
	}
}

func outputPage(task client.Task) screen {
	var lines []string
	read := func(m *model) reader {
		return func(ctx context.Context) (func(), error) {
			output, err := m.backend.TaskOutput(ctx, task.TaskID)
			if output.Stderr != "" {
				output.Stdout += "\n── stderr ──\n" + output.Stderr
			}
			next := slices.Collect(strings.Lines(output.Stdout))
			return func() { lines, task = next, output.Task }, err
		}
	}
	hasPrintedMore := func(m *model) bool {
		return slices.ContainsFunc(m.Tasks, func(now client.Task) bool {
			return now.TaskID == task.TaskID && now.StdoutBytes+now.StderrBytes > task.StdoutBytes+task.StderrBytes
		})
	}
	return &page{
		title: task.Name, source: source{read: read, isStale: hasPrintedMore},
		content: func(m *model) blocks {
			return blocks{
				len(lines), func(i int) []string { return wrap(text.ClipMiddle(lines[i], unfoldedChars), m.width) },
			}
		},
	}
}

func conversationPage(backend Backend, agent client.Agent) screen {
	own := &ownFeed{feed: subscribe(backend, agent.AgentID, skeptype.TopicConversation, skeptype.TopicAgents)}
	return &page{
		title: string(agent.AgentID) + ": " + agent.Description, source: source{own: own},
		content: func(m *model) blocks {
			if len(own.Agents) > 0 {
				agent = own.Agents[0]
			}
			messages := own.Conversation.Messages
			return blocks{len(messages) + 1, func(i int) []string {
				if i < len(messages) {
					return m.theme.message(messages, i, m.width)
				}
				look := lookOf(agent, m.now)
				doing := cmp.Or(agent.Error, agent.WaitingFor, agent.Action)
				return []string{look.style.Render(look.label) + " " + faint.Render(text.OneLine(doing, m.width))}
			}}
		},
	}
}
