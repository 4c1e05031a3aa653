package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

const verdictKeys = "a accept · r reject · c send back"

// reviewList is a swarm's agents that have a branch.
type reviewList struct {
	*list[client.SwarmAgent]
	// listed keeps the row of an agent that is sent back, which has no branch to report while it runs.
	listed map[client.ID]bool
}

// showReview opens the review of the newest swarm, or of the one with an id.
func (m *model) showReview(id string) tea.Cmd {
	if id == "" && m.Swarm == nil {
		m.fail(errors.New("this session has no swarm: /review ID opens another's"))
		return nil
	} else if id == "" {
		id = string(m.Swarm.SwarmID)
	}
	own := &ownFeed{feed: subscribe(m.backend, client.ID(id), skeptype.TopicAgents)}
	review := reviewList{listed: map[client.ID]bool{}, list: &list[client.SwarmAgent]{
		title: "Review: " + id, keys: "enter diff · " + verdictKeys, row: reviewRow,
		empty:  "No agent has a branch: the swarm has changed nothing so far, or has no worktrees.",
		source: source{own: own, read: requireSwarm(client.ID(id))},
	}}
	review.items = func(*model) ([]client.SwarmAgent, bool) { return review.rows(own.Swarm), own.Swarm != nil }
	review.header = func(*model) []string {
		return append([]string{" " + countVerdicts(review.rows(own.Swarm))}, omissionLine(own.Swarm, "diff")...)
	}
	review.act = func(m *model, key string, agent client.SwarmAgent) tea.Cmd {
		if key == "enter" {
			return m.push(review.diffPage(agent))
		}
		return m.judge(key, agent, func() tea.Cmd {
			review.chosen++
			return nil
		})
	}
	return m.push(review)
}

func (r reviewList) rows(swarm *client.Swarm) (rows []client.SwarmAgent) {
	if swarm == nil {
		return nil
	}
	for _, agent := range swarm.Agents {
		if agent.Branch != "" || r.listed[agent.AgentID] {
			rows, r.listed[agent.AgentID] = append(rows, agent), true
		}
	}
	return rows
}

func verdictOf(agent client.SwarmAgent) (string, lipgloss.Style) {
	switch {
	case agent.Review == skeptype.Rejected:
		return "✗ rejected", bad
	case agent.Review != "":
		return "✓ " + string(agent.Review), good
	case !agent.Status.Ended():
		return "↻ sent back", accent
	case agent.Status != client.Completed:
		return "! " + string(agent.Status), warning
	}
	return "· to review", plain
}

func countVerdicts(agents []client.SwarmAgent) string {
	counts := map[string]int{}
	var labels []string
	for _, agent := range agents {
		label, _ := verdictOf(agent)
		_, label, _ = strings.Cut(label, " ")
		labels, counts[label] = append(labels, label), counts[label]+1
	}
	slices.Sort(labels)
	var parts []string
	for _, label := range slices.Compact(labels) {
		parts = append(parts, fmt.Sprint(counts[label], " ", label))
	}
	return faint.Render(strings.Join(parts, " · "))
}

var diffstatWords = strings.NewReplacer(" changed", "", " insertions(+)", "+", " insertion(+)", "+", " deletions(-)", "−",
	" deletion(-)", "−")

func reviewRow(_ *model, agent client.SwarmAgent, width int) string {
	const verdictWidth, statWidth = 12, 20
	label, style := verdictOf(agent)
	itemWidth := min((width-verdictWidth-statWidth)/3, 40)
	return style.Render(pad(label, verdictWidth)) + cell(agent.Item, itemWidth-1) + " " +
		faint.Render(cell(diffstatWords.Replace(agent.Diffstat), statWidth-1)+" "+
			cell(cmp.Or(agent.Error, agent.Output, agent.Action), width-verdictWidth-itemWidth-statWidth))
}

// judge carries out a key's verdict on an agent's work, and then moves on. It ignores any other key.
func (m *model) judge(key string, agent client.SwarmAgent, moveOn func() tea.Cmd) tea.Cmd {
	if verdict := map[string]skeptype.Verdict{"a": skeptype.Accepted, "r": skeptype.Rejected}[key]; verdict != "" {
		judged := m.act(func(ctx context.Context) error {
			return m.backend.Review(ctx, agent.AgentID, verdict)
		}, func(error) {})
		return tea.Batch(judged, moveOn())
	}
	if key != "c" {
		return nil
	}
	sendBack := func(comment string) tea.Cmd {
		if comment == "" {
			m.fail(errors.New("nothing was sent back, since there was no comment"))
			return nil
		}
		sent := m.act(func(ctx context.Context) error {
			_, err := m.backend.Resume(ctx, client.ResumeRequest{ID: agent.AgentID, Instruction: comment})
			return err
		}, m.noticeOnSuccess(fmt.Sprintf("Sent back to %s.", agent.AgentID)))
		return tea.Batch(sent, moveOn())
	}
	m.dialog = &dialog{
		title: "Send back: " + agent.Item, writing: true,
		choices: []choice{{key: "c", label: "its agent goes on, with your comment", asks: "Comment", pick: sendBack}},
	}
	return nil
}

// diffPage shows an agent's answer and its diff. A verdict opens the next one.
func (r reviewList) diffPage(agent client.SwarmAgent) screen {
	lines := []string{"Reading…"}
	read := func(m *model) reader {
		return func(ctx context.Context) (func(), error) {
			diffs, err := m.backend.Diff(ctx, agent.AgentID)
			return func() {
				lines = []string{"It has changed nothing."}
				if len(diffs) > 0 {
					lines = slices.Collect(strings.Lines(cmp.Or(diffs[0].Patch, diffs[0].Note)))
				}
			}, err
		}
	}
	shown := &page{
		title: fmt.Sprintf("%s: %s", agent.AgentID, agent.Item), keys: verdictKeys, source: source{read: read},
		scroller: document(),
	}
	shown.content = func(m *model) blocks {
		return blocks{len(lines) + 1, func(i int) []string {
			if i == 0 {
				return append(paint(faint, "", wrap(text.ClipMiddle(cmp.Or(agent.Error, agent.Output), 600), m.width)), "")
			}
			return patchLine(lines[i-1], m.width)
		}}
	}
	shown.act = func(m *model, key string) tea.Cmd {
		return m.judge(key, agent, func() tea.Cmd {
			m.pop()
			rows, _ := r.items(m)
			r.chosen++
			if r.chosen < len(rows) {
				return m.push(r.diffPage(rows[r.chosen]))
			}
			return nil
		})
	}
	return shown
}
