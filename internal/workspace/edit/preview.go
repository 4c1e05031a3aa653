package edit

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

const maxDiffBytes = 1 << 20

// Preview is the diff that a change would make, under a name. It changes nothing.
func Preview(path, name string, change Transform) (string, error) {
	old, err := readOriginal(path)
	if err != nil {
		return "", wire.Invalidf("%w", err)
	}
	content, _, err := change(old.content, old.exists())
	if err != nil {
		return "", wire.Invalidf("%w", err)
	}
	return diff(name, old.content, content), nil
}

// PreviewPlan is the diff that a plan would make. It changes nothing.
func PreviewPlan(plan Plan, nameOf func(path string) string) (string, error) {
	changes, _, err := draft(plan)
	var shown strings.Builder
	for _, file := range changes {
		if !file.exists {
			fmt.Fprintf(&shown, "%s is deleted.\n", nameOf(file.path))
		}
		shown.WriteString(strings.TrimSuffix(diff(nameOf(file.path), file.old.content, file.content), "\n") + "\n")
	}
	return shown.String(), err
}

func diff(name string, old, content []byte) string {
	if max(len(old), len(content)) > maxDiffBytes {
		return fmt.Sprintf("%s: %d bytes become %d. That is too long for a diff: see the call's arguments.", name,
			len(old), len(content))
	}
	return cmp.Or(shortenLines(udiff.Unified(name, name, AsText(old), AsText(content))), name+": no text changes.")
}

// shortenLines cuts what does not change out of a diff's very long lines, such as those of a minified file.
func shortenLines(unified string) string {
	const long, kept = 1000, 80
	lines := strings.Split(unified, "\n")
	for i, line := range lines {
		next := i + 1
		if next < len(lines) && strings.HasPrefix(lines[next], `\ No newline`) {
			next++
		}
		switch {
		case len(line) < long:
		case line[0] == ' ':
			lines[i] = text.Clip(line, 2*kept)
		case line[0] == '-' && next < len(lines) && strings.HasPrefix(lines[next], "+"):
			lead, trail := sharedEnds(line[1:], lines[next][1:])
			start, end := line[1:1+lead], text.Clip(line[len(line)-trail:], kept)
			if tail := text.Tail(start, kept); tail != start {
				start = "…" + tail
			}
			for _, each := range []int{i, next} {
				lines[each] = lines[each][:1] + start + lines[each][1+lead:len(lines[each])-trail] + end
			}
		}
	}
	return strings.Join(lines, "\n")
}

// AsText decodes a file's content as it is shown to a model.
func AsText(content []byte) string {
	decoded, _ := io.ReadAll(text.Reader(bytes.NewReader(content)))
	return string(decoded)
}
