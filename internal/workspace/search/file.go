package search

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/skep/skep/internal/sys/text"
)

// ErrBinary is the error for a file that has a match, or may have one, and is not text.
var ErrBinary = errors.New("a binary file")

const (
	// MaxBytes is the longest line, and for a multi-line pattern the largest file, that is searched.
	MaxBytes = 64 << 20
	// startBytes holds nearly any source file whole.
	startBytes = 256 << 10
	// sniffBytes is how far a file is looked at for a zero byte, which marks it as binary.
	sniffBytes = 4 << 10
)

// searcher searches one file at a time, with the same buffers.
type searcher struct {
	Query
	filter               filter
	start, line, scratch []byte
}

func newSearcher(q Query, f filter) *searcher {
	return &searcher{Query: q, filter: f, start: make([]byte, startBytes), line: make([]byte, 64<<10)}
}

func (s *searcher) searchAll(ctx context.Context, paths []string) (found []File) {
	for _, path := range paths {
		if ctx.Err() != nil {
			break
		}
		c := collector{Query: s.Query}
		if err := s.search(ctx, path, &c); err != nil || c.count > 0 {
			found = append(found, File{Path: path, Count: c.count, Matches: c.matches, Err: err})
		}
	}
	return found
}

// descriptor is an open file. Most files are small and have no match, and an os.File would double their cost.
type descriptor int

func (d descriptor) Read(into []byte) (int, error) {
	for {
		switch n, err := unix.Read(int(d), into); {
		case errors.Is(err, unix.EINTR):
		case err == nil && n == 0:
			return 0, io.EOF
		default:
			return max(n, 0), err
		}
	}
}

func (s *searcher) search(ctx context.Context, path string, c *collector) error {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	n, err := io.ReadFull(descriptor(fd), s.start)
	isWhole := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if err != nil && !isWhole {
		return err
	}
	start := s.start[:n]
	isUTF16 := bytes.HasPrefix(start, []byte{0xFF, 0xFE}) || bytes.HasPrefix(start, []byte{0xFE, 0xFF})
	switch {
	case isUTF16:
	case isWhole && !s.filter.mayMatch(start, &s.scratch):
		return nil
	case bytes.IndexByte(start[:min(n, sniffBytes)], 0) >= 0:
		return ErrBinary
	}
	content := text.RawReader(io.MultiReader(bytes.NewReader(start), descriptor(fd)))
	if s.Multiline {
		return s.searchWhole(content, c)
	}
	return s.searchLines(ctx, content, c)
}

func (s *searcher) searchLines(ctx context.Context, content io.Reader, c *collector) error {
	const linesBetweenChecks = 1 << 14
	lines := bufio.NewScanner(content)
	lines.Buffer(s.line, MaxBytes)
	for number := 1; !c.isFull() && lines.Scan(); number++ {
		if number%linesBetweenChecks == 0 && ctx.Err() != nil {
			break
		}
		var match []int
		if s.filter.mayMatch(lines.Bytes(), &s.scratch) {
			match = s.Pattern.FindIndex(lines.Bytes())
		}
		if match == nil {
			c.addContext(number, lines.Bytes())
		} else if c.begin() {
			c.addMatching(number, lines.Bytes(), match[0])
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a line is over %d MB", MaxBytes>>20)
	}
	return lines.Err()
}

func (s *searcher) searchWhole(content io.Reader, c *collector) error {
	whole, err := io.ReadAll(io.LimitReader(content, MaxBytes+1))
	if len(whole) > MaxBytes {
		return fmt.Errorf("it is over %d MB", MaxBytes>>20)
	}
	whole = bytes.ReplaceAll(whole, []byte("\r\n"), []byte("\n"))
	// A line may have many matches, which count as one. So the number that is needed is not known.
	const mostInAFile = 1 << 20
	matches := s.Pattern.FindAllIndex(whole, mostInAFile)
	number, offset, matchedTo := 0, 0, 0
	for line := range bytes.Lines(whole) {
		number++
		end, first := offset+len(line), -1
		continues := matchedTo > offset
		for len(matches) > 0 && matches[0][0] < end {
			if first < 0 {
				first = matches[0][0] - offset
			}
			matchedTo, matches = matches[0][1], matches[1:]
		}
		line = bytes.TrimSuffix(line, []byte("\n"))
		switch {
		case continues:
			c.addMatching(number, line, 0)
		case first < 0:
			c.addContext(number, line)
		case c.begin():
			c.addMatching(number, line, first)
		default:
			return err
		}
		offset = end
	}
	return err
}

// collector gathers a file's matches and their context, as its lines go by.
type collector struct {
	Query
	count   int
	matches []Match
	recent  []Line // the lines since the last that was kept, for the context before a match
	wanted  int    // lines of context after the last match that are still to come
}

func (c *collector) isFull() bool { return c.count == c.Most && c.wanted == 0 }

// begin starts a match, and reports whether it is wanted.
func (c *collector) begin() bool {
	if c.count == c.Most {
		c.wanted = 0
		return false
	}
	c.count++
	if c.count > c.Skip {
		c.matches = append(c.matches, append(Match{}, c.recent...))
	}
	c.recent = c.recent[:0]
	return true
}

func (c *collector) keep(line Line) {
	last := len(c.matches) - 1
	c.matches[last] = append(c.matches[last], line)
}

func (c *collector) addMatching(number int, line []byte, column int) {
	if c.count > c.Skip {
		c.keep(Line{Number: number, Text: excerpt(line, column), IsMatch: true})
		c.wanted = c.After
	}
}

func (c *collector) addContext(number int, line []byte) {
	switch {
	case c.wanted > 0:
		c.keep(Line{Number: number, Text: excerpt(line, 0)})
		c.wanted--
	case c.Before > 0:
		c.recent = append(c.recent[max(len(c.recent)-c.Before+1, 0):], Line{Number: number, Text: excerpt(line, 0)})
	}
}

const (
	maxLineChars = 400
	leadInChars  = 100
)

// excerpt is a line, or of a long one the part from a little before a column.
func excerpt(whole []byte, column int) string {
	line := string(whole)
	column = min(column, len(line))
	if leadIn := text.Tail(line[:column], leadInChars); len(line) > maxLineChars && len(leadIn) < column {
		line = "…" + line[column-len(leadIn):]
	}
	return strings.ToValidUTF8(text.Clip(line, maxLineChars), "\uFFFD")
}
