package provider_test

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/model/provider"
	"github.com/skep/skep/internal/standin"
	"github.com/skep/skep/skeptype"
)

func TestARefusalIsLearnedFromOnce(t *testing.T) {
	const afterResult = `"role":"tool"[^}]*},{"role":"user"`
	for _, each := range []struct {
		protocol skeptype.Protocol
		status   int
		says     string
		// The server refuses a request that has the first, or lacks the second.
		has, lacks string
		warning    string
	}{
		{protocol: "chat", says: "reasoning_content is missing", lacks: `"reasoning_content":" "`},
		{protocol: "chat", says: "reasoning_content must be passed back", lacks: `"reasoning_content":""`},
		{protocol: "chat", says: "messages.2.reasoning_content: Extra inputs are not permitted", has: "reasoning_content"},
		{protocol: "chat", says: "missing a thought_signature", lacks: "skip_thought_signature_validator"},
		{protocol: "chat", says: "text content is empty", has: `"content":null`},
		{protocol: "chat", says: "roles must alternate", lacks: `again\\n\\nand again`},
		{protocol: "chat", says: "Unexpected role 'user' after role 'tool'", has: afterResult},
		{protocol: "chat", status: 500, says: "Jinja Exception: no", has: afterResult},
		{protocol: "chat", says: "no", has: afterResult},
		{protocol: "chat", says: "Tool call id was call_0 but must have a length of 9.", has: `"call_0"`},
		{protocol: "chat", says: "'max_tokens' is not supported. Use 'max_completion_tokens'", has: `"max_tokens"`},
		{protocol: "chat", status: 422, says: "stream_options: extra_forbidden", has: "stream_options"},
		{protocol: "chat", says: `Unknown name "prompt_cache_key"`, has: "prompt_cache_key"},
		{protocol: "chat", says: "Bad request", has: "prompt_cache_key|cache_control", warning: "cache marks"},
		{protocol: "chat", says: `"m" does not support thinking`, has: "reasoning_effort", warning: "effort"},
		{protocol: "chat", says: "Invalid service_tier argument", has: "service_tier", warning: "full price"},
		{protocol: "responses", says: "You must be verified to generate reasoning summaries", has: `"summary":"auto"`},
		{protocol: "responses", says: "Encrypted content is not supported with this model.", has: `"include"`},
		{protocol: "responses", says: "Unsupported parameter: 'reasoning.effort'", has: `"effort"`, warning: "effort"},
		{protocol: "messages", says: "eager_input_streaming: not permitted", has: "eager_input"},
		{protocol: "messages", says: "unknown field `thinking`", has: `"thinking":{`, warning: "effort"},
	} {
		t.Run(string(each.protocol)+" "+each.says, func(t *testing.T) {
			c := newTalk(t, each.protocol)
			c.endpoint.Model, c.endpoint.Price = "claude", &config.Price{Cached: new(0.1)}
			c.endpoint.OutputCap, c.endpoint.Effort, c.endpoint.Flex = 100, "low", true
			c.step(thinking("hm", callF))
			c.step(callF)
			c.say("again")
			c.say("and again")
			c.warnings = nil
			c.script = func(r *standin.Request) standin.Reply {
				body := regexp.MustCompile(`\[{"type":"text","text":("[^"]*"),"cache_control":[^\]]*\]`).
					ReplaceAll(r.Body, []byte(`$1,"cache_control":1`))
				if each.has != "" && regexp.MustCompile(each.has).Match(body) || !regexp.MustCompile(each.lacks).Match(body) {
					return standin.Fail(max(each.status, 400), each.says)
				}
				return ok
			}
			c.goOn()
			refused := len(c.server.Bill().Of(standin.Refused))
			assert.Positive(t, refused)
			c.client = provider.Client{Memory: c.client.Memory}
			c.goOn()
			assert.Len(t, c.server.Bill().Of(standin.Refused), refused, "a new process remembers")
			if each.warning == "" {
				assert.Empty(t, c.warnings)
			} else {
				assert.Regexp(t, each.warning, c.warnings)
			}
			c.endpoint.Model = "another"
			assert.Empty(t, c.client.Memory.Recall(c.endpoint))
		})
	}
}

func TestNothingIsLearnedFromARefusalThatNoChangeEnds(t *testing.T) {
	inEachProtocol(t, func(c *talk) {
		c.step(thinking("hm", callF))
		c.say("again")
		assert.Equal(c, &model.Failure{Kind: model.Rejected, Status: 400, Message: "no"}, c.failure(standin.Fail(400, "no")))
		assert.Empty(c, c.client.Memory.Recall(c.endpoint))
		assert.LessOrEqual(c, c.server.Count(), 6)
	})
}

func TestARefusalOfOneRequestTeachesNothingOfTheModel(t *testing.T) {
	for _, refusal := range []standin.Reply{
		standin.Fail(400, "Provided image is not valid."), standin.Fail(400, "no"), standin.Fail(413, ""),
	} {
		inEachProtocol(t, func(c *talk) {
			c.showImages(1, 1)
			c.script = func(r *standin.Request) standin.Reply {
				if r.Images > 0 {
					return refusal
				}
				return ok
			}
			c.goOn()
			assert.Empty(c, c.client.Memory.Recall(c.endpoint), refusal.Problem)
			assert.Contains(c, c.warnings[0], "refused some images")

			before := c.server.Count()
			assert.Equal(c, model.Transient, c.failure(standin.Fail(503, "The provisioned deployment is busy")).Kind)
			assert.Equal(c, before+1, c.server.Count())
		})
	}
}

func TestAGatewaysRefusalOfImagesCountsForMoreThanTheCatalogue(t *testing.T) {
	for source, wantRefusals := range map[config.Source]int{"a table": 1, config.FromSettings: 3} {
		c := newTalk(t, skeptype.ProtocolResponses)
		c.endpoint.Facts = c.endpoint.Or(config.Facts{Vision: new(true)}, source)
		shown := picture(t, 1)
		c.request.History[0].Parts = append(c.request.History[0].Parts, model.Part{Image: &shown})
		c.script = func(r *standin.Request) standin.Reply {
			if r.Images > 0 {
				return standin.Fail(400, "image input is not supported")
			}
			return ok
		}
		for range 3 {
			_, err := c.complete()
			require.NoError(t, err)
		}
		assert.Len(t, c.server.Bill().Of(standin.Refused), wantRefusals, source)
	}
}

func TestTheFieldThatOpenAINamesBesideItsMessageIsRead(t *testing.T) {
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); bytes.Contains(body, []byte("minimal")) {
			http.Error(w, `{"error":{"message":"Unsupported value: 'minimal'.","param":"reasoning_effort"}}`,
				http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, hi+end)
	})
	endpoint.Effort = "minimal"
	_, err := complete(endpoint)
	assert.NoError(t, err)
}

func TestFlexThatIsTakenAndNotServedIsReported(t *testing.T) {
	endpoint := answering(t, hi+data(`{"service_tier":"default"}`)+end)
	endpoint.Flex = true
	var warning string
	_, err := new(provider.Client).Complete(t.Context(), endpoint, hello,
		model.Observer{OnWarning: func(said string) { warning = said }})
	require.NoError(t, err)
	assert.Contains(t, warning, "full price")
}

func TestOpenRoutersOwnFigureIsTheCost(t *testing.T) {
	for fields, want := range map[string]float64{`"is_byok":false`: 0.25, `"is_byok":true`: 5.25} {
		endpoint := answering(t, hi+data(`{"usage":{"cost":0.25,"cost_details":{"upstream_inference_cost":5},`+fields+`}}`)+end)
		endpoint.Provider = "openrouter"
		reply, err := complete(endpoint)
		require.NoError(t, err)
		assert.Equal(t, want, reply.Usage.Dollars)
	}
}

func TestAModelThatTakesNoToolsWithReasoningOverChat(t *testing.T) {
	newGateway := func(t *testing.T, takesNone, hasResponses bool) *talk {
		c := newTalk(t, skeptype.ProtocolChat)
		c.script = func(r *standin.Request) standin.Reply {
			switch {
			case r.Protocol == skeptype.ProtocolResponses && !hasResponses:
				return standin.Fail(404, "no such path")
			case r.Protocol == skeptype.ProtocolResponses || r.Effort == "none" && takesNone:
				return ok
			case r.Effort == "none":
				return standin.Fail(400, "Unsupported value: 'reasoning_effort' does not support 'none' with this model.")
			}
			return standin.Fail(400, "Function tools with reasoning_effort are not supported for m in /v1/chat/completions.")
		}
		return c
	}
	t.Run("goes on without reasoning, as in format 1", func(t *testing.T) {
		c := newGateway(t, true, true)
		assert.Equal(t, skeptype.ProtocolChat, c.goOn().Origin.Protocol)
		assert.Contains(t, c.warnings[0], "SKEP_PROTOCOL=responses")
	})
	t.Run("moves to Responses if an effort was asked for", func(t *testing.T) {
		c := newGateway(t, true, true)
		c.endpoint.Effort = "high"
		c.goOn()
		assert.Equal(t, "responses high", string(c.last().Protocol)+" "+c.last().Effort)
	})
	t.Run("moves to Responses if it must reason", func(t *testing.T) {
		c := newGateway(t, false, true)
		assert.Equal(t, skeptype.ProtocolResponses, c.goOn().Origin.Protocol)
		assert.Empty(t, c.last().Effort)
		assert.Empty(t, c.warnings)
	})
	for name, isSet := range map[string]bool{"fails for all with no Responses": false, "keeps a protocol that is set": true} {
		t.Run(name, func(t *testing.T) {
			c := newGateway(t, false, isSet)
			c.endpoint.ProtocolIsSet = isSet
			_, err := c.complete()
			assert.True(t, model.IsFailure(err, model.Misconfigured))
			assert.ErrorContains(t, err, "SKEP_PROTOCOL=responses")
		})
	}
}

func TestCertificatesAreThoseOfTheEndpointsShell(t *testing.T) {
	c := newTalk(t, skeptype.ProtocolChat)
	secure := httptest.NewTLSServer(c.server)
	defer secure.Close()
	c.endpoint.BaseURL = secure.URL + "/v1"
	failure := c.failure(ok)
	assert.Equal(t, model.Misconfigured, failure.Kind, "it is no outage")
	assert.Contains(t, failure.Message, "SSL_CERT_FILE")

	file := filepath.Join(t.TempDir(), "ca.pem")
	c.endpoint.Network = config.Env{"SSL_CERT_FILE=" + file}.Network()
	assert.Contains(t, c.failure(ok).Message, "no such file")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
	require.NoError(t, os.WriteFile(file, certificate, 0o600))
	c.step(ok)
	c.endpoint.Network = config.Env{"SSL_CERT_DIR=" + filepath.Dir(file)}.Network()
	c.step(ok)
}

func TestAKeyFollowsNoRedirectToAnotherHost(t *testing.T) {
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.NotContains(t, r.Host, "localhost")
		http.Redirect(w, r, "http://localhost"+r.Host[len("127.0.0.1"):], http.StatusTemporaryRedirect)
	})
	assert.Equal(t, model.Misconfigured, failureOf(t, endpoint).Kind)
}
