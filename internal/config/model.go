package config

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/skep/skep/internal/wire"
)

const (
	varBaseURL = "SKEP_BASE_URL"
	varKey     = "SKEP_API_KEY"
	varModel   = "SKEP_MODEL"
	varWindow  = "SKEP_CONTEXT_TOKENS"
)

// Provider is a [providers.NAME] table. One that has a preset's name changes that preset.
type Provider struct {
	BaseURL         string `toml:"base_url"`
	KeyVariable     string `toml:"api_key_env"`
	MaxOutputTokens int    `toml:"max_output_tokens"`
	ContextTokens   int    `toml:"context_tokens"`
	MaxCalls        int    `toml:"max_calls"`
}

type preset struct {
	Provider
	name, model string
}

// presets are tried in this order when only a key says which to use.
var presets = []preset{
	{Provider{BaseURL: "https://api.moonshot.ai/v1", KeyVariable: "MOONSHOT_API_KEY"}, "kimi", "kimi-k2.6"},
	{Provider{BaseURL: "https://api.openai.com/v1", KeyVariable: "OPENAI_API_KEY"}, "openai", "gpt-5.5"},
	{Provider{BaseURL: "https://api.deepseek.com", KeyVariable: "DEEPSEEK_API_KEY"}, "deepseek", "deepseek-flash"},
	{
		Provider{BaseURL: "https://openrouter.ai/api/v1", KeyVariable: "OPENROUTER_API_KEY"}, "openrouter",
		"openrouter/auto",
	},
	{Provider{BaseURL: "http://localhost:11434/v1"}, "ollama", "qwen3"},
}

// ErrNoModel matches the error of a shell in which no model, or no key for it, is set.
var ErrNoModel = errors.New("no model is configured")

const howToConfigure = `. Type one of these, then run "skep doctor":

  export MOONSHOT_API_KEY=...      # Kimi
  export OPENAI_API_KEY=...
  export DEEPSEEK_API_KEY=...
  export OPENROUTER_API_KEY=...
  export SKEP_MODEL=ollama/qwen3   # local, with no key
  export SKEP_BASE_URL=http://127.0.0.1:8080/v1 SKEP_MODEL=... SKEP_API_KEY=...

Or see it work with no key: skep demo`

// Endpoint finds the model to call. The first choice that is not empty wins over the variables and the file.
// If that is a bare name, a later choice may still supply its provider.
func (c Config) Endpoint(env Env, choices ...string) (Endpoint, error) {
	endpoint, err := c.endpoint(env, choices)
	if errors.Is(err, ErrNoModel) && len(c.saved) > 0 {
		return c.endpoint(c.WithModelOf(env, c.saved), choices)
	}
	return endpoint, err
}

const (
	defaultWindow = 128_000
	leastWindow   = 1000
)

func (c Config) endpoint(env Env, choices []string) (Endpoint, error) {
	choices = slices.DeleteFunc(slices.Concat(choices, []string{env.Get(varModel), c.Model}), func(s string) bool {
		return s == ""
	})
	provider, model, err := c.choose(env, choices)
	if err != nil {
		return Endpoint{}, err
	}
	endpoint := Endpoint{
		Provider: provider.name, Model: model, BaseURL: strings.TrimRight(provider.BaseURL, "/"),
		Key: env.Get(provider.KeyVariable), KeyVariable: provider.KeyVariable,
		MaxOutputTokens: provider.MaxOutputTokens, StallTimeout: c.StallTimeout.Duration, Proxy: env.Proxy(),
	}
	endpoint.MaxCalls, endpoint.Price = provider.MaxCalls, cmp.Or(c.Prices[endpoint.Name()], c.Prices[model])
	endpoint.Window = cmp.Or(provider.ContextTokens, defaultWindow)
	if written := env.Get(varWindow); written != "" {
		endpoint.Window, _ = strconv.Atoi(written)
	}
	if endpoint.Window < leastWindow {
		return endpoint, wire.Invalidf("%s, or the provider's context_tokens, must be a number from %d up, such as %d",
			varWindow, leastWindow, defaultWindow)
	}
	return endpoint, c.checkEndpoint(endpoint)
}

// DefaultModel is the choice that the variables or the file make, if any.
func (c Config) DefaultModel(env Env) string { return cmp.Or(env.Get(varModel), c.Model) }

func (c Config) choose(env Env, choices []string) (provider preset, model string, err error) {
	for i, choice := range choices {
		name, rest, _ := strings.Cut(choice, "/")
		named, known := c.provider(name)
		_, inFile := c.Providers[name]
		// With SKEP_BASE_URL a slash is part of the model's name, as on a gateway.
		if flag := choice != env.Get(varModel) && choice != c.Model; known &&
			(env.Get(varBaseURL) == "" || inFile && flag) {
			if i > 0 {
				rest = choices[0]
			}
			return named, cmp.Or(rest, named.model), nil
		}
	}
	if len(choices) > 0 {
		model = choices[0]
	}
	if address := env.Get(varBaseURL); address != "" {
		return preset{Provider: Provider{BaseURL: address, KeyVariable: varKey}}, model, nil
	}
	names := slices.Sorted(maps.Keys(c.Providers))
	for _, known := range presets {
		names = append(names, known.name)
	}
	for _, name := range names {
		provider, _ = c.provider(name)
		if _, inFile := c.Providers[name]; env.Get(provider.KeyVariable) != "" || inFile && provider.KeyVariable == "" {
			return provider, cmp.Or(model, provider.model), nil
		}
	}
	return preset{}, "", wire.Invalidf("%w%s", ErrNoModel, howToConfigure)
}

func (c Config) provider(name string) (found preset, known bool) {
	found.name = name
	if i := slices.IndexFunc(presets, func(p preset) bool { return p.name == name }); i >= 0 {
		found, known = presets[i], true
	}
	written, inFile := c.Providers[name]
	if written.BaseURL != "" && strings.TrimRight(written.BaseURL, "/") != found.BaseURL {
		// A preset's key goes to no other address unless the file says so.
		found.BaseURL, found.KeyVariable = written.BaseURL, ""
	}
	found.KeyVariable = cmp.Or(written.KeyVariable, found.KeyVariable)
	found.MaxOutputTokens = written.MaxOutputTokens
	found.ContextTokens = written.ContextTokens
	found.MaxCalls = written.MaxCalls
	return found, known || inFile
}

func (c Config) checkEndpoint(endpoint Endpoint) error {
	source := varBaseURL
	if endpoint.Provider != "" {
		source = "providers." + endpoint.Provider + ".base_url in " + c.path
	}
	address, err := url.Parse(endpoint.BaseURL)
	switch {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return wire.Invalidf("%s must be a URL such as http://127.0.0.1:8080/v1", source)
	case strings.HasSuffix(address.Path, "/chat/completions"):
		return wire.Invalidf("%s must end before /chat/completions", source)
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
