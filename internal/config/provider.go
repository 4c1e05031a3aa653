package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/skep/skep/skeptype"
)

// Provider is a [providers.NAME] table. One that has a preset's name changes that preset.
type Provider struct {
	BaseURL         string            `toml:"base_url"`
	KeyVariable     string            `toml:"api_key_env"`
	Protocol        skeptype.Protocol `toml:"protocol"`
	MaxOutputTokens int               `toml:"max_output_tokens"`
	ContextTokens   int               `toml:"context_tokens"`
	MaxCalls        int               `toml:"max_calls"`
	Vision          *bool             `toml:"vision"`
	Headers         map[string]string `toml:"headers"`
	ExtraBody       map[string]any    `toml:"extra_body"` // It has whatever shape the provider wants.
}

// ownFields are the parts of a request that extra_body may not replace.
var ownFields = []string{"model", "messages", "input", "instructions", "system", "tools", "stream"}

func (p Provider) check() error {
	for name := range p.Headers {
		if !httpguts.ValidHeaderFieldName(name) {
			return fmt.Errorf("%q cannot be the name of a header", name)
		}
	}
	for _, field := range ownFields {
		if p.ExtraBody[field] != nil {
			return fmt.Errorf("extra_body cannot set %s, which skep writes itself", field)
		}
	}
	if _, err := json.Marshal(p.ExtraBody); err != nil {
		return fmt.Errorf("extra_body cannot be sent as JSON: %w", err)
	}
	return checkProtocol(p.Protocol)
}

func checkProtocol(protocol skeptype.Protocol) error {
	switch protocol {
	case "", skeptype.ProtocolChat, skeptype.ProtocolResponses, skeptype.ProtocolMessages:
		return nil
	}
	return fmt.Errorf("unknown protocol %q: use chat, responses or messages", protocol)
}

// headersIn puts a shell's variables into the headers' values.
func (p Provider) headersIn(env Env) (_ map[string]string, err error) {
	headers := make(map[string]string, len(p.Headers))
	for name, written := range p.Headers {
		headers[name] = expand(written, func(variable string) string {
			if env.Get(variable) == "" {
				err = errors.Join(err, fmt.Errorf("the header %s needs %s: export it", name, variable))
			}
			return env.Get(variable)
		})
		if !httpguts.ValidHeaderFieldValue(headers[name]) {
			return nil, fmt.Errorf("the header %s holds a line break or another control character", name)
		}
	}
	return headers, err
}

// headerVariables names the variables that the headers use. They may hold keys.
func (p Provider) headerVariables() (names []string) {
	for _, written := range p.Headers {
		expand(written, func(variable string) string {
			names = append(names, variable)
			return ""
		})
	}
	return names
}

type preset struct {
	name, model string
	addresses   []string // The first is the default.
	keyVariable string
	// addressVariable is how the maker's own library is pointed at a gateway.
	addressVariable string
	protocol        skeptype.Protocol // at its own addresses
	// isLate marks a preset that is tried after all else. Many shells have its key for the sake of another program,
	// and gateways have models that begin with its name.
	isLate bool
}

// presets are tried in this order when only a key says which to use.
var presets = []preset{
	{
		name: "kimi", model: "kimi-k2.6", keyVariable: "MOONSHOT_API_KEY",
		addresses: []string{"https://api.moonshot.ai/v1", "https://api.moonshot.cn/v1"},
	},
	{
		name: "openai", model: "gpt-5.5", keyVariable: "OPENAI_API_KEY", addressVariable: varOpenAIURL,
		addresses: []string{"https://api.openai.com/v1"}, protocol: skeptype.ProtocolResponses,
	},
	{
		name: "deepseek", model: "deepseek-flash", keyVariable: "DEEPSEEK_API_KEY",
		addresses: []string{"https://api.deepseek.com"},
	},
	{
		name: "openrouter", model: "openrouter/auto", keyVariable: "OPENROUTER_API_KEY",
		addresses: []string{"https://openrouter.ai/api/v1"},
	},
	{name: "ollama", model: "qwen3", addresses: []string{"http://localhost:11434/v1"}},
	{
		name: "anthropic", model: "claude-sonnet-5-6", keyVariable: "ANTHROPIC_API_KEY", isLate: true,
		addresses: []string{"https://api.anthropic.com/v1"}, protocol: skeptype.ProtocolMessages,
		addressVariable: varAnthropicURL,
	},
	{
		name: "gemini", model: "gemini-4-hydrogen", keyVariable: "GEMINI_API_KEY", isLate: true,
		addresses: []string{"https://generativelanguage.googleapis.com/v1beta/openai"},
	},
}

func findPreset(name string) (preset, bool) {
	i := slices.IndexFunc(presets, func(p preset) bool { return p.name == name })
	if i < 0 {
		return preset{}, false
	}
	return presets[i], true
}

// provider is a preset or a table, with the other applied to it.
type provider struct {
	Provider
	name, model     string
	addressFrom     string // the setting that gave the address, for messages
	defaultProtocol skeptype.Protocol
	inFile          bool
	isLate          bool // It is a late preset, and the file does not name it.
	isMaker         bool // It is at the address of a maker, which serves only its own models.
}

func (c Config) provider(name string, env Env) (found provider, known bool) {
	own, isPreset := findPreset(name)
	found.Provider, found.inFile = c.Providers[name]
	found.name, found.model, found.isLate = name, own.model, own.isLate && !found.inFile
	found.addressFrom = "providers." + name + ".base_url in " + c.path
	found.BaseURL = strings.TrimRight(found.BaseURL, "/")
	if !isPreset {
		return found, found.inFile
	}
	// A preset's key goes to no other address unless the file, or the maker's own variable, says so.
	if found.BaseURL == "" || slices.Contains(own.addresses, found.BaseURL) {
		found.KeyVariable = cmp.Or(found.KeyVariable, own.keyVariable)
	}
	if found.BaseURL == "" && found.KeyVariable == own.keyVariable {
		found.takeAddress(env, own.addressVariable)
	}
	found.BaseURL = cmp.Or(found.BaseURL, own.addresses[0])
	if slices.Contains(own.addresses, found.BaseURL) {
		found.defaultProtocol = own.protocol
		found.isMaker = name != "openrouter" && name != "ollama"
	}
	return found, true
}

func (p *provider) takeAddress(env Env, variable string) {
	address := strings.TrimRight(env.Get(variable), "/")
	if variable == "" || address == "" {
		return
	}
	p.BaseURL, p.addressFrom = address, variable
	if variable == varAnthropicURL { // By custom it names a server of Messages, and ends before /v1.
		path, query, hasQuery := strings.Cut(address, "?")
		p.BaseURL = strings.TrimSuffix(strings.TrimRight(path, "/"), "/v1") + "/v1"
		if hasQuery {
			p.BaseURL += "?" + query
		}
		p.defaultProtocol = skeptype.ProtocolMessages
	}
}
