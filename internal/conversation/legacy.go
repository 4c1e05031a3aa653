package conversation

import (
	"encoding/json"
	"strings"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Formats 1 and 2 stored no parts, no origins and no mark of failure. This file reads what they wrote into today's
// form. Nothing is ever rewritten, since a node's hash is its name.

type legacyReply struct {
	Text  string `json:"text"`
	Calls []struct {
		model.ToolCall
		Extra json.RawMessage `json:"extra"`
	} `json:"calls"`
	Reasoning *struct {
		Text    string          `json:"text"`
		Field   string          `json:"field"`
		Details json.RawMessage `json:"details"`
	} `json:"reasoning"`
	CutOff   bool       `json:"cut_off"`
	Usage    wire.Usage `json:"usage"`
	Endpoint wire.Hash  `json:"origin"`
}

// decodeNode reads a node of any format.
func decodeNode(encoded []byte) (Node, error) {
	var stored struct {
		Node
		Legacy *legacyReply `json:"reply"`
	}
	err := json.Unmarshal(encoded, &stored)
	if stored.Legacy != nil {
		stored.Reply = stored.Legacy.upgrade()
	}
	return stored.Node, err
}

func (old legacyReply) upgrade() *model.Reply {
	reply := model.Reply{CutOff: old.CutOff, Usage: old.Usage}
	reply.Role = skeptype.RoleAssistant
	reply.Origin = model.Origin{Kind: skeptype.OriginModel, Protocol: skeptype.ProtocolChat, Endpoint: old.Endpoint}
	if thought := old.Reasoning; thought != nil {
		reasoning := model.Reasoning{Text: thought.Text, Field: thought.Field, Opaque: thought.Details}
		reply.Parts = append(reply.Parts, model.Part{Reasoning: &reasoning})
	}
	if old.Text != "" {
		reply.Parts = append(reply.Parts, model.Part{Text: old.Text})
	}
	for _, call := range old.Calls {
		call.Opaque = call.Extra
		reply.Parts = append(reply.Parts, model.Part{Call: &call.ToolCall})
	}
	return &reply
}

// originOf takes an old message from skep to an agent for a prompt, since nothing tells the two apart.
func originOf(said wire.Message) skeptype.Origin {
	switch {
	case said.Origin != "":
		return said.Origin
	case said.Role == skeptype.RoleTool:
		return skeptype.OriginSkep
	case said.Task != "":
		return skeptype.OriginTask
	}
	return skeptype.OriginPerson
}

// IsError reports whether a stored result is a failure. An old one has no mark, and only its first word says so.
func IsError(mark *bool, result string) bool {
	if mark != nil {
		return *mark
	}
	return strings.HasPrefix(result, "Error:")
}
