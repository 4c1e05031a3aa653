package catalogue

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/skeptype"
)

// listedModel is an entry of GET /models. Each provider has its own names for the same few facts.
type listedModel struct {
	ID string `json:"id"`

	MaxInput      int `json:"max_input_tokens"` // Anthropic, LiteLLM
	ContextLength int `json:"context_length"`   // OpenRouter, Kimi
	ContextWindow int `json:"context_window"`   // DeepSeek, Groq
	MaxModelLen   int `json:"max_model_len"`    // vLLM

	MaxTokens   int `json:"max_tokens"`
	MaxOutput   int `json:"max_output_tokens"`
	TopProvider struct {
		MaxOutput int `json:"max_completion_tokens"`
	} `json:"top_provider"`

	ImageIn      *bool `json:"supports_image_in"`
	Architecture struct {
		Inputs []string `json:"input_modalities"`
	} `json:"architecture"`
	Capabilities struct {
		Images struct {
			Supported *bool `json:"supported"`
		} `json:"image_input"`
	} `json:"capabilities"`

	Pricing struct {
		listedPrice
		Overrides []listedPrice `json:"overrides"`
	} `json:"pricing"`
}

// listedPrice is OpenRouter's form, in dollars a token.
type listedPrice struct {
	Input      string `json:"prompt"`
	Cached     string `json:"input_cache_read"`
	CacheWrite string `json:"input_cache_write"`
	Output     string `json:"completion"`
	Above      int    `json:"min_prompt_tokens"`
}

func (s server) list(ctx context.Context) (models, error) {
	address := s.URL("models")
	if s.HomeOf() == "anthropic" && !strings.Contains(address, "?") {
		address += "?limit=1000"
	}
	page, err := fetch[struct{ Data []json.RawMessage }](ctx, s, address, nil, askTimeout)
	listed := models{}
	for _, written := range page.Data {
		var entry listedModel
		_ = json.Unmarshal(written, &entry) // A field of another shape is passed over, and the rest is read.
		if entry.ID != "" {
			listed[strings.TrimPrefix(entry.ID, "models/")] = entry.facts()
		}
	}
	return listed, err
}

func (m listedModel) facts() config.Facts {
	facts := config.Facts{
		Window:    max(cmp.Or(m.MaxInput, m.ContextLength, m.ContextWindow, m.MaxModelLen), 0),
		MaxOutput: max(cmp.Or(m.MaxOutput, m.TopProvider.MaxOutput, m.MaxTokens), 0),
		Vision:    cmp.Or(m.ImageIn, m.Capabilities.Images.Supported, visionOf(m.Architecture.Inputs)),
		Price:     m.Pricing.price(),
	}
	for _, long := range m.Pricing.Overrides {
		if facts.Price != nil && long.Above > 0 {
			base := m.Pricing.listedPrice
			facts.Price = withLong(facts.Price, long.Above, listedPrice{
				Input: cmp.Or(long.Input, base.Input), Cached: cmp.Or(long.Cached, base.Cached),
				CacheWrite: cmp.Or(long.CacheWrite, base.CacheWrite), Output: cmp.Or(long.Output, base.Output),
			}.price())
		}
	}
	return facts
}

func visionOf(inputs []string) *bool {
	if len(inputs) == 0 {
		return nil
	}
	return new(slices.Contains(inputs, "image"))
}

// price is nil for a model whose price depends on where it is routed, which is written as -1.
func (p listedPrice) price() *config.Price {
	perMillion := func(perToken string) *float64 {
		rate, err := strconv.ParseFloat(perToken+"e6", 64)
		if err != nil {
			return nil
		}
		return &rate
	}
	input, output := perMillion(p.Input), perMillion(p.Output)
	if input == nil || output == nil {
		return nil
	}
	return validOrNil(config.Price{
		Input: *input, Cached: perMillion(p.Cached), CacheWrite: perMillion(p.CacheWrite), Output: *output,
		Currency: skeptype.USD,
	})
}

func validOrNil(price config.Price) *config.Price {
	if !price.IsValid() {
		return nil
	}
	return &price
}
