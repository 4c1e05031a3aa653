// Package responses is OpenAI's Responses protocol. Nothing is stored at the provider, so each request has the whole
// conversation, with the reasoning encrypted.
package responses

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Protocol implements model.Protocol.
type Protocol struct{}

type requestBody struct {
	Model        string           `json:"model"`
	Instructions string           `json:"instructions,omitempty"`
	Input        []item           `json:"input"`
	Tools        []offeredTool    `json:"tools,omitempty"`
	Stream       bool             `json:"stream"`
	Store        bool             `json:"store"`
	Include      []string         `json:"include,omitempty"`
	Reasoning    reasoningOptions `json:"reasoning,omitzero"`
	MaxOutput    int              `json:"max_output_tokens,omitempty"`
	Tier         skeptype.Tier    `json:"service_tier,omitempty"`
	CacheKey     wire.Hash        `json:"prompt_cache_key,omitempty"`
}

type reasoningOptions struct {
	Effort  skeptype.Effort `json:"effort,omitempty"`
	Summary string          `json:"summary,omitempty"`
}

type offeredTool struct {
	Type string `json:"type"`
	model.Tool
	// Strict is sent as false. Left out, it would make every optional argument a required one.
	Strict bool `json:"strict"`
}

// These are the types of item.
const (
	typeMessage   = "message"
	typeReasoning = "reasoning"
	typeCall      = "function_call"
	typeResult    = "function_call_output"
)

// item is one entry of a request's input, or of a reply's output.
type item struct {
	Type string `json:"type"`
	ID   string `json:"id,omitempty"`

	Role    skeptype.Role `json:"role,omitempty"`
	Phase   string        `json:"phase,omitempty"`
	Content []contentPart `json:"content,omitempty"`

	Summary   []contentPart `json:"summary,omitzero"` // A reasoning item needs it, even if it is empty.
	Encrypted string        `json:"encrypted_content,omitempty"`

	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	// Output is a text, or a list of parts where a result has images.
	Output json.RawMessage `json:"output,omitempty"`
}

type contentPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	Refusal  string `json:"refusal,omitempty"`
	ImageURL string `json:"image_url,omitempty"`
}

// Encode writes a request.
func (Protocol) Encode(target model.Target, request model.Request) (model.Encoded, error) {
	body := requestBody{
		Model: target.Model, Instructions: request.System, Stream: true, MaxOutput: target.OutputCap,
		Reasoning: reasoningOptions{Effort: target.ChosenEffort()}, Tier: target.ChosenTier(),
	}
	if !target.Has(model.NoInclude) {
		body.Include = []string{"reasoning.encrypted_content"}
	}
	if !target.Has(model.NoSummary) {
		body.Reasoning.Summary = "auto"
	}
	if !target.Has(model.NoCacheKey) {
		body.CacheKey = request.CacheKey
	}
	for _, tool := range request.Tools {
		body.Tools = append(body.Tools, offeredTool{Type: "function", Tool: tool})
	}
	own, ids := target.Origin(), model.CallIDs{}
	for _, exchange := range request.History {
		if exchange.IsReply() {
			body.Input = append(body.Input, replyItems(exchange, exchange.Origin.SameModel(own), ids)...)
		} else {
			body.Input = append(body.Input, item{Type: typeMessage, Role: exchange.Role, Content: input(exchange.Parts)})
		}
	}
	encoded, err := json.Marshal(body)
	return model.Encoded{Path: "responses", Header: target.BearerHeader(), Body: encoded}, err
}

func input(parts []model.Part) (content []contentPart) {
	for _, part := range parts {
		if part.Image != nil {
			content = append(content, contentPart{Type: "input_image", ImageURL: part.Image.URL()})
		} else if strings.TrimSpace(part.Text) != "" {
			content = append(content, contentPart{Type: "input_text", Text: part.Text})
		}
	}
	return content
}

// replyItems replays a reply in its order, and then its results.
func replyItems(reply model.Exchange, isOwn bool, ids model.CallIDs) []item {
	var items, results []item
	for _, part := range reply.Parts {
		switch {
		case part.Reasoning != nil:
			items = append(items, reasoningItem(*part.Reasoning))
		case part.Call != nil:
			call, id := part.Call.Replayable(), ids.For(*part.Call, isOwn)
			items = append(items, item{
				Type: typeCall, ID: part.Item.ID, CallID: id, Name: call.Name, Arguments: call.Arguments,
			})
			results = append(results, item{Type: typeResult, CallID: id, Output: output(reply.Result(len(results)))})
		case strings.TrimSpace(part.Text) != "":
			items = append(items, item{
				Type: typeMessage, ID: part.Item.ID, Role: reply.Role, Phase: part.Item.Phase,
				Content: []contentPart{{Type: "output_text", Text: part.Text}},
			})
		}
	}
	return append(acceptable(items), results...)
}

func reasoningItem(reasoning model.Reasoning) (replayed item) {
	_ = json.Unmarshal(reasoning.Opaque, &replayed) // The decoder wrote it.
	replayed.Type = typeReasoning
	if replayed.Summary == nil {
		replayed.Summary = []contentPart{}
	}
	return replayed
}

// acceptable leaves out of a reply's items what the provider would look for in its store, and not find. An id ties an
// item to encrypted reasoning, and reasoning needs an item after it.
func acceptable(items []item) []item {
	for len(items) > 0 && items[len(items)-1].Type == typeReasoning {
		items = items[:len(items)-1]
	}
	isEncrypted := func(each item) bool { return each.Encrypted != "" }
	isPlain := func(each item) bool { return each.Type == typeReasoning && !isEncrypted(each) }
	isTied := slices.ContainsFunc(items, isEncrypted) && !slices.ContainsFunc(items, isPlain)
	for i := range items {
		if !isTied {
			items[i].ID = ""
		}
	}
	return slices.DeleteFunc(items, func(each item) bool { return isPlain(each) && len(each.Content) == 0 })
}

func output(result model.ToolResult) (encoded json.RawMessage) {
	if len(result.Images) == 0 {
		encoded, _ = json.Marshal(result.Text)
		return encoded
	}
	parts := []model.Part{{Text: result.Text}}
	for _, image := range result.Images {
		parts = append(parts, model.Part{Image: &image})
	}
	encoded, _ = json.Marshal(input(parts))
	return encoded
}
