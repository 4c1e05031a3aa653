package edit

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/skep/skep/internal/sys/text"
)

// A model cannot see a trailing space, and often copies a curly quote as a straight one. Such a text still matches.

// plainTwin is the character that a model is likely to write for r. A byte that is not UTF-8 becomes U+FFFD, as
// which it was shown.
func plainTwin(r rune) rune {
	switch {
	case r < utf8.RuneSelf:
		return r
	case strings.ContainsRune("‘’‚‛′", r):
		return '\''
	case strings.ContainsRune("“”„‟″", r):
		return '"'
	case strings.ContainsRune("‐‑‒–—―−", r):
		return '-'
	case unicode.Is(unicode.Zs, r):
		return ' '
	}
	return r
}

func trimEnd(line string) string {
	return strings.TrimRightFunc(line, func(r rune) bool { return r == '\t' || unicode.Is(unicode.Zs, r) })
}

// foldLine is the same for lines that look the same. Each character that it keeps stays in its column.
func foldLine(line string) string { return strings.Map(plainTwin, trimEnd(line)) }

func foldLines(lines []string) []string {
	folded := make([]string, len(lines))
	for i, line := range lines {
		folded[i] = foldLine(line)
	}
	return folded
}

// maxLooseMatches is enough to say why a match is not unique.
const maxLooseMatches = 10

// findLoosely finds the places that differ from r.Old only in trailing space or look-alike characters.
func findLoosely(content string, r Replacement) (splices []splice) {
	lines, oldLines := strings.Split(content, "\n"), strings.Split(r.Old, "\n")
	folded, wanted := strings.Join(foldLines(lines), "\n"), strings.Join(foldLines(oldLines), "\n")
	if strings.TrimSpace(wanted) == "" {
		return nil
	}
	// A space at the very end of Old is trailing only if the file's line ends there. A first line of nothing else
	// stands for a blank line, and not for the end of any.
	first, last := oldLines[0], oldLines[len(oldLines)-1]
	startsBlank, endsInSpace := first != "" && trimEnd(first) == "", trimEnd(last) != last
	for at := 0; len(splices) < maxLooseMatches; at += len(wanted) {
		found := strings.Index(folded[at:], wanted)
		if found < 0 {
			break
		}
		at += found
		end := at + len(wanted)
		if (!startsBlank || at == 0 || folded[at-1] == '\n') && (!endsInSpace || end == len(folded) || folded[end] == '\n') {
			start := unfold(lines, folded[:at])
			actual := content[start:unfold(lines, folded[:end])]
			splices = append(splices, splice{at: start, before: actual, after: keepUnchanged(actual, r)})
		}
	}
	return splices
}

// unfold finds where a start of the folded text ends in the lines that it was made from.
func unfold(lines []string, start string) (offset int) {
	number := strings.Count(start, "\n")
	for _, line := range lines[:number] {
		offset += len(line) + 1
	}
	column := utf8.RuneCountInString(start[strings.LastIndexByte(start, '\n')+1:])
	return offset + len(text.Head(lines[number], column))
}

// keepUnchanged is r.New with the file's own characters wherever r changes nothing. actual has as many lines as r.Old.
func keepUnchanged(actual string, r Replacement) string {
	own := strings.SplitAfter(actual, "\n")
	var out strings.Builder
	line, offset := 0, 0
	for _, change := range udiff.Lines(r.Old, r.New) {
		first := line + strings.Count(r.Old[offset:change.Start], "\n")
		old := r.Old[change.Start:change.End]
		next := first + CountLines([]byte(old))
		out.WriteString(strings.Join(own[line:first], ""))
		out.WriteString(keepSharedEnds(strings.Join(own[first:next], ""), old, change.New))
		line, offset = next, change.End
	}
	return out.String() + strings.Join(own[line:], "")
}

// keepSharedEnds does the same within lines that change, for what they have in common at their start and end.
func keepSharedEnds(actual, before, after string) string {
	lines := strings.Split(before, "\n")
	for i, own := range strings.Split(actual, "\n") {
		lines[i] = trimEnd(own) + lines[i][len(trimEnd(lines[i])):]
	}
	twin := strings.Join(lines, "\n") // It has a character for each of before's.
	lead, trail := sharedEnds(before, after)
	return text.Head(twin, utf8.RuneCountInString(before[:lead])) + after[lead:len(after)-trail] +
		text.Tail(twin, utf8.RuneCountInString(before[len(before)-trail:]))
}
