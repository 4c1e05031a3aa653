package conversation

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Point is a place in a conversation, from which it can go on again.
type Point struct {
	Parent   wire.Hash      `json:"parent,omitempty"`
	Messages []wire.Message `json:"messages,omitempty"` // after the parent
	Mode     skeptype.Mode  `json:"mode,omitempty"`
}

// EndOf is the point at a checkpoint.
func EndOf(at wire.Checkpoint) Point {
	return Point{Parent: at.Head, Messages: slices.Concat(at.Pending, at.Inbox), Mode: at.Mode}
}

// Branch stores a node that goes on from a point, with a note for the model if there is one. The node is like no other,
// so nothing that follows it can find a reply or an effect of the branch that was left.
func (c Conversation) Branch(from Point, note string) (wire.Hash, error) {
	node := Node{Parent: from.Parent, Messages: slices.Clip(from.Messages), Time: time.Now()}
	if note != "" {
		saved, err := c.texts.SaveText(note)
		if err != nil {
			return "", err
		}
		node.Messages = append(node.Messages, wire.Message{Role: skeptype.RoleUser, Origin: skeptype.OriginSkep, Text: saved})
	}
	return c.Append(node)
}

// Cut is the end of a conversation, from one of its prompts on.
type Cut struct {
	// Before is the point just before that prompt.
	Before  Point
	Prompts []wire.Message
	// Since comes after all calls that were made before the prompt, and before all the others.
	// It is zero if the model has not replied since.
	Since time.Time
	// Unrecorded says that some of its replies were made with no snapshots.
	Unrecorded bool
}

func isPrompt(said wire.Message) bool { return originOf(said) == skeptype.OriginPerson }

// Typed lists the prompts and the commands that a person has sent up to a point, oldest first.
func (c Conversation) Typed(upTo Point) (prompts, commands []wire.Message, _ error) {
	nodes, err := c.Nodes(wire.Checkpoint{Head: upTo.Parent, Pending: upTo.Messages})
	for _, node := range nodes {
		for _, said := range node.Messages {
			if isPrompt(said) {
				prompts = append(prompts, said)
			} else if said.Origin == skeptype.OriginCommand {
				commands = append(commands, said)
			}
		}
	}
	return prompts, commands, err
}

// CutLast finds a conversation's last few prompts. Asking for more than it has is wire.ErrInvalid.
func (c Conversation) CutLast(at wire.Checkpoint, prompts int) (cut Cut, _ error) {
	at.Pending = EndOf(at).Messages
	nodes, err := c.Nodes(at)
	if err != nil {
		return cut, err
	}
	for n, node := range slices.Backward(nodes) {
		cut.Since = cmp.Or(node.Time, cut.Since)
		cut.Unrecorded = cut.Unrecorded || node.Reply != nil && !node.Snapshots
		for i, said := range slices.Backward(node.Messages) {
			if !isPrompt(said) {
				continue
			}
			if cut.Prompts = append(cut.Prompts, said); len(cut.Prompts) == prompts {
				slices.Reverse(cut.Prompts)
				cut.Before = pointAfter(nodes[:n], Point{Parent: node.Parent, Messages: node.Messages[:i]})
				return cut, nil
			}
		}
	}
	if len(cut.Prompts) == 0 {
		return cut, wire.Invalidf("the conversation of %s has no prompt to go back before", c.id)
	}
	return cut, wire.Invalidf("the conversation of %s has only %s", c.id, text.Plural(len(cut.Prompts), "prompt"))
}

// pointAfter completes a point from the nodes before it.
func pointAfter(earlier []Node, point Point) Point {
	// A summary that was written to make room for the prompt has read it, and so goes with it.
	for _, node := range slices.Backward(earlier) {
		if node.Summary == nil || node.Summary.Keep == 0 {
			break
		}
		point.Parent = node.Parent
	}
	for _, node := range earlier {
		point.Mode = cmp.Or(node.Mode, point.Mode)
	}
	return point
}

// CopyTo gives another conversation all that this one has up to a point, so that neither needs the other.
func (c Conversation) CopyTo(other Conversation, system wire.Hash, upTo Point) error {
	nodes, err := c.Nodes(wire.Checkpoint{Head: upTo.Parent, Pending: upTo.Messages})
	if err != nil {
		return err
	}
	var copying errgroup.Group
	copying.SetLimit(16)
	texts := map[wire.Hash]bool{system: true}
	for _, node := range nodes {
		node.addTexts(texts)
		if node.Parent == "" {
			continue
		}
		copying.Go(func() error { // A node's bytes are copied, since an old one would not be encoded in the same way.
			encoded, err := c.nodeBlob(node.Parent).ReadHashed(node.Parent)
			if err != nil {
				return err
			}
			return other.nodeBlob(node.Parent).WriteBytes(encoded)
		})
	}
	delete(texts, "")
	for hash := range texts {
		copying.Go(func() error {
			content, err := c.texts.Get(hash)
			if err == nil {
				_, err = other.texts.Put(content)
			}
			return err
		})
	}
	return copying.Wait()
}

func (n Node) addTexts(hashes map[wire.Hash]bool) {
	for _, said := range n.Messages {
		hashes[said.Text.Hash], hashes[said.Skill.Hash] = true, true
		for _, image := range said.Images {
			hashes[image.Hash] = true
		}
		for _, file := range said.Files {
			hashes[file.Hash] = true
		}
	}
}
