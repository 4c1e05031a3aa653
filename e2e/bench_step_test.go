//go:build slow

package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A step is timed from a reply to the next request's arrival, so the stand-in's own work on a long request does not
// count. Each result has 5 KB, which is enough to be stored apart from its step.
func BenchmarkStep(b *testing.B) {
	const last = 1010
	bare := floor(b, "-agents", "1", "-steps", "200", "-latency", "0s").Seconds() / 200
	var replied time.Time
	var took []float64
	w := newWorld(b, func(r *request) reply {
		took = append(took, r.Arrived.Sub(replied).Seconds())
		defer func() { replied = time.Now() }()
		if len(took) > last {
			return say("done")
		}
		return use("read_file", args{"path": "file", "offset": len(took), "limit": 50})
	})
	w.env = append(w.env, "SKEP_CONTEXT_TOKENS=10000000")
	w.write("file", strings.Repeat(strings.Repeat("some text ", 10)+"\n", 2*last))
	w.ok("run", "go")
	requests := w.model.Requests()
	early, late := median(took[2:19]), median(took[992:1009])
	size := timeToSend(b, requests[1000].Body) - timeToSend(b, requests[10].Body)
	publish(b, map[string]float64{
		"floor-ms": 1000 * bare, "x-floor-at-10": early / bare, "ms-at-10": 1000 * early, "ms-at-1000": 1000 * late,
		"ms-for-size": 1000 * size, "x-apart-from-size": (late - size) / early,
		"KB-at-1000": float64(len(requests[1000].Body) >> 10),
	})
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// timeToSend is how long a program that has a request's messages at hand needs to encode them, and have them arrive.
func timeToSend(b *testing.B, body []byte) float64 {
	type call struct {
		ID, Type string
		Function struct{ Name, Arguments string }
	}
	ready := parse[struct {
		Messages []struct {
			Role, Content string
			Calls         []call `json:"tool_calls,omitempty"`
			CallID        string `json:"tool_call_id,omitempty"`
		}
	}](b, string(body))
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.ReadAll(r.Body) }))
	defer server.Close()
	var took []float64
	for range 17 {
		took = append(took, timed(func() {
			encoded, err := json.Marshal(ready)
			require.NoError(b, err)
			response, err := http.Post(server.URL, "application/json", bytes.NewReader(encoded))
			require.NoError(b, err)
			require.NoError(b, response.Body.Close())
		}))
	}
	return median(took)
}
