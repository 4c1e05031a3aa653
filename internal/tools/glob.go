package tools

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

type globArgs struct {
	paging
	Pattern string `json:"pattern" jsonschema:"Such as **/*.go or src/*.{ts,tsx}."`
	Path    string `json:"path,omitempty" jsonschema:"The folder to search; the working directory by default."`
}

var glob = tool[globArgs]{
	definition: definition{name: "glob", parameters: schemaOf[globArgs](pagingDescriptions)},
	traits: func(a globArgs) callTraits {
		return callTraits{summary: filepath.Join(a.Path, a.Pattern), readOnly: true}
	},
	needs: func(_ context.Context, in *Invocation, a globArgs) (need, error) { return searchNeeds(a.target(in)) },
	run: func(ctx context.Context, in *Invocation, a globArgs) (Result, error) {
		root, pattern := a.target(in)
		matches, err := in.files(ctx, root, pattern)
		if err != nil {
			return Result{}, err
		}
		return a.show(ctx, func(yield func(string) bool) {
			matches(func(path string) bool { return yield(in.displayPath(path)) })
		})
	},
}

// target is the folder to search and the pattern under it. A pattern may itself lead to another folder.
func (a globArgs) target(in *Invocation) (root, pattern string) {
	root, pattern = in.abs(a.Path), filepath.Clean(a.Pattern)
	switch base, rest := doublestar.SplitPattern(pattern); {
	case filepath.IsAbs(base) || strings.HasPrefix(base, "~"):
		return in.abs(base), rest
	case strings.HasPrefix(base, ".."):
		return filepath.Join(root, base), rest
	}
	return root, pattern
}
