// Package conversation stores what a session or an agent and its model have said, as a chain of nodes.
// It reads that chain in two ways: as the model is sent it (View), and whole, for people (Transcript).
package conversation

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Node is one step of a conversation: what the model was told, and what it said. Nodes never change, and
// each names the one before it by hash, so a workflow needs only the newest.
type Node struct {
	Parent   wire.Hash      `json:"parent,omitempty"`
	Messages []wire.Message `json:"messages,omitempty"`
	Reply    *model.Reply   `json:"response,omitempty"` // nil where a turn ended before the model answered
	Summary  *Summary       `json:"summary,omitempty"`  // only in a node of its own
	Time     time.Time      `json:"time,omitzero"`

	// The rest is for a session's reply, so that it can be undone. Formats 1 to 9 have neither.
	Mode      skeptype.Mode `json:"mode,omitempty"`      // the permission mode that the model knew of
	Snapshots bool          `json:"snapshots,omitempty"` // What its calls change in the files is recorded.
}

// usage is the tokens that the node cost.
func (n Node) usage() wire.Usage {
	switch {
	case n.Reply != nil:
		return n.Reply.Usage
	case n.Summary != nil:
		return n.Summary.Usage
	}
	return wire.Usage{}
}

// Conversation is the nodes of one session or agent.
type Conversation struct {
	id    skeptype.ID
	texts store.Store
	work  store.Blob
}

// Open finds id's conversation, which may be empty.
func Open(h home.Home, id skeptype.ID) Conversation {
	return Conversation{id: id, texts: store.Of(h, id), work: store.Work(h, id)}
}

const nodePrefix = "node-"

func (c Conversation) nodeBlob(hash wire.Hash) store.Blob {
	return c.work.At(nodePrefix + string(hash))
}

// Append stores a node durably.
func (c Conversation) Append(node Node) (wire.Hash, error) {
	encoded, err := json.Marshal(node)
	if err != nil {
		return "", err
	}
	hash := wire.HashOf(encoded)
	return hash, c.nodeBlob(hash).WriteBytes(encoded)
}

// EndTurn stores the messages that the model has not answered, and returns the checkpoint between turns.
func (c Conversation) EndTurn(at wire.Checkpoint) (_ wire.Checkpoint, err error) {
	if len(at.Pending) > 0 {
		at.Head, err = c.Append(Node{Parent: at.Head, Messages: at.Pending})
	}
	at.Pending, at.Turn = nil, nil
	return at, err
}

// Node reads one node.
func (c Conversation) Node(hash wire.Hash) (Node, error) {
	if cached, found := nodeCache.get(hash); found {
		return cached, nil
	}
	encoded, err := c.nodeBlob(hash).ReadHashed(hash)
	if err != nil {
		return Node{}, err
	}
	node, err := decodeNode(encoded)
	if err == nil {
		nodeCache.add(hash, node, len(encoded))
	}
	return node, err
}

// Nodes reads the conversation up to a checkpoint, oldest first. The last node holds the pending messages.
func (c Conversation) Nodes(at wire.Checkpoint) ([]Node, error) { return c.nodesAfter("", at) }

// nodesAfter is Nodes, but stops short of a known node. The first node's Parent says whether that one was met.
func (c Conversation) nodesAfter(known wire.Hash, at wire.Checkpoint) ([]Node, error) {
	nodes := []Node{{Parent: at.Head, Messages: at.Pending}}
	for hash := at.Head; hash != "" && hash != known; hash = nodes[len(nodes)-1].Parent {
		node, err := c.Node(hash)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
	}
	slices.Reverse(nodes)
	return nodes, nil
}

// CachedReply is the reply to the request that a checkpoint makes. It keeps a retry from paying again.
func (c Conversation) CachedReply(at wire.Checkpoint) store.BestEffort[wire.ModelReply] {
	pending, _ := json.Marshal(at.Pending)
	request := wire.HashOf([]byte(at.Head), pending, fmt.Append(nil, at.Compact, at.CompactionAttempts))
	return store.BestEffortAt[wire.ModelReply](c.work.At("reply-" + string(request)))
}

// expand turns a message from history into its parts: its text or its result, and then skep's note.
func (c Conversation) expand(said wire.Message) (model.Message, error) {
	content, err := c.text(said.Text)
	if err != nil {
		return model.Message{}, err
	}
	message := model.Message{
		Role: said.Role, Origin: model.Origin{Kind: originOf(said)}, Parts: []model.Part{{Text: content}},
	}
	if said.Role == skeptype.RoleTool {
		result := model.ToolResult{Position: said.Position, Text: content, IsError: IsError(said.IsError, content)}
		message.Parts[0] = model.Part{Result: &result}
	}
	if said.Note != "" {
		message.Parts = append(message.Parts, model.Part{Text: said.Note})
	}
	return message, nil
}

// expandForModel also reads the message's images and files, which follow its text.
func (c Conversation) expandForModel(said wire.Message) (model.Message, error) {
	message, err := c.expand(said)
	if err != nil {
		return message, err
	}
	if said.Role == skeptype.RoleAssistant { // Not every provider takes back a reply that lacks its end and its reasoning.
		const heading = "[You were interrupted while you wrote this reply, which the person has seen:]\n"
		return model.UserMessage(skeptype.OriginSkep, heading+message.Text()), nil
	}
	for i, file := range said.Files {
		content, err := c.text(wire.Text{Hash: file.Hash})
		if err != nil {
			return message, err
		}
		attached := model.Part{Text: fmt.Sprintf("<file path=%q>\n%s\n</file>", file.Name, content)}
		message.Parts = slices.Insert(message.Parts, 1+i, attached)
	}
	for i, stored := range said.Images {
		data, err := c.text(wire.Text{Hash: stored.Hash})
		if err != nil {
			return message, err
		}
		image := model.Image{Image: stored, Data: []byte(data)}
		if result := message.Parts[0].Result; result != nil {
			result.Images = append(result.Images, image)
		} else {
			message.Parts = slices.Insert(message.Parts, 1+i, model.Part{Image: &image})
		}
	}
	return message, nil
}
