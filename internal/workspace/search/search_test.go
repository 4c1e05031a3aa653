package search

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/skep/skep/internal/standin/property"
)

func TestTheFilterRulesOutNoMatch(t *testing.T) {
	pieces := []string{"a", "S", "k", "é", "É", "\uFFFD", `\n`, ".", "|", "*", "+", "?", "{0,2}", "(", ")", "(?i)", "[aS]", "^",
		"[a-s]", "{2}", `\s`, "[^a]"}
	characters := []string{"a", "A", "s", "S", "\u017F", "k", "\u212A", "é", "É", "\xe9", "\n"}
	property.Check(t, func(t *rapid.T) {
		for range 50 {
			pattern, err := regexp.Compile(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6).Draw(t, "p"), ""))
			content := []byte(strings.Join(rapid.SliceOfN(rapid.SampledFrom(characters), 0, 8).Draw(t, "text"), ""))
			if err == nil && pattern.Match(content) {
				require.True(t, newFilter(pattern).mayMatch(content, new([]byte)), "%s in %q", pattern, content)
			}
		}
	})
	for _, pattern := range []string{`func \w+\(`, `(?i)todo|fixme`, `\b(get|put)Name`, `[a-z]{2}\d+`} {
		assert.False(t, newFilter(regexp.MustCompile(pattern)).mayMatch([]byte("other text"), new([]byte)), pattern)
	}
}

func TestFilesComeInOrderAndASearchCanBeLeft(t *testing.T) {
	dir := t.TempDir()
	var paths, found []string
	for i := range 20 * batchSize {
		paths = append(paths, filepath.Join(dir, fmt.Sprint(i)))
		require.NoError(t, os.WriteFile(paths[i], []byte("needle"), 0o600))
	}
	for file := range (Query{Pattern: regexp.MustCompile("needle"), Most: 1}).Run(t.Context(), slices.Values(paths)) {
		if found = append(found, file.Path); len(found) == 5*batchSize+1 {
			break
		}
	}
	assert.Equal(t, paths[:5*batchSize+1], found)
}

func TestAMatchIsFoundFarIntoALargeFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	require.NoError(t, os.WriteFile(path, []byte(strings.Repeat("hay\n", startBytes)+"needle\n"), 0o600))
	for _, multiline := range []bool{false, true} {
		query := Query{Pattern: regexp.MustCompile("needle"), Most: 1, Before: 1, Multiline: multiline}
		want := Match{{Number: startBytes, Text: "hay"}, {Number: startBytes + 1, Text: "needle", IsMatch: true}}
		assert.Equal(t, []File{{Path: path, Count: 1, Matches: []Match{want}}},
			slices.Collect(query.Run(t.Context(), slices.Values([]string{path}))))
	}
}
