package tui

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"charm.land/glamour/v2"
	"charm.land/glamour/v2/styles"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/skep/skep/internal/sys/text"
)

// The terminal's own colours suit its background, whichever that is. No state is told by colour alone.
var (
	plain    = lipgloss.NewStyle()
	faint    = plain.Faint(true)
	bold     = plain.Bold(true)
	selected = plain.Reverse(true)
	accent   = plain.Foreground(lipgloss.Cyan)
	good     = plain.Foreground(lipgloss.Green)
	bad      = plain.Foreground(lipgloss.Red)
	warning  = plain.Foreground(lipgloss.Yellow)
	asking   = plain.Foreground(lipgloss.Magenta)
)

// theme renders Markdown, and remembers what it has rendered.
type theme struct {
	dark     bool
	unfolded bool // reasoning and results show whole

	width    int
	renderer *glamour.TermRenderer
	rendered map[string][]string
}

func newTheme(dark bool) *theme { return &theme{dark: dark} }

const (
	maxRendered      = 2000
	maxMarkdownBytes = 32 << 10 // Rendering more at once would hold up the keyboard.
)

func (t *theme) markdown(source string, width int) []string {
	if t.width != width || len(t.rendered) > maxRendered {
		style := styles.LightStyleConfig
		if t.dark {
			style = styles.DarkStyleConfig
		}
		style.Document.Margin = new(uint(0))
		style.Document.Color = nil
		style.Document.BlockPrefix = ""
		style.Document.BlockSuffix = ""
		t.renderer, _ = glamour.NewTermRenderer(glamour.WithStyles(style), glamour.WithWordWrap(width),
			glamour.WithPreservedNewLines())
		t.width, t.rendered = width, map[string][]string{}
	}
	if lines, known := t.rendered[source]; known {
		return lines
	}
	lines := wrap(source, width)
	if len(source) <= maxMarkdownBytes {
		if rendered, err := t.renderer.Render(safeMarkdown(source)); err == nil &&
			strings.TrimSpace(ansi.Strip(rendered)) != "" {
			lines = trimBlank(strings.Split(ansi.Hardwrap(rendered, width, true), "\n"))
		}
	}
	t.rendered[source] = lines
	return lines
}

// streamingMarkdown renders a text that is still arriving. Only its last paragraph is new each time.
func (t *theme) streamingMarkdown(source string, width int) []string {
	cut := strings.LastIndex(source, "\n\n")
	for cut > 0 && strings.Count(source[:cut], "```")%2 == 1 {
		cut = strings.LastIndex(source[:cut], "\n\n")
	}
	if cut <= 0 {
		return t.markdown(source, width)
	}
	return slices.Concat(t.markdown(source[:cut], width), []string{""}, t.markdown(source[cut+2:], width))
}

var (
	entities = regexp.MustCompile(`&[#\w;]+`)
	tags     = regexp.MustCompile("(?s)```.*?(```|$)|`[^`\n]*`|<[A-Za-z/!?]")
)

// safeMarkdown also defuses what the renderer would decode, such as "&#27;", and keeps what it would drop as HTML.
func safeMarkdown(source string) string {
	source = entities.ReplaceAllStringFunc(text.Printable(source), func(written string) string {
		decoded := written
		for range 4 {
			decoded = html.UnescapeString(decoded)
		}
		if inert := text.Printable(decoded); inert != decoded {
			return inert
		}
		return written
	})
	return tags.ReplaceAllStringFunc(source, func(match string) string {
		if match[0] == '<' {
			return "&lt;" + match[1:]
		}
		return match
	})
}

func trimBlank(lines []string) []string {
	said := func(line string) bool { return strings.TrimSpace(ansi.Strip(line)) != "" }
	for !said(lines[len(lines)-1]) {
		lines = lines[:len(lines)-1]
	}
	return lines[slices.IndexFunc(lines, said):]
}

// wrap makes printable lines of any text.
func wrap(s string, width int) []string {
	s = strings.ReplaceAll(text.Printable(strings.TrimRight(s, "\r\n")), "\t", "    ")
	return strings.Split(ansi.Hardwrap(ansi.Wrap(s, max(width, 2), ""), max(width, 2), true), "\n")
}

// cell is a text on one printable line of exactly this width.
func cell(s string, width int) string { return pad(text.OneLine(s, 2*max(width, 1)), width) }

func pad(styled string, width int) string {
	styled = ansi.Truncate(styled, max(width, 0), "…")
	return styled + strings.Repeat(" ", max(width-ansi.StringWidth(styled), 0))
}

// spread puts one styled text at each end of a line. The left one is cut if both do not fit.
func spread(left, right string, width int) string {
	return pad(left, width-ansi.StringWidth(right)-1) + " " + right
}

// paint styles each line, after a prefix for the first and an indent for the rest.
func paint(style lipgloss.Style, prefix string, lines []string) []string {
	painted := make([]string, len(lines))
	for i, line := range lines {
		painted[i] = prefix + style.Render(line)
		prefix = strings.Repeat(" ", ansi.StringWidth(prefix))
	}
	return painted
}

// diff colours the lines of a unified diff.
func diff(unified string, width int) (lines []string) {
	for line := range strings.Lines(unified) {
		style := map[byte]lipgloss.Style{'+': good, '-': bad, '@': faint, '\\': faint}[line[0]]
		lines = append(lines, paint(style, "", wrap(line, width))...)
	}
	return lines
}

func formatTokens(tokens int) string {
	switch {
	case tokens >= 1e6:
		return fmt.Sprintf("%.1fM", float64(tokens)/1e6)
	case tokens >= 1e3:
		return fmt.Sprintf("%.1fk", float64(tokens)/1e3)
	}
	return strconv.Itoa(tokens)
}

func formatDuration(length time.Duration) string {
	seconds := int(length.Seconds())
	switch {
	case seconds >= 3600:
		return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
	case seconds >= 60:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	}
	return fmt.Sprintf("%ds", seconds)
}

func spinner(now time.Time) string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	return string(frames[now.UnixMilli()/(2*tickEvery).Milliseconds()%int64(len(frames))])
}
