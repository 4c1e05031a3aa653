package tools

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

type globArgs struct {
	paging
	Pattern string `json:"pattern"`
	Path    string `json:"path"`
}

var glob = tool[globArgs]{
	definition: definition{name: "glob", parameters: object(fields{
		"pattern": str("Such as **/*.go or src/*.{ts,tsx}."),
		"path":    str("The folder to search; the working directory by default."),
		"offset":  offsetField,
		"limit":   limitField,
	}, "pattern")},
	traits: func(a globArgs) callTraits {
		return callTraits{summary: filepath.Join(a.Path, a.Pattern), readOnly: true}
	},
	run: func(ctx context.Context, in *Invocation, a globArgs) (Result, error) {
		root, pattern := in.abs(a.Path), filepath.Clean(a.Pattern)
		if base, rest := doublestar.SplitPattern(pattern); filepath.IsAbs(base) || strings.HasPrefix(base, "~") {
			root, pattern = in.abs(base), rest
		} else if strings.HasPrefix(base, "..") {
			root, pattern = filepath.Join(root, base), rest
		}
		matches, err := in.files(ctx, root, pattern)
		if err != nil {
			return Result{}, err
		}
		return a.show(ctx, func(yield func(string) bool) {
			matches(func(path string) bool { return yield(in.displayPath(path)) })
		})
	},
}
