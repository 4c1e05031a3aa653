package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/wire"
)

func load(t *testing.T, toml string) (config.Config, error) {
	path := filepath.Join(t.TempDir(), "config.toml")
	require.NoError(t, os.WriteFile(path, []byte(toml), 0o600))
	return config.Load(path)
}

func TestWhichModelIsCalledWithWhichKey(t *testing.T) {
	const own = "model = 'own/a'\n[providers.own]\nbase_url = 'http://own/v1/'\napi_key_env = 'OWN'"
	for _, c := range []struct{ toml, env, flag, want string }{
		{"", "MOONSHOT_API_KEY=k", "", "https://api.moonshot.ai/v1 kimi-k2.6 k"},
		{"", "OPENAI_API_KEY=k", "other", "https://api.openai.com/v1 other k"},
		{"", "DEEPSEEK_API_KEY=d OPENAI_API_KEY=k", "deepseek/x", "https://api.deepseek.com x d"},
		{"", "OPENROUTER_API_KEY=k SKEP_MODEL=openrouter/a/b", "", "https://openrouter.ai/api/v1 a/b k"},
		{"", "OPENAI_API_KEY=k SKEP_MODEL=ollama/q", "", "http://localhost:11434/v1 q "},
		{"", "OPENAI_API_KEY=k SKEP_BASE_URL=http://gate SKEP_MODEL=openai/x", "", "http://gate openai/x "},
		{"[providers.openai]\nbase_url = 'http://elsewhere'", "OPENAI_API_KEY=k", "openai/x", "http://elsewhere x "},
		{own, "OWN=o", "", "http://own/v1 a o"},
		{own, "OWN=o SKEP_MODEL=b", "", "http://own/v1 b o"},
		{own, "OWN=o SKEP_MODEL=b", "c", "http://own/v1 c o"},
		{"\ufeff" + strings.ReplaceAll(own, "\n", "\r\n"), "OWN=o", "", "http://own/v1 a o"},
	} {
		settings, err := load(t, c.toml)
		require.NoError(t, err)
		endpoint, err := settings.Endpoint(strings.Fields(c.env), c.flag)
		require.NoError(t, err)
		assert.Equal(t, c.want, endpoint.BaseURL+" "+endpoint.Model+" "+endpoint.Key, "%+v", c)
	}
}

func TestMistakesNameTheirCause(t *testing.T) {
	for toml, want := range map[string]string{
		"\nmodels = 'x'":               `line 2: unknown key "models"`,
		"[prices.gpt-5.5]\ninput = 1":  "needs quotes",
		"model = ":                     "line 1",
		"stall_timeout = '5'":          "not a length of time",
		"[swarm]\nconcurrency = 0":     "swarm.concurrency is 0",
		"[permissions]\nmode = 'sudo'": "unknown permission mode",
	} {
		_, err := load(t, toml)
		assert.ErrorIs(t, err, wire.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
	for env, want := range map[string]string{
		"":                                     "export OPENAI_API_KEY=",
		"SKEP_MODEL=kimi/x":                    "export MOONSHOT_API_KEY=",
		"SKEP_BASE_URL=localhost SKEP_MODEL=x": "must be a URL",
		"SKEP_BASE_URL=http://h":               "export SKEP_MODEL=",
	} {
		_, err := config.Config{}.Endpoint(strings.Fields(env))
		assert.ErrorContains(t, err, want)
	}
}

func TestCommandsSeeNoKeyUnderAnyName(t *testing.T) {
	env := config.Env{"OPENAI_API_KEY=sk-0123456789", "COPY=Bearer sk-0123456789", "PATH=/bin"}
	assert.Equal(t, config.Env{"PATH=/bin"}, config.Config{}.WithoutKeys(env))
}
