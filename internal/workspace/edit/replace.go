package edit

import (
	"bytes"
	"cmp"
	"sort"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/skep/skep/internal/wire"
)

// Replace changes before to after in a file's content, once or everywhere, and touches no other byte.
// Text given with LF matches CRLF lines, and new lines end as their neighbours do.
func Replace(content []byte, before, after string, all bool) (edited []byte, count int, err error) {
	if before == "" {
		return nil, 0, wire.Invalidf("old_string is empty: quote the text to replace, or use write_file for a new file")
	}
	if before == after {
		return nil, 0, wire.Invalidf("old_string and new_string are the same, so nothing would change")
	}
	codec := encodingOf(content)
	decoded, _ := codec.NewDecoder().Bytes(content)
	if again, _ := codec.NewEncoder().Bytes(decoded); !bytes.Equal(again, content) {
		return nil, 0, wire.Invalidf(
			"the file is damaged UTF-16, which an edit would change elsewhere too: repair or rewrite it")
	}
	result, count := replaceText(string(decoded), before, after)
	if count == 0 {
		return nil, 0, wire.Invalidf("old_string is not in the file: " +
			"read it again, and copy the text exactly, without line numbers or characters shown as \uFFFD")
	}
	if count > 1 && !all {
		return nil, 0, wire.Invalidf(
			"old_string is in the file %d times: add lines around it to pick one, or set replace_all", count)
	}
	edited, err = codec.NewEncoder().Bytes([]byte(result))
	return edited, count, err
}

// encodingOf leaves all but UTF-16 as bytes, so an unknown encoding passes through unharmed.
func encodingOf(content []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(content, []byte{0xFF, 0xFE}):
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)
	case bytes.HasPrefix(content, []byte{0xFE, 0xFF}):
		return unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM)
	}
	return encoding.Nop
}

func replaceText(raw, before, after string) (string, int) {
	if strings.Contains(before, "\r") { // A model that writes CR itself means those line ends.
		return strings.ReplaceAll(raw, before, after), strings.Count(raw, before)
	}
	// What the two share at either end is context. It keeps its own bytes, mixed line ends included.
	lead, trail := sharedEnds(before, after)
	inserted := after[lead : len(after)-trail]

	view := newLFView(raw)
	var out strings.Builder
	count, copied := 0, 0
	for at := 0; ; at += len(before) {
		found := strings.Index(view.text[at:], before)
		if found < 0 {
			break
		}
		at += found
		start := view.rawOffset(at + lead)
		out.WriteString(raw[copied:start])
		if strings.Contains(inserted, "\n") && view.crlfAt(start) {
			out.WriteString(strings.ReplaceAll(strings.ReplaceAll(inserted, "\r\n", "\n"), "\n", "\r\n"))
		} else {
			out.WriteString(inserted)
		}
		count, copied = count+1, view.rawOffset(at+len(before)-trail)
	}
	return out.String() + raw[copied:], count
}

func sharedEnds(a, b string) (lead, trail int) {
	shorter := min(len(a), len(b))
	for lead < shorter && a[lead] == b[lead] {
		lead++
	}
	for trail < shorter-lead && a[len(a)-1-trail] == b[len(b)-1-trail] && !strings.HasSuffix(b[:len(b)-1-trail], "\r") {
		trail++
	}
	return lead, trail
}

// lfView is a text with its CRLFs read as LFs.
type lfView struct {
	raw, text string
	newlines  []int // in raw
	shortened []int // in text: the LFs that were CRLFs
}

func newLFView(raw string) lfView {
	view := lfView{raw: raw, text: strings.ReplaceAll(raw, "\r\n", "\n")}
	for i := range len(raw) {
		if raw[i] == '\n' {
			view.newlines = append(view.newlines, i)
			if i > 0 && raw[i-1] == '\r' {
				view.shortened = append(view.shortened, i-1-len(view.shortened))
			}
		}
	}
	return view
}

func (v lfView) rawOffset(offset int) int { return offset + sort.SearchInts(v.shortened, offset) }

// crlfAt reports how the line at a raw offset ends, or the one before if it is the last and has no end.
func (v lfView) crlfAt(offset int) bool {
	if len(v.newlines) == 0 {
		return false
	}
	newline := v.newlines[min(sort.SearchInts(v.newlines, offset), len(v.newlines)-1)]
	return v.raw[cmp.Or(newline, 1)-1] == '\r'
}
