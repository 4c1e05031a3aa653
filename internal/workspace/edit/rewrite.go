package edit

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/skep/skep/internal/wire"
)

// Rewrite is new text for a whole file, in the form that the old content had: its encoding, its byte order mark and its
// line ends, none of which a model sees. It refuses to replace text that has bytes which could not be shown.
func Rewrite(old []byte, written string) ([]byte, error) {
	codec := encodingOf(old)
	decoded, _ := codec.NewDecoder().Bytes(old)
	again, _ := codec.NewEncoder().Bytes(decoded)
	if bytes.IndexByte(decoded, 0) >= 0 { // The file is not text, and has no form to keep.
		return []byte(written), nil
	}
	if !utf8.Valid(decoded) || !bytes.Equal(again, old) {
		return nil, wire.Invalidf(
			"the file has bytes that are not UTF-8, which you see as \uFFFD, and replacing it would lose them: " +
				"use edit_file, which keeps them, or convert the file with a command first")
	}
	before, marked := strings.CutPrefix(string(decoded), byteOrderMark)
	if !strings.Contains(written, "\r") { // A model that writes CR itself means those line ends.
		written = withLineEndsOf(before, written)
	}
	if marked && !strings.HasPrefix(written, byteOrderMark) {
		written = byteOrderMark + written
	}
	return codec.NewEncoder().Bytes([]byte(written))
}

// withLineEndsOf ends each line that was there before as it ended then, and each new one as most did.
func withLineEndsOf(before, written string) string {
	crlfs := strings.Count(before, "\r\n")
	if crlfs == 0 {
		return written
	}
	usual := "\r\n"
	if 2*crlfs < strings.Count(before, "\n") {
		usual = "\n"
	}
	ends := map[string][]string{}
	if crlfs < strings.Count(before, "\n") {
		for line := range strings.Lines(before) {
			if body, ended := strings.CutSuffix(line, "\n"); ended {
				body = strings.TrimSuffix(body, "\r")
				ends[body] = append(ends[body], line[len(body):])
			}
		}
	}
	var out strings.Builder
	for line := range strings.Lines(written) {
		body, ended := strings.CutSuffix(line, "\n")
		out.WriteString(body)
		if earlier := ends[body]; ended && len(earlier) > 0 {
			out.WriteString(earlier[0])
			ends[body] = earlier[1:]
		} else if ended {
			out.WriteString(usual)
		}
	}
	return out.String()
}
