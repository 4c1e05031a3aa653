package provider_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/model/provider"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const key = "sk-secret-0123456789"

var hello = model.Request{History: model.Prompt("hello")}

func serve(t *testing.T, handler http.HandlerFunc) config.Endpoint {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return config.Endpoint{BaseURL: server.URL, Key: key, Model: "m", StallTimeout: time.Minute}
}

func answering(t *testing.T, body string) config.Endpoint {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
}

func complete(endpoint config.Endpoint) (model.Reply, error) {
	return new(provider.Client).Complete(context.Background(), endpoint, hello, model.Observer{})
}

func replyOf(parts ...model.Part) model.Reply {
	return model.Reply{Message: model.Message{Role: skeptype.RoleAssistant, Parts: parts}}
}

func callPart(id, name, arguments string) model.Part {
	return model.Part{Call: &model.ToolCall{ID: id, Name: name, Arguments: arguments}}
}

func data(payload string) string   { return "data: " + payload + "\n\n" }
func delta(fields string) string   { return data(`{"choices":[{"delta":{` + fields + `}}]}`) }
func calls(parts ...string) string { return delta(`"tool_calls":[` + strings.Join(parts, ",") + `]`) }
func finish(reason string) string {
	return data(`{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`)
}

func call(fields, name, arguments string) string {
	return fmt.Sprintf(`{%s"function":{"name":%q,"arguments":%q}}`, fields, name, arguments)
}

var (
	hi   = delta(`"content":"hi"`)
	done = data("[DONE]")
	end  = finish("stop") + done
)

func TestTextSplitAtEveryByte(t *testing.T) {
	body := strings.ReplaceAll(delta(`"content":null`)+delta(`"content":"héllo "`)+delta(`"content":"世界"`)+end,
		"\n", "\r\n")
	endpoint := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for _, b := range []byte(strings.ReplaceAll(body, "data: ", "data:")) {
			_, _ = w.Write([]byte{b})
			_ = http.NewResponseController(w).Flush()
		}
	})
	var pieces []string
	reply, err := new(provider.Client).Complete(t.Context(), endpoint, hello, model.Observer{
		OnDelta: func(d model.Delta) { pieces = append(pieces, d.Text) },
	})
	require.NoError(t, err)
	assert.Equal(t, "héllo 世界", reply.Text())
	assert.Equal(t, []string{"héllo ", "世界"}, pieces)
}

func TestThinkTagsAreShownAsReasoningHoweverTheyAreSplit(t *testing.T) {
	var body string
	for _, letter := range "<think>a < b</think>answer" {
		body += delta(fmt.Sprintf(`"content":"%c"`, letter))
	}
	var shown model.Delta
	_, err := new(provider.Client).Complete(t.Context(), answering(t, body+end), hello, model.Observer{
		OnDelta: func(d model.Delta) {
			shown = model.Delta{Text: shown.Text + d.Text, Reasoning: shown.Reasoning + d.Reasoning}
		},
	})
	require.NoError(t, err)
	assert.Equal(t, model.Delta{Text: "answer", Reasoning: "a < b"}, shown)
}

func TestStreamsThatGiveAReply(t *testing.T) {
	long, plain := strings.Repeat("x", 2<<20), replyOf(model.Part{Text: "hi"})
	counted := plain
	counted.Usage = wire.Usage{Input: 9, Cached: 4, Output: 2}
	cutOff := func(reply model.Reply) model.Reply {
		reply.CutOff = true
		return reply
	}
	usage := func(cached string) string { return `"usage":{"prompt_tokens":9,"completion_tokens":2,` + cached + `}` }
	thought := func(field string) model.Reply {
		return replyOf(model.Part{Reasoning: &model.Reasoning{Text: "hm", Field: field}}, model.Part{Text: "hi"})
	}
	two := func(first, second string) model.Reply {
		return replyOf(callPart(first, "f", `{"n":1}`), callPart(second, "g", `{"n":2}`))
	}
	f := func(fields string) string { return call(fields, "f", `{"n":1}`) }
	g := func(fields string) string { return call(fields, "g", `{"n":2}`) }
	one := func(arguments string) model.Reply {
		return replyOf(callPart("a", "f", arguments))
	}
	for name, c := range map[string]struct {
		body string
		want model.Reply
	}{
		"a 2 MiB line": {delta(`"content":"`+long+`"`) + end, replyOf(model.Part{Text: long})},
		"usage in a last chunk": {
			hi + finish("stop") + data(`{"choices":[],`+usage(`"prompt_tokens_details":{"cached_tokens":4}`)+`}`) +
				done, counted,
		},
		"usage in the choice": {
			hi + data(`{"choices":[{"finish_reason":"stop",`+usage(`"cached_tokens":4`)+`}]}`) + done, counted,
		},
		"usage repeated": {
			data(`{"usage":{"prompt_tokens":1}}`) + hi + data(`{`+usage(`"prompt_cache_hit_tokens":4`)+`}`) + end,
			counted,
		},
		"reasoning_content": {delta(`"reasoning_content":"hm"`) + hi + end, thought("reasoning_content")},
		"reasoning":         {delta(`"reasoning":"hm"`) + hi + end, thought("reasoning")},
		"reasoning both ways": {
			delta(`"reasoning":"hm","reasoning_content":"hm"`) + hi + end, thought("reasoning_content"),
		},
		"interleaved calls from index 1, arguments first": {
			calls(call(`"index":1,"id":"a",`, "", `{"n"`)) + calls(call(`"index":2,"id":"b",`, "g", `{"n":`)) +
				calls(call(`"index":1,`, "f", `:1}`), call(`"index":2,`, "", `2}`)) + finish("tool_calls") + done,
			two("a", "b")},
		"no index, one chunk":  {calls(f(`"id":"a",`), g(`"id":"b",`)) + end, two("a", "b")},
		"no index, two chunks": {calls(f(`"id":"a",`)) + calls(g(`"id":"b",`)) + end, two("a", "b")},
		"all at index 0": {
			calls(f(`"index":0,"id":"a",`)) + calls(g(`"index":0,"id":"b",`)) + end, two("a", "b"),
		},
		"no ids": {calls(f(""), g("")) + end, two("skep_1_0", "skep_1_1")},
		"one id twice": {
			calls(f(`"index":0,"id":"a",`), g(`"index":1,"id":"a",`)) + end, two("a", "skep_1_1"),
		},
		"tool_calls with no calls": {hi + finish("tool_calls") + done, plain},
		"empty arguments":          {calls(call(`"id":"a",`, "f", "")) + end, one("")},
		"arguments as an object": {
			calls(`{"id":"a","function":{"name":"f","arguments":{"n":1}}}`) + end, one(`{"n":1}`),
		},
		"length within arguments": {
			calls(call(`"id":"a",`, "f", `{"n`)) + finish("length") + done, cutOff(one(`{"n`)),
		},
		"length within reasoning": {
			delta(`"reasoning":"hm"`) + finish("length"), cutOff(replyOf(thought("reasoning").Parts[0])),
		},
		"content as a list of parts": {
			delta(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]}]`) +
				delta(`"content":[{"type":"text","text":"hi"}]`) + end, thought(""),
		},
		"reasoning between think tags": {
			delta(`"content":"<thi"`) + delta(`"content":"nk>\nhm\n</think>\n\nhi"`) + end, thought("content"),
		},
		"reasoning whose opening tag the template wrote": {
			delta(`"content":"hm\n</think>\n\nhi"`) + end, thought("content"),
		},
		"an answer about think tags": {
			delta(`"content":"End it with </think>."`) + end, replyOf(model.Part{Text: "End it with </think>."}),
		},
		"[DONE] with no finish reason": {hi + done, plain},
		"no [DONE]":                    {hi + finish("stop"), plain},
		"[DONE] with no newline":       {hi + finish("stop") + "data: [DONE]", plain},
		"1,000 keep-alives":            {strings.Repeat(": keep-alive\n\n", 1000) + hi + end, plain},
		"an unknown finish reason":     {hi + finish("eos") + done, plain},
		"a completion in one piece": {
			`{"choices":[{"message":{"content":"hi"},` + "\n" + `"finish_reason":"stop"}]}`, plain,
		},
	} {
		t.Run(name, func(t *testing.T) {
			endpoint := answering(t, c.body)
			reply, err := complete(endpoint)
			require.NoError(t, err)
			c.want.Origin = model.Origin{
				Kind: skeptype.OriginModel, Protocol: skeptype.ProtocolChat, Model: "m", Endpoint: endpoint.Hash(),
			}
			assert.Equal(t, c.want, reply)
		})
	}
}

func failureOf(t *testing.T, endpoint config.Endpoint) *model.Failure {
	t.Helper()
	reply, err := complete(endpoint)
	assert.Zero(t, reply, "nothing of a failed reply may be used")
	var failure *model.Failure
	require.ErrorAs(t, err, &failure)
	assert.NotContains(t, failure.Error(), key)
	return failure
}

func TestStreamsThatFail(t *testing.T) {
	for name, c := range map[string]struct {
		body string
		kind model.FailureKind
		says string
	}{
		"a close before the finish": {hi + calls(call(`"id":"a",`, "f", "{}")), model.Transient, "ended before"},
		"half a line":               {hi + `data: {"choi`, model.Transient, "other than a reply in the chat protocol"},
		"an error after a comment": {
			": hello\n\n" + hi + data(`{"error":{"message":"boom"}}`) + done, model.Transient, "boom",
		},
		"an error event": {hi + "event: error\n" + data(`{ "error":"boom"}`), model.Transient, "boom"},
		"an error line":  {hi + `error: {"message":"boom"}` + "\n\n", model.Transient, "boom"},
		"OpenRouter's 429": {
			data(`{"id":"x","error":{"code":429,"message":"slow"},"choices":[{"finish_reason":"error"}]}`),
			model.RateLimited, "slow",
		},
		"DeepSeek out of capacity": {hi + finish("insufficient_system_resource") + done, model.Transient, "gave up"},
		"a content filter":         {finish("content_filter") + done, model.Rejected, "content filter"},
		"an empty reply":           {end, model.Empty, "empty"},
		"a page":                   {"<html>Sign in</html>", model.Transient, "Sign in"},
		"a bare error":             {`{"error":{"message":"boom","code":401}}`, model.Misconfigured, "boom"},
		"nothing":                  {"", model.Transient, "ended before"},
	} {
		t.Run(name, func(t *testing.T) {
			failure := failureOf(t, answering(t, c.body))
			assert.Equal(t, c.kind, failure.Kind)
			assert.Contains(t, failure.Message, c.says)
		})
	}
}

func TestAResetConnectionIsTransient(t *testing.T) {
	endpoint := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, hi)
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	})
	assert.Equal(t, model.Transient, failureOf(t, endpoint).Kind)
}

func silentAfter(t *testing.T, start string) config.Endpoint {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if start != "" {
			fmt.Fprint(w, start)
			_ = http.NewResponseController(w).Flush()
		}
		<-r.Context().Done()
	})
}

func TestSilenceIsAStall(t *testing.T) {
	for _, start := range []string{"", hi} {
		endpoint := silentAfter(t, start)
		endpoint.StallTimeout = 50 * time.Millisecond
		assert.Equal(t, &model.Failure{Kind: model.Transient, Message: "the endpoint sent nothing for 50ms"},
			failureOf(t, endpoint))
	}
}

func TestCancellingIsNoFailure(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := new(provider.Client).Complete(ctx, silentAfter(t, hi), hello, model.Observer{
		OnDelta: func(model.Delta) { cancel() },
	})
	assert.Equal(t, context.Canceled, err)
}

// stored is a reply as it is after a restart.
func stored(t *testing.T, reply model.Reply) (again model.Reply) {
	encoded, err := json.Marshal(reply)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(encoded, &again))
	return again
}
