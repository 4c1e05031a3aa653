package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

type grepArgs struct {
	paging
	Pattern string `json:"pattern" jsonschema:"A regular expression in Go's syntax, matched against each line."`
	Path    string `json:"path,omitempty" jsonschema:"A file or folder; the working directory by default."`
	Glob    string `json:"glob,omitempty" jsonschema:"Search only files that match, such as *.go or docs/**."`

	IgnoreCase bool `json:"ignore_case,omitempty" jsonschema:"Match in any letter case."`
	FilesOnly  bool `json:"files_only,omitempty" jsonschema:"List the files that match, and not their lines."`
}

const (
	maxMatchChars = 400
	matchLeadIn   = 100
)

var grep = tool[grepArgs]{
	definition: definition{name: "grep", parameters: schemaOf[grepArgs](pagingDescriptions)},
	traits:     func(a grepArgs) callTraits { return callTraits{summary: a.Pattern + " " + a.Path, readOnly: true} },
	needs: func(_ context.Context, in *Invocation, a grepArgs) (need, error) {
		if _, err := a.regexp(); err != nil {
			return need{}, err
		}
		return searchNeeds(in.abs(a.Path), a.fileGlob())
	},
	run: runGrep,
}

func (a grepArgs) regexp() (*regexp.Regexp, error) {
	if a.IgnoreCase {
		return compile("(?i)" + a.Pattern)
	}
	return compile(a.Pattern)
}

// fileGlob lets a glob with no folder in it match at any depth.
func (a grepArgs) fileGlob() string {
	if !strings.Contains(a.Glob, "/") {
		return "**/" + cmp.Or(a.Glob, "*")
	}
	return strings.TrimPrefix(a.Glob, "./")
}

func runGrep(ctx context.Context, in *Invocation, a grepArgs) (Result, error) {
	pattern, err := a.regexp()
	if err != nil {
		return Result{}, err
	}
	root := in.abs(a.Path)
	paths, err := in.files(ctx, root, a.fileGlob())
	if err != nil {
		return Result{}, err
	}
	var unreadable []string
	result, err := a.show(ctx, func(yield func(string) bool) {
		for path := range paths {
			if info, err := os.Lstat(path); path != root && (err != nil || !info.Mode().IsRegular()) {
				continue
			}
			more, err := grepFile(path, in.displayPath(path), pattern, a.FilesOnly, yield)
			if err != nil && (path == root || !errors.Is(err, errBinary)) {
				unreadable = append(unreadable, in.displayPath(path))
			}
			if !more {
				return
			}
		}
	})
	if len(unreadable) > 0 {
		names := text.OneLine(strings.Join(unreadable, ", "), 300)
		result.Text += fmt.Sprintf("\n[%s could not be searched: %s]", text.Plural(len(unreadable), "file"), names)
	}
	return result, err
}

func compile(pattern string) (*regexp.Regexp, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, wire.Invalidf(`%s. Escape special characters with \; there is no look-around`,
			text.OneLine(err.Error(), 200))
	}
	return compiled, nil
}

// grepFile reports whether the search should go on. The error is that of a file that cannot be read as text.
func grepFile(path, name string, pattern *regexp.Regexp, nameOnly bool, yield func(string) bool) (bool, error) {
	lines, file, err := openText(path)
	if err != nil {
		return true, err
	}
	defer file.Close()
	for number := 1; lines.Scan(); number++ {
		match := pattern.FindIndex(lines.Bytes())
		if match == nil {
			continue
		}
		if nameOnly {
			return yield(name), nil
		}
		line := lines.Text()
		if leadIn := text.Tail(line[:match[0]], matchLeadIn); len(line) > maxMatchChars && len(leadIn) < match[0] {
			line = "…" + line[match[0]-len(leadIn):]
		}
		if !yield(fmt.Sprintf("%s:%d:%s", name, number, text.Clip(line, maxMatchChars))) {
			return false, nil
		}
	}
	return true, lines.Err()
}
