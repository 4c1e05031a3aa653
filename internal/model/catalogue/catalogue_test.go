package catalogue

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
)

// serving answers with pages, by path, and counts the requests.
func serving(t *testing.T, pages map[string]string) (config.Endpoint, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if page, found := pages[r.URL.Path]; found {
			fmt.Fprint(w, page)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return config.Endpoint{BaseURL: server.URL + "/v1", Model: "m", StallTimeout: time.Minute}, &requests
}

func describe(e config.Endpoint) string {
	said := fmt.Sprintf("%d by %s, %d", e.Window, e.WindowFrom, e.MaxOutput)
	if e.Vision != nil {
		said += fmt.Sprint(", vision ", *e.Vision)
	}
	if e.Price != nil {
		said += fmt.Sprint(", ", e.Price.Report())
	}
	if e.Server != "" {
		said += fmt.Sprint(", ", e.Server, " ", e.MaxCalls)
	}
	return said
}

func TestWhatAnEndpointSaysOfItself(t *testing.T) {
	list := func(entry string) map[string]string {
		return map[string]string{"/v1/models": `{"data":[{"id":"other","context_length":"odd"},{"id":"m",` + entry + `}]}`}
	}
	for want, pages := range map[string]map[string]string{
		"128000 by a guess, 0":     nil,
		"32768 by the endpoint, 0": list(`"max_model_len":32768,"capabilities":["completion"]`),
		"200000 by the endpoint, 64000, vision true": list(
			`"max_input_tokens":200000,"max_tokens":64000,"capabilities":{"image_input":{"supported":true}}`),
		"9000 by the endpoint, 100, vision false, {2.5 0.25 2.5 10 USD}": list(`"context_length":9000,
			"top_provider":{"max_completion_tokens":100},"architecture":{"input_modalities":["text"]},
			"pricing":{"prompt":"0.0000025","completion":"0.00001","input_cache_read":"0.00000025"}`),
		"9000 by the endpoint, 0": list(`"context_length":9000,"pricing":{"prompt":"-1","completion":"-1"}`),
		"8192 by the endpoint, 0, vision false, llama-server 2": {
			"/props": `{"total_slots":2,"default_generation_settings":{"n_ctx":8192},"modalities":{"vision":false}}`,
		},
		"4096 by the endpoint, 0, vision true, Ollama 0": {
			"/api/ps":   `{"models":[{"name":"m:latest","context_length":4096}]}`,
			"/api/show": `{"capabilities":["tools","vision"]}`,
		},
	} {
		endpoint, _ := serving(t, pages)
		known := Catalogue(t.TempDir())
		assert.Equal(t, want, describe(known.Ask(t.Context(), endpoint)))
		assert.Equal(t, want, describe(known.Complete(endpoint)), "another process knows it too")
	}
}

func TestAModelThatOllamaHasUnloadedKeepsItsWindow(t *testing.T) {
	var loaded atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v1/models":
			fmt.Fprint(w, `{"data":[{"id":"a:latest"},{"id":"b:latest"}]}`)
		case "/api/ps":
			fmt.Fprintf(w, `{"models":[{"name":"%s:latest","context_length":4096}]}`, loaded.Load())
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	known := Catalogue(t.TempDir())
	for _, name := range []string{"a", "b", "a"} {
		loaded.Store(name)
		endpoint := known.Ask(t.Context(), config.Endpoint{BaseURL: server.URL + "/v1", Model: name})
		assert.Equal(t, []int{4096, 4096}, []int{endpoint.Window, endpoint.CutsAt}, name)
	}
}

func TestASwarmAsksOnce(t *testing.T) {
	endpoint, requests := serving(t, map[string]string{"/v1/models": `{"data":[]}`, "/props": `{"total_slots":1}`})
	known := Catalogue(t.TempDir())
	var agents sync.WaitGroup
	for range 20 {
		agents.Go(func() { assert.Equal(t, 1, known.Ask(t.Context(), endpoint).MaxCalls) })
	}
	agents.Wait()
	assert.EqualValues(t, 2, requests.Load())
	known.Expire(endpoint)
	known.Ask(t.Context(), endpoint)
	assert.EqualValues(t, 4, requests.Load())
}

func TestTheOrderOfTheSources(t *testing.T) {
	endpoint, _ := serving(t, map[string]string{
		"/v1/models": `{"data":[{"id":"gpt-5.5","context_length":7000}]}`,
		"/api.json": `{"openai":{"models":{"odd":{"limit":"none"},"embedding":{"tool_call":false},"gpt-5.5":{
			"limit":{"context":9000,"input":8000,"output":100},"modalities":{"input":["text"]},
			"cost":{"input":1,"output":2,"tiers":[{"tier":{"type":"context","size":50},"input":3,"output":4}]}}}}}`,
		"/broken.json": `{"openai":`,
	})
	endpoint.Provider, endpoint.Model = "openai", "gpt-5.5-2026-04-23"
	known := Catalogue(t.TempDir())
	assert.Equal(t, "922000 by "+string(fromTable)+", 128000, vision true, {5 0.5 5 30 USD}",
		describe(known.Complete(endpoint)))

	source := func(path string) config.Env { return config.Env{varModelsURL + "=" + endpoint.URL("../"+path)} }
	require.NoError(t, known.Refresh(t.Context(), source("api.json")))
	assert.ErrorContains(t, known.Refresh(t.Context(), source("broken.json")), "stays as it was")
	assert.Equal(t, "8000 by models.dev, 100, vision false, {1 1 1 2 USD}", describe(known.Complete(endpoint)))
	assert.Equal(t, 50, known.Complete(endpoint).Price.LongAbove)
	assert.NotContains(t, known.Names(endpoint), "embedding")

	assert.Equal(t, "7000 by the endpoint, 100, vision false, {1 1 1 2 USD}", describe(known.Ask(t.Context(), endpoint)))
	endpoint.Facts = config.Facts{}.Or(config.Facts{Window: 6000, Price: &config.Price{}}, config.FromSettings)
	assert.Equal(t, "6000 by your settings, 100, vision false, {0 0 0 0 }", describe(known.Ask(t.Context(), endpoint)))
}

func TestAGatewayHasTheMakersPricesAndALocalServerHasNone(t *testing.T) {
	gateway, _ := serving(t, nil)
	local, _ := serving(t, map[string]string{"/props": `{"total_slots":1}`})
	gateway.Model, local.Model = "anthropic/claude-opus-5-6", "gpt-5.5"
	known := Catalogue(t.TempDir())
	assert.NotNil(t, known.Ask(t.Context(), gateway).Price)
	assert.Nil(t, known.Ask(t.Context(), local).Price)
}

func TestEveryPresetsDefaultModelIsInTheTable(t *testing.T) {
	for _, preset := range config.Presets() {
		if made := table[preset.Provider]; made != nil {
			assert.Contains(t, made, preset.Model)
		}
	}
}

func TestANearNameGetsASuggestion(t *testing.T) {
	for asked, want := range map[string]string{
		"gpt-6.1-tera": "openai/gpt-6.1-terra", "GPT-5.5": "openai/gpt-5.5", "gpt-5.5": "", "o3": "", "my-fine-tune": "",
		"claude-opus-5-6": "anthropic/claude-opus-5-6", "antropic/claude-haiku-4.5": "anthropic/claude-haiku-4-5",
	} {
		endpoint := config.Endpoint{Provider: "openai", BaseURL: "https://api.openai.com/v1", Model: asked}
		assert.Equal(t, want, Catalogue(t.TempDir()).Suggest(endpoint), asked)
	}
}
