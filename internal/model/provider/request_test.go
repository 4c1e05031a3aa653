package provider_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/model/provider"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

type sentBody map[string]json.RawMessage

// recording answers every request alike, and keeps the last.
func recording(t *testing.T, stream string) (config.Endpoint, *sentBody) {
	last := &sentBody{}
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer "+key, r.Header.Get("Authorization"))
		clear(*last)
		assert.NoError(t, json.NewDecoder(r.Body).Decode(last))
		fmt.Fprint(w, stream)
	}), last
}

func goOn(t *testing.T, endpoint config.Endpoint, history ...model.Exchange) {
	t.Helper()
	_, err := new(provider.Client).Complete(t.Context(), endpoint,
		model.Request{History: slices.Concat(hello.History, history)}, model.Observer{})
	require.NoError(t, err)
}

func TestReasoningGoesBackOnlyToItsProvider(t *testing.T) {
	const signature = `"extra_content":{"google":{"thought_signature":"sig"}}`
	detail := func(fields string) string { return delta(`"reasoning_details":[{` + fields + `}]`) }
	for name, c := range map[string]struct{ stream, inMessage, inCall string }{
		"reasoning_content": {stream: delta(`"reasoning_content":"hm"`), inMessage: `,"reasoning_content":"hm"`},
		"reasoning":         {stream: delta(`"reasoning":"hm"`), inMessage: `,"reasoning":"hm"`},
		"a signature":       {stream: calls(`{"index":0,` + signature + `}`), inCall: "," + signature},
		"details": {
			stream: detail(`"type":"reasoning.text","text":"h"`) +
				detail(`"type":"reasoning.text","text":"m","signature":"s"`) +
				detail(`"type":"reasoning.encrypted","data":"x"`),
			inMessage: `,"reasoning_details":[{"type":"reasoning.text","text":"hm","signature":"s"},{"type":"reasoning.encrypted","data":"x"}]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := func(id, inMessage, inCall string) string {
				return fmt.Sprintf(`[{"role":"user","content":"hello"},
					{"role":"assistant","content":null,"tool_calls":[{"id":%q,"type":"function","function":{"name":"f","arguments":"{}"}%s}]%s},
					{"role":"tool","tool_call_id":%[1]q,"content":"ok"}]`, id, inCall, inMessage)
			}
			own, sent := recording(t, calls(call(`"index":0,"id":"f:0",`, "f", "{}"))+c.stream+end)
			reply, err := complete(own)
			require.NoError(t, err)
			past := model.Exchange{
				Message: stored(t, reply).Message, Results: map[int]model.ToolResult{0: {Text: "ok"}},
			}
			goOn(t, own, past)
			assert.JSONEq(t, want("f:0", c.inMessage, c.inCall), string((*sent)["messages"]))

			other, sent := recording(t, hi+end)
			goOn(t, other, past)
			assert.JSONEq(t, want("call_1_0", "", ""), string((*sent)["messages"]))
		})
	}
}

func TestHistoryIsRepaired(t *testing.T) {
	endpoint, sent := recording(t, hi+end)
	broken := replyOf(callPart("a", "f", `{"n`), callPart("b", "", ""))
	broken.Origin = model.Origin{Endpoint: endpoint.Hash(), Protocol: skeptype.ProtocolChat}
	goOn(t, endpoint, model.Exchange{Message: replyOf(model.Part{Text: " "}).Message},
		model.Exchange{Message: broken.Message, Results: map[int]model.ToolResult{0: {}}})
	assert.JSONEq(t, `[{"role":"user","content":"hello"},
		{"role":"assistant","content":null,"tool_calls":[
			{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}},
			{"id":"b","type":"function","function":{"name":"unnamed","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"a","content":"(no output)"},
		{"role":"tool","tool_call_id":"b","content":"Error: this call was interrupted, and gave no result."}]`,
		string((*sent)["messages"]))
}

func TestEachProviderGetsItsOwnCapAndNothingElse(t *testing.T) {
	for address, field := range map[string]string{
		"https://api.moonshot.ai/v1": "max_completion_tokens", "https://api.openai.com/v1": "max_completion_tokens",
		"https://api.deepseek.com": "max_tokens", "https://api.anthropic.com/v1": "max_tokens",
		"http://localhost:11434/v1":                               "max_tokens",
		"https://generativelanguage.googleapis.com/v1beta/openai": "max_tokens",
	} {
		endpoint, sent := recording(t, hi+end)
		// The test's own server stands in as the proxy for the provider's address.
		proxy, err := url.Parse(endpoint.BaseURL)
		require.NoError(t, err)
		endpoint.Network.Proxy = func(*url.URL) (*url.URL, error) { return proxy, nil }
		endpoint.BaseURL, endpoint.OutputCap = strings.Replace(address, "https:", "http:", 1), 100
		goOn(t, endpoint)
		assert.ElementsMatch(t, []string{"model", "messages", "stream", "stream_options", field},
			slices.Collect(maps.Keys(*sent)), address)
	}
}

func TestAnImageIsSentInItsPlaceAmongTheTexts(t *testing.T) {
	endpoint, sent := recording(t, hi+end)
	image := model.Image{Image: wire.Image{MediaType: "image/png"}, Data: []byte("png")}
	goOn(t, endpoint, model.Exchange{Message: model.Message{
		Role: skeptype.RoleUser, Parts: []model.Part{{Text: "look"}, {Image: &image}, {Text: "[a note]"}},
	}})
	assert.JSONEq(t, `[{"role":"user","content":"hello"},{"role":"user","content":[{"type":"text","text":"look"},
		{"type":"image_url","image_url":{"url":"data:image/png;base64,cG5n"}},{"type":"text","text":"[a note]"}]}]`,
		string((*sent)["messages"]))
}
