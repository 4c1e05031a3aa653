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
	"github.com/skep/skep/skeptype"
)

const silentAfter = 3 * time.Minute

// agentLook is how an agent looks. The lower its rank, the sooner a short panel shows it.
type agentLook struct {
	label string
	style lipgloss.Style
	rank  int
}

// ordinaryRank is the first of an agent that needs nobody.
const ordinaryRank = 3

func lookOf(agent client.Agent, now time.Time) agentLook {
	switch {
	case agent.WaitCause == skeptype.WaitApproval:
		return agentLook{"? needs approval", asking.Bold(true), 0}
	case agent.Status == client.Running && !agent.ActiveAt.IsZero() && now.Sub(agent.ActiveAt) >= silentAfter:
		return agentLook{"! silent " + formatDuration(now.Sub(agent.ActiveAt)), bad.Bold(true), 1}
	case agent.Status == client.Failed, agent.Status == client.TimedOut:
		return agentLook{"✗ " + string(agent.Status), bad, 2}
	case agent.WaitCause == skeptype.WaitRateLimit:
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
		figures = fmt.Sprintf("%7s%7s ", formatDuration(time.Duration(agent.DurationMS)*time.Millisecond),
			formatTokens(agent.TokensUsed))
	}
	look := lookOf(agent.Agent, now)
	waiting := cmp.Or(agent.Wait.Call, agent.Wait.Text)
	return look.style.Render(pad(look.label, stateWidth)) + cell(agent.Item, itemWidth-1) + " " +
		faint.Render(cell(cmp.Or(agent.Error, agent.Output, waiting, agent.Action),
			width-stateWidth-itemWidth-figuresWidth)+figures)
}

// timeLeft goes by the agents that have completed: how long they took, and how many run at once.
func timeLeft(swarm client.Swarm) (left time.Duration, known bool) {
	if swarm.Omitted > 0 { // Those that are listed are no fair sample, and the projection goes by all.
		left = time.Duration(cmp.Or(swarm.Projection, &skeptype.Projection{}).DurationMS.Likely) * time.Millisecond
		return left, swarm.Running > 0 && left >= time.Second
	}
	var done, spent, running, unfinished int64
	for _, agent := range swarm.Agents {
		if agent.Status == client.Completed {
			done += agent.DurationMS
		} else if !agent.Status.Ended() {
			unfinished++
			if agent.Status != client.Queued {
				running, spent = running+1, spent+agent.DurationMS
			}
		}
	}
	average := done / int64(max(swarm.Summary.Completed, 1))
	left = time.Duration((average*unfinished-spent)/max(running, 1)) * time.Millisecond
	return left, running > 0 && left >= time.Second // Agents that have outlasted the average could take any time.
}

func swarmHeader(swarm client.Swarm, width int) []string {
	count, agents := swarm.Summary, len(swarm.Agents)+swarm.Omitted
	running, toApprove := countAtWork(swarm.Agents)
	facts := formatProgress(count, running, toApprove, agents) + " · " + formatDuration(time.Duration(swarm.DurationMS)*time.Millisecond)
	if left, known := timeLeft(swarm); known {
		facts += " · about " + formatDuration(left) + " left"
	}
	return []string{" " + progressBar(count, agents, min(max(width-ansi.StringWidth(facts)-3, 4), width/3)) + " " + facts}
}

// countAtWork counts the agents that wait for a person apart from those that need nobody.
func countAtWork(agents []client.SwarmAgent) (running, toApprove int) {
	for _, agent := range agents {
		if agent.WaitCause == skeptype.WaitApproval {
			toApprove++
		} else if agent.Status == client.Running || agent.Status == client.Waiting {
			running++
		}
	}
	return running, toApprove
}

func formatProgress(count skeptype.Summary, running, toApprove, agents int) string {
	facts := fmt.Sprintf("%d/%d", count.Completed+count.Failed+count.Aborted, agents)
	for _, fact := range []struct {
		count int
		label string
		style lipgloss.Style
	}{{toApprove, "to approve", asking}, {count.Failed, "failed", bad}, {running, "running", accent}, {count.Aborted, "aborted", plain}} {
		if fact.count > 0 {
			facts += " · " + fact.style.Render(fmt.Sprint(fact.count, " ", fact.label))
		}
	}
	return facts
}

func progressBar(count skeptype.Summary, agents, width int) string {
	ended := count.Completed + count.Failed + count.Aborted
	done, over := width*count.Completed/max(agents, 1), width*ended/max(agents, 1)
	return good.Render(strings.Repeat("█", done)) + bad.Render(strings.Repeat("▓", over-done)) +
		faint.Render(strings.Repeat("░", width-over))
}

// omissionLine says so if only some of a swarm's agents are listed, and names the command that lists all.
func omissionLine(swarm *client.Swarm, command string) []string {
	if swarm == nil || swarm.Omitted == 0 {
		return nil
	}
	return []string{faint.Render(fmt.Sprintf(` %d of %d agents are here. "skep %s %s" has all.`, len(swarm.Agents),
		swarm.Total(), command, swarm.SwarmID))}
}

// urgentFirst puts first the agents that need a person. The others keep their order, so that rows do not jump about.
func urgentFirst(agents []client.SwarmAgent, now time.Time) []client.SwarmAgent {
	var ranked [ordinaryRank + 1][]client.SwarmAgent
	for _, agent := range agents {
		rank := min(lookOf(agent.Agent, now).rank, ordinaryRank)
		ranked[rank] = append(ranked[rank], agent)
	}
	return slices.Concat(ranked[:]...)
}

// swarmPanel sits under the chat. If not all agents fit, it has those that most need a look.
func swarmPanel(swarm client.Swarm, now time.Time, width, most int) []string {
	lines := append([]string{spread(bold.Render(" Swarm: "+text.OneLine(swarm.Description, 200)),
		faint.Render("tab: all agents "), width)}, swarmHeader(swarm, width)...)
	var ranked [6][]int
	for i := range swarm.Agents {
		rank := lookOf(swarm.Agents[i].Agent, now).rank
		if len(swarm.Agents) <= most-len(lines) {
			rank = min(rank, ordinaryRank)
		}
		ranked[rank] = append(ranked[rank], i)
	}
	order := slices.Concat(ranked[:]...)
	for _, i := range order[:max(min(len(order), most-len(lines)), 0)] {
		lines = append(lines, " "+agentRow(swarm.Agents[i], now, width-1))
	}
	return lines
}

// showAgents lists those of the newest swarm and then the session's other agents, or with an id those of that swarm.
func (m *model) showAgents(id string) tea.Cmd {
	agents := &list[client.SwarmAgent]{
		title: "Agents", keys: "enter open · s stop · r resume the failed",
		empty: "This session has started no agents.",
		idOf:  func(agent client.SwarmAgent) client.ID { return agent.AgentID },
		row:   func(m *model, agent client.SwarmAgent, width int) string { return agentRow(agent, m.now, width) },
	}
	shown := &m.Snapshot
	if id != "" {
		agents.own = &ownFeed{feed: subscribe(m.backend, client.ID(id), skeptype.TopicAgents)}
		agents.read, shown = requireSwarm(client.ID(id)), &agents.own.Snapshot
	}
	agents.items = func(m *model) ([]client.SwarmAgent, bool) {
		if id != "" && shown.Swarm == nil {
			return nil, false
		}
		return urgentFirst(agentsOf(*shown), m.now), true
	}
	agents.header = func(m *model) []string {
		if shown.Swarm == nil {
			return countAgents(agentsOf(*shown))
		}
		agents.title = "Swarm: " + shown.Swarm.Description
		return append(swarmHeader(*shown.Swarm, m.width), omissionLine(shown.Swarm, "status")...)
	}
	agents.act = func(m *model, key string, agent client.SwarmAgent) tea.Cmd {
		switch key {
		case "enter":
			return m.push(conversationPage(m.backend, agent.Agent))
		case "s":
			return m.stop(agent.AgentID)
		case "r":
			return m.resume(resumable(shown.Swarm, agentsOf(*shown)))
		}
		return nil
	}
	return m.push(agents)
}

// countAgents heads a list of those that belong to no swarm.
func countAgents(agents []client.SwarmAgent) []string {
	if len(agents) == 0 {
		return nil
	}
	var count skeptype.Summary
	for _, agent := range agents {
		switch agent.Status {
		case client.Completed:
			count.Completed++
		case client.Failed, client.TimedOut:
			count.Failed++
		case client.Aborted:
			count.Aborted++
		}
	}
	running, toApprove := countAtWork(agents)
	return []string{" " + formatProgress(count, running, toApprove, len(agents))}
}

// requireSwarm says so if an id names no swarm, where a subscription would wait for one in silence.
func requireSwarm(id client.ID) func(*model) reader {
	return func(m *model) reader {
		return func(ctx context.Context) (func(), error) {
			found, err := m.backend.Status(ctx, id)
			if err == nil && found.Swarm == nil {
				err = fmt.Errorf("%s is no swarm", id)
			}
			return func() {}, err
		}
	}
}

func agentsOf(state skeptype.Snapshot) (all []client.SwarmAgent) {
	if state.Swarm != nil {
		all = slices.Clip(state.Swarm.Agents)
	}
	for _, agent := range state.Agents {
		all = append(all, client.SwarmAgent{Agent: agent, Item: agent.Description})
	}
	return all
}

// resumable lists what to resume. It prefers the swarm, once that has ended, since its agents would all run at once.
func resumable(swarm *client.Swarm, agents []client.SwarmAgent) (ids []client.ID) {
	if swarm != nil && wire.IsUnsuccessful(swarm.Status) {
		return []client.ID{swarm.SwarmID}
	}
	for _, agent := range agents {
		if wire.IsUnsuccessful(agent.Status) {
			ids = append(ids, agent.AgentID)
		}
	}
	return ids
}
