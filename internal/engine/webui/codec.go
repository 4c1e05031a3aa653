package webui

import (
	"net/http"
	"regexp"
	"slices"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"

	"github.com/skep/skep/skeptype"
)

const codecPath = "/codec"

var workflowInPath = regexp.MustCompile(`/workflows/([^/?]+)`)

// codec shows payloads whole. The UI does not say whose they are, but the address of its page does.
func codec(expand func(skeptype.ID, []byte) []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var workflow skeptype.ID
		if match := workflowInPath.FindStringSubmatch(r.Referer()); match != nil {
			workflow = skeptype.ID(match[1])
		}
		converter.NewPayloadCodecHTTPHandler(expander{workflow, expand}).ServeHTTP(w, r)
	}
}

type expander struct {
	workflow skeptype.ID
	expand   func(skeptype.ID, []byte) []byte
}

func (expander) Encode(payloads []*common.Payload) ([]*common.Payload, error) { return payloads, nil }

func (e expander) Decode(payloads []*common.Payload) ([]*common.Payload, error) {
	payloads = slices.Clone(payloads)
	for i, payload := range payloads {
		if string(payload.GetMetadata()[converter.MetadataEncoding]) == converter.MetadataEncodingJSON {
			payloads[i] = &common.Payload{Metadata: payload.GetMetadata(), Data: e.expand(e.workflow, withLabel(payload))}
		}
	}
	return payloads, nil
}
