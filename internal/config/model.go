package config

import (
	"cmp"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const (
	varBaseURL      = "SKEP_BASE_URL"
	varKey          = "SKEP_API_KEY"
	varModel        = "SKEP_MODEL"
	varWindow       = "SKEP_CONTEXT_TOKENS"
	varProtocol     = "SKEP_PROTOCOL"
	varMaxCalls     = "SKEP_MAX_CALLS"
	varOpenAIURL    = "OPENAI_BASE_URL"
	varAnthropicURL = "ANTHROPIC_BASE_URL"
)

// modelVariables are those that describe a model, apart from its key and the gateway that a key belongs to.
var modelVariables = []string{varBaseURL, varModel, varWindow, varProtocol, varMaxCalls}

// DefaultWindow is assumed of a model of which nothing is known.
const DefaultWindow = 128_000

const leastWindow = 1000

// endpointOf applies the variables and the file to one of a provider's models.
func (c Config) endpointOf(chosen provider, model string, env Env) (Endpoint, error) {
	protocol := cmp.Or(skeptype.Protocol(env.Get(varProtocol)), chosen.Protocol)
	endpoint := Endpoint{
		Provider: chosen.name, Model: model, BaseURL: chosen.BaseURL, Network: env.Network(),
		Key: env.Get(chosen.KeyVariable), KeyVariable: chosen.KeyVariable,
		Protocol: cmp.Or(protocol, chosen.defaultProtocol, skeptype.ProtocolChat), ProtocolIsSet: protocol != "",
		OutputCap: chosen.MaxOutputTokens, StallTimeout: c.StallTimeout.Duration,
	}
	if len(chosen.ExtraBody) > 0 {
		endpoint.ExtraBody, _ = json.Marshal(chosen.ExtraBody) // Load has checked it.
	}
	window, windowErr := numberFrom(env, varWindow, "context_tokens", chosen.ContextTokens, leastWindow, DefaultWindow)
	calls, callsErr := numberFrom(env, varMaxCalls, "max_calls", max(chosen.MaxCalls, 0), 1, 4)
	endpoint.Facts = Facts{}.Or(Facts{
		Window: window, MaxOutput: chosen.MaxOutputTokens, Vision: chosen.Vision, MaxCalls: calls,
		Price: c.PriceOf(endpoint),
	}, FromSettings)

	headers, err := chosen.headersIn(env)
	if err != nil {
		return endpoint, wire.Invalidf("providers.%s in %s: %w", chosen.name, c.path, err)
	}
	endpoint.Headers = headers
	if err := checkProtocol(protocol); err != nil {
		return endpoint, wire.Invalidf("%s: %w", varProtocol, err)
	}
	return endpoint, cmp.Or(windowErr, callsErr)
}

// PriceOf is the price that the file gives a model, or nil.
func (c Config) PriceOf(endpoint Endpoint) *Price {
	for _, name := range []string{endpoint.Name(), endpoint.Model} {
		if price, found := c.Prices[name]; found {
			return &price
		}
	}
	return nil
}

// numberFrom reads a setting that is both a variable and a provider's key. It is zero if neither is set.
func numberFrom(env Env, variable, key string, inFile, least, example int) (int, error) {
	number, written := inFile, env.Get(variable)
	if written != "" {
		number, _ = strconv.Atoi(written)
	}
	if number < least && (written != "" || inFile != 0) {
		return 0, wire.Invalidf("%s, or the provider's %s, must be a number from %d up, such as %d",
			variable, key, least, example)
	}
	return number, nil
}

func checkEndpoint(endpoint Endpoint, source string) error {
	address, err := url.Parse(endpoint.BaseURL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return wire.Invalidf("%s must be a URL such as http://127.0.0.1:8080/v1", source)
	}
	for _, path := range []string{"/chat/completions", "/v1/responses", "/v1/messages"} {
		if strings.HasSuffix(address.Path, path) {
			return wire.Invalidf("%s must end before %s", source, strings.TrimPrefix(path, "/v1"))
		}
	}
	switch {
	case endpoint.Model == "":
		return wire.Invalidf("%s names no model: export %s=NAME, or pass --model", source, varModel)
	case endpoint.Provider != "" && endpoint.KeyVariable != "" && endpoint.Key == "":
		return wire.Invalidf("%w: %s needs a key. Type: export %s=YOUR_KEY", ErrNoModel, endpoint.Name(),
			endpoint.KeyVariable)
	case strings.ContainsFunc(endpoint.Key, unicode.IsControl):
		return wire.Invalidf("%s holds a line break or another control character: set it to the key alone",
			endpoint.KeyVariable)
	}
	return nil
}
