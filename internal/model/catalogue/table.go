package catalogue

import (
	"time"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/skeptype"
)

// tableDate is when the table was last checked against the makers' documents, and models.dev where those were silent.
var tableDate = time.Date(2026, time.December, 29, 0, 0, 0, 0, time.UTC)

// table has the presets' current models. The prices are those of input, cached input, a cache write and output.
var table = map[string]models{
	"openai": {
		"gpt-6.3-astra": gpt(8, 0.40, 10, 40),
		"gpt-6.2-astra": gpt(8, 0.40, 10, 40),
		"gpt-6.2-sol":   gpt(2, 0.10, 2.50, 10),
		"gpt-6.1-sol":   gpt(2, 0.10, 2.50, 10),
		"gpt-6.1-terra": gpt(1, 0.05, 1.25, 5),
		"gpt-6-astra":   gpt(10, 1, 12.50, 50),
		"gpt-6-sol":     gpt(2, 0.20, 2.50, 10),
		"gpt-6-luna":    gpt(0.10, 0.01, 0.125, 0.50),
		"gpt-5.6-terra": gpt(2, 0.20, 2.50, 12),
		"gpt-5.6-luna":  gpt(0.20, 0.02, 0.25, 1.20),
		"gpt-5.5":       gpt(5, 0.50, 5, 30),
	},
	"anthropic": {
		"claude-fable-5-2":  seeing(1_000_000, 128_000, dollars(8, 0.20, 10, 40)),
		"claude-fable-5-1":  seeing(1_000_000, 128_000, dollars(10, 0.25, 12.50, 50)),
		"claude-opus-5-6":   seeing(1_000_000, 128_000, dollars(4, 0.20, 5, 20)),
		"claude-opus-5-5":   seeing(1_000_000, 128_000, dollars(4, 0.20, 5, 20)),
		"claude-sonnet-5-6": seeing(1_000_000, 128_000, dollars(2, 0.10, 2.50, 10)),
		"claude-sonnet-5-5": seeing(1_000_000, 128_000, dollars(2, 0.10, 2.50, 10)),
		"claude-haiku-5-5": seeing(1_000_000, 128_000,
			withLong(dollars(0.10, 0.01, 0.125, 0.50), 100_000, dollars(0.50, 0.05, 0.625, 2.50))),
		"claude-haiku-4-5": seeing(200_000, 64_000, dollars(1, 0.10, 1.25, 5)),
	},
	"gemini": {
		"gemini-4-neon":         seeing(1_048_576, 65_536, dollars(3, 0.15, 3, 15)),
		"gemini-4-hydrogen":     seeing(1_048_576, 65_536, dollars(1.50, 0.075, 1.50, 7.50)),
		"gemini-4-carbon":       seeing(1_048_576, 32_768, dollars(4, 0.20, 4, 20)),
		"gemini-4-argon":        seeing(1_048_576, 32_768, dollars(4, 0.20, 4, 20)),
		"gemini-3.5-flash-lite": seeing(1_048_576, 65_536, dollars(0.30, 0.03, 0.30, 2.50)),
	},
	// These are the prices of DeepSeek's peak hours, so that a budget holds. At other times it bills half.
	"deepseek": {
		"deepseek-flash": seeing(1_000_000, 384_000, dollars(0.30, 0.006, 0.30, 1.20)),
		"deepseek-v4-pro": {
			Window: 1_000_000, MaxOutput: 384_000, Vision: new(false), Price: dollars(1.32, 0.044, 1.32, 3.96),
		},
	},
	// Kimi counts the output limit of 32,768 against the window, so these leave room for it.
	"kimi": {
		"kimi-k3.1-pro":  seeing(1_015_808, 0, dollars(2, 0.20, 2, 10)),
		"kimi-k3":        seeing(1_015_808, 0, dollars(3, 0.30, 3, 15)),
		"kimi-k2.7-code": seeing(229_376, 0, dollars(0.95, 0.19, 0.95, 4)),
		"kimi-k2.6":      seeing(229_376, 0, dollars(0.95, 0.16, 0.95, 4)),
	},
}

// gpt has the limits that all of OpenAI's current models share, and their higher price for a long request.
func gpt(input, cached, write, output float64) config.Facts {
	long := dollars(2*input, 2*cached, 2*write, 1.5*output)
	return seeing(922_000, 128_000, withLong(dollars(input, cached, write, output), 272_000, long))
}

func seeing(window, maxOutput int, price *config.Price) config.Facts {
	return config.Facts{Window: window, MaxOutput: maxOutput, Vision: new(true), Price: price}
}

func dollars(input, cached, write, output float64) *config.Price {
	return &config.Price{Input: input, Cached: &cached, CacheWrite: &write, Output: output, Currency: skeptype.USD}
}

func withLong(price *config.Price, above int, long *config.Price) *config.Price {
	price.LongAbove, price.Long = above, long
	return price
}
