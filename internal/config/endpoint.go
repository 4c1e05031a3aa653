package config

import (
	"cmp"
	"net/url"
	"time"

	"github.com/skep/skep/internal/wire"
)

// Endpoint is a model, and how to reach it.
type Endpoint struct {
	Provider        string // empty for SKEP_BASE_URL
	BaseURL         string
	Key             string
	KeyVariable     string // where the key came from, for messages
	Model           string
	Window          int // in tokens
	MaxCalls        int // at once; zero for no limit
	Price           Price
	MaxOutputTokens int           // zero leaves it to the provider
	StallTimeout    time.Duration // the longest silence before a call is given up
	Proxy           func(*url.URL) (*url.URL, error)
}

// Name is the model as a person would ask for it.
func (e Endpoint) Name() string {
	if e.Provider == "" {
		return e.Model
	}
	return e.Provider + "/" + e.Model
}

// Hash identifies the endpoint without showing its address, which may hold a password.
func (e Endpoint) Hash() wire.Hash { return wire.HashOf(e.BaseURL) }

// Address is the base URL, fit to be shown.
func (e Endpoint) Address() string {
	address, err := url.Parse(e.BaseURL)
	if err != nil {
		return "the endpoint"
	}
	return address.Redacted()
}

// Price is the price of a million tokens, in any currency.
type Price struct {
	Input  float64  `toml:"input"`
	Cached *float64 `toml:"cached"` // by default that of input
	Output float64  `toml:"output"`
}

// Of is the cost of a usage.
func (p Price) Of(usage wire.Usage) float64 {
	cached := *cmp.Or(p.Cached, &p.Input)
	return (float64(usage.Input-usage.Cached)*p.Input + float64(usage.Cached)*cached +
		float64(usage.Output)*p.Output) / 1e6
}
