package source

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/skep/skep/internal/sys/text"
)

// ErrNoFrontMatter comes with the whole file as the body.
var ErrNoFrontMatter = errors.New("line 1: it must start with front matter, between two lines of ---")

var (
	layout = regexp.MustCompile(`(?s)\A(\s*---[ \t]*\n(?:.*?\n)??)---[ \t]*(?:\n|\z)`)
	// People write these values with no quotes, whatever colons and brackets they have.
	bareValue = regexp.MustCompile(`(?m)^(description|argument-hint):[ \t]+([^"'|>\s].*(?:\n[ \t]+\S.*)*)`)
	lineBreak = regexp.MustCompile(`\s*\n\s*`)
)

// ParseFrontMatter decodes the YAML at the head of a Markdown file, and returns the rest.
func ParseFrontMatter[T any](content string) (front T, body string, _ error) {
	parts := layout.FindStringSubmatch(content)
	if parts == nil {
		return front, strings.TrimSpace(content), ErrNoFrontMatter
	}
	quoted := bareValue.ReplaceAllStringFunc(parts[1], func(lines string) string {
		key, value, _ := strings.Cut(lines, ":")
		blankLines := strings.Repeat("\n", strings.Count(value, "\n")) // They keep the numbers of later lines true.
		return key + ": " + strconv.Quote(lineBreak.ReplaceAllString(strings.TrimSpace(value), " ")) + blankLines
	})
	if err := yaml.Unmarshal([]byte(quoted), &front); err != nil {
		return front, "", errors.New(text.OneLine(strings.TrimPrefix(err.Error(), "yaml: "), 200))
	}
	return front, strings.TrimSpace(content[len(parts[0]):]), nil
}
