package tools

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"os"
	"path/filepath"
	"strings"

	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/edit"
)

type readArgs struct {
	Path   string `json:"path" jsonschema:"Absolute, or relative to the working directory."`
	Offset int    `json:"offset,omitempty" jsonschema:"Lines to skip. 0, the default, starts at the first."`
	Limit  int    `json:"limit,omitempty"`
	Column int    `json:"column,omitempty" jsonschema:"Characters to skip in the first line, to go on in a very long one."`
}

const (
	defaultReadLines = 2000
	pageChars        = maxResultChars - 1000 // A page must never itself be cut.
	maxLineBytes     = 64 << 20
)

var readFile = tool[readArgs]{
	definition: definition{
		name: "read_file",
		parameters: schemaOf[readArgs](described{
			"limit": fmt.Sprintf("Lines to read; %d by default.", defaultReadLines),
		}),
	},
	traits: func(a readArgs) callTraits {
		isSlow := strings.HasPrefix(mime.TypeByExtension(filepath.Ext(a.Path)), "image/") // It may need shrinking.
		return callTraits{summary: a.Path, quick: !isSlow, readOnly: true}
	},
	needs: func(_ context.Context, in *Invocation, a readArgs) (need, error) {
		err := cmp.Or(notNegative("offset", a.Offset), notNegative("limit", a.Limit), notNegative("column", a.Column))
		return permissionToRead(in.abs(a.Path)), err
	},
	run: func(_ context.Context, in *Invocation, a readArgs) (Result, error) {
		if isImage(in.abs(a.Path)) {
			return in.readImage(in.abs(a.Path))
		}
		var content wire.Hash
		if !session.IsReadOnly(in.Type) {
			content = edit.Fingerprint(in.abs(a.Path)) // This is first, so that a change meanwhile counts as unseen.
		}
		lines, file, err := openText(in.abs(a.Path))
		if err != nil {
			return Result{}, err
		}
		defer file.Close()
		shown, err := readPage(lines, a)
		if err == nil && content != "" {
			in.noteRead(a, content, shown)
		}
		return Result{Text: shown.text}, err
	},
}

func permissionToRead(path string) need {
	return permissionTo(permission.ReadPath(path), sandbox.Resolve(path))
}

// page is a part of a file.
type page struct {
	text    string
	through int  // the number of the last line that it shows to its end
	last    bool // the file ends with it
}

func readPage(lines *bufio.Scanner, a readArgs) (page, error) {
	var shown strings.Builder
	number := 0
	for ; lines.Scan(); number++ {
		if number < a.Offset {
			continue
		}
		line, first := lines.Text(), number == a.Offset
		if first {
			line = line[len(text.Head(line, a.Column)):]
		}
		if number-a.Offset == cmp.Or(a.Limit, defaultReadLines) || !first && shown.Len()+len(line) > pageChars {
			return page{
				text: fmt.Sprintf("%s[The file goes on: read on with offset %d.]", &shown, number), through: number,
			}, nil
		}
		if part := text.Head(line, pageChars); part != line {
			part = fmt.Sprintf("%d\t%s\n[The line goes on: read on with offset %d and column %d.]", number+1, part,
				number, a.Column+pageChars)
			return page{text: part, through: number}, nil
		}
		fmt.Fprintf(&shown, "%d\t%s\n", number+1, line)
	}
	switch {
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return page{}, wire.Invalidf("line %d is over %d MB: read it with a command", number+1, maxLineBytes>>20)
	case lines.Err() != nil:
		return page{}, wire.Invalidf("%w", lines.Err())
	case number == 0:
		return page{text: "(The file is empty.)", last: true}, nil
	case number <= a.Offset:
		return page{}, wire.Invalidf("the file has only %s: use a smaller offset", text.Plural(number, "line"))
	}
	return page{text: shown.String(), through: number, last: true}, nil
}

var errBinary = errors.New("a binary file")

// openText opens a regular file that holds text. Opening anything else could block for ever.
func openText(path string) (*bufio.Scanner, io.Closer, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, wire.Invalidf("%w: glob finds files by name", err)
	}
	if !info.Mode().IsRegular() {
		return nil, nil, wire.Invalidf("%s is not a regular file: glob lists what is in a folder", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, wire.Invalidf("%w", err)
	}
	decoded := bufio.NewReader(text.Reader(file))
	if start, _ := decoded.Peek(decoded.Size()); bytes.IndexByte(start, 0) >= 0 {
		_ = file.Close()
		return nil, nil, wire.Invalidf("%s is %w of %d bytes, and cannot be shown as text", path, errBinary,
			info.Size())
	}
	lines := bufio.NewScanner(decoded)
	lines.Buffer(nil, maxLineBytes)
	return lines, file, nil
}
