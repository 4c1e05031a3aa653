package standin_test

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/model/provider"
	"github.com/skep/skep/internal/standin"
	"github.com/skep/skep/skeptype"
)

// A mistake is a change to a valid request, which has reasoning, a text and a call in its history.
type mistake struct{ pattern, replacement, refusal string }

var mistakes = map[skeptype.Protocol][]mistake{
	skeptype.ProtocolChat: {
		{`"signature":"`, `"signature":"x`, "invalid signature"},
		{`call_0`, `toolu_1`, "another provider"},
		{`,{"role":"tool"[^}]*}`, ``, "results of all calls"},
	},
	skeptype.ProtocolResponses: {
		{`,"encrypted_content":"\w+"`, ``, "Items are not persisted"},
		{`,{"type":"message","id".*"output":"done"}`, ``, "without its required following item"},
		{`{"type":"reasoning".*"encrypted_content":"\w+"},`, ``, "without its required 'reasoning' item"},
		{`("encrypted_content":"\w{8})\w+`, `$1`, "invalid_encrypted_content"},
		{`,{"type":"function_call_output"[^}]*}`, ``, "no tool output found"},
		{`rcall_`, strings.Repeat("x", 64), "64 characters"},
		{`"prompt_cache_key":"`, `${0}` + strings.Repeat("x", 64), "too long"},
		{`"phase":"commentary",`, ``, "phase"},
		{`,"strict":false`, ``, "strict: false"},
		{`"store":false`, `"store":true`, "store"},
		{`rcall_`, `toolu_`, "another provider"},
	},
	skeptype.ProtocolMessages: {
		{`{"type":"tool_result"`, `{"type":"text","text":"first"},$0`, "ids were found without"},
		{`{"type":"tool_use".*"input":{}}`, `$0,$0`, "must be unique"},
		{`toolu_`, `f.`, "must be unique, and match"},
		{`"input":{}`, `"input":[]`, "must be an object"},
		{`"text":"Looking."`, `"text":" "`, "must be non-empty"},
		{`\],"stream"`, `,{"role":"assistant","content":[{"type":"text","text":"So"}]}$0`, "prefill"},
		{`"thinking":"one"`, `"thinking":"edited"`, "cannot be modified"},
		{`({"type":"thinking"[^}]*}),({"type":"thinking"[^}]*})`, `$2,$1`, "cannot be modified"},
		{`,"signature":"[^"]*"`, ``, "cannot be modified"},
		{`"adaptive"`, `"enabled"`, "not supported"},
		{`Be brief(.*),"block_binding":{[^}]*}`, `Be long$1`, "bound to a different conversation"},
		{`{"type":"text","text":"Looking."`, `$0,"cache_control":{}},$0,"cache_control":{}`, "maximum of 4"},
		{`"thinking":"one"`, `$0,"cache_control":{}`, "cannot be set on a thinking block"},
		{`"text":"Looking."`, `$0,"cache_control":{"ttl":"1h"}`, "must not come after"},
		{`toolu_`, `rcall_`, "another provider"},
	},
}

func TestItRefusesWhatProvidersRefuse(t *testing.T) {
	for protocol, all := range mistakes {
		server, endpoint := start(t, standin.Provider{}, func(*standin.Request) standin.Reply {
			return standin.Reply{Reasoning: "one\ntwo", Text: "Looking."}.And("f", standin.Args{})
		})
		endpoint.Protocol = protocol
		request := model.Request{
			System: "Be brief", History: model.Prompt("go"), CacheKey: "k",
			Tools: []model.Tool{{Name: "f", Description: "Does it.", Parameters: []byte(`{"type":"object"}`)}},
		}
		for range 2 {
			reply, err := new(provider.Client).Complete(t.Context(), endpoint, request, model.Observer{})
			require.NoError(t, err)
			request.History = append(request.History,
				model.Exchange{Message: reply.Message, Results: map[int]model.ToolResult{0: {Text: "done"}}})
		}
		valid, path := server.Requests()[1], strings.Replace(string(protocol), "chat", "chat/completions", 1)
		for _, each := range all {
			body := regexp.MustCompile(each.pattern).ReplaceAllString(string(valid.Body), each.replacement)
			assert.Contains(t, post(t, server.URL()+"/"+path, valid.Header, body), each.refusal, "%s: %v", protocol, each)
		}
		assert.Len(t, server.Refused(), len(all))
	}
}

func post(t *testing.T, url string, header http.Header, body string) string {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(answer)
}
