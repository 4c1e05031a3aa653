package config

import (
	"cmp"
	"math"
	"strings"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Price is the price of a million tokens.
type Price struct {
	Input      float64  `toml:"input" json:"input"`
	Cached     *float64 `toml:"cached" json:"cached,omitempty"`           // by default that of input
	CacheWrite *float64 `toml:"cache_write" json:"cache_write,omitempty"` // by default that of input
	Output     float64  `toml:"output" json:"output"`

	// Only the catalogue sets the rest.
	Currency skeptype.Currency `toml:"-" json:"currency,omitempty"`
	// Long is the price of a whole call that has more than LongAbove tokens of input.
	Long      *Price `toml:"-" json:"long,omitempty"`
	LongAbove int    `toml:"-" json:"long_above,omitempty"`
}

// Report gives the price its public form, with the defaults filled in.
func (p Price) Report() skeptype.Price {
	return skeptype.Price{
		Input: p.Input, Cached: *cmp.Or(p.Cached, &p.Input), CacheWrite: *cmp.Or(p.CacheWrite, &p.Input),
		Output: p.Output, Currency: p.Currency,
	}
}

// IsValid reports whether all the rates are numbers from 0 up.
func (p Price) IsValid() bool {
	rates := p.Report()
	return min(rates.Input, rates.Cached, rates.CacheWrite, rates.Output) >= 0 &&
		!math.IsInf(rates.Input+rates.Cached+rates.CacheWrite+rates.Output, 0) && (p.Long == nil || p.Long.IsValid())
}

// Of is the cost of one call.
func (p Price) Of(usage wire.Usage) float64 {
	if p.Long != nil && usage.Input > p.LongAbove {
		return p.Long.Of(usage)
	}
	rates, plain := p.Report(), max(usage.Input-usage.Cached-usage.CacheWrite, 0)
	return (float64(plain)*rates.Input + float64(usage.Cached)*rates.Cached +
		float64(usage.CacheWrite)*rates.CacheWrite + float64(usage.Output)*rates.Output) / 1e6
}

// WithCost prices one call, which the provider served in a tier. The config's prices come first, then the dollars that
// the provider itself reported, and then the catalogue.
func (e Endpoint) WithCost(usage wire.Usage, tier skeptype.Tier) wire.Usage {
	share := 1.0
	if tier == skeptype.TierFlex && !strings.Contains(e.BaseURL, "//api.groq.com/") { // Groq's flex is no cheaper.
		share = 0.5
	}
	switch {
	case e.Price != nil && e.Price.Currency != skeptype.USD:
		usage.Cost, usage.Dollars = share*e.Price.Of(usage), 0
	case usage.Dollars > 0:
	case e.Price != nil:
		usage.Dollars = share * e.Price.Of(usage)
	default:
		return usage
	}
	usage.Priced = usage.Total()
	return usage
}
