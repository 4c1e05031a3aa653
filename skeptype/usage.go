package skeptype

// Usage counts the tokens that a provider has billed, and what they cost.
type Usage struct {
	// InputTokens is all the tokens that were sent.
	InputTokens int `json:"input_tokens"`
	// CachedTokens is the part of InputTokens that the provider had cached.
	CachedTokens int `json:"cached_tokens"`
	// OutputTokens is the tokens that the model wrote, its reasoning included.
	OutputTokens int `json:"output_tokens"`
	// Cost is that of the calls to models with prices in config.toml. If those cost nothing, it is CostUSD.
	Cost float64 `json:"cost,omitempty"`
	// Currency is that of Cost.
	Currency Currency `json:"currency,omitempty"`
	// CostUSD is the cost of the calls that the catalogue priced. It is never added to a cost in another currency.
	CostUSD float64 `json:"cost_usd,omitempty"`
	// PricedTokens counts the input and output tokens whose cost is known.
	PricedTokens int `json:"priced_tokens,omitempty"`
	// CacheWriteTokens is the part of InputTokens that the provider wrote to its cache.
	CacheWriteTokens int `json:"cache_write_tokens"`
}

// Plus adds two usages.
func (u Usage) Plus(v Usage) Usage {
	sum := Usage{
		InputTokens:      u.InputTokens + v.InputTokens,
		CachedTokens:     u.CachedTokens + v.CachedTokens,
		OutputTokens:     u.OutputTokens + v.OutputTokens,
		Cost:             u.configuredCost() + v.configuredCost(),
		CostUSD:          u.CostUSD + v.CostUSD,
		PricedTokens:     u.PricedTokens + v.PricedTokens,
		CacheWriteTokens: u.CacheWriteTokens + v.CacheWriteTokens,
	}
	if sum.Cost == 0 && sum.CostUSD > 0 {
		sum.Cost, sum.Currency = sum.CostUSD, USD
	}
	return sum
}

func (u Usage) configuredCost() float64 {
	if u.Currency == USD {
		return 0
	}
	return u.Cost
}
