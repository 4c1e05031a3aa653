package items

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/wire"
)

var errBeyondLimit = errors.New("too long")

// limitedReader is a reader that refuses to go more than an item's size past where the present item began.
type limitedReader struct {
	*strings.Reader
	start int64
}

func (w *limitedReader) Read(buffer []byte) (int, error) {
	const chunk = 64 << 10
	if w.Size()-int64(w.Len())-w.start > MaxItemBytes+chunk {
		return 0, errBeyondLimit
	}
	return w.Reader.Read(buffer[:min(len(buffer), chunk)])
}

// discardedValue is a JSON value that is checked, and not copied.
type discardedValue struct{}

func (discardedValue) UnmarshalJSON([]byte) error { return nil }

// values reads an array, or a series of values such as JSON Lines. Each is a part of content, and no copy.
func values(content string) ([]string, error) {
	if !strings.HasPrefix(strings.TrimSpace(content), "[") {
		return scan(content, false)
	}
	all, err := scan(content, true)
	if errors.Is(err, errMoreFollows) {
		return scan(content, false)
	}
	return all, err
}

var errMoreFollows = errors.New("the array is the first of a series")

func scan(content string, inArray bool) (all []string, err error) {
	source := &limitedReader{Reader: strings.NewReader(content)}
	decoder := json.NewDecoder(source)
	if inArray {
		_, _ = decoder.Token()
	}
	for decoder.More() {
		source.start = decoder.InputOffset()
		if len(all) == config.MaxItems {
			return nil, errTooMany("item", len(all)+1)
		}
		if err := decoder.Decode(&discardedValue{}); errors.Is(err, errBeyondLimit) {
			return nil, errTooLong("item", len(all)+1)
		} else if err != nil {
			return nil, errSyntax(content, int(source.start), err)
		}
		all = append(all, strings.TrimLeft(content[source.start:decoder.InputOffset()], ", \t\r\n"))
	}
	rest := strings.TrimSpace(content[decoder.InputOffset():])
	switch after, closed := strings.CutPrefix(rest, "]"); {
	case inArray && closed && after != "":
		return nil, errMoreFollows
	case inArray && !closed, !inArray && rest != "":
		return nil, errSyntax(content, int(decoder.InputOffset()), errors.New("the brackets do not match"))
	}
	return all, nil
}

// errSyntax finds the line of a fault in the value that begins at an offset.
// A decoder's own offsets leave out what it has skipped.
func errSyntax(content string, at int, err error) error {
	at = len(content) - len(strings.TrimLeft(content[at:], ", \t\r\n"))
	value := content[at:min(at+MaxItemBytes, len(content))]
	if syntax, known := errors.AsType[*json.SyntaxError](
		json.NewDecoder(strings.NewReader(value)).Decode(&discardedValue{})); known {
		at += max(int(syntax.Offset)-1, 0)
	}
	return wire.Invalidf("line %d is not valid JSON: %v", 1+strings.Count(content[:at], "\n"), err)
}
