package messages

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/wire"
)

type event struct {
	Type    string          `json:"type"`
	Error   json.RawMessage `json:"error"`
	Index   int             `json:"index"`
	Block   json.RawMessage `json:"content_block"`
	Delta   delta           `json:"delta"`
	Usage   usage           `json:"usage"`
	Message struct {
		Usage usage `json:"usage"`
	} `json:"message"`

	// These come from a server that does not stream.
	Content    []json.RawMessage `json:"content"`
	StopReason string            `json:"stop_reason"`
}

type delta struct {
	Text       string `json:"text"`
	Thinking   string `json:"thinking"`
	Signature  string `json:"signature"`
	JSON       string `json:"partial_json"`
	StopReason string `json:"stop_reason"`
}

// usage leaves the cache's reads and writes out of its input. A later event has the count so far, or nothing.
type usage struct {
	Input      int `json:"input_tokens"`
	Cached     int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	Output     int `json:"output_tokens"`
}

// openBlock is a block as it began, with the pieces that have come since.
type openBlock struct {
	block
	text, signature strings.Builder // The text is that of a call's arguments too.
}

type decoder struct {
	onDelta  func(model.Delta)
	progress model.Progress
	blocks   []*openBlock
	byIndex  map[int]*openBlock
	usage    usage
	stop     string
}

// NewDecoder starts on a reply.
func (Protocol) NewDecoder(_ model.Target, onDelta func(model.Delta)) model.Decoder {
	return &decoder{onDelta: onDelta, byIndex: map[int]*openBlock{}}
}

func (d *decoder) Progress() model.Progress { return d.progress }

func (d *decoder) Add(payload []byte) error {
	if string(payload) == "[DONE]" {
		return nil
	}
	var next event
	if err := json.Unmarshal(payload, &next); err != nil {
		return model.ErrNotAnEvent
	}
	if next.Type == "error" || model.IsPresent(next.Error) {
		return model.StreamError(payload)
	}
	switch next.Type {
	case "message_start":
		d.progress.Begun = true
		d.count(next.Message.Usage)
	case "content_block_start":
		d.start(next.Index, next.Block)
	case "content_block_delta":
		d.extend(next.Index, next.Delta)
	case "message_delta":
		d.count(next.Usage)
		d.stop = cmp.Or(next.Delta.StopReason, d.stop)
		d.progress.Finished = d.stop != ""
	case "message_stop":
		d.progress.Finished, d.progress.Closed = true, true
	case "message":
		for index, whole := range next.Content {
			d.start(index, whole)
		}
		d.count(next.Usage)
		d.stop, d.progress.Finished = next.StopReason, true
	}
	return nil
}

func (d *decoder) count(next usage) {
	d.usage = usage{
		Input: cmp.Or(next.Input, d.usage.Input), Cached: cmp.Or(next.Cached, d.usage.Cached),
		CacheWrite: cmp.Or(next.CacheWrite, d.usage.CacheWrite), Output: cmp.Or(next.Output, d.usage.Output),
	}
}

func (d *decoder) start(index int, written json.RawMessage) {
	open := &openBlock{}
	_ = json.Unmarshal(written, &open.block) // A block of a type that skep does not know may have any shape.
	d.blocks, d.byIndex[index] = append(d.blocks, open), open
	d.progress.Bytes += len(written)
	if open.Type == typeCall {
		d.progress.Calls++
	}
	d.extend(index, delta{Text: open.Text, Thinking: *cmp.Or(open.Thinking, new("")), Signature: open.Signature})
}

func (d *decoder) extend(index int, piece delta) {
	open := d.byIndex[index]
	if open == nil {
		return
	}
	text := piece.Text + piece.Thinking + piece.JSON
	open.text.WriteString(text)
	open.signature.WriteString(piece.Signature)
	d.progress.Bytes += len(text) + len(piece.Signature)
	d.onDelta(model.Delta{Text: piece.Text, Reasoning: piece.Thinking})
}

func (d *decoder) Reply() model.Reply {
	reply := model.Reply{CutOff: d.stop == "max_tokens", Usage: wire.Usage{
		Input: d.usage.Input + d.usage.Cached + d.usage.CacheWrite, Cached: d.usage.Cached,
		CacheWrite: d.usage.CacheWrite, Output: d.usage.Output,
	}}
	for _, open := range d.blocks {
		switch open.Type {
		case typeText:
			reply.Parts = append(reply.Parts, model.Part{Text: open.text.String()})
		case typeCall:
			call := model.ToolCall{ID: open.ID, Name: open.Name, Arguments: cmp.Or(open.text.String(), string(open.Input))}
			reply.Parts = append(reply.Parts, model.Part{Call: &call})
		case typeThinking, typeRedacted:
			opaque, _ := json.Marshal(open.signature.String() + open.Data)
			reasoning := model.Reasoning{Text: open.text.String(), Field: open.Type, Opaque: opaque}
			reply.Parts = append(reply.Parts, model.Part{Reasoning: &reasoning})
		}
	}
	return reply
}

func (d *decoder) Check() error {
	switch d.stop {
	case "refusal":
		return model.Failf(model.Rejected, "the model declined to go on, for the provider's reasons of safety")
	case "model_context_window_exceeded":
		return model.Failf(model.Overflow, "the reply reached the end of the model's context window")
	case "schema_enforcement_failed", "pause_turn":
		return model.Failf(model.Transient, "the provider gave up on the reply (%s)", d.stop)
	}
	return nil
}
