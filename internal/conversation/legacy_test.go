package conversation_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/conversation/compact"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/model/provider"
	"github.com/skep/skep/internal/standin"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// The release wrote testdata/format1: a stored conversation, some of its checkpoints, and the request that it sent
// at each of them to each kind of provider. None of it is ever recorded again.
const released = "testdata/format1"

func releasedCheckpoints(t *testing.T) (conversation.Conversation, map[string]wire.Checkpoint) {
	points, found, err := disk.ReadJSON[map[string]wire.Checkpoint](released + "/checkpoints.json")
	require.NoError(t, err)
	require.True(t, found)
	return conversation.Open(home.Home{Dir: released}, "s"), points
}

// sentFor is the body of a request. The test's own server stands in as the proxy for the recorded address.
func sentFor(t *testing.T, preset string, request model.Request) string {
	bodies := make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
		fmt.Fprintln(w, `data: {"choices":[{"delta":{"content":"hi"},"finish_reason":"stop"}]}`)
	}))
	defer server.Close()
	endpoint := config.Endpoint{
		Provider: preset, BaseURL: "http://model.test/v1", Model: "m", StallTimeout: time.Minute,
		Network: config.Network{Proxy: func(*url.URL) (*url.URL, error) { return url.Parse(server.URL) }},
	}
	_, err := new(provider.Client).Complete(t.Context(), endpoint, request, model.Observer{})
	require.NoError(t, err)
	return string(<-bodies)
}

func sentByRelease(t *testing.T, point, provider string) string {
	body, err := os.ReadFile(fmt.Sprintf("%s/requests/%s.%s.json", released, point, provider))
	require.NoError(t, err)
	return string(body)
}

func TestAReleasedConversationMakesTheSameRequests(t *testing.T) {
	said, points := releasedCheckpoints(t)
	require.Len(t, points, 4)
	for name, at := range points {
		view, err := said.View(at)
		require.NoError(t, err)
		for _, provider := range []string{"local", "kimi", "deepseek", "gemini"} {
			assert.Equal(t, sentByRelease(t, name, provider), sentFor(t, provider, view.Request), "%s, %s",
				name, provider)
		}
	}
}

func TestAReleasedConversationIsCompactedInTheSameWay(t *testing.T) {
	said, points := releasedCheckpoints(t)
	view, err := said.View(points["turns"])
	require.NoError(t, err)
	compaction, _ := compact.New(view, 1200, 0, compact.NearlyFull)
	request, _ := compaction.Request(0)
	// The words that ask for a summary have changed since, and so has where a long result is cut. The rest must not.
	record := func(request string) []string {
		_, said, found := strings.Cut(request, "[user]")
		require.True(t, found)
		return slices.DeleteFunc(strings.Split(said, `\n`), func(line string) bool {
			return strings.Contains("a long line", line) || strings.Contains(line, "characters cut")
		})
	}
	assert.Equal(t, record(sentByRelease(t, "summary", "local")), record(sentFor(t, "local", request)))
}

func TestAReleasedConversationGetsOriginsAndFailures(t *testing.T) {
	said, points := releasedCheckpoints(t)
	whole, _, err := said.Transcript(points["turns"], skeptype.Conversation{}, nameOnly)
	require.NoError(t, err)
	var got []string
	for _, message := range whole.Messages[:9] {
		got = append(got, fmt.Sprintf("%s %t %.12s", message.Origin, message.IsError, message.Content))
	}
	assert.Equal(t, []string{
		"person false Fix the 世界 t", "model false Looking.", "skep false a long line\n", "skep true Error: exit ",
		"skep false ", "model false ", "skep false Made 1 repla", "task false [Task Notifi", "person false Go on",
	}, got)
	assert.Equal(t, "hm", whole.Messages[1].Reasoning)
	assert.Len(t, whole.Messages[1].ToolCalls, 3)
}

func TestAReleasedConversationGoesOnInEveryProtocol(t *testing.T) {
	said, points := releasedCheckpoints(t)
	server := standin.Start("key", func(*standin.Request) standin.Reply { return standin.Say("on") })
	defer server.Close()
	for name, at := range points {
		view, err := said.View(at)
		require.NoError(t, err)
		view.History, view.CacheKey = append(view.History, model.Prompt("Go on")...), "key"
		for _, protocol := range []skeptype.Protocol{"chat", "responses", "messages"} {
			endpoint := config.Endpoint{
				BaseURL: server.URL(), Key: "key", Model: "m", Protocol: protocol, StallTimeout: time.Minute,
			}
			_, err := new(provider.Client).Complete(t.Context(), endpoint, view.Request, model.Observer{})
			assert.NoError(t, err, "%s, %s", name, protocol)
		}
	}
	assert.Empty(t, server.Refused())
}

func nameOnly(call model.ToolCall) skeptype.CallSummary { return skeptype.CallSummary{Name: call.Name} }
