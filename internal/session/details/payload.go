package details

import (
	"bytes"
	"encoding/json"
	"regexp"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// longText matches a wire.Text that has only an excerpt. No string can hold a match, since its quotes are escaped.
var longText = regexp.MustCompile(`\{"text":"(?:[^"\\]|\\.)*","whole":"([0-9a-f]{32})"\}`)

// Expand puts into a JSON payload of id's history what that only points to: long texts, and a call's arguments.
// What the store no longer has is left as it is.
func Expand(h home.Home, id skeptype.ID, payload []byte) []byte {
	if !wire.WellFormed(id) {
		return payload
	}
	payload = longText.ReplaceAllFunc(payload, func(short []byte) []byte {
		whole, err := store.Of(h, id).Get(wire.Hash(longText.FindSubmatch(short)[1]))
		if err != nil {
			return short
		}
		return []byte(text.JSON(wire.InlineText(whole), ""))
	})
	if arguments := argumentsOf(h, id, payload); arguments != nil {
		payload = bytes.Replace(payload, []byte("{"), []byte(`{"arguments":`+string(arguments)+","), 1)
	}
	return payload
}

var hashPattern = regexp.MustCompile(`^[0-9a-f]{32}$`)

// argumentsOf is nil unless the payload asks for a call to be run.
func argumentsOf(h home.Home, id skeptype.ID, payload []byte) json.RawMessage {
	var request wire.ToolRequest
	if json.Unmarshal(payload, &request) != nil || request.Call.Tool == "" || !hashPattern.MatchString(string(request.Reply)) {
		return nil
	}
	node, _ := conversation.Open(h, id).Node(request.Reply)
	if node.Reply == nil {
		return nil
	}
	for position, call := range node.Reply.Calls() {
		if position == request.Call.Position && json.Valid([]byte(call.Arguments)) {
			return json.RawMessage(call.Arguments)
		}
	}
	return nil
}
