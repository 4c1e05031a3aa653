package chat

import (
	"encoding/json"
	"strings"

	"github.com/skep/skep/internal/model"
)

// streamedContent is a reply's content, which some servers send as a list of parts.
type streamedContent struct{ text, thinking string }

func (c *streamedContent) UnmarshalJSON(written []byte) error {
	if written[0] != '[' {
		return json.Unmarshal(written, &c.text)
	}
	var parts []struct {
		Text     string          `json:"text"`
		Thinking streamedContent `json:"thinking"`
	}
	err := json.Unmarshal(written, &parts)
	for _, part := range parts {
		c.text += part.Text
		c.thinking += part.Thinking.text
	}
	return err
}

// A server that does not parse its model's reasoning leaves it at the start of the text, between these tags.
const (
	openTag  = "<think>"
	closeTag = "</think>"
)

// splitThought parts such reasoning from the answer. The opening tag is missing where the chat template wrote it.
func splitThought(content string) (thought, answer string) {
	inside, opened := strings.CutPrefix(strings.TrimSpace(content), openTag)
	thought, answer, closed := strings.Cut(inside, closeTag)
	closedAlone := closed && strings.HasSuffix(thought, "\n") && strings.HasPrefix(answer, "\n") &&
		!strings.Contains(thought, openTag)
	if !opened && !closedAlone {
		return "", content
	}
	return strings.TrimSpace(thought), strings.TrimSpace(answer)
}

// thinkTags does the same for the pieces of a stream, as they are shown.
type thinkTags struct {
	held            string // what may be the start of a tag
	inside, outside bool   // Neither is set until the text shows how it begins.
}

func (t *thinkTags) sort(piece string) model.Delta {
	if t.outside {
		return model.Delta{Text: piece}
	}
	text := t.held + piece
	if !t.inside {
		start := strings.TrimLeft(text, " \t\r\n")
		if len(text) < 4*len(openTag) && strings.HasPrefix(openTag, start) {
			t.held = text
			return model.Delta{}
		}
		start, t.inside = strings.CutPrefix(start, openTag)
		if !t.inside {
			t.outside = true
			return model.Delta{Text: text}
		}
		text = start
	}
	if thought, answer, closed := strings.Cut(text, closeTag); closed {
		t.outside = true
		return model.Delta{Reasoning: thought, Text: strings.TrimLeft(answer, "\n")}
	}
	t.held = ""
	if i := strings.LastIndexByte(text, '<'); i >= 0 && strings.HasPrefix(closeTag, text[i:]) {
		text, t.held = text[:i], text[i:]
	}
	return model.Delta{Reasoning: text}
}
