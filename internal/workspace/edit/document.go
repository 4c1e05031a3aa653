package edit

import (
	"bytes"
	"cmp"
	"sort"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/skep/skep/internal/wire"
)

const byteOrderMark = "\uFEFF"

// document is a file's content as a model sees it, with all that is needed to write it back in its own form.
type document struct {
	text string // with its CRLFs read as LFs

	codec     encoding.Encoding
	mark      string // the byte order mark of UTF-8, if it has one
	raw       string
	newlines  []int // in raw
	shortened []int // in text: the LFs that were CRLFs
}

func decode(content []byte) (document, error) {
	codec := encodingOf(content)
	decoded, _ := codec.NewDecoder().Bytes(content)
	if again, _ := codec.NewEncoder().Bytes(decoded); !bytes.Equal(again, content) {
		return document{}, wire.Invalidf(
			"the file is damaged UTF-16, which an edit would change elsewhere too: repair or rewrite it")
	}
	d := document{codec: codec}
	raw, marked := strings.CutPrefix(string(decoded), byteOrderMark)
	if marked {
		d.mark = byteOrderMark
	}
	return d.with(raw), nil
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

func (d document) encode() ([]byte, error) { return d.codec.NewEncoder().Bytes([]byte(d.mark + d.raw)) }

// with is a document in the same encoding, with other content.
func (d document) with(raw string) document {
	next := document{codec: d.codec, mark: d.mark, raw: raw, text: withLF(raw)}
	for i := range len(raw) {
		if raw[i] == '\n' {
			next.newlines = append(next.newlines, i)
			if i > 0 && raw[i-1] == '\r' {
				next.shortened = append(next.shortened, i-1-len(next.shortened))
			}
		}
	}
	return next
}

func withLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// verbatim is the document for a model that writes CR itself, and so means those line ends.
func (d document) verbatim() document {
	d.text, d.shortened = d.raw, nil
	return d
}

func (d document) rawOffset(offset int) int { return offset + sort.SearchInts(d.shortened, offset) }

// lineAt is the number of the line that has an offset of the text.
func (d document) lineAt(offset int) int { return sort.SearchInts(d.newlines, d.rawOffset(offset)) + 1 }

// crlfAt reports how the line at a raw offset ends, or the one before if it is the last and has no end.
func (d document) crlfAt(offset int) bool {
	if len(d.shortened) == 0 {
		return false
	}
	newline := d.newlines[min(sort.SearchInts(d.newlines, offset), len(d.newlines)-1)]
	return d.raw[cmp.Or(newline, 1)-1] == '\r'
}

// splice puts a text in the place of another, which starts at an offset of a document's text.
type splice struct {
	at            int
	before, after string
}

// apply makes splices that are in order, and touches no other byte. New lines end as their neighbours do.
func (d document) apply(splices []splice) (document, error) {
	var out strings.Builder
	copied, isUTF8 := 0, utf8.ValidString(d.raw)
	for _, s := range splices {
		// What the two share at either end is context. It keeps its own bytes, mixed line ends included.
		lead, trail := sharedEnds(s.before, s.after)
		inserted := s.after[lead : len(s.after)-trail]
		if foreign := firstBeyondASCII(inserted); foreign != "" && !isUTF8 {
			return d, wire.Invalidf("the file is not UTF-8, so %q cannot be written in its encoding: "+
				"use only ASCII, such as an escape, or make the change with a command that knows the encoding", foreign)
		}
		start := d.rawOffset(s.at + lead)
		if d.crlfAt(start) {
			inserted = strings.ReplaceAll(withLF(inserted), "\n", "\r\n")
		}
		out.WriteString(d.raw[copied:start])
		out.WriteString(inserted)
		copied = d.rawOffset(s.at + len(s.before) - trail)
	}
	return d.with(out.String() + d.raw[copied:]), nil
}

// firstBeyondASCII passes over bytes that are not UTF-8, since those can only be the file's own.
func firstBeyondASCII(s string) string {
	for _, r := range strings.ToValidUTF8(s, "") {
		if r >= utf8.RuneSelf {
			return string(r)
		}
	}
	return ""
}

// sharedEnds counts the bytes of the whole characters that two texts share at their start, and at their end.
func sharedEnds(a, b string) (lead, trail int) {
	for lead < min(len(a), len(b)) {
		_, size := utf8.DecodeRuneInString(b[lead:])
		if !strings.HasPrefix(a[lead:], b[lead:lead+size]) {
			break
		}
		lead += size
	}
	for a, b = a[lead:], b[lead:]; b != ""; {
		_, size := utf8.DecodeLastRuneInString(b)
		rest, last := b[:len(b)-size], b[len(b)-size:]
		if !strings.HasSuffix(a, last) || strings.HasSuffix(rest, "\r") {
			break
		}
		a, b, trail = a[:len(a)-size], rest, trail+size
	}
	return lead, trail
}
