package pipeline

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/skep/skep/internal/standin/property"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

// gathering100 has each of its three items give 100 that are 100 bytes long.
const gathering100 = `items: [a, b, c]
stages:
- {name: find, template: 'find {{item}}'}
- {name: report, select: '.output + (range(100) | tostring) + "." * 95', gather: true, schema: {}, template: 'report {{items}}'}
`

func isPart(prompt string) bool { return strings.Contains(prompt, "# Your share") }

func takingNotes(notes string) script {
	return func(prompt string, number int) string {
		if isPart(prompt) {
			return notes
		}
		return echo(prompt, number)
	}
}

func TestAResumedItemLeavesMostSharesTheirNotes(t *testing.T) {
	file := strings.Replace(gathering100, "range(100)", `range(if .item == "a" then 1 else 150 end)`, 1)
	r := newRig(t, file, Request{})
	r.setWindow("6000")
	r.finish(func(prompt string, number int) string {
		if prompt == "find a" {
			return ""
		}
		return takingNotes("noted")(prompt, number)
	})
	parts := len(r.paid) - 4
	require.Greater(t, parts, 8)
	assert.Contains(t, r.lastPrompt(), "[The 300 items were too many to show.")
	assert.Contains(t, r.lastPrompt(), `In stage find, 1 item failed: "a".`)

	r.paid = nil
	r.amend(file, Request{})
	r.finish(takingNotes("noted"))
	assert.Contains(t, r.lastPrompt(), "[The 301 items were too many to show.")
	assert.NotContains(t, r.lastPrompt(), "failed")
	assert.Less(t, len(r.paid)-2, parts/2)
}

func TestOnlyTheLastAgentOfAGatheringHasToolsAndACheck(t *testing.T) {
	r := newRig(t, gathering100, Request{})
	r.setWindow("6000")
	for due := r.due(); len(due) > 0; due = r.due() {
		r.runAgent(due[0], takingNotes("noted"))
		agent := due[0].Agent
		assert.Equal(t, isPart(r.lastPrompt()), !agent.Tools.Has("read_file"))
		assert.Equal(t, strings.HasPrefix(r.lastPrompt(), "report"), agent.Schema != "")
	}
	assert.Equal(t, skeptype.Completed, r.end().Status)
}

func TestNotesThatGetNoShorterEndTheRounds(t *testing.T) {
	r := newRig(t, gathering100, Request{})
	r.setWindow("6000")
	report := r.finish(takingNotes(strings.Repeat("long", 750))).Stages[1]
	require.Len(t, report.Failures, 1)
	assert.Contains(t, report.Failures[0].Error, "will never fit")
	assert.Less(t, len(r.paid), 20)
}

func TestAShareThatFailsHoldsTheGatheringBackUntilItIsResumed(t *testing.T) {
	r := newRig(t, gathering100, Request{})
	r.setWindow("6000")
	counted := r.finish(func(prompt string, number int) string {
		if isPart(prompt) && number == 2 {
			return ""
		}
		return takingNotes("noted")(prompt, number)
	})
	assert.Empty(t, counted.Speaker)
	assert.Equal(t, skeptype.PartialFailure, r.end().Status)

	r.paid = nil
	r.amend(gathering100, Request{})
	assert.NotEmpty(t, r.finish(takingNotes("noted")).Speaker)
	assert.Len(t, r.paid, 2)
}

func TestASmallerWindowMattersOnlyToAGatheringThatHasNotCompleted(t *testing.T) {
	done := newRig(t, gathering100, Request{})
	done.finish(echo)
	done.setWindow("6000")
	assert.Empty(t, done.due())

	undone := newRig(t, gathering100, Request{})
	for _, entry := range undone.due() {
		undone.runAgent(entry, echo)
	}
	require.Len(t, undone.due(), 1)
	undone.setWindow("6000")
	assert.Greater(t, len(undone.due()), 8)
}

func TestSharesFitAndLoseNothing(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		room := rapid.IntRange(200, 600).Draw(t, "room")
		var lines []line
		var whole string
		for i, content := range rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("a\"\\\n语")), 0, 400, -1), 1, 30).Draw(t, "items") {
			lines = append(lines, line{text.JSON(fmt.Sprint(i, content), ""), 1})
			whole += lines[i].json
		}
		shares := divide(lines, room)
		joined, items := "", 0
		for _, share := range shares {
			require.NotEmpty(t, share)
			require.LessOrEqual(t, sizeOf(share), room)
			require.True(t, json.Valid([]byte(listOf(share))))
		}
		for _, each := range slices.Concat(shares...) {
			piece := struct{ Text string }{each.json}
			if each.json[0] == '{' {
				require.NoError(t, json.Unmarshal([]byte(each.json), &piece))
			}
			joined, items = joined+piece.Text, items+each.items
		}
		assert.Equal(t, whole, joined)
		assert.Equal(t, len(lines), items)
	})
}
