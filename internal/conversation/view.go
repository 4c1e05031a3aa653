package conversation

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Summary stands for the conversation before it, in what the model is sent. The transcript keeps everything.
type Summary struct {
	// Prompts has the prompts that are kept in their own words.
	Prompts []string `json:"prompts,omitempty"`
	Text    string   `json:"text"`
	// Todos is the newest to-do list, which no summariser is trusted with.
	Todos string `json:"todos,omitempty"`
	// Skills has those that were loaded, which are kept in their own words. DroppedSkills names any that did not fit.
	Skills        []wire.Skill `json:"skills,omitempty"`
	DroppedSkills []string     `json:"dropped_skills,omitempty"`
	// Running names the agents and tasks that were running.
	Running string `json:"live,omitempty"`
	// Keep counts the newest exchanges, pending ones included, that the summary does not replace.
	Keep int `json:"keep"`
	// ResultChars is the length that their results are cut to, or zero.
	ResultChars int `json:"result_chars,omitempty"`
	// Tokens estimates the size of the request after the compaction.
	Tokens int `json:"tokens"`
	// Usage is that of the call which wrote the summary.
	Usage wire.Usage `json:"usage,omitzero"`
	// From is the oldest node that has a kept exchange, and Skip counts that node's exchanges before it.
	From wire.Hash `json:"from,omitempty"`
	Skip int       `json:"skip,omitempty"`
}

// View is a conversation as the model sees it. Its indexes are those of History.
type View struct {
	model.Request
	// Summary is the newest one, if there is one.
	Summary Summary
	// SummaryLength counts the first exchanges, which are the summary's prompts and then its text.
	SummaryLength int
	// LastReply is the index of the newest reply, or -1.
	LastReply int
	// LastInputTokens is the provider's count for the request that got that reply.
	LastInputTokens int
	// LastPrefix is the PrefixHash of that request. Formats 1 to 3 did not store it.
	LastPrefix wire.Hash
	// JustCompacted reports whether the summary is newer than that reply.
	JustCompacted bool
	// ClippedBefore is the index before which results are cut to the summary's ResultChars.
	ClippedBefore int
	// Pending counts the messages at the end that the model has not seen.
	Pending int
	// Skills lists those that have been loaded, oldest first.
	Skills []LoadedSkill

	places []place // of each exchange after the summary
}

// LoadedSkill is a skill that the model has in view.
type LoadedSkill struct {
	wire.Skill
	Text string
	// Index is that of the exchange that has it: a reply with the result that loaded it, the summary, or its own.
	Index int
}

// place says where an exchange is stored.
type place struct {
	node  wire.Hash // empty for the pending messages
	index int
}

// Anchor returns the summary with its From and Skip set, so that later views can find the exchanges that it keeps.
func (v View) Anchor(summary Summary) Summary {
	if summary.Keep > 0 {
		first := v.places[len(v.places)-summary.Keep]
		summary.From, summary.Skip = first.node, first.index
	}
	return summary
}

type hashedNode struct {
	Node
	hash wire.Hash
}

// recentNodes reads back to the newest summary, and on to the oldest node that the summary keeps.
func (c Conversation) recentNodes(at wire.Checkpoint) (nodes []hashedNode, summary *Summary, err error) {
	nodes = []hashedNode{{Node: Node{Parent: at.Head, Messages: at.Pending}}}
	for hash := at.Head; hash != ""; {
		node, err := c.Node(hash)
		if err != nil {
			return nil, nil, err
		}
		nodes = append(nodes, hashedNode{node, hash})
		summary = cmp.Or(summary, node.Summary)
		if summary != nil && (summary.From == "" || summary.From == hash) {
			break
		}
		hash = node.Parent
	}
	slices.Reverse(nodes)
	return nodes, summary, nil
}

// View is the conversation up to a checkpoint, as the model sees it.
func (c Conversation) View(at wire.Checkpoint) (View, error) {
	system, err := c.texts.Get(at.System)
	if err != nil {
		return View{}, err
	}
	nodes, summary, err := c.recentNodes(at)
	if err != nil {
		return View{}, err
	}
	b := viewBuilder{View: View{Request: model.Request{System: system}, LastReply: -1}}
	if summary != nil {
		if err := b.startWith(c, *summary); err != nil {
			return View{}, err
		}
	}
	b.History = slices.Grow(b.History, len(nodes))
	b.places = make([]place, 0, len(nodes))
	for _, node := range nodes {
		if err := b.addNode(c, node); err != nil {
			return View{}, err
		}
		if node.Summary != nil && node.Summary == summary {
			b.JustCompacted, b.ClippedBefore = true, b.LastReply+1
		}
	}
	return b.View, nil
}

type viewBuilder struct {
	View
	skip        int // exchanges of the first node that the summary replaces
	resultChars int // the length that results are cut to, until the first reply after the summary
}

func (b *viewBuilder) startWith(c Conversation, summary Summary) error {
	for _, prompt := range summary.Prompts {
		b.History = append(b.History, model.Exchange{Message: model.UserMessage(skeptype.OriginPerson, prompt)})
	}
	const heading = "[The conversation so far has been compacted. Go on with the work from this summary.]\n"
	said := strings.TrimSpace(heading + summary.Text + "\n\n" + summary.Running)
	if summary.Todos != "" {
		said += "\n\nYour to-do list:\n" + summary.Todos
	}
	for _, kept := range summary.Skills {
		loaded, err := b.noteSkill(c, kept, len(b.History))
		if err != nil {
			return err
		}
		said += "\n\n" + loaded
	}
	if len(summary.DroppedSkills) > 0 {
		said += "\n\nThese skills no longer fit, so load again any that you need: " + strings.Join(summary.DroppedSkills, ", ")
	}
	b.History = append(b.History, model.Prompt(said)...)
	b.Summary, b.SummaryLength = summary, len(b.History)
	b.skip, b.resultChars = summary.Skip, summary.ResultChars
	return nil
}

// noteSkill lists a skill as being in an exchange, and returns its text.
func (b *viewBuilder) noteSkill(c Conversation, skill wire.Skill, index int) (string, error) {
	loaded, err := c.text(wire.Text{Hash: skill.Hash})
	b.Skills = append(b.Skills, LoadedSkill{Skill: skill, Text: loaded, Index: index})
	return loaded, err
}

const unscreened = "[A prompt is left out here, since it was stopped before its hooks had passed it. Say so.]"

func (b *viewBuilder) addNode(c Conversation, node hashedNode) error {
	next := place{node: node.hash}
	add := func(exchange model.Exchange) (kept bool) {
		kept = next.index >= b.skip
		if kept {
			b.History = append(b.History, exchange)
			b.places = append(b.places, next)
		}
		next.index++
		return kept
	}
	for _, said := range node.Messages {
		if said.AwaitsHooks { // A fork or a redo has stored it, and its hooks can no longer run.
			said = wire.Message{Role: said.Role, Origin: skeptype.OriginSkep, Text: wire.InlineText(unscreened)}
		}
		message, err := c.expandForModel(said)
		if err != nil {
			return err
		}
		if message.Role == skeptype.RoleTool {
			b.addResult(*message.Parts[0].Result, said)
		} else {
			add(model.Exchange{Message: message})
		}
		if err := b.addSkill(c, said, add); err != nil {
			return err
		}
	}
	if node.Reply != nil {
		kept := add(model.Exchange{Message: node.Reply.Message, Results: map[int]model.ToolResult{}})
		if kept {
			b.noteReply(*node.Reply)
		}
	}
	b.skip, b.Pending = 0, next.index // The last node has the pending messages.
	return nil
}

// addSkill notes the skill of a result. That of a prompt follows it, as an exchange of its own.
func (b *viewBuilder) addSkill(c Conversation, said wire.Message, add func(model.Exchange) bool) error {
	isResult := said.Role == skeptype.RoleTool
	if said.Skill.Hash == "" || isResult && b.LastReply < 0 {
		return nil
	}
	if isResult {
		_, err := b.noteSkill(c, said.Skill, b.LastReply)
		return err
	}
	loaded, err := b.noteSkill(c, said.Skill, len(b.History))
	if !add(model.Prompt(loaded)[0]) {
		b.Skills = b.Skills[:len(b.Skills)-1] // The summary has replaced it.
	}
	return err
}

func (b *viewBuilder) noteReply(reply model.Reply) {
	if b.JustCompacted {
		b.resultChars = 0
	}
	b.LastReply = len(b.History) - 1
	b.LastInputTokens, b.LastPrefix = reply.Usage.Input, reply.Prefix
	b.JustCompacted = false
}

// addResult gives a result to the reply before it, unless the summary has replaced that reply.
func (b *viewBuilder) addResult(result model.ToolResult, said wire.Message) {
	if b.LastReply < 0 {
		return
	}
	if b.resultChars > 0 {
		result.Text = clipResult(result.Text, b.resultChars, said.IsPage)
		if len(result.Images) > 0 {
			result.Text, result.Images = result.Text+"\n[Its images are left out, for lack of room.]", nil
		}
	}
	if said.Note != "" {
		result.Text += "\n\n" + said.Note
	}
	b.History[b.LastReply].Results[result.Position] = result
}

// clipResult cuts a page at its end, and so also takes away its advice on where to read on, which is then wrong.
func clipResult(result string, chars int, isPage bool) string {
	if !isPage || len(result) <= chars {
		return text.ClipMiddle(result, chars)
	}
	return text.WholeLines(result, chars) + "[The rest is cut, for lack of room: go on from the last line above.]"
}
