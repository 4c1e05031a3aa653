package tools

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/skep/skep/internal/sys/walk"
	"github.com/skep/skep/internal/wire"
)

// paging is the arguments that glob and grep share.
type paging struct {
	Offset int `json:"offset,omitempty" jsonschema:"Results to skip; 0 by default."`
	Limit  int `json:"limit,omitempty"`
}

const defaultMatches = 250

var pagingDescriptions = described{"limit": fmt.Sprintf("Results to show; %d by default.", defaultMatches)}

// show lists one page of results, and stops the search there.
func (p paging) show(ctx context.Context, results iter.Seq[string]) (Result, error) {
	if err := cmp.Or(notNegative("offset", p.Offset), notNegative("limit", p.Limit)); err != nil {
		return Result{}, err
	}
	var page strings.Builder
	seen := 0
	for result := range results {
		if seen-p.Offset == cmp.Or(p.Limit, defaultMatches) || page.Len() > 0 && page.Len()+len(result) > pageChars {
			fmt.Fprintf(&page, "[There are more: narrow the search, or go on with offset %d.]", seen)
			break
		}
		seen++
		if seen > p.Offset {
			page.WriteString(result + "\n")
		}
	}
	return Result{Text: cmp.Or(page.String(),
		"No matches. Files that .gitignore excludes are searched only if path names them.")}, context.Cause(ctx)
}

// searchNeeds is permission to read under root, for a search whose glob is valid.
func searchNeeds(root, pattern string) (need, error) {
	if !doublestar.ValidatePattern(pattern) {
		return need{}, wire.Invalidf("%q is not a valid glob: check its brackets and braces", pattern)
	}
	return permissionToRead(root), nil
}

// files yields the files under root, or root if it is one, whose paths from root match a pattern.
// It leaves out what may not be read.
func (in *Invocation) files(ctx context.Context, root, pattern string) (iter.Seq[string], error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, wire.Invalidf("%w", err)
	}
	guard, depth := in.Guard(), 0
	if !strings.Contains(pattern, "**") {
		depth = strings.Count(pattern, "/") + 1
	}
	return func(yield func(string) bool) {
		if !info.IsDir() {
			yield(root)
			return
		}
		for entry := range walk.Tree(ctx, root, depth) {
			path := filepath.Join(root, entry.Path)
			if !entry.IsDir() && doublestar.MatchUnvalidated(pattern, entry.Path) && guard.MayShow(path) &&
				!yield(path) {
				return
			}
		}
	}, nil
}
