package messages

import (
	"encoding/json"
	"strings"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/skeptype"
)

type message struct {
	Role    skeptype.Role `json:"role"`
	Content []block       `json:"content"`
}

// These are the types of block.
const (
	typeText     = "text"
	typeImage    = "image"
	typeThinking = "thinking"
	typeRedacted = "redacted_thinking"
	typeCall     = "tool_use"
	typeResult   = "tool_result"
)

// block is one piece of a message's content, in either direction.
type block struct {
	Type   string       `json:"type"`
	Text   string       `json:"text,omitempty"`
	Source *imageSource `json:"source,omitempty"`

	Thinking  *string `json:"thinking,omitempty"` // It is signed even if it is empty.
	Signature string  `json:"signature,omitempty"`
	Data      string  `json:"data,omitempty"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	CallID  string  `json:"tool_use_id,omitempty"`
	Content []block `json:"content,omitempty"`
	IsError bool    `json:"is_error,omitempty"`

	Mark *model.CacheMark `json:"cache_control,omitempty"`
}

type imageSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      string `json:"data"`
}

// messagesOf joins what one side says in a row, so a reply's results lead the user's next message.
func messagesOf(target model.Target, history []model.Exchange) (messages []message) {
	add := func(role skeptype.Role, blocks []block) {
		if last := len(messages) - 1; last >= 0 && messages[last].Role == role {
			messages[last].Content = append(messages[last].Content, blocks...)
		} else if len(blocks) > 0 {
			messages = append(messages, message{Role: role, Content: blocks})
		}
	}
	own, ids := target.Origin(), model.CallIDs{}
	for _, exchange := range history {
		blocks := blocksOf(exchange.Parts)
		var results []block
		for i, call := range blocks {
			if call.Type == typeCall {
				blocks[i].ID = ids.For(model.ToolCall{ID: call.ID}, exchange.Origin.SameModel(own))
				results = append(results, resultBlock(blocks[i].ID, exchange.Result(len(results))))
			}
		}
		add(exchange.Role, blocks)
		add(skeptype.RoleUser, results)
	}
	return messages
}

func blocksOf(parts []model.Part) (blocks []block) {
	for _, part := range parts {
		switch {
		case part.Image != nil:
			blocks = append(blocks, imageBlock(*part.Image))
		case part.Reasoning != nil:
			blocks = append(blocks, thinkingBlock(*part.Reasoning))
		case part.Call != nil:
			call := part.Call.Replayable()
			blocks = append(blocks, block{Type: typeCall, ID: call.ID, Name: call.Name, Input: []byte(call.Arguments)})
		case strings.TrimSpace(part.Text) != "":
			blocks = append(blocks, block{Type: typeText, Text: part.Text})
		}
	}
	return blocks
}

func imageBlock(image model.Image) block {
	return block{Type: typeImage, Source: &imageSource{Type: "base64", MediaType: image.MediaType, Data: image.Base64()}}
}

// thinkingBlock is the inverse of the decoder, which keeps a block's signature or its data as a JSON string.
func thinkingBlock(reasoning model.Reasoning) block {
	var opaque string
	_ = json.Unmarshal(reasoning.Opaque, &opaque)
	if reasoning.Field == typeRedacted {
		return block{Type: typeRedacted, Data: opaque}
	}
	return block{Type: typeThinking, Thinking: &reasoning.Text, Signature: opaque}
}

func resultBlock(id string, result model.ToolResult) block {
	content := []block{{Type: typeText, Text: result.Text}}
	for _, image := range result.Images {
		content = append(content, imageBlock(image))
	}
	return block{Type: typeResult, CallID: id, Content: content, IsError: result.IsError}
}
