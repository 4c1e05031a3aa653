package skeptype

// Protocol names a way of talking to a model.
type Protocol string

// These are the protocols.
const (
	// ProtocolChat is OpenAI's Chat Completions, which most other servers also speak.
	ProtocolChat Protocol = "chat"
	// ProtocolResponses is OpenAI's Responses.
	ProtocolResponses Protocol = "responses"
	// ProtocolMessages is Anthropic's Messages.
	ProtocolMessages Protocol = "messages"
)

// Effort is how hard a model reasons: "none", "minimal", "low", "medium", "high", "xhigh" or "max".
type Effort string

// These are the efforts that are not a level of reasoning.
const (
	// EffortDefault leaves the choice to the provider.
	EffortDefault Effort = "default"
	// EffortNone turns reasoning off.
	EffortNone Effort = "none"
)

// Tier is a provider's class of service.
type Tier string

// These are the tiers.
const (
	// TierStandard is the ordinary one.
	TierStandard Tier = "standard"
	// TierFlex costs half as much, and may keep a call waiting for minutes.
	TierFlex Tier = "flex"
)

// Currency is that of a price. It is empty for the prices of config.toml, which may be in any.
type Currency string

// USD is the currency of the catalogue's prices.
const USD Currency = "USD"

// Model is what is known of a model. A zero field is not known.
type Model struct {
	// Name is what to give as the model: "provider/model", or a bare name.
	Name string `json:"name"`
	// Protocol is the one that skep would use.
	Protocol Protocol `json:"protocol"`
	// ContextWindow is how many tokens a request may have.
	ContextWindow int `json:"context_window,omitempty"`
	// MaxOutputTokens is how many tokens a reply may have.
	MaxOutputTokens int `json:"max_output_tokens,omitempty"`
	// Vision reports whether the model takes images.
	Vision *bool `json:"vision,omitempty"`
	// Price is that of a million tokens.
	Price *Price `json:"price,omitempty"`
}

// Price is the price of a million tokens.
type Price struct {
	// Input is for the input that no cache has a part in.
	Input float64 `json:"input"`
	// Cached is for input that is read from the provider's cache.
	Cached float64 `json:"cached"`
	// CacheWrite is for input that is written to it.
	CacheWrite float64 `json:"cache_write"`
	// Output is for what the model writes, its reasoning included.
	Output float64 `json:"output"`
	// Currency is that of all four.
	Currency Currency `json:"currency,omitempty"`
}
