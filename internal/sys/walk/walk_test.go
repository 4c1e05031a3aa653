package walk_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/sys/walk"
)

func TestAWalkSeesWhatGitSees(t *testing.T) {
	root := t.TempDir()
	files := map[string]string{
		".gitignore": "\ufeff*.log\r\n!keep.log\r\n/top\r\nbuild/\r\ndocs/**/*.tmp\r\n" +
			"\\#hash\r\n{a,b}\r\nout/**\r\n!out/kept\r\n# a comment\r\n",
		"sub/.gitignore": "!sub.log\nlocal \n",
	}
	for name := range strings.FieldsSeq(
		"a a.log keep.log top #hash {a,b} local build/x docs/x.tmp docs/y/x.tmp docs/x.md out/kept out/x " +
			"sub/top sub/build sub/sub.log sub/other.log sub/local sub/deep/local") {
		files[name] = ""
	}
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o600))
	}
	require.NoError(t, exec.Command("git", "init", root).Run())
	for _, dir := range []string{root, filepath.Join(root, "sub")} {
		listed, err := exec.Command("git", "-C", dir, "-c", "core.excludesFile=", "ls-files", "--others",
			"--exclude-standard").Output()
		require.NoError(t, err)
		var walked []string
		for entry := range walk.Tree(t.Context(), dir, 0) {
			if !entry.IsDir() {
				walked = append(walked, entry.Path)
			}
		}
		assert.ElementsMatch(t, strings.Fields(string(listed)), walked)
	}
}
