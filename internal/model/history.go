package model

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/skeptype"
)

// Shape fits a history to what the target takes. What is stored never changes, so another model gets it whole.
func (t Target) Shape(history []Exchange) []Exchange {
	history = slices.DeleteFunc(slices.Clone(history), Exchange.IsBlank)
	t.dropReasoning(history)
	t.dropImages(history)
	if t.Protocol == skeptype.ProtocolChat {
		history = moveResultImages(history)
	}
	if t.Has(StrictTurns) {
		history = takeTurns(history)
	}
	return history
}

// dropReasoning leaves out what another model thought, and what this one has refused to take back.
func (t Target) dropReasoning(history []Exchange) {
	own, refused := t.Origin(), t.Has(ResetReasoning)
	isSigned := func(part Part) bool { return part.Reasoning != nil || part.Call != nil && part.Call.Opaque != nil }
	for i, exchange := range slices.Backward(history) {
		isOwn := exchange.Origin.SameModel(own)
		if (refused || !isOwn) && slices.ContainsFunc(exchange.Parts, isSigned) {
			history[i].Parts = withoutReasoning(exchange.Parts)
		}
		refused = refused || isOwn && exchange.ReasoningReset
	}
}

func withoutReasoning(parts []Part) (kept []Part) {
	for _, part := range parts {
		if part.Call != nil {
			part.Call = &ToolCall{ID: part.Call.ID, Name: part.Call.Name, Arguments: part.Call.Arguments}
		}
		if part.Reasoning == nil {
			kept = append(kept, part)
		}
	}
	return kept
}

// SendsImages reports whether the model is taken to see them. A gateway may take none, whatever its model can do.
// So there a refusal counts for more than the catalogue, though not for more than the settings.
func (t Target) SendsImages() bool {
	switch {
	case t.Vision == nil:
		return !t.Has(NoImages)
	case t.VisionFrom == config.FromSettings || t.HomeOf() != "":
		return *t.Vision
	}
	return *t.Vision && !t.Has(NoImages)
}

// These keep a request within what Anthropic takes, which is the least.
const (
	maxImages     = 100
	maxImageBytes = 20 << 20
)

// dropImages puts a note in the place of each image that cannot be sent. The newest are kept.
func (t Target) dropImages(history []Exchange) {
	note := "[An image is left out here, since the provider does not take it.]"
	if !t.SendsImages() {
		note = "[An image is left out here, since you cannot see images. Say so if it matters.]"
	}
	count, size := 0, 0
	for i, exchange := range slices.Backward(history) {
		isWanted := t.SendsImages() && !t.Has(SkipImages) && (!t.Has(NewImagesOnly) || i == len(history)-1)
		if exchange.CountImages() > 0 {
			history[i] = exchange.keepImages(note, func(image Image) bool {
				count, size = count+1, size+len(image.Data)
				return isWanted && count <= maxImages && size <= maxImageBytes
			})
		}
	}
}

// CountImages counts those of the message and of its results.
func (e Exchange) CountImages() (count int) {
	position := 0
	for _, part := range e.Parts {
		if part.Image != nil {
			count++
		} else if part.Call != nil {
			count += len(e.Results[position].Images)
			position++
		}
	}
	return count
}

func (e Exchange) keepImages(note string, keep func(Image) bool) Exchange {
	e.Parts, e.Results = slices.Clone(e.Parts), maps.Clone(e.Results)
	for i, part := range e.Parts {
		if part.Image != nil && !keep(*part.Image) {
			e.Parts[i] = Part{Text: note}
		}
	}
	for _, position := range slices.Sorted(maps.Keys(e.Results)) {
		result := e.Results[position]
		kept := slices.DeleteFunc(slices.Clone(result.Images), func(image Image) bool { return !keep(image) })
		result.Text += strings.Repeat("\n"+note, len(result.Images)-len(kept))
		result.Images = kept
		e.Results[position] = result
	}
	return e
}

// moveResultImages follows a reply's results with a message that has their images. In Chat, a result is only text.
func moveResultImages(history []Exchange) []Exchange {
	for i := len(history) - 1; i >= 0; i-- {
		if !history[i].IsReply() || history[i].CountImages() == 0 {
			continue
		}
		shown := Prompt("[These are the images of the results above.]")[0]
		for position := range history[i].Calls() {
			for _, image := range history[i].Results[position].Images {
				shown.Parts = append(shown.Parts, Part{Image: &image})
			}
		}
		history = slices.Insert(history, i+1, shown)
	}
	return history
}

// takeTurns is for chat templates that want an answer between any two messages of the user, and after any result.
func takeTurns(history []Exchange) (turns []Exchange) {
	for _, next := range history {
		last := len(turns) - 1
		switch {
		case next.IsReply() || last < 0:
		case !turns[last].IsReply():
			turns[last].Parts = slices.Concat(turns[last].Parts, next.Parts)
			continue
		case len(turns[last].Calls()) > 0:
			pause := Message{Role: skeptype.RoleAssistant, Parts: []Part{{Text: "I have the results."}}}
			turns = append(turns, Exchange{Message: pause})
		}
		turns = append(turns, next)
	}
	return turns
}

// CallIDs gives each call of one request an id that no other has, as Responses and Messages demand.
type CallIDs map[string]bool

var validID = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// For keeps the id that the target itself gave a call, if it can. An id depends only on the calls before it, so that
// the start of a request stays the same from step to step.
func (used CallIDs) For(call ToolCall, isOwn bool) string {
	id := call.ID
	for n := len(used); !isOwn || used[id] || !validID.MatchString(id); n++ {
		id, isOwn = fmt.Sprintf("skep%05d", n), true
	}
	used[id] = true
	return id
}
