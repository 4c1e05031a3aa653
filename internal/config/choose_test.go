package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func describe(e config.Endpoint) string {
	return fmt.Sprintf("%s %s %s %s", e.Protocol, e.BaseURL, e.Model, e.Key)
}

func TestWhichProtocolIsSpokenWhere(t *testing.T) {
	const (
		anthropic = "messages https://api.anthropic.com/v1 "
		gemini    = "chat https://generativelanguage.googleapis.com/v1beta/openai "
		gateway   = "[providers.own]\nbase_url = 'http://own/v1'\n"
	)
	for _, c := range []struct{ toml, env, flag, want string }{
		{"", "OPENAI_API_KEY=k", "", "responses https://api.openai.com/v1 gpt-5.5 k"},
		{"", "OPENAI_API_KEY=k SKEP_PROTOCOL=chat", "", "chat https://api.openai.com/v1 gpt-5.5 k"},
		{"", "ANTHROPIC_API_KEY=a GEMINI_API_KEY=g", "", anthropic + "claude-sonnet-5-6 a"},
		{"", "GEMINI_API_KEY=g", "", gemini + "gemini-4-hydrogen g"},
		{"", "OPENAI_API_KEY=k ANTHROPIC_API_KEY=a", "anthropic/c", anthropic + "c a"},
		{"", "OPENROUTER_API_KEY=r GEMINI_API_KEY=g", "gemini/x", gemini + "x g"},
		{"[providers.anthropic]", "OPENROUTER_API_KEY=r ANTHROPIC_API_KEY=a", "anthropic/c", anthropic + "c a"},
		{"", "OPENAI_API_KEY=k OPENAI_BASE_URL=http://gate/v1/", "", "chat http://gate/v1 gpt-5.5 k"},
		{"", "ANTHROPIC_API_KEY=a ANTHROPIC_BASE_URL=http://gate/x", "c", "messages http://gate/x/v1 c a"},
		{"", "ANTHROPIC_API_KEY=a ANTHROPIC_BASE_URL=http://gate/v1", "c", "messages http://gate/v1 c a"},
		{gateway + "protocol = 'messages'", "", "own/m", "messages http://own/v1 m "},
		{
			"[providers.kimi]\nbase_url = 'https://api.moonshot.cn/v1'", "MOONSHOT_API_KEY=k", "",
			"chat https://api.moonshot.cn/v1 kimi-k2.6 k",
		},

		// These worked in format 1, and must keep their address, key and protocol.
		{"", "DEEPSEEK_API_KEY=d ANTHROPIC_API_KEY=a", "", "chat https://api.deepseek.com deepseek-flash d"},
		{"", "OPENROUTER_API_KEY=r", "anthropic/c", "chat https://openrouter.ai/api/v1 anthropic/c r"},
		{"", "OPENROUTER_API_KEY=r ANTHROPIC_API_KEY=a", "anthropic/c", "chat https://openrouter.ai/api/v1 anthropic/c r"},
		{
			"[providers.openai]\napi_key_env = 'WORK'", "WORK=w OPENAI_BASE_URL=http://other", "m",
			"responses https://api.openai.com/v1 m w",
		},
		{gateway, "GEMINI_API_KEY=g", "gemini/x", "chat http://own/v1 gemini/x "},
		{"", "SKEP_BASE_URL=http://gate ANTHROPIC_API_KEY=a", "anthropic/c", "chat http://gate anthropic/c "},
		{"", "SKEP_BASE_URL=https://api.openai.com/v1", "m", "chat https://api.openai.com/v1 m "},
		{strings.Replace(gateway, "own]", "openai]", 1), "OPENAI_BASE_URL=http://other", "m", "chat http://own/v1 m "},
		{strings.Replace(gateway, "own]", "anthropic]", 1), "ANTHROPIC_API_KEY=a", "anthropic/c", "chat http://own/v1 c "},
	} {
		settings, err := load(t, c.toml)
		require.NoError(t, err)
		endpoint, err := settings.Endpoint(strings.Fields(c.env), c.flag)
		require.NoError(t, err, "%+v", c)
		assert.Equal(t, c.want, describe(endpoint), "%+v", c)
	}
}

func TestAKeyThatIsPassedOverIsExplained(t *testing.T) {
	settings, err := load(t, "")
	require.NoError(t, err)
	endpoint, err := settings.Endpoint(config.Env{"OPENROUTER_API_KEY=r", "ANTHROPIC_API_KEY=a"}, "anthropic/c")
	require.NoError(t, err)
	assert.Contains(t, endpoint.Warning, "add the line [providers.anthropic]")

	settings, err = load(t, "[providers.kimi]\nbase_url = 'http://gate'")
	require.NoError(t, err)
	endpoint, err = settings.Endpoint(config.Env{"MOONSHOT_API_KEY=k"})
	require.NoError(t, err)
	assert.Contains(t, endpoint.KeyAdvice(), "No key was sent: MOONSHOT_API_KEY")
}

func TestANewPresetsKeyTakesNoSessionAndNoSavedModelAway(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.toml")
	choice := ""
	resolve := func(env, earlier string) string {
		settings, err := config.Load(path)
		require.NoError(t, err)
		endpoint, err := settings.Endpoint(settings.KeepingModel(strings.Fields(env), strings.Fields(earlier), choice), choice)
		require.NoError(t, err)
		return describe(endpoint)
	}
	assert.Equal(t, "responses http://own m ",
		resolve("ANTHROPIC_API_KEY=a", "SKEP_BASE_URL=http://own SKEP_MODEL=m SKEP_PROTOCOL=responses"))
	assert.Contains(t, resolve("ANTHROPIC_API_KEY=new", "ANTHROPIC_API_KEY=old"), " new")
	assert.Contains(t, resolve("", "ANTHROPIC_API_KEY=old"), " old")
	assert.Contains(t, resolve("OPENAI_BASE_URL=http://gate", "OPENAI_API_KEY=k"), "api.openai.com")

	require.NoError(t, os.WriteFile(config.SavedFile(path), []byte("DEEPSEEK_API_KEY=d\n"), 0o600))
	assert.Contains(t, resolve("ANTHROPIC_API_KEY=a", ""), "deepseek")

	choice = "anthropic/c"
	assert.Contains(t, resolve("ANTHROPIC_API_KEY=a", ""), "api.anthropic.com")
	require.NoError(t, os.WriteFile(config.SavedFile(path), []byte("OPENROUTER_API_KEY=r\n"), 0o600))
	assert.Contains(t, resolve("ANTHROPIC_API_KEY=a", ""), "openrouter")
	require.NoError(t, os.WriteFile(config.SavedFile(path), []byte("ANTHROPIC_API_KEY=saved\n"), 0o600))
	assert.Contains(t, resolve("", ""), "c saved")
	assert.Contains(t, resolve("ANTHROPIC_API_KEY=a", "OPENROUTER_API_KEY=r"), "openrouter")
	assert.Contains(t, resolve("ANTHROPIC_API_KEY=a", "SKEP_BASE_URL=http://own"), "http://own")
}

func TestAProvidersHeadersAndExtraBody(t *testing.T) {
	settings, err := load(t, `[providers.own]
base_url = "http://own/v1"
headers = { api-key = "${OWN_SECRET}" }
extra_body = { thinking = { type = "enabled" } }`)
	require.NoError(t, err)
	env := config.Env{"OWN_SECRET=s3cret-0123456789", "SKEP_MAX_CALLS=3"}
	endpoint, err := settings.Endpoint(env, "own/m")
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"api-key": "s3cret-0123456789"}, endpoint.Headers)
	assert.JSONEq(t, `{"thinking":{"type":"enabled"}}`, string(endpoint.ExtraBody))
	assert.Equal(t, 3, endpoint.MaxCalls)
	assert.Equal(t, env[1:], settings.WithoutKeys(env), "commands do not see a header's secret")

	for env, want := range map[string]string{
		"": "needs OWN_SECRET", "OWN_SECRET=s SKEP_MAX_CALLS=0": "from 1 up", "OWN_SECRET=s SKEP_PROTOCOL=rest": "use chat",
	} {
		_, err = settings.Endpoint(strings.Fields(env), "own/m")
		assert.ErrorContains(t, err, want)
	}
	for toml, want := range map[string]string{
		"protocol = 'rest'": "unknown protocol", "headers = { 'a b' = 'c' }": "name of a header",
		"extra_body = { stream = false }": "cannot set stream", "extra_body = { n = nan }": "JSON",
	} {
		_, err = load(t, "[providers.own]\n"+toml)
		assert.ErrorContains(t, err, want)
	}
}

func TestWhatACallCosts(t *testing.T) {
	usage := wire.Usage{Input: 4e6, Cached: 2e6, CacheWrite: 1e6, Output: 1e6}
	costs := func(price *config.Price, usage wire.Usage, tier skeptype.Tier) [3]float64 {
		priced := config.Endpoint{Facts: config.Facts{Price: price}}.WithCost(usage, tier)
		return [3]float64{priced.Cost, priced.Dollars, float64(priced.Priced)}
	}
	own := config.Price{Input: 2, Cached: new(0.25), CacheWrite: new(2.5), Output: 10}
	listed := own
	listed.Currency = skeptype.USD
	assert.Equal(t, [3]float64{15, 0, 5e6}, costs(&own, usage, ""))
	assert.Equal(t, [3]float64{0, 7.5, 5e6}, costs(&listed, usage, skeptype.TierFlex))
	assert.Equal(t, [3]float64{18, 0, 5e6}, costs(&config.Price{Input: 2, Output: 10}, usage, ""))
	assert.Zero(t, costs(nil, usage, ""))

	listed.LongAbove, listed.Long = 4e6-1, &config.Price{Output: 1}
	assert.Equal(t, [3]float64{0, 1, 5e6}, costs(&listed, usage, ""))
	usage.Dollars = 3
	assert.Equal(t, [3]float64{0, 3, 5e6}, costs(&listed, usage, ""), "the provider's own figure comes first")
	assert.Equal(t, [3]float64{15, 0, 5e6}, costs(&own, usage, ""), "and the settings before that")
}

func TestAKeyInTheQueryIsNotShown(t *testing.T) {
	endpoint := config.Endpoint{BaseURL: "http://own/v1?api-version=2026-10-01&key=s3cret-0123456789"}
	assert.Equal(t, "http://own/v1?api-version=2026-10-01&key=[redacted]", endpoint.Address())
}
