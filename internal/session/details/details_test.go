package details

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/sessiontest"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func swarmPage(t *testing.T, report skeptype.Swarm) string {
	p := &page{Client: sessiontest.New(t).Runs}
	report.SwarmID = "s"
	p.addSwarm(report)
	return strings.Join(p.blocks, "\n\n")
}

func member(number int, status skeptype.Status) (agent skeptype.SwarmAgent) {
	agent.AgentID, agent.Status, agent.Item = wire.MemberID("s", number), status, fmt.Sprint("item", number)
	return agent
}

func TestASwarmsPageHasWhatNeedsAPersonFirst(t *testing.T) {
	agents := []skeptype.SwarmAgent{
		member(0, skeptype.Completed), member(1, skeptype.Running), member(2, skeptype.Waiting), member(3, skeptype.Waiting),
		member(4, skeptype.TimedOut), member(5, skeptype.Queued),
	}
	agents[1].Action, agents[4].Error = "bash: go test ./...", "out of time"
	agents[2].WaitCause, agents[2].WaitingFor = skeptype.WaitRateLimit, "a rate limit"
	agents[3].WaitCause, agents[3].Wait.Call = skeptype.WaitApproval, "bash: rm -rf build"
	shown := swarmPage(t, skeptype.Swarm{
		Status: skeptype.Running, Agents: agents, Summary: skeptype.Summary{Completed: 1, Failed: 1}, Running: 1, Waiting: 2, Queued: 1,
	})
	assert.Regexp(t, "(?s)1 of 6 completed, 1 failed, 0 aborted, 1 running, 2 waiting, 1 queued.*"+
		"Failed.*`out of time`.*Waiting for approval.*`bash: rm -rf build`.*Waiting.*`a rate limit`.*"+
		"Running.*`bash: go test ./...`.*Completed.*item0.*For the other 1 agent:\n`skep status s`", shown)
}

func TestManyFailuresHideNoApproval(t *testing.T) {
	report := skeptype.Swarm{Status: skeptype.Running, Summary: skeptype.Summary{Failed: 500}, Waiting: 1}
	for i := range 500 {
		report.Agents = append(report.Agents, member(i, skeptype.Failed))
	}
	asks := member(500, skeptype.Waiting)
	asks.WaitCause = skeptype.WaitApproval
	report.Agents = append(report.Agents, asks)
	assert.Regexp(t, "(?s)item19`.*Waiting for approval.*item500.*For the other 480 agents", swarmPage(t, report))
}

// askingPage is that of a session which waits for an approval.
func askingPage(t *testing.T, approval skeptype.Approval) string {
	s := sessiontest.New(t)
	s.Start(t, "s")
	approval.ApprovalID, approval.SessionID, approval.AgentID = "s.q1", "s", "s"
	require.NoError(t, session.ApprovalFile(s.Home, "s.q1").Write(session.Approval{Approval: approval, Call: 1}))
	return Markdown(t.Context(), s.Runs, "s", "")
}

func TestAnApprovalIsShownWholeOrNotOffered(t *testing.T) {
	diff := "--- a\n+++ a\n" + strings.Repeat("+a new line\n", 5000) + "-the last"
	shown := askingPage(t, skeptype.Approval{Kind: skeptype.AskCall, Detail: diff, Rule: "bash(echo 'a' *)"})
	assert.Contains(t, shown, "```\n"+diff+"\n```")
	assert.Contains(t, shown, `skep approve s.q1 --rule 'bash(echo '\''a'\'' *)'`)

	shown = askingPage(t, skeptype.Approval{Kind: skeptype.AskCall, Detail: strings.Repeat(diff, 4)})
	assert.Contains(t, shown, "`skep approvals s`")
	assert.NotContains(t, shown, "skep approve ")
}

func TestAQuestionOffersEachOfItsOptions(t *testing.T) {
	assert.Contains(t, askingPage(t, skeptype.Approval{Kind: skeptype.AskQuestion, Detail: "Which?", Options: []string{"red", "--blue"}}),
		"To answer `--blue`:\n`skep approve s.q1 2`")
}

func TestAPayloadIsShownWithItsLongTextsAndArguments(t *testing.T) {
	s := sessiontest.New(t)
	long := strings.Repeat(`a "quoted" $1 word `, 1000)
	saved, err := store.Of(s.Home, "s").SaveText(long)
	require.NoError(t, err)
	payload := []byte(text.JSON(wire.Delivery{Prompt: saved}, ""))
	var shown wire.Delivery
	require.NoError(t, json.Unmarshal(Expand(s.Home, "s.a1", payload), &shown))
	assert.Equal(t, wire.InlineText(long), shown.Prompt)
	for _, other := range []skeptype.ID{"other", "", "../store/s"} {
		assert.Equal(t, payload, Expand(s.Home, other, payload), other)
	}

	reply, err := conversation.Open(s.Home, "s").Append(conversation.Node{Reply: &model.Reply{Message: model.Message{
		Role: skeptype.RoleAssistant, Parts: []model.Part{{Call: &model.ToolCall{Name: "bash", Arguments: `{"command":"ls"}`}}},
	}}})
	require.NoError(t, err)
	request := text.JSON(wire.ToolRequest{Reply: reply, Call: wire.CallInfo{Tool: "bash"}}, "")
	assert.Equal(t, `{"arguments":{"command":"ls"},`+request[1:], string(Expand(s.Home, "s", []byte(request))))
}
