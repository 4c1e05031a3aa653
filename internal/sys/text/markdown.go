package text

import (
	"html"
	"regexp"
	"strings"
)

// The Temporal UI renders Markdown, and turns quotes, dashes and dots into typographic ones everywhere but in code.
// So all text that skep has not written itself is shown there as code.

var (
	backticks = regexp.MustCompile("`+")
	// The UI fills these in before it renders anything, even in code.
	placeholders = regexp.MustCompile(`\{(namespace|workflowId|runId)\}`)
)

// Code is Markdown that shows a line as it is.
func Code(line string) string {
	line = strings.TrimSpace(strings.ReplaceAll(Printable(line), "\n", " "))
	if line == "" {
		return ""
	}
	if at := placeholders.FindStringIndex(line); at != nil {
		return Code(line[:at[0]+1]) + "<wbr>" + Code(line[at[0]+1:])
	}
	mark := markFor(line, 1)
	if len(mark) > 1 {
		line = " " + line + " "
	}
	return mark + line + mark
}

// CodeBlock is Markdown that shows lines as they are. It needs an empty line before and after it.
func CodeBlock(lines string) string {
	lines = strings.TrimSuffix(Printable(lines), "\n")
	if placeholders.MatchString(lines) {
		escaped := strings.NewReplacer("{", "&#123;", "\n", "&#10;").Replace(html.EscapeString(lines + "\n"))
		return "<pre><code>" + escaped + "</code></pre>"
	}
	mark := markFor(lines, 3)
	return mark + "\n" + lines + "\n" + mark
}

// markFor is a run of at least so many backticks, and longer than any in s.
func markFor(s string, least int) string {
	for _, run := range backticks.FindAllString(s, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
