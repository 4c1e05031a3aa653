package wire

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/skep/skep/internal/standin/property"
	"github.com/skep/skep/skeptype"
)

func TestAMembersIDLeadsBackToItsSwarmAndSession(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		root := skeptype.ID(rapid.StringMatching(`[A-Za-z0-9][A-Za-z0-9_-]{0,63}`).Draw(t, "root"))
		swarm := ChildID(root, KindSwarm, rapid.IntRange(1, 1<<40).Draw(t, "call"))
		index := rapid.IntRange(0, 100_000).Draw(t, "index")
		id := MemberID(swarm, index)
		gotSwarm, gotIndex, ok := Member(id)
		require.True(t, ok && WellFormed(id) && Within(id, root))
		assert.Equal(t, swarm, gotSwarm)
		assert.Equal(t, index, gotIndex)
		assert.Equal(t, root, Root(id))
	})
}

func TestAnIDCannotBeAPath(t *testing.T) {
	for _, id := range []skeptype.ID{"", "..", ".stops", "a/b", "a..b", "a./b", "a.b\n"} {
		assert.False(t, WellFormed(id), id)
	}
}

func TestAHashTellsWhereItsPartsEnd(t *testing.T) {
	assert.NotEqual(t, HashOf("ab", "c"), HashOf("a", "bc"))
	assert.Equal(t, HashOf("abc"), HashOfStream(strings.NewReader("abc"), 3))
}

func TestAPoolNeverAllowsMoreThanItsCeiling(t *testing.T) {
	asked := Policy{Mode: skeptype.ModeYolo, Allow: []skeptype.Rule{"bash(make)", "write_file"}}
	assert.Equal(t, asked, asked.LimitedTo(skeptype.ModeYolo))
	assert.Equal(t, Policy{Mode: skeptype.ModeAuto, Allow: asked.Allow[:1]}, asked.LimitedTo(skeptype.ModeAuto))
	assert.Empty(t, asked.LimitedTo(skeptype.ModeManual).Allow)
}

func TestAScriptThatJoinsInLeavesAPersonTheirQuestions(t *testing.T) {
	assert.Equal(t, Attended, Policy{Attendance: Attended}.With(Policy{Attendance: Unattended}).Attendance)
}

func TestPlanModeRemembersTheModeBeforeIt(t *testing.T) {
	plan := Policy{Mode: skeptype.ModePlan}
	assert.Equal(t, skeptype.ModeAuto, Policy{Mode: skeptype.ModeAuto}.With(plan).With(plan).BeforePlan)
}

func TestASummaryLeavesThePendingMessagesToBeAnswered(t *testing.T) {
	at := Checkpoint{Pending: []Message{{ID: "m"}}}
	at.ApplyReply(ModelReply{Head: "summary", Compacted: true})
	assert.Equal(t, Checkpoint{Head: "summary", Pending: []Message{{ID: "m"}}, CompactionAttempts: 1}, at)
	at.ApplyReply(ModelReply{Head: "reply", Calls: make([]CallInfo, 2)})
	assert.Equal(t, Checkpoint{Head: "reply", Calls: 2}, at)
}
