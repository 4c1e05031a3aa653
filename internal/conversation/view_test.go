package conversation

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/standin/property"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// builder makes a conversation as a workflow does: messages are pending until a reply takes them into a node.
type builder struct {
	Conversation
	at wire.Checkpoint
}

func newBuilder(t require.TestingT, dir string) *builder {
	c := &builder{Conversation: Open(home.Home{Dir: dir}, "s")}
	system, err := c.texts.Put("system")
	require.NoError(t, err)
	c.at.System = system
	return c
}

func (c *builder) prompt(words string) {
	message := wire.Message{Role: skeptype.RoleUser, Origin: skeptype.OriginPerson, Text: wire.InlineText(words)}
	c.at.Pending = append(c.at.Pending, message)
}

// reply makes one call for each result, and leaves the results pending.
func (c *builder) reply(t require.TestingT, words string, results ...wire.ToolResult) {
	reply := model.Reply{Message: model.Message{Role: skeptype.RoleAssistant, Parts: []model.Part{{Text: words}}}}
	var pending []wire.Message
	for i, result := range results {
		reply.Parts = append(reply.Parts, model.Part{Call: &model.ToolCall{ID: strconv.Itoa(i), Name: "bash"}})
		pending = append(pending, wire.Message{
			Role: skeptype.RoleTool, Position: i, Text: result.Text, IsError: result.IsError,
		})
	}
	head, err := c.Append(Node{Parent: c.at.Head, Messages: c.at.Pending, Reply: &reply})
	require.NoError(t, err)
	c.at.Head, c.at.Pending = head, pending
}

func (c *builder) view(t require.TestingT) View {
	view, err := c.View(c.at)
	require.NoError(t, err)
	return view
}

// summarise replaces all but the newest exchanges.
func (c *builder) summarise(t require.TestingT, keep int) {
	summary := c.view(t).Anchor(Summary{Text: "summary", Keep: keep})
	head, err := c.Append(Node{Parent: c.at.Head, Summary: &summary})
	require.NoError(t, err)
	c.at.Head = head
}

// grow adds a prompt, a reply with up to three calls, or a summary.
func (c *builder) grow(t *rapid.T, step int) {
	switch rapid.IntRange(0, 3).Draw(t, "kind") {
	case 0:
		c.prompt(fmt.Sprint("prompt ", step))
	case 1:
		view := c.view(t)
		c.summarise(t, rapid.IntRange(view.Pending, len(view.History)-view.SummaryLength).Draw(t, "keep"))
	default:
		result := wire.ToolResult{Text: wire.InlineText(fmt.Sprint("result ", step))}
		calls := rapid.IntRange(0, 3).Draw(t, "calls")
		c.reply(t, fmt.Sprint("reply ", step), slices.Repeat([]wire.ToolResult{result}, calls)...)
	}
}

func (c *builder) transcript(t require.TestingT, last skeptype.Conversation) skeptype.Conversation {
	read, _, err := c.Transcript(c.at, last, func(call model.ToolCall) skeptype.CallSummary {
		return skeptype.CallSummary{Name: call.Name, Summary: call.Name}
	})
	require.NoError(t, err)
	return read
}

func TestASummaryKeepsExactlyTheNewestExchangesWithTheirResults(t *testing.T) {
	dir := t.TempDir()
	property.Check(t, func(t *rapid.T) {
		c := newBuilder(t, dir)
		for step := range rapid.IntRange(0, 8).Draw(t, "steps") {
			c.grow(t, step)
		}
		before := c.view(t)
		keep := rapid.IntRange(before.Pending, len(before.History)-before.SummaryLength).Draw(t, "keep")
		c.summarise(t, keep)
		after := c.view(t)
		assert.Equal(t, before.History[len(before.History)-keep:], append(before.History[:0:0], after.History[1:]...))
		assert.True(t, after.JustCompacted)
		for _, exchange := range after.History {
			assert.Len(t, exchange.Results, len(exchange.Calls()))
		}
	})
}

func TestATranscriptThatIsReadAsItGrowsEqualsOneThatIsReadWhole(t *testing.T) {
	dir := t.TempDir()
	property.Check(t, func(t *rapid.T) {
		c := newBuilder(t, dir)
		c.prompt("first")
		var grown skeptype.Conversation
		for step := range rapid.IntRange(1, 8).Draw(t, "steps") {
			c.grow(t, step)
			grown = c.transcript(t, grown)
		}
		assert.Equal(t, c.transcript(t, skeptype.Conversation{}), grown)
		assert.Equal(t, "first", grown.Messages[0].Content, "no summary hides anything from people")
	})
}

func TestAResultIsAFailureByItsMarkAndNotByItsWords(t *testing.T) {
	c := newBuilder(t, t.TempDir())
	c.reply(t, "",
		wire.ToolResult{Text: wire.InlineText("Error: printed by a command that passed"), IsError: new(false)},
		wire.ToolResult{Text: wire.InlineText("it broke"), IsError: new(true)},
		wire.ToolResult{Text: wire.InlineText("Error: stored by format 1, with no mark")})
	var failed []bool
	for _, message := range c.transcript(t, skeptype.Conversation{}).Messages[1:] {
		failed = append(failed, message.IsError)
	}
	assert.Equal(t, []bool{false, true, true}, failed)
}

func TestAMessageBecomesItsTextItsImagesAndTheNote(t *testing.T) {
	c := newBuilder(t, t.TempDir())
	hash, err := c.texts.Put("\x89PNG")
	require.NoError(t, err)
	image := wire.Image{Hash: hash, MediaType: "image/png"}
	c.at.Pending = []wire.Message{
		{Role: skeptype.RoleUser, Text: wire.InlineText("look"), Images: []wire.Image{image}, Note: "[note]"},
	}
	want := []model.Part{{Text: "look"}, {Image: &model.Image{Image: image, Data: []byte("\x89PNG")}}, {Text: "[note]"}}
	assert.Equal(t, want, c.view(t).History[0].Parts)
}

func TestAConversationWithNoHistoryIsRecoveredToItsNewestNode(t *testing.T) {
	c := newBuilder(t, t.TempDir())
	c.prompt("go")
	c.reply(t, "one", wire.ToolResult{}, wire.ToolResult{})
	c.reply(t, "two")
	recovered, err := c.Recover(wire.Checkpoint{})
	require.NoError(t, err)
	assert.Equal(t, wire.Checkpoint{Head: c.at.Head, Calls: 2}, recovered)
}

func TestAPageIsCutOnlyAtItsEnd(t *testing.T) {
	const page = "1\tone\n2\ttwo\n3\tthree\n[Lines 1-3 of 9: read on with offset 4.]"
	assert.Equal(t, "1\tone\n2\ttwo\n[The rest is cut, for lack of room: go on from the last line above.]",
		clipResult(page, 15, true))
}
