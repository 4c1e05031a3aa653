package store

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skep/skep/internal/model/chat"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// Summary stands for the conversation before it, in what the model is sent. The log keeps all.
type Summary struct {
	Prompts     []string   `json:"prompts,omitempty"` // kept in their own words
	Text        string     `json:"text"`
	Running     string     `json:"live,omitempty"`         // the agents and tasks that were running
	Keep        int        `json:"keep"`                   // exchanges that it does not replace, the pending ones among them
	ResultChars int        `json:"result_chars,omitempty"` // that each of their results is cut to
	Tokens      int        `json:"tokens"`                 // that the request has with it, by estimate
	Usage       wire.Usage `json:"usage,omitzero"`         // of the call that wrote it

	// From is the oldest node that a kept exchange is in, and Skip how many of that node's exchanges are not kept.
	From wire.Hash `json:"from,omitempty"`
	Skip int       `json:"skip,omitempty"`
}

// View is a conversation as the model sees it.
type View struct {
	chat.Request
	Summary       Summary
	SummaryLength int  // exchanges that come from the summary, which is the last of them
	LastReply     int  // the index of the newest reply, or -1
	JustCompacted bool // since that reply
	ClippedBefore int  // the results of the exchanges before this index are cut as the summary says
	Pending       int  // messages at the end that the model has not seen

	origins []origin // of each exchange after the lead
}

type origin struct {
	node  wire.Hash // empty for the pending messages
	index int
}

// Anchor sets where a summary's kept exchanges begin.
func (v View) Anchor(summary Summary) Summary {
	if summary.Keep > 0 {
		first := v.origins[len(v.origins)-summary.Keep]
		summary.From, summary.Skip = first.node, first.index
	}
	return summary
}

type placed struct {
	Node
	hash wire.Hash
}

// recent reads back to the newest summary, and on to the oldest node that it keeps.
func (c Conversation) recent(at wire.Checkpoint) (nodes []placed, summary *Summary, err error) {
	nodes = []placed{{Node: Node{Parent: at.Head, Messages: at.Pending}}}
	for last := nodes[0]; last.Parent != "" && (summary == nil || summary.From != "" && last.hash != summary.From); nodes = append(nodes, last) {
		last.hash = last.Parent
		last.Node, err = c.Node(last.hash)
		if err != nil {
			return nil, nil, err
		}
		summary = cmp.Or(summary, last.Summary)
	}
	slices.Reverse(nodes)
	return nodes, summary, nil
}

// View is the conversation up to a checkpoint, as the model sees it.
func (c Conversation) View(at wire.Checkpoint) (view View, err error) {
	view.System, err = c.Get(at.System)
	if err != nil {
		return view, err
	}
	nodes, summary, err := c.recent(at)
	if err != nil {
		return view, err
	}
	view.LastReply = -1
	if summary != nil {
		view.startWith(*summary)
	}
	view.History, view.origins = slices.Grow(view.History, len(nodes)), make([]origin, 0, len(nodes))
	clip, skip, results := view.Summary.ResultChars, view.Summary.Skip, map[int]string{}
	for _, node := range nodes {
		exchanges, err := c.exchanges(node.Node, results, clip)
		if err != nil {
			return view, err
		}
		for index := skip; index < len(exchanges); index++ {
			view.History, view.origins = append(view.History, exchanges[index]), append(view.origins, origin{node.hash, index})
			if exchanges[index].Reply != nil {
				if view.JustCompacted {
					clip = 0
				}
				view.LastReply, view.JustCompacted, results = len(view.History)-1, false, exchanges[index].Results
			}
		}
		skip = 0
		if node.Summary != nil && node.Summary == summary {
			view.JustCompacted, view.ClippedBefore = true, view.LastReply+1
		}
		view.Pending = len(exchanges) // those of the last node
	}
	return view, nil
}

func (v *View) startWith(summary Summary) {
	for _, prompt := range summary.Prompts {
		v.History = append(v.History, chat.Exchange{User: prompt})
	}
	v.History = append(v.History, chat.Exchange{User: strings.TrimSpace(
		"[The conversation so far has been compacted. Go on with the work from this summary.]\n" + summary.Text + "\n\n" + summary.Running)})
	v.Summary, v.SummaryLength = summary, len(v.History)
}

// exchanges lists what a node adds. Its results go to the reply before it, cut to clip unless that is zero.
func (c Conversation) exchanges(node Node, results map[int]string, clip int) (added []chat.Exchange, err error) {
	for _, message := range node.Messages {
		content, err := c.LoadText(message.Text)
		if err != nil {
			return nil, err
		}
		if message.Role == wire.RoleTool && clip > 0 {
			content = text.ClipMiddle(content, clip)
		}
		if message.Note != "" {
			content += "\n\n" + message.Note
		}
		if message.Role == wire.RoleTool {
			results[message.Position] = content
		} else {
			added = append(added, chat.Exchange{User: content})
		}
	}
	if node.Reply != nil {
		added = append(added, chat.Exchange{Reply: node.Reply, Results: map[int]string{}})
	}
	return added, nil
}
