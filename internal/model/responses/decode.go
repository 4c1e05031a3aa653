package responses

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

type event struct {
	Type     string          `json:"type"`
	Delta    json.RawMessage `json:"delta"` // a text, in the events that skep knows
	Item     item            `json:"item"`
	Response response        `json:"response"`
	response                 // from a server that does not stream
}

type response struct {
	Status     string          `json:"status"`
	Error      json.RawMessage `json:"error"`
	Output     []item          `json:"output"`
	Tier       skeptype.Tier   `json:"service_tier"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input   int `json:"input_tokens"`
		Output  int `json:"output_tokens"`
		Details struct {
			Cached     int `json:"cached_tokens"`
			CacheWrite int `json:"cache_write_tokens"`
		} `json:"input_tokens_details"`
	} `json:"usage"`
}

type decoder struct {
	onDelta  func(model.Delta)
	progress model.Progress
	// An item is taken from the event that ends it, since the one that adds it may have only a part of its ciphertext.
	done      []item
	open      item            // the newest that has been added, until it is done
	openText  strings.Builder // its text or its arguments
	final     response
	doneBytes int
}

// NewDecoder starts on a reply.
func (Protocol) NewDecoder(_ model.Target, onDelta func(model.Delta)) model.Decoder {
	return &decoder{onDelta: onDelta}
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
	switch {
	case next.Type == "error" || model.IsPresent(next.Error):
		return model.StreamError(payload)
	case next.Type == "response.failed":
		return model.StreamError(next.Response.Error)
	case next.Type == "response.completed" || next.Type == "response.incomplete":
		d.final = next.Response
		d.finish(strings.TrimPrefix(next.Type, "response."))
	case next.Type == "" && next.Status != "":
		d.final = next.response
		d.finish(next.Status)
	case next.Type == "response.output_item.added":
		d.progress.Begun, d.open = true, next.Item
		d.openText.Reset()
	case next.Type == "response.output_item.done":
		d.addItem(next.Item)
	default:
		d.addDelta(next)
	}
	return nil
}

func (d *decoder) addItem(done item) {
	d.done, d.open = append(d.done, done), item{}
	d.doneBytes += 1 + len(done.Arguments) + len(joinTexts(done.Content, ""))
	d.progress.Begun, d.progress.Bytes = true, max(d.progress.Bytes, d.doneBytes)
	if done.Type == typeCall {
		d.progress.Calls++
	}
}

func (d *decoder) addDelta(next event) {
	var piece string
	_ = json.Unmarshal(next.Delta, &piece)
	d.progress.Bytes += len(piece)
	switch next.Type {
	case "response.output_text.delta", "response.refusal.delta":
		d.openText.WriteString(piece)
		d.onDelta(model.Delta{Text: piece})
	case "response.function_call_arguments.delta":
		d.openText.WriteString(piece)
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		d.onDelta(model.Delta{Reasoning: piece})
	}
}

func (d *decoder) finish(status string) {
	d.final.Status = status
	d.progress.Begun, d.progress.Finished, d.progress.Closed = true, true, true
	if len(d.done) == 0 {
		for _, each := range d.final.Output {
			d.addItem(each)
		}
	}
}

func (d *decoder) Reply() model.Reply {
	usage := d.final.Usage
	reply := model.Reply{
		CutOff: d.final.Status == "incomplete", Tier: d.final.Tier,
		Usage: wire.Usage{
			Input: usage.Input, Cached: usage.Details.Cached, CacheWrite: usage.Details.CacheWrite, Output: usage.Output,
		},
	}
	items := d.done
	if d.open.Type == typeMessage || d.open.Type == typeCall { // The reply was cut off inside it.
		open := d.open
		open.Arguments, open.Content = d.openText.String(), []contentPart{{Text: d.openText.String()}}
		items = append(slices.Clip(items), open)
	}
	for _, each := range items {
		if part, known := partOf(each); known {
			reply.Parts = append(reply.Parts, part)
		}
	}
	return reply
}

func partOf(output item) (_ model.Part, known bool) {
	labels := model.Item{ID: output.ID, Phase: output.Phase}
	switch output.Type {
	case typeMessage:
		return model.Part{Text: joinTexts(output.Content, ""), Item: labels}, true
	case typeCall:
		call := model.ToolCall{ID: output.CallID, Name: output.Name, Arguments: output.Arguments}
		return model.Part{Call: &call, Item: labels}, true
	case typeReasoning:
		whole, _ := json.Marshal(output)
		text := joinTexts(slices.Concat(output.Summary, output.Content), "\n\n")
		return model.Part{Reasoning: &model.Reasoning{Text: text, Field: typeReasoning, Opaque: whole}}, true
	}
	return model.Part{}, false
}

func joinTexts(parts []contentPart, separator string) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.Text + part.Refusal
	}
	return strings.Join(texts, separator)
}

func (d *decoder) Check() error {
	switch {
	case d.final.Incomplete.Reason == "content_filter":
		return model.Failf(model.Rejected, "the provider's content filter stopped the reply")
	case d.final.Status != "completed" && d.final.Status != "incomplete":
		return model.Failf(model.Transient, "the provider gave up on the reply (%s)", d.final.Status)
	}
	return nil
}
