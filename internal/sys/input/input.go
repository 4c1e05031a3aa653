// Package input reads the files that people give skep, within a limit of size. Each fault is wire.ErrInvalid.
package input

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// MaxItemsBytes bounds a source of items.
const MaxItemsBytes = 64 << 20

// Source is a file, or a stream that stands for one.
type Source struct {
	name   string
	stream io.Reader
}

// File is the file at a path.
func File(path string) Source { return Source{name: path} }

// Stream has a name only for its errors.
func Stream(name string, stream io.Reader) Source { return Source{name, stream} }

// Text reads the source as text, with a line feed at the end of each line.
func (s Source) Text(limit int) (string, error) { return s.readText(limit, false) }

// Items is Text for a source of items, which may also be a workbook, or a list that is separated by NULs.
func (s Source) Items() (string, error) {
	switch strings.ToLower(filepath.Ext(s.name)) {
	case ".xls", ".xlsb", ".ods", ".numbers":
		return "", wire.Invalidf("%s is a kind of spreadsheet that skep does not read: save it as .xlsx or .csv", s.name)
	case ".xlsx", ".xlsm":
		content, err := disk.ReadAtMost(s.name, MaxItemsBytes+1)
		if err != nil {
			return "", wire.Invalidf("%w", err)
		} else if len(content) > MaxItemsBytes {
			return "", s.errTooLarge(MaxItemsBytes)
		}
		return string(content), nil
	}
	return s.readText(MaxItemsBytes, true)
}

func (s Source) errTooLarge(limit int) error {
	return wire.Invalidf("%s is over %d MB: split it", s.name, limit>>20)
}

// readText holds the text only once, since that may be large.
func (s Source) readText(limit int, allowsNUL bool) (string, error) {
	if s.stream == nil {
		file, err := os.Open(s.name)
		if err != nil {
			return "", wire.Invalidf("%w", err)
		}
		defer file.Close()
		s.stream = file
	}
	var content lineFeeds
	content.Grow(limit + 1) // The part that is never written to takes no memory.
	size, err := io.Copy(&content, io.LimitReader(text.RawReader(s.stream), int64(limit)+1))
	switch {
	case err != nil:
		return "", wire.Invalidf("%w", err)
	case size > int64(limit):
		return "", s.errTooLarge(limit)
	}
	number := 0
	for line := range strings.Lines(content.String()) {
		number++
		if !utf8.ValidString(line) || !allowsNUL && strings.Contains(line, "\x00") {
			return "", wire.Invalidf("%s, line %d, is not UTF-8 text: save it as UTF-8", s.name, number)
		}
	}
	return content.String(), nil
}

// lineFeeds collects text, with a line feed for each CRLF or CR.
type lineFeeds struct {
	strings.Builder
	afterCR bool
}

func (l *lineFeeds) Write(data []byte) (int, error) {
	for _, b := range data {
		if b == '\r' {
			l.WriteByte('\n')
		} else if b != '\n' || !l.afterCR {
			l.WriteByte(b)
		}
		l.afterCR = b == '\r'
	}
	return len(data), nil
}
