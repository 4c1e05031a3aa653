package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/skep/skep/internal/wire"
)

// ErrNoModel matches the error of a shell in which no model, or no key for it, is set.
var ErrNoModel = errors.New("no model is configured")

const howToConfigure = `. Type one of these, then run "skep doctor":

  export MOONSHOT_API_KEY=...      # Kimi
  export OPENAI_API_KEY=...
  export ANTHROPIC_API_KEY=...
  export GEMINI_API_KEY=...
  export DEEPSEEK_API_KEY=...
  export OPENROUTER_API_KEY=...
  export SKEP_MODEL=ollama/qwen3   # local, with no key
  export SKEP_BASE_URL=http://127.0.0.1:8080/v1 SKEP_MODEL=... SKEP_API_KEY=...

Or see it work with no key: skep demo`

// Endpoint finds the model to call. The first choice that is not empty wins over the variables and the file.
// If that is a bare name, a later choice may still supply its provider.
func (c Config) Endpoint(env Env, choices ...string) (Endpoint, error) {
	endpoint, err := chooser{Config: c, env: env}.endpointOrSaved(choices)
	if errors.Is(err, ErrNoModel) {
		return chooser{Config: c, env: env, usesLateKeys: true}.endpointOrSaved(choices)
	}
	return endpoint, err
}

// KeepingModel is the variables of a session that another shell gives work. If that shell names no model, the session
// keeps the one of its earlier variables.
func (c Config) KeepingModel(env, earlier Env, choice string) Env {
	kept := c.WithModelOf(env, earlier)
	for _, next := range []chooser{{c, env, false}, {c, kept, false}, {c, env, true}} {
		if _, err := next.endpointOrSaved([]string{choice}); !errors.Is(err, ErrNoModel) {
			return next.env
		}
	}
	return kept
}

// HasProviderOf reports whether a choice begins with the name of a provider that a shell can use.
func (c Config) HasProviderOf(env Env, choice string) bool {
	endpoint, err := c.Endpoint(env, choice)
	return err == nil && strings.HasPrefix(choice, endpoint.Provider+"/")
}

// DefaultModel is the choice that the variables or the file make, if any.
func (c Config) DefaultModel(env Env) string { return cmp.Or(env.Get(varModel), c.Model) }

// chooser picks a provider and a model for one shell.
type chooser struct {
	Config
	env          Env
	usesLateKeys bool // The key of a late preset is enough to pick it.
}

func (c chooser) endpointOrSaved(choices []string) (Endpoint, error) {
	endpoint, err := c.endpoint(choices)
	if errors.Is(err, ErrNoModel) && len(c.saved) > 0 {
		c.env = c.WithModelOf(c.env, c.saved)
		return c.endpoint(choices)
	}
	return endpoint, err
}

func (c chooser) endpoint(choices []string) (Endpoint, error) {
	choices = slices.Concat(choices, []string{c.env.Get(varModel), c.Model})
	choices = slices.DeleteFunc(choices, func(choice string) bool { return choice == "" })
	chosen, model, err := c.choose(choices)
	if err != nil {
		return Endpoint{}, err
	}
	endpoint, err := c.endpointOf(chosen, model, c.env)
	endpoint.Warning = c.warnOfPassedPreset(chosen, model)
	return endpoint, cmp.Or(err, checkEndpoint(endpoint, chosen.addressFrom))
}

func (c chooser) choose(choices []string) (chosen provider, model string, err error) {
	gateway := c.env.Get(varBaseURL)
	for i, choice := range choices {
		name, rest, _ := strings.Cut(choice, "/")
		named, known := c.provider(name, c.env)
		// With SKEP_BASE_URL a slash is part of the model's name, as on a gateway.
		isFlag := choice != c.env.Get(varModel) && choice != c.Model
		if !known || gateway != "" && (!named.inFile || !isFlag) || named.isLate && c.gatewayServes(name) {
			continue
		}
		if _, hasOther := c.byKey(); named.isLate && !c.usesLateKeys && !hasOther {
			break // A gateway of the session, or of the saved model, may have this name.
		}
		if i > 0 {
			rest = choices[0]
		}
		return named, cmp.Or(rest, named.model), nil
	}
	if len(choices) > 0 {
		model = choices[0]
	}
	if gateway != "" {
		settings := Provider{BaseURL: strings.TrimRight(gateway, "/"), KeyVariable: varKey}
		return provider{Provider: settings, addressFrom: varBaseURL}, model, nil
	}
	if found, ok := c.byKey(); ok {
		return found, cmp.Or(model, found.model), nil
	}
	return provider{}, "", wire.Invalidf("%w%s", ErrNoModel, howToConfigure)
}

// providerNames lists the file's providers, and then the presets.
func (c Config) providerNames() []string {
	names := slices.Sorted(maps.Keys(c.Providers))
	for _, known := range presets {
		if _, inFile := c.Providers[known.name]; !inFile {
			names = append(names, known.name)
		}
	}
	return names
}

// byKey is the first provider that has its key, or that is in the file and needs none.
func (c chooser) byKey() (provider, bool) {
	for _, name := range c.providerNames() {
		found, _ := c.provider(name, c.env)
		if found.isUsableIn(c.env) && (!found.isLate || c.usesLateKeys) {
			return found, true
		}
	}
	return provider{}, false
}

func (p provider) isUsableIn(env Env) bool {
	if p.KeyVariable == "" {
		return p.inFile
	}
	return env.Get(p.KeyVariable) != ""
}

// gatewayServes reports whether a name such as anthropic/claude is a gateway's name for a model.
func (c chooser) gatewayServes(maker string) bool {
	found, ok := c.byKey()
	if found.name == "openrouter" && maker == "gemini" { // OpenRouter's name for that maker is google.
		return false
	}
	return ok && !found.isMaker && !found.isLate
}

func (c chooser) warnOfPassedPreset(chosen provider, model string) string {
	name, _, _ := strings.Cut(model, "/")
	passed, _ := c.provider(name, c.env)
	isNamed := strings.HasPrefix(c.DefaultModel(c.env), chosen.name+"/")
	if !passed.isLate || !passed.isUsableIn(c.env) || chosen.name == "" || isNamed {
		return ""
	}
	return fmt.Sprintf("%s is called through %s. To use %s instead, add the line [providers.%s] to %s",
		model, chosen.name, passed.KeyVariable, name, c.path)
}

// Endpoints lists each provider at its default model, whether the shell has its key or not.
func (c Config) Endpoints(env Env) (all []Endpoint) {
	for _, name := range c.providerNames() {
		found, _ := c.provider(name, env)
		endpoint, _ := c.endpointOf(found, found.model, env) // Its mistakes are reported when it is used.
		all = append(all, endpoint)
	}
	return all
}
