package catalogue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/skeptype"
)

const (
	modelsDevURL = "https://models.dev/api.json"
	varModelsURL = "SKEP_MODELS_URL"
)

// presetsByID has models.dev's names for the presets.
var presetsByID = map[string]string{
	"openai": "openai", "anthropic": "anthropic", "google": "gemini", "deepseek": "deepseek", "moonshotai": "kimi",
	"openrouter": "openrouter",
}

// modelsDev is what skep keeps of models.dev.
type modelsDev struct {
	Time time.Time `json:"time"`
	// Providers is by the name of the preset, or else by the address.
	Providers map[string]models `json:"providers"`
}

func (c Catalogue) modelsDevFile() string { return filepath.Join(string(c), "models.dev.json") }

func (m modelsDev) modelsOf(endpoint config.Endpoint) models {
	if atAddress := m.Providers[endpoint.BaseURL]; atAddress != nil {
		return atAddress
	}
	return m.Providers[presetOf(endpoint)]
}

type publishedProvider struct {
	API    string                     `json:"api"`
	Models map[string]json.RawMessage `json:"models"`
}

type publishedModel struct {
	ToolCall   *bool `json:"tool_call"`
	Limit      struct{ Context, Input, Output int }
	Modalities struct{ Input []string }
	Cost       *struct {
		publishedPrice
		Tiers []struct {
			publishedPrice
			Tier struct{ Size int }
		}
	}
}

type publishedPrice struct {
	Input      float64  `json:"input"`
	Cached     *float64 `json:"cache_read"`
	CacheWrite *float64 `json:"cache_write"`
	Output     float64  `json:"output"`
}

// Refresh fetches models.dev into the home. If that fails, the last copy stays.
func (c Catalogue) Refresh(ctx context.Context, env config.Env) error {
	source := server{config.Endpoint{BaseURL: cmp.Or(env.Get(varModelsURL), modelsDevURL), Network: env.Network()}}
	published, err := fetch[map[string]publishedProvider](ctx, source, source.BaseURL, nil, time.Minute)
	kept := modelsDev{Time: time.Now(), Providers: map[string]models{}}
	for id, provider := range published {
		name := cmp.Or(presetsByID[id], strings.TrimRight(provider.API, "/"))
		if usable := provider.usable(); name != "" && len(usable) > 0 {
			kept.Providers[name] = usable
		}
	}
	if err == nil && len(kept.Providers) == 0 {
		err = errors.New("it lists no models")
	}
	if err != nil {
		return fmt.Errorf("cannot refresh the catalogue from %s, so it stays as it was: %w. Try again, or set %s to a copy",
			source.Address(), err, varModelsURL)
	}
	return disk.WriteJSON(c.modelsDevFile(), kept)
}

// usable leaves out the models that cannot call tools.
func (p publishedProvider) usable() models {
	all := models{}
	for name, written := range p.Models {
		var entry publishedModel
		if json.Unmarshal(written, &entry) != nil || entry.ToolCall != nil && !*entry.ToolCall {
			continue
		}
		facts := config.Facts{
			Window: max(cmp.Or(entry.Limit.Input, entry.Limit.Context), 0), MaxOutput: max(entry.Limit.Output, 0),
			Vision: visionOf(entry.Modalities.Input),
		}
		if cost := entry.Cost; cost != nil {
			facts.Price = cost.price()
			if facts.Price != nil && len(cost.Tiers) > 0 && cost.Tiers[0].Tier.Size > 0 {
				facts.Price = withLong(facts.Price, cost.Tiers[0].Tier.Size, cost.Tiers[0].price())
			}
		}
		all[name] = facts
	}
	return all
}

func (p publishedPrice) price() *config.Price {
	return validOrNil(config.Price{
		Input: p.Input, Cached: p.Cached, CacheWrite: p.CacheWrite, Output: p.Output, Currency: skeptype.USD,
	})
}
