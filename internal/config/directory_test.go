package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/skeptype"
)

func TestARuleIsSavedForOneDirectoryAndTheRestOfTheFileStays(t *testing.T) {
	const written = "# mine\r\n[permissions]\r\nallow = ['bash(ls)']\r\n[swarm]\r\nconcurrency = 2 # no line end"
	path, dir := filepath.Join(t.TempDir(), "config.toml"), filepath.Join(t.TempDir(), `it's "here"`)
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, os.WriteFile(path, []byte(written), 0o600))
	load := func() Config {
		loaded, err := Load(path)
		require.NoError(t, err)
		return loaded
	}
	for _, rule := range []skeptype.Rule{"bash(npm test *)", "bash(make *)", "bash(make *)"} {
		require.NoError(t, load().SaveRule(dir, rule))
	}
	assert.Equal(t, []skeptype.Rule{"bash(ls)", "bash(npm test *)", "bash(make *)"}, load().Permissions.AllowIn(dir))
	assert.Equal(t, []skeptype.Rule{"bash(ls)"}, load().Permissions.AllowIn(filepath.Dir(dir)))
	saved, _ := os.ReadFile(path)
	assert.True(t, strings.HasPrefix(string(saved), written))

	const inline = "permissions = {mode = 'auto'}\n"
	require.NoError(t, os.WriteFile(path, []byte(inline), 0o600))
	assert.ErrorContains(t, load().SaveRule(dir, "bash(make *)"), "put this in it yourself")
	saved, _ = os.ReadFile(path)
	assert.Equal(t, inline, string(saved))
}
