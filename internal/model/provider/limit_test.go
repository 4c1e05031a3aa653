package provider_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/model/provider"
)

func TestAReplyThatNeverEndsIsCutNearTheOutputSize(t *testing.T) {
	piece := strings.Repeat("x", 1000)
	for name, endless := range map[string]string{
		"text": delta(`"content":"` + piece + `"`), "reasoning": delta(`"reasoning":"` + piece + `"`),
		"arguments": calls(call(`"index":0,`, "", piece)),
		"details":   delta(`"reasoning_details":[{"type":"reasoning.text","text":"` + piece + `"}]`), "one line": piece,
		"a page": piece + "\n",
	} {
		endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				fmt.Fprint(w, endless)
			}
		})
		endpoint.OutputCap = 32 << 10
		failure := failureOf(t, endpoint)
		assert.Equal(t, model.Rejected, failure.Kind, name)
		assert.Regexp(t, "went on past (512|1024) KB", failure.Message, name)
	}
}

func TestWhatAFailedCallCostIsReported(t *testing.T) {
	usage := data(`{"choices":[],"usage":{"prompt_tokens":7}}`)
	for name, c := range map[string]struct {
		endpoint config.Endpoint
		want     []string
	}{
		"cut":   {answering(t, hi+usage), []string{"hi 0"}},
		"empty": {answering(t, finish("stop")+usage), []string{" 7"}},
		"whole": {answering(t, hi+end), nil},
		"refused": {
			serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(http.StatusServiceUnavailable)
			}), nil,
		},
	} {
		var got []string
		_, _ = new(provider.Client).Complete(t.Context(), c.endpoint, hello,
			model.Observer{OnLost: func(partial model.Reply) {
				got = append(got, fmt.Sprint(partial.Text(), " ", partial.Usage.Total()))
			}})
		assert.Equal(t, c.want, got, name)
	}
}

func FuzzStream(f *testing.F) {
	for _, body := range []string{
		hi + end, calls(call(`"index":0,"id":"a",`, "f", "{"), call(`"id":"a",`, "", "}")) + end,
		": ping\n\nerror: \"no\"\n", "<html>", data(`[{"error":{"code":429}}]`),
		`{"choices":[{"message":{"content":"a"},"finish_reason":"stop"}]}`, hi + finish("length"),
		strings.Repeat(delta(
			`"reasoning_details":[{"type":"reasoning.text","text":"a\n"},{"type":"reasoning.text","text":null},null]`),
			2) + hi + end,
		data(`{"type":"response.output_item.added","item":{"type":"function_call"}}`) + data(`{"type":"response.incomplete"}`),
		data(`{"type":"content_block_start","content_block":{"type":"tool_use","input":1}}`) + data(`{"type":"message_stop"}`),
	} {
		f.Add(body)
	}
	var current atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, current.Load())
	}))
	f.Cleanup(server.Close)
	f.Fuzz(func(t *testing.T, body string) {
		current.Store(body)
		for _, protocol := range protocols {
			reply, err := complete(config.Endpoint{
				BaseURL: server.URL, Model: "m", Protocol: protocol, StallTimeout: time.Minute,
			})
			if err != nil {
				require.ErrorAs(t, err, new(*model.Failure))
				continue
			}
			require.True(t, reply.Text() != "" || len(reply.Calls()) > 0 || reply.CutOff)
			_, err = json.Marshal(reply)
			require.NoError(t, err, "a reply must be fit to store")
		}
	})
}
