// Package model has what every protocol shares: messages, requests, replies and the kinds of failure.
// Each protocol is a package below it, and package provider makes the calls.
package model

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Message is one message of a conversation, in the form that every protocol starts from.
type Message struct {
	Role   skeptype.Role `json:"role"`
	Origin Origin        `json:"origin"`
	Parts  []Part        `json:"parts,omitempty"` // in the order in which they were written
	// ReasoningReset marks a reply that came only once all earlier reasoning had been left out of its request.
	// Later requests leave that out too.
	ReasoningReset bool `json:"reasoning_reset,omitempty"`
}

// Origin says who wrote a message. Only a model's reply has more than a Kind.
type Origin struct {
	Kind     skeptype.Origin   `json:"kind"`
	Provider string            `json:"provider,omitempty"`
	Protocol skeptype.Protocol `json:"protocol,omitempty"`
	Model    string            `json:"model,omitempty"`
	// Endpoint is the hash of the provider's address. Opaque data and call ids are sent back to that address alone.
	Endpoint wire.Hash `json:"endpoint,omitempty"`
}

// Part is one piece of a message. It is a text unless one of its pointers is set.
type Part struct {
	Text      string      `json:"text,omitempty"`
	Image     *Image      `json:"image,omitempty"`
	Reasoning *Reasoning  `json:"reasoning,omitempty"`
	Call      *ToolCall   `json:"call,omitempty"`
	Result    *ToolResult `json:"result,omitempty"`
	// Item is how Responses labelled a text or a call.
	Item Item `json:"item,omitzero"`
}

// Item has the labels that Responses wants back with a part.
type Item struct {
	ID    string `json:"id,omitempty"` // It ties the part to the reasoning before it.
	Phase string `json:"phase,omitempty"`
}

// IsText reports whether the part is a text, which may be empty.
func (p Part) IsText() bool { return p == Part{Text: p.Text, Item: p.Item} }

// Image is a picture. It is stored by its hash, and Data is filled in for a request.
type Image struct {
	wire.Image
	Data []byte `json:"-"`
}

// Base64 is the picture as Messages takes it.
func (i Image) Base64() string { return base64.StdEncoding.EncodeToString(i.Data) }

// URL is the picture as OpenAI's protocols take it.
func (i Image) URL() string { return "data:" + i.MediaType + ";base64," + i.Base64() }

// Reasoning is what the model thought before it answered.
type Reasoning struct {
	Text string `json:"text,omitempty"`
	// Field is the protocol's name for where the text came, and so for where it must be sent back.
	Field string `json:"field,omitempty"`
	// Opaque is the provider's own data, which may be signed and must be sent back unedited.
	Opaque json.RawMessage `json:"opaque,omitempty"`
}

// ToolCall is a call as the model wrote it. Its arguments may not be valid JSON.
type ToolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	// Opaque is the provider's own data, such as Gemini's thought signature.
	Opaque json.RawMessage `json:"opaque,omitempty"`
}

// Replayable is the call as a provider will take it back. One bad call would block a conversation for good.
func (c ToolCall) Replayable() ToolCall {
	if !strings.HasPrefix(strings.TrimSpace(c.Arguments), "{") || !json.Valid([]byte(c.Arguments)) {
		c.Arguments = "{}"
	}
	c.Name = cmp.Or(c.Name, "unnamed")
	return c
}

// ToolResult is the answer to a call.
type ToolResult struct {
	Position int     `json:"position"` // of the call, among those of its reply
	Text     string  `json:"text"`
	IsError  bool    `json:"is_error,omitempty"`
	Images   []Image `json:"images,omitempty"`
}

// UserMessage makes a message to the model that has one text.
func UserMessage(origin skeptype.Origin, text string) Message {
	return Message{Role: skeptype.RoleUser, Origin: Origin{Kind: origin}, Parts: []Part{{Text: text}}}
}

// IsReply reports whether the model wrote the message.
func (m Message) IsReply() bool { return m.Role == skeptype.RoleAssistant }

// Text joins the message's texts as paragraphs.
func (m Message) Text() string {
	texts := make([]string, 0, 2)
	for _, part := range m.Parts {
		if part.IsText() {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}

// IsBlank reports whether the message has nothing but reasoning and white space. No provider takes one back.
func (m Message) IsBlank() bool {
	return !slices.ContainsFunc(m.Parts, func(part Part) bool {
		return part.Call != nil || part.Image != nil || strings.TrimSpace(part.Text) != ""
	})
}

// ReasoningText joins the readable text of the message's reasoning.
func (m Message) ReasoningText() (text string) {
	for _, part := range m.Parts {
		if part.Reasoning != nil {
			text += part.Reasoning.Text
		}
	}
	return text
}

// Calls lists the message's tool calls. A call's index in this list is its position.
func (m Message) Calls() (calls []ToolCall) {
	for _, part := range m.Parts {
		if part.Call != nil {
			calls = append(calls, *part.Call)
		}
	}
	return calls
}
