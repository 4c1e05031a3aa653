package tools

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/sys/walk"
	"github.com/skep/skep/internal/wire"
)

// paging is the arguments that glob and grep share.
type paging struct {
	Offset int `json:"offset,omitempty" jsonschema:"Results to skip."`
	Limit  int `json:"limit,omitempty"`
}

const (
	defaultMatches = 250
	// maxMatches is more than fit in a page.
	maxMatches = 10_000
)

func (p paging) check() error {
	return cmp.Or(notNegative("offset", p.Offset), notNegative("limit", p.Limit))
}

func (p paging) limit() int { return min(cmp.Or(p.Limit, defaultMatches), maxMatches) }

// show lists one page of results, and stops the search there. The page is empty if there are none at all.
func (p paging) show(results iter.Seq[string], room int) string {
	var page strings.Builder
	seen := 0
	for result := range results {
		if seen-p.Offset == p.limit() || page.Len() > 0 && page.Len()+len(result) > room {
			return fmt.Sprintf("%s[There are more: narrow the search, or go on with offset %d.]", &page, seen)
		}
		seen++
		if seen > p.Offset && len(result) > room {
			page.WriteString(text.WholeLines(result, room) + "[The match goes on: read_file shows it.]\n")
		} else if seen > p.Offset {
			page.WriteString(result + "\n")
		}
	}
	if seen > 0 && seen <= p.Offset {
		return fmt.Sprintf("The search has only %s: use a smaller offset.", text.Plural(seen, "result"))
	}
	return page.String()
}

// fileSet is the files under a root whose paths from there match a glob. A root that is a file is a set of one.
type fileSet struct {
	root, glob string
	// If they are set, a file must also match also, and must not match except, or lie in a folder that does.
	also, except string
}

// filesAt moves the plain start of a glob into the root. So a link there is followed, as is a path into what is ignored.
func (in *Invocation) filesAt(path, glob string) fileSet {
	base, rest := doublestar.SplitPattern(filepath.Clean(glob))
	if filepath.IsAbs(base) || strings.HasPrefix(base+"/", "~/") {
		return fileSet{root: in.abs(base), glob: rest}
	}
	if info, err := os.Stat(in.abs(path)); err == nil && !info.IsDir() {
		return fileSet{root: in.abs(path), glob: "*"}
	}
	return fileSet{root: filepath.Join(in.abs(path), base), glob: rest}
}

// needs is permission to read under the root, for a glob that is valid.
func (s fileSet) needs() (need, error) {
	for _, glob := range []string{s.glob, s.also, s.except} {
		if !doublestar.ValidatePattern(glob) {
			return need{}, wire.Invalidf("%q is not a valid glob: check its brackets and braces", glob)
		}
	}
	return permissionToRead(s.root), nil
}

func (s fileSet) has(path string) bool {
	matches := func(glob string) bool { return doublestar.MatchUnvalidated(glob, path) }
	// Brackets are as often a part of a name, as in app/[id], as a choice of characters.
	isNamed := s.glob == everyFile || matches(s.glob) || strings.Contains(s.glob, "[") && matches(brackets.Replace(s.glob))
	return isNamed && (s.also == "" || matches(s.also)) && (s.except == "" || !matches(s.except) && !matches(s.except+"/**"))
}

var brackets = strings.NewReplacer("[", `\[`, "]", `\]`)

const everyFile = "**/*"

// entries yields the set's files, and its links, without regard to what may be shown.
func (s fileSet) entries(ctx context.Context) iter.Seq2[string, fs.FileMode] {
	depth := 0
	if !strings.Contains(s.glob, "**") {
		depth = strings.Count(s.glob, "/") + 1
	}
	return func(yield func(string, fs.FileMode) bool) {
		if info, err := os.Stat(s.root); err == nil && !info.IsDir() {
			yield(s.root, info.Mode().Type())
			return
		}
		prefix := strings.TrimSuffix(s.root, "/") + "/"
		for entry := range walk.Tree(ctx, s.root, depth) {
			if !entry.IsDir() && s.has(entry.Path) && !yield(prefix+entry.Path, entry.Type()) {
				return
			}
		}
	}
}

// firstOf yields up to n of a sequence.
func firstOf[T any](n int, all iter.Seq[T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		count := 0
		for each := range all {
			if count++; count > n || !yield(each) {
				return
			}
		}
	}
}
