package catalogue

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/skep/skep/internal/config"
)

// askLlama reads the window of one of llama-server's slots, and how many it has.
func (s server) askLlama(ctx context.Context) (_ config.Facts, isLlama bool) {
	type props struct {
		Slots    int `json:"total_slots"`
		Settings struct {
			Window int `json:"n_ctx"`
		} `json:"default_generation_settings"`
		Modalities struct{ Vision *bool } `json:"modalities"`
	}
	said, err := fetch[props](ctx, s, s.URL("../props"), nil, askTimeout)
	return config.Facts{
		Server: config.LlamaServer, Window: said.Settings.Window, MaxCalls: said.Slots, Vision: said.Modalities.Vision,
	}, err == nil && said.Slots > 0
}

// askOllama reads the windows of the models that are loaded. Ollama picks a window only as it loads a model, so this
// has it load the one that is about to be called.
func (s server) askOllama(ctx context.Context) (_ models, isOllama bool) {
	loaded, isOllama := s.loadedInOllama(ctx)
	if !isOllama {
		return nil, false
	}
	name, _ := json.Marshal(map[string]string{"model": s.Model})
	if _, isLoaded := loaded.find(s.Model); !isLoaded {
		_, _ = fetch[struct{}](ctx, s, s.URL("../api/generate"), name, s.StallTimeout) // With no prompt, it only loads.
		loaded, _ = s.loadedInOllama(ctx)
	}
	shown, _ := fetch[struct{ Capabilities []string }](ctx, s, s.URL("../api/show"), name, askTimeout)
	for each, facts := range loaded {
		if (each == s.Model || each == s.Model+":latest") && len(shown.Capabilities) > 0 {
			facts.Vision = new(slices.Contains(shown.Capabilities, "vision"))
			loaded[each] = facts
		}
	}
	return loaded, true
}

func (s server) loadedInOllama(ctx context.Context) (_ models, isOllama bool) {
	type running struct {
		Models []struct {
			Name   string `json:"name"`
			Window int    `json:"context_length"`
		} `json:"models"`
	}
	said, err := fetch[running](ctx, s, s.URL("../api/ps"), nil, askTimeout)
	loaded := models{}
	for _, each := range said.Models {
		loaded[each.Name] = config.Facts{Window: each.Window, CutsAt: each.Window}
	}
	return loaded, err == nil && said.Models != nil
}
