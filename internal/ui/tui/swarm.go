package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

const silentAfter = 3 * time.Minute

// agentLook is how an agent looks. The lower its rank, the sooner a short panel shows it.
type agentLook struct {
	label string
	style lipgloss.Style
	rank  int
}

func lookOf(agent client.Agent, now time.Time) agentLook {
	switch {
	case agent.WaitCause == wire.WaitApproval:
		return agentLook{"? needs approval", asking.Bold(true), 0}
	case agent.Status == client.Running && !agent.ActiveAt.IsZero() && now.Sub(agent.ActiveAt) >= silentAfter:
		return agentLook{"! silent " + formatDuration(now.Sub(agent.ActiveAt)), bad.Bold(true), 1}
	case agent.Status == client.Failed, agent.Status == client.TimedOut:
		return agentLook{"✗ " + string(agent.Status), bad, 2}
	case agent.WaitCause == wire.WaitRateLimit:
		return agentLook{"◔ rate limited", warning, 3}
	case agent.Status == client.Waiting:
		return agentLook{"◌ waiting", warning, 3}
	case agent.Status == client.Running:
		return agentLook{spinner(now) + " busy", accent, 3}
	case agent.Status == client.Completed:
		return agentLook{"✓ completed", good, 4}
	case agent.Status == client.Aborted:
		return agentLook{"■ aborted", faint, 4}
	}
	return agentLook{"· queued", faint, 5}
}

func agentRow(agent client.SwarmAgent, now time.Time, width int) string {
	const stateWidth, figuresWidth = 17, 15
	itemWidth := min((width-stateWidth-figuresWidth)*2/5, 40)
	figures := ""
	if agent.Status != client.Queued {
		figures = fmt.Sprintf("%7s%7s ", formatDuration(time.Duration(agent.DurationMS)*time.Millisecond), formatTokens(agent.TokensUsed))
	}
	look := lookOf(agent.Agent, now)
	waiting, _, _ := strings.Cut(agent.WaitingFor, ", since ")
	if _, call, named := strings.Cut(waiting, " ("); named && agent.WaitCause == wire.WaitApproval {
		waiting = strings.TrimSuffix(call, ")")
	}
	return look.style.Render(pad(look.label, stateWidth)) + cell(agent.Item, itemWidth-1) + " " +
		faint.Render(cell(cmp.Or(agent.Error, agent.Output, waiting, agent.Action), width-stateWidth-itemWidth-figuresWidth)+figures)
}

// timeLeft goes by the agents that have completed: how long they took, and how many run at once.
func timeLeft(swarm client.Swarm) (left time.Duration, known bool) {
	var done, spent, running, unfinished int64
	for _, agent := range swarm.Agents {
		if agent.Status == client.Completed {
			done += agent.DurationMS
		} else if !wire.Ended(agent.Status) {
			unfinished++
			if agent.Status != client.Queued {
				running, spent = running+1, spent+agent.DurationMS
			}
		}
	}
	left = time.Duration((done/int64(max(swarm.Summary.Completed, 1))*unfinished-spent)/max(running, 1)) * time.Millisecond
	return left, running > 0 && left >= time.Second // those that have outlasted the average could take any time
}

func swarmHeader(swarm client.Swarm, width int) []string {
	count, total := swarm.Summary, max(len(swarm.Agents), 1)
	ended, running := count.Completed+count.Failed+count.Aborted, 0
	for _, agent := range swarm.Agents {
		if agent.Status == client.Running || agent.Status == client.Waiting {
			running++
		}
	}
	facts := fmt.Sprintf("%d/%d", ended, len(swarm.Agents))
	for _, fact := range []struct {
		count int
		label string
		style lipgloss.Style
	}{{running, "running", accent}, {count.Failed, "failed", bad}, {count.Aborted, "aborted", plain}} {
		if fact.count > 0 {
			facts += " · " + fact.style.Render(fmt.Sprint(fact.count, " ", fact.label))
		}
	}
	facts += " · " + formatDuration(time.Duration(swarm.DurationMS)*time.Millisecond)
	if left, known := timeLeft(swarm); known {
		facts += " · about " + formatDuration(left) + " left"
	}
	bar := min(max(width-ansi.StringWidth(facts)-3, 4), width/3)
	done, over := bar*count.Completed/total, bar*ended/total
	return []string{" " + good.Render(strings.Repeat("█", done)) + bad.Render(strings.Repeat("▓", over-done)) + faint.Render(strings.Repeat("░", bar-over)) + " " + facts}
}

// swarmPanel sits under the chat. If not all agents fit, it has those that most need a look.
func swarmPanel(swarm client.Swarm, now time.Time, width, most int) []string {
	lines := append([]string{spread(bold.Render(" Swarm: "+text.OneLine(swarm.Description, 200)), faint.Render("tab: all agents "), width)}, swarmHeader(swarm, width)...)
	var ranked [6][]int
	for i := range swarm.Agents {
		rank := 0
		if len(swarm.Agents) > most-len(lines) {
			rank = lookOf(swarm.Agents[i].Agent, now).rank
		}
		ranked[rank] = append(ranked[rank], i)
	}
	order := slices.Concat(ranked[:]...)
	for _, i := range order[:max(min(len(order), most-len(lines)), 0)] {
		lines = append(lines, " "+agentRow(swarm.Agents[i], now, width-1))
	}
	return lines
}

// showAgents lists those of a swarm, by default the newest, and then the session's other agents.
func (m *model) showAgents(id string) tea.Cmd {
	var swarm *client.Swarm
	agents := &list[client.SwarmAgent]{title: "Agents", keys: "enter open · s stop · r resume the failed", empty: "This session has started no agents."}
	if id == "" && m.swarm != nil {
		agents.items = m.swarm.Agents
	}
	agents.read = func(m *model) func(context.Context) ([]client.SwarmAgent, error) {
		newest, others := m.swarm, m.session.Agents
		return func(ctx context.Context) ([]client.SwarmAgent, error) {
			if id == "" {
				return readAgents(ctx, m.backend, newest, others)
			}
			found, err := m.backend.Status(ctx, client.ID(id))
			if err != nil || found.Swarm == nil {
				return nil, cmp.Or(err, fmt.Errorf("%s is no swarm", id))
			}
			return found.Swarm.Agents, nil
		}
	}
	agents.header = func(m *model) []string {
		swarm = nil
		if id != "" || m.swarm == nil {
			return nil
		}
		swarm, agents.title = m.swarm, "Swarm: "+m.swarm.Description
		return swarmHeader(*swarm, m.width)
	}
	agents.row = func(m *model, agent client.SwarmAgent, width int) string { return agentRow(agent, m.now, width) }
	agents.act = func(m *model, key string, agent client.SwarmAgent) tea.Cmd {
		switch key {
		case "enter":
			return m.push(conversationPage(agent.Agent))
		case "s":
			return m.stop(agent.AgentID)
		case "r":
			return m.resume(resumable(swarm, agents.items))
		}
		return nil
	}
	return m.push(agents)
}

func readAgents(ctx context.Context, backend Backend, swarm *client.Swarm, others []client.ID) (all []client.SwarmAgent, err error) {
	if swarm != nil {
		all = slices.Clip(swarm.Agents)
	}
	for _, id := range slices.SortedFunc(slices.Values(others), byAge) {
		found, err := backend.Status(ctx, id)
		if err != nil {
			return nil, err
		}
		all = append(all, client.SwarmAgent{Agent: *found.Agent, Item: found.Agent.Description})
	}
	return all, nil
}

// resumable prefers the swarm, once it has ended, since that keeps to its concurrency.
func resumable(swarm *client.Swarm, agents []client.SwarmAgent) (ids []client.ID) {
	if swarm != nil && wire.Ended(swarm.Status) && swarm.Status != client.Completed {
		return []client.ID{swarm.SwarmID}
	}
	for _, agent := range agents {
		if wire.Ended(agent.Status) && agent.Status != client.Completed {
			ids = append(ids, agent.AgentID)
		}
	}
	return ids
}
