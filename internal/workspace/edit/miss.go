package edit

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/skep/skep/internal/sys/text"
)

const (
	maxShownLines = 20
	maxShownChars = 300 // of a line
)

// CountLines counts a last line that has no end too.
func CountLines(content []byte) int {
	count := bytes.Count(content, []byte("\n"))
	if len(content) > 0 && content[len(content)-1] != '\n' {
		count++
	}
	return count
}

func (d document) lines() []string {
	if d.text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(d.text, "\n"), "\n")
}

// showLine has the form in which read_file shows a line.
func showLine(index int, line string) string {
	return fmt.Sprintf("\n%d\t%s", index+1, text.Clip(strings.ToValidUTF8(line, "\uFFFD"), maxShownChars))
}

// showEach shows the first line of each match.
func (d document) showEach(matches []Match) (shown string) {
	lines := d.lines()
	matches = slices.Compact(slices.Clone(matches))
	for _, match := range matches[:min(len(matches), maxShownLines)] {
		shown += showLine(match.Line-1, lines[match.Line-1])
	}
	if len(matches) > maxShownLines {
		shown += "\n…"
	}
	return shown
}

var lineNumber = regexp.MustCompile(`(?m)^ *\d+(\t|→)`)

// explainMiss goes on from the words that a text is not in the file, with the likeliest reason and the nearest lines.
func (d document) explainMiss(r Replacement) string {
	lines, bare := d.lines(), lineNumber.ReplaceAllString(r.Old, "")
	wanted := strings.Split(strings.Trim(bare, "\n"), "\n")
	start, found := nearest(lines, wanted)
	if !utf8.ValidString(d.text) && firstBeyondASCII(strings.ReplaceAll(bare, "\uFFFD", "")) != "" {
		return ", which is not UTF-8: copy each character that read_file shows as \uFFFD as it is shown"
	}
	if !found {
		return ", nor is anything like it: check the path, or read the file again"
	}
	first, end := max(start, 0), min(start+len(wanted), len(lines))
	near, reason := strings.Join(lines[first:end], "\n"), ""
	switch {
	case bare != r.Old && strings.Contains(d.text, bare):
		reason = ": leave the line numbers out"
	case strings.Contains(squeeze(near), squeeze(bare)):
		reason = ": its indentation or spacing differs"
	case len(r.New) > len(r.Old)/2 && strings.Contains(near+"\n", r.New):
		reason = ": the change may have been made already"
	}
	if end-first > maxShownLines { // Of a long text, only the part from the first difference on is of use.
		for first < end-maxShownLines && lines[first+1] == wanted[first+1-start] && lines[first] == wanted[first-start] {
			first++
		}
		end = first + maxShownLines
	}
	shown := reason + ". The nearest lines are:"
	for index := first; index < end; index++ {
		shown += showLine(index, around(lines[index], wanted[index-start]))
	}
	return shown
}

// around cuts the start off a long line, up to a little before where the most of another's start is found in it.
func around(line, wanted string) string {
	const leadIn = 60
	wanted = strings.TrimSpace(wanted)
	length := sort.Search(len(wanted), func(n int) bool { return !strings.Contains(line, wanted[:n+1]) })
	if at := strings.Index(line, wanted[:length]); len(line) > maxShownChars && at > leadIn {
		return "…" + text.Tail(line[:at], leadIn) + line[at:]
	}
	return line
}

func squeeze(s string) string { return strings.Join(strings.Fields(strings.Map(plainTwin, s)), " ") }

// maxRepeats keeps a line that is all over the wanted text, such as a closing brace, from making the search slow.
const maxRepeats = 8

// nearest finds the index at which the wanted lines would start, if they were laid over those most like them.
func nearest(lines, wanted []string) (start int, found bool) {
	places := map[string][]int{}
	for i, line := range wanted {
		if key := squeeze(line); key != "" && len(places[key]) < maxRepeats {
			places[key] = append(places[key], i)
		}
	}
	// Each equal line votes for a start, with its length.
	votes, most := map[int]int{}, 0
	for i, line := range lines {
		key := squeeze(line)
		for _, place := range places[key] {
			votes[i-place] += len(key)
			if votes[i-place] > most {
				start, most = i-place, votes[i-place]
			}
		}
	}
	longest := slices.MaxFunc(wanted, func(a, b string) int { return len(squeeze(a)) - len(squeeze(b)) })
	if index, shared := mostSimilar(lines, squeeze(longest)); shared > most {
		return index - slices.Index(wanted, longest), true
	}
	return start, most > 0
}

// mostSimilar finds the line that has the most of another's runs of three bytes. It must have a third of them.
func mostSimilar(lines []string, wanted string) (index, shared int) {
	const run = 3
	lastSeenIn := map[string]int{}
	for i := range max(len(wanted)-run+1, 0) {
		lastSeenIn[wanted[i:i+run]] = -1
	}
	for number, line := range lines {
		count := 0
		line = squeeze(line)
		for i := range max(len(line)-run+1, 0) {
			if seenIn, isWanted := lastSeenIn[line[i:i+run]]; isWanted && seenIn != number {
				lastSeenIn[line[i:i+run]] = number
				count++
			}
		}
		if count > shared && 3*count >= len(lastSeenIn) {
			index, shared = number, count
		}
	}
	return index, shared
}
