package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"os"
	"regexp"
	"strings"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/search"
)

type grepArgs struct {
	paging
	Pattern string `json:"pattern" jsonschema:"A regular expression in Go's syntax."`
	Path    string `json:"path,omitempty" jsonschema:"A file or folder."`
	Glob    string `json:"glob,omitempty" jsonschema:"Such as *.go or docs/**."`

	Context int `json:"context,omitempty" jsonschema:"Lines to show around each match."`
	Before  int `json:"before,omitempty"`
	After   int `json:"after,omitempty"`

	Multiline  bool `json:"multiline,omitempty" jsonschema:"Let a match, and a dot, span lines."`
	IgnoreCase bool `json:"ignore_case,omitempty"`
	FilesOnly  bool `json:"files_only,omitempty"`
	Count      bool `json:"count,omitempty" jsonschema:"-"`
	// TypeGlob is what ripgrep's type of file becomes.
	TypeGlob string `json:"type_glob,omitempty" jsonschema:"-"`
}

const maxContextLines = 1000

var grep = tool[grepArgs]{
	definition: definition{name: "grep", parameters: schemaOf[grepArgs](nil)},
	traits:     func(a grepArgs) callTraits { return callTraits{summary: a.Pattern + " " + a.Path, readOnly: true} },
	needs: func(_ context.Context, in *Invocation, a grepArgs) (need, error) {
		if _, err := a.query(); err != nil {
			return need{}, err
		}
		return a.files(in).needs()
	},
	run: runGrep,
}

func (a grepArgs) regexp() (*regexp.Regexp, error) {
	if _, err := compile(a.Pattern); err != nil {
		return nil, err // The error then quotes only what the model wrote.
	}
	flags := ""
	if a.IgnoreCase {
		flags += "(?i)"
	}
	if a.Multiline {
		flags += "(?ms)"
	}
	return compile(flags + a.Pattern)
}

func compile(pattern string) (*regexp.Regexp, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, wire.Invalidf(`%s. Escape special characters with \; there is no look-around`,
			text.OneLine(err.Error(), 200))
	}
	return compiled, nil
}

func (a grepArgs) query() (search.Query, error) {
	pattern, err := a.regexp()
	if min(a.Context, a.Before, a.After) < 0 || max(a.Context, a.Before, a.After) > maxContextLines {
		err = wire.Invalidf("context, before and after must be from 0 to %d: read_file shows more", maxContextLines)
	}
	query := search.Query{Pattern: pattern, Multiline: a.Multiline}
	switch {
	case a.FilesOnly:
		query.Skip, query.Most = 1, 1
	case a.Count:
		query.Skip, query.Most = math.MaxInt, math.MaxInt
	default:
		query.Before, query.After = cmp.Or(a.Before, a.Context), cmp.Or(a.After, a.Context)
		query.Most = min(a.Offset, math.MaxInt32) + a.limit() + 1
	}
	return query, cmp.Or(err, a.check())
}

// files reads a glob as ripgrep does: one with no folder in it matches at any depth, and a ! turns it round.
// Several may have commas between them.
func (a grepArgs) files(in *Invocation) (set fileSet) {
	glob, excludes := strings.CutPrefix(a.Glob, "!")
	globs := []string{glob}
	if !strings.Contains(glob, "{") {
		globs = strings.Split(glob, ",")
	}
	for i, each := range globs {
		if each = strings.TrimSuffix(strings.TrimSpace(each), "/"); !strings.Contains(each, "/") {
			each = "**/" + cmp.Or(each, "*")
		}
		// Some write a glob from the working directory, though path has named its start.
		globs[i] = strings.TrimPrefix(each, in.displayPath(in.abs(a.Path))+"/")
	}
	if glob = globs[0]; len(globs) > 1 {
		glob = "{" + strings.Join(globs, ",") + "}"
	}
	if excludes {
		set = in.filesAt(a.Path, everyFile)
		set.except = glob
	} else {
		set = in.filesAt(a.Path, glob)
	}
	if a.TypeGlob != "" {
		set.also = "**/" + a.TypeGlob
	}
	return set
}

// grepRun is one search.
type grepRun struct {
	grepArgs
	in         *Invocation
	set        fileSet
	searched   int
	unreadable []string
}

func runGrep(ctx context.Context, in *Invocation, a grepArgs) (Result, error) {
	query, err := a.query()
	if err != nil {
		return Result{}, err
	}
	g := grepRun{grepArgs: a, in: in, set: a.files(in)}
	if _, err := os.Stat(g.set.root); err != nil {
		return in.searchOfNothing(ctx, a.Path, g.set, err)
	}
	page := a.show(g.results(query.Run(ctx, g.paths(ctx))), in.pageRoom())
	if page == "" {
		page = "No matches. " + in.explainNoLines(ctx, a, g.set, g.searched)
	}
	if len(g.unreadable) > 0 {
		names := text.OneLine(strings.Join(g.unreadable, ", "), 300)
		page += fmt.Sprintf("\n[%s could not be searched: %s]", text.Plural(len(g.unreadable), "file"), names)
	}
	return Result{Text: page, IsPage: true}, context.Cause(ctx)
}

func (g *grepRun) paths(ctx context.Context) iter.Seq[string] {
	return func(yield func(string) bool) {
		for path, kind := range g.set.entries(ctx) {
			if kind.IsRegular() {
				g.searched++
				if !yield(path) {
					return
				}
			}
		}
	}
}

// results leaves out the files that may not be shown. That check is slow, so it is made only for those that match.
func (g *grepRun) results(files iter.Seq[search.File]) iter.Seq[string] {
	guard := g.in.Guard()
	return func(yield func(string) bool) {
		for file := range files {
			if errors.Is(file.Err, search.ErrBinary) && file.Path != g.set.root || !guard.MayShow(file.Path) {
				continue
			}
			name := g.in.displayPath(file.Path)
			if file.Err != nil {
				g.unreadable = append(g.unreadable, fmt.Sprintf("%s (%v)", name, file.Err))
			}
			for _, result := range g.format(name, file) {
				if !yield(result) {
					return
				}
			}
		}
	}
}

// format writes matches as grep does: a colon marks a line that matches, and a dash one of its context.
func (g *grepRun) format(name string, file search.File) (results []string) {
	switch {
	case file.Count == 0:
		return nil
	case g.FilesOnly:
		return []string{name}
	case g.Count:
		return []string{fmt.Sprintf("%s:%d", name, file.Count)}
	}
	hasContext, previous := g.Context+g.Before+g.After > 0, 0
	for _, match := range file.Matches {
		var lines []string
		if hasContext && previous > 0 && match[0].Number > previous+1 {
			lines = append(lines, "--")
		}
		for _, line := range match {
			mark := '-'
			if line.IsMatch {
				mark = ':'
			}
			lines = append(lines, fmt.Sprintf("%s%c%d%c%s", name, mark, line.Number, mark, line.Text))
			previous = line.Number
		}
		results = append(results, strings.Join(lines, "\n"))
	}
	return results
}
