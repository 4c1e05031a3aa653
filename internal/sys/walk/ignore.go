package walk

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/skep/skep/internal/sys/text"
)

// rule is one line of a .gitignore.
type rule struct {
	base    string // the folder that it applies under, ending in a slash
	glob    string
	negated bool
	dirOnly bool
}

type rules []rule

const maxIgnoreBytes = 1 << 20

// with adds the rules of a file, which apply under dir.
func (r rules) with(dir, path string) rules {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return r
	}
	file, err := os.Open(path)
	if err != nil {
		return r
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(text.Reader(file), maxIgnoreBytes))
	r = slices.Clip(r)
	for line := range strings.Lines(string(content)) {
		if parsed, ok := parseRule(strings.TrimRight(line, "\r\n")); ok {
			parsed.base = strings.TrimSuffix(dir, "/") + "/"
			r = append(r, parsed)
		}
	}
	return r
}

// literalBraces escapes braces, since git has no {a,b}.
var literalBraces = strings.NewReplacer("{", `\{`, "}", `\}`)

func parseRule(line string) (r rule, ok bool) {
	if !strings.HasSuffix(line, `\ `) {
		line = strings.TrimRight(line, " ")
	}
	if line == "" || line[0] == '#' {
		return r, false
	}
	line, r.negated = strings.CutPrefix(line, "!")
	line, r.dirOnly = strings.CutSuffix(line, "/")
	if !strings.Contains(line, "/") {
		line = "**/" + line
	}
	if strings.HasSuffix(line, "/**") {
		line += "/*" // This matches what is inside, and not the folder itself.
	}
	r.glob = literalBraces.Replace(strings.TrimPrefix(line, "/"))
	return r, doublestar.ValidatePattern(r.glob)
}

func (r rules) ignore(path string, isDir bool) bool {
	for _, rule := range slices.Backward(r) {
		if (isDir || !rule.dirOnly) && doublestar.MatchUnvalidated(rule.glob, strings.TrimPrefix(path, rule.base)) {
			return !rule.negated
		}
	}
	return false
}

// inherited is what the folders above dir, up to its repository's root, ignore in it.
func inherited(dir string) rules {
	lineage := FoldersFromRoot(dir)
	above := rules{}.with(lineage[0], filepath.Join(lineage[0], ".git", "info", "exclude"))
	for i, parent := range lineage[:len(lineage)-1] {
		above = above.with(parent, filepath.Join(parent, ".gitignore"))
		if above.ignore(lineage[i+1], true) {
			return nil // Whoever names an ignored folder wants to see into it.
		}
	}
	return above
}
