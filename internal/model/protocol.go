package model

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/skeptype"
)

// Protocol writes requests and reads replies in one wire format. It does no I/O.
type Protocol interface {
	// Encode writes a request whose history Target.Shape has been applied to.
	Encode(Target, Request) (Encoded, error)
	// NewDecoder starts on a reply. It passes text on to onDelta as that arrives.
	NewDecoder(target Target, onDelta func(Delta)) Decoder
}

// Encoded is a request as HTTP carries it.
type Encoded struct {
	Path   string // below the base URL
	Header http.Header
	Body   []byte
}

// Decoder builds one reply from the events of its stream.
type Decoder interface {
	// Add reads the data of an event. The error is ErrNotAnEvent or a StreamError.
	Add(payload []byte) error
	Progress() Progress
	// Reply is as much as has arrived. It has no role and no origin yet.
	Reply() Reply
	// Check says why the provider ended a finished reply, if that makes it of no use.
	Check() error
}

// Progress says how far a stream has got.
type Progress struct {
	Begun    bool // The model has read the request.
	Finished bool // The reply is whole, though its usage may yet come.
	Closed   bool // Nothing more will come.
	Bytes    int  // of text, reasoning and calls
	Calls    int
}

// ErrNotAnEvent is the error for data that is no part of the protocol, such as a web page.
var ErrNotAnEvent = errors.New("not an event of the protocol")

// StreamError is the body of an error that came inside a stream.
type StreamError []byte

func (e StreamError) Error() string { return string(e) }

// IsPresent reports whether a JSON field was sent, and is not null.
func IsPresent(value json.RawMessage) bool { return len(value) > 0 && string(value) != "null" }

// Target is an endpoint, with what is known of its ways.
type Target struct {
	config.Endpoint
	Dialect
}

// Is reports whether the target is a preset's, by its name or by its host.
func (t Target) Is(preset string) bool { return t.Provider == preset || t.HomeOf() == preset }

// Origin is that of the target's replies.
func (t Target) Origin() Origin {
	return Origin{
		Kind: skeptype.OriginModel, Provider: t.Provider, Protocol: t.Protocol, Model: t.Model, Endpoint: t.Hash(),
	}
}

// SameModel reports whether two replies came from one model, at one address and in one protocol. Only then may the
// reasoning, the signatures and the ids of one be sent to the other's writer. Formats 1 and 2 did not store the model.
func (o Origin) SameModel(other Origin) bool {
	return o.Endpoint == other.Endpoint && o.Protocol == other.Protocol &&
		(o.Model == other.Model || o.Model == "" || other.Model == "")
}

// ChosenEffort is the effort to ask for. It is empty if there is none, or if the target refuses it.
func (t Target) ChosenEffort() skeptype.Effort {
	if t.Has(NoEffort) {
		return ""
	}
	return t.Effort
}

// ChosenTier is the tier to ask for, or empty.
func (t Target) ChosenTier() skeptype.Tier {
	if t.Flex && !t.Has(NoFlex) && t.Protocol != skeptype.ProtocolMessages {
		return skeptype.TierFlex
	}
	return ""
}

// BearerHeader has the key as OpenAI's protocols take it.
func (t Target) BearerHeader() http.Header {
	if t.Key == "" {
		return http.Header{}
	}
	return http.Header{"Authorization": {"Bearer " + t.Key}}
}

// CacheMark asks a provider to cache a request up to the block that has it.
type CacheMark struct {
	Type string `json:"type"`
}

// ShortCacheMark lasts five minutes, which is the cheapest kind to write.
var ShortCacheMark = &CacheMark{Type: "ephemeral"}
