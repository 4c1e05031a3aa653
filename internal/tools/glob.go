package tools

import (
	"context"
	"os"
	"path/filepath"
)

type globArgs struct {
	paging
	Pattern string `json:"pattern" jsonschema:"Such as **/*.go or src/*.{ts,tsx}."`
	Path    string `json:"path,omitempty" jsonschema:"The folder to search."`
}

var glob = tool[globArgs]{
	definition: definition{name: "glob", parameters: schemaOf[globArgs](nil)},
	traits: func(a globArgs) callTraits {
		return callTraits{summary: filepath.Join(a.Path, a.Pattern), readOnly: true}
	},
	needs: func(_ context.Context, in *Invocation, a globArgs) (need, error) {
		if err := a.check(); err != nil {
			return need{}, err
		}
		return in.filesAt(a.Path, a.Pattern).needs()
	},
	run: runGlob,
}

func runGlob(ctx context.Context, in *Invocation, a globArgs) (Result, error) {
	set, guard := in.filesAt(a.Path, a.Pattern), in.Guard()
	if _, err := os.Stat(set.root); err != nil {
		return in.searchOfNothing(ctx, a.Path, set, err)
	}
	page := a.show(func(yield func(string) bool) {
		for path := range set.entries(ctx) {
			if guard.MayShow(path) && !yield(in.displayPath(path)) {
				return
			}
		}
	}, in.pageRoom())
	if page == "" {
		page = "No matches. " + in.explainNoFiles(in.survey(ctx, set))
	}
	return Result{Text: page, IsPage: true}, context.Cause(ctx)
}

// searchOfNothing answers a search whose root cannot be read. That is a mistake only if the path itself is at fault.
func (in *Invocation) searchOfNothing(ctx context.Context, path string, set fileSet, cause error) (Result, error) {
	if _, err := os.Stat(in.abs(path)); err != nil {
		return Result{}, in.explainPathError(ctx, in.abs(path), err)
	}
	return Result{Text: "No matches: " + in.explainPathError(ctx, set.root, cause).Error()}, nil
}
