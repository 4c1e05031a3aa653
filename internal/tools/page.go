package tools

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

const (
	defaultReadLines = 2000
	maxLineChars     = 2000 // A column reads on in a longer line.
	maxLineBytes     = 64 << 20
	// maxCountedBytes keeps the first page of a huge log quick.
	maxCountedBytes = 256 << 20
)

// page is a part of a file.
type page struct {
	text           string
	first, through int  // the numbers of its first and last lines
	last           bool // The file ends with it.
	column         int  // where it starts in its first line
	// clipped has the lines that go on, with the column at which each is cut.
	clipped map[int]int
}

// firstLine is the number of the line to start at.
func (a readArgs) firstLine(total int) int {
	if a.Offset < 0 {
		return max(total+a.Offset+1, 1)
	}
	return max(a.Offset, 1)
}

// readPage reads as many whole lines as fit in room. It redacts a line before it cuts it, so that no cut splits a key.
func readPage(path string, a readArgs, room int, redact func(string) string) (page, error) {
	total, counted, err := countLines(path)
	switch {
	case err != nil:
		return page{}, err
	case counted && total == 0:
		return page{text: "(The file is empty.)", first: 1, last: true}, nil
	case !counted && a.Offset < 0:
		return page{}, wire.Invalidf("the file is over %d MB, too much to count its lines: read its end with tail",
			maxCountedBytes>>20)
	}
	content, file, err := openText(path)
	if err != nil {
		return page{}, err
	}
	defer file.Close()
	lines := bufio.NewScanner(content)
	lines.Buffer(nil, maxLineBytes)
	p := page{first: a.firstLine(total), column: a.Column, last: true, clipped: map[int]int{}}
	var shown strings.Builder
	number := 1
	for ; p.last && lines.Scan(); number++ {
		if number < p.first {
			continue
		}
		line, cutAt := p.showLine(number, lines.Text(), room, redact)
		p.last = number-p.first < cmp.Or(a.Limit, defaultReadLines) && (number == p.first || shown.Len()+len(line) <= room)
		if p.last {
			shown.WriteString(line)
			p.through = number
		}
		if p.last && cutAt > 0 {
			p.clipped[number] = cutAt
		}
	}
	switch isTooLong := errors.Is(lines.Err(), bufio.ErrTooLong); {
	case isTooLong && p.through > 0:
		p.last = false
	case isTooLong:
		return page{}, wire.Invalidf("line %d is over %d MB: read it with a command", number, maxLineBytes>>20)
	case lines.Err() != nil:
		return page{}, wire.Invalidf("%w", lines.Err())
	case p.through == 0:
		return page{}, wire.Invalidf("the file has only %s: use a smaller offset", text.Plural(number-1, "line"))
	}
	p.text = shown.String() + p.footer(total)
	return p, nil
}

// showLine numbers a line. If it is too long, cutAt is the column at which to read on.
func (p page) showLine(number int, line string, room int, redact func(string) string) (shown string, cutAt int) {
	from, most := 0, min(maxLineChars, room)
	if number == p.first && p.column > 0 {
		from, most = p.column, room
	}
	if from == 0 && len(line) <= most {
		return fmt.Sprintf("%d\t%s\n", number, line), 0
	}
	line = redact(line)
	rest := line[len(text.Head(line, from)):]
	part := text.Head(rest, most)
	if len(part) > room {
		part = strings.ToValidUTF8(part[:room], "")
	}
	if part == rest {
		return fmt.Sprintf("%d\t%s\n", number, part), 0
	}
	cutAt = from + utf8.RuneCountInString(part)
	return fmt.Sprintf("%d\t%s[… The line has %d characters: read on with offset %[1]d and column %[4]d.]\n", number,
		part, utf8.RuneCountInString(line), cutAt), cutAt
}

// footer is empty for a whole file, whose last number is its total.
func (p page) footer(total int) string {
	of := fmt.Sprint(max(total, p.through))
	if total == 0 && !p.last {
		of = fmt.Sprintf("a file of over %d MB", maxCountedBytes>>20)
	}
	switch {
	case !p.last:
		return fmt.Sprintf("[Lines %d-%d of %s: read on with offset %d.]", p.first, p.through, of, p.through+1)
	case p.first > 1:
		return fmt.Sprintf("[Lines %d-%d of %s.]", p.first, p.through, of)
	}
	return ""
}

// countLines does not count those of a file that is too large.
func countLines(path string) (total int, counted bool, err error) {
	content, file, err := openText(path)
	if err != nil {
		return 0, false, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxCountedBytes {
		return 0, false, nil
	}
	buffer, last := make([]byte, 32<<10), byte('\n')
	for err == nil {
		var n int
		if n, err = content.Read(buffer); n > 0 {
			total, last = total+bytes.Count(buffer[:n], []byte("\n")), buffer[n-1]
		}
	}
	if !errors.Is(err, io.EOF) {
		return 0, false, wire.Invalidf("%w", err)
	}
	if last != '\n' {
		total++
	}
	return total, true, nil
}

// openText opens a regular file that holds text. Opening anything else could block for ever.
func openText(path string) (io.Reader, *os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, wire.Invalidf("%w", err)
	}
	if !info.Mode().IsRegular() {
		return nil, nil, wire.Invalidf("%s is neither a regular file nor a folder", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, wire.Invalidf("%w", err)
	}
	decoded := bufio.NewReader(text.Reader(file))
	if start, _ := decoded.Peek(decoded.Size()); bytes.IndexByte(start, 0) >= 0 {
		_ = file.Close()
		return nil, nil, wire.Invalidf("%s is a binary file of %d bytes, and cannot be shown as text", path, info.Size())
	}
	return decoded, file, nil
}
