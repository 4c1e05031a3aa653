package instructions

import (
	"regexp"
	"strings"
)

var (
	fence    = regexp.MustCompile("^\\s*(`{3,}|~{3,})")
	codeSpan = regexp.MustCompile("``.*?``|`[^`]*`")
	// A space in a path has a backslash before it.
	mention = regexp.MustCompile(`(?:^|[\s(*])@((?:\\ |[^\s@])+)`)
)

// importsOf lists the @paths of a Markdown text. Those in code are only examples.
func importsOf(markdown string) (paths []string) {
	openFence := ""
	for line := range strings.Lines(markdown) {
		marker := strings.TrimSpace(fence.FindString(line))
		switch {
		case openFence != "" && strings.HasPrefix(marker, openFence):
			openFence = ""
		case openFence != "":
		case marker != "":
			openFence = marker
		default:
			for _, found := range mention.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
				path, _, _ := strings.Cut(strings.TrimRight(found[1], ".,;:!?)*"), "#")
				if path != "" {
					paths = append(paths, strings.ReplaceAll(path, `\ `, " "))
				}
			}
		}
	}
	return paths
}
