package provider

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/model/schema"
	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/skeptype"
)

// try is a request, written in one dialect.
type try struct {
	model.Target
	asked   config.Endpoint // before the dialect chose its protocol
	request model.Request
	encoded model.Encoded
	guess   *guess // nil unless the endpoint has refused without a hint
}

func newTry(endpoint config.Endpoint, dialect model.Dialect, request model.Request) (t try, err error) {
	t = try{Target: model.Target{Endpoint: endpoint, Dialect: dialect}, asked: endpoint, request: request}
	t.Protocol = ProtocolOf(endpoint, dialect)
	request.History = t.Shape(request.History)
	if t.Has(model.PlainSchemas) {
		request.Tools = withPlainSchemas(request.Tools)
	}
	t.encoded, err = protocols[t.Protocol].Encode(t.Target, request)
	if err != nil {
		return t, model.Failf(model.Rejected, "%v", err)
	}
	if endpoint.ExtraBody != nil {
		t.encoded.Body = merge(t.encoded.Body, endpoint.ExtraBody)
	}
	return t, nil
}

// withPlainSchemas changes only the tools of MCP servers, since skep's own are plain.
func withPlainSchemas(tools []model.Tool) []model.Tool {
	tools = slices.Clone(tools)
	for i, tool := range tools {
		if strings.HasPrefix(tool.Name, rule.MCPPrefix) {
			tools[i].Parameters = schema.Plain(tool.Parameters)
		}
	}
	return tools
}

// ProtocolOf is the protocol that calls are made in, given what has been learned.
func ProtocolOf(endpoint config.Endpoint, learned model.Dialect) skeptype.Protocol {
	if learned.Has(model.OnlyResponses) && !endpoint.ProtocolIsSet {
		return skeptype.ProtocolResponses
	}
	return cmp.Or(endpoint.Protocol, skeptype.ProtocolChat)
}

// merge lays extra fields over a body. Where both have an object, it merges those too.
func merge(own, extra json.RawMessage) json.RawMessage {
	var fields, extraFields map[string]json.RawMessage
	if json.Unmarshal(extra, &extraFields) != nil || json.Unmarshal(own, &fields) != nil || fields == nil {
		return extra
	}
	if kind := extraFields["type"]; kind != nil && !bytes.Equal(kind, fields["type"]) {
		return extra // An object of another type has other fields.
	}
	for name, value := range extraFields {
		fields[name] = merge(fields[name], value)
	}
	merged, _ := json.Marshal(fields)
	return merged
}

// with is the try with more quirks. It reports whether they change the request at all.
func (t try) with(quirks ...model.Quirk) (next try, changed bool) {
	next, err := newTry(t.asked, t.With(quirks...), t.request)
	next.guess = t.guess
	sameHeader := maps.EqualFunc(next.encoded.Header, t.encoded.Header, slices.Equal)
	return next, err == nil && (!sameHeader || !bytes.Equal(next.encoded.Body, t.encoded.Body))
}

// warn tells of what a person asked for or would expect, and did not get.
func (t try) warn(reply model.Reply, observer model.Observer) {
	warnf := func(applies bool, format string) {
		if applies {
			observer.Warn(fmt.Sprintf(format, t.Name()))
		}
	}
	isChat, isMessages := t.Protocol == skeptype.ProtocolChat, t.Protocol == skeptype.ProtocolMessages
	warnf(t.Flex && !isMessages && reply.Tier != skeptype.TierFlex,
		"%s did not answer in the flex tier, so its calls count at the full price")
	warnf(t.Effort != "" && (t.Has(model.NoEffort) || isMessages && t.Has(model.NoThinking)),
		"%s refuses the effort that was asked for, so it reasons as it does by default: try another --effort")
	warnf(t.Has(model.NoCacheMarks), "%s refuses cache marks, so each step may pay for the whole conversation")
	warnf(isChat && t.Has(model.EffortNone),
		"%s takes tools over Chat Completions only with its reasoning off: set SKEP_PROTOCOL=responses to have both")
	if slices.ContainsFunc(t.request.History, func(e model.Exchange) bool { return e.CountImages() > 0 }) {
		warnf(!t.SendsImages(), "%s takes no images, so it gets a note in the place of each")
		warnf(t.Has(model.NewImagesOnly) || t.Has(model.SkipImages), "%s refused some images, which were left out")
	}
}
