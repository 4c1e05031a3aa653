// Package sourcetest gives unit tests a repository, a person's home and skep's home, side by side.
package sourcetest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/extension/source"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/sys/home"
)

// Make writes files under repo/, user/ and skep/. A content that starts with -> makes a link.
// The rules deny repo/.env and repo/private.
func Make(t *testing.T, files map[string]string) source.Places {
	top := sandbox.Resolve(t.TempDir())
	require.NoError(t, os.MkdirAll(filepath.Join(top, "repo", ".git"), 0o700))
	for name, content := range files {
		path := filepath.Join(top, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			require.NoError(t, os.Symlink(target, path))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	isDenied := func(path string) bool {
		return sandbox.Within(sandbox.Resolve(path), top+"/repo/.env", top+"/repo/private")
	}
	return source.Places{Home: home.Home{Dir: top + "/skep"}, Dir: top + "/repo", User: top + "/user", IsDenied: isDenied}
}

// Lines has each finding after a word for its fate.
func Lines(places source.Places, findings source.Findings) (lines []string) {
	fates := map[source.Fate]string{source.Loaded: "loaded ", source.Unused: "unused ", source.Skipped: "skipped "}
	for _, finding := range findings {
		lines = append(lines, fates[finding.Fate]+places.Describe(finding))
	}
	return lines
}
