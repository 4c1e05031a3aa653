package tools

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/skep/skep/internal/sys/walk"
	"github.com/skep/skep/internal/workspace/search"
)

// survey is what lies around a set of files, and so may explain why a search found nothing.
type survey struct {
	files   []string // in the set
	ignored []string // These would be in it, but for .gitignore.
	linked  []string // These would be, if links were followed.
	folders []string // that match its glob
	deeper  []string // These match its last name, in another folder or in another case.
	others  []string // These match only with another extension.
}

func (in *Invocation) survey(ctx context.Context, set fileSet) (s survey) {
	name := strings.ToLower(filepath.Base(set.glob))
	var unvisited []walk.Entry
	for entry := range firstOf(maxHintFiles, walk.WithIgnored(ctx, set.root, 0)) {
		path, lower := filepath.Join(set.root, entry.Path), strings.ToLower(entry.Name())
		switch {
		case entry.Ignored || entry.Type()&fs.ModeSymlink != 0:
			unvisited = append(unvisited, entry)
		case set.has(entry.Path) && entry.IsDir():
			s.folders = append(s.folders, path)
		case entry.IsDir():
		case set.has(entry.Path) && entry.Type().IsRegular():
			s.files = append(s.files, path)
		case doublestar.MatchUnvalidated(name, lower):
			s.deeper = append(s.deeper, path)
		case doublestar.MatchUnvalidated(stem(name), stem(lower)):
			s.others = append(s.others, path)
		}
	}
	for _, entry := range unvisited[:min(len(unvisited), maxHintFiles/leastShare)] {
		found := set.behind(ctx, entry, max(maxHintFiles/len(unvisited), leastShare))
		if entry.Ignored {
			s.ignored = append(s.ignored, found...)
		} else {
			s.linked = append(s.linked, found...)
		}
	}
	return s
}

// leastShare is how many files of an ignored or linked folder are looked at, however many such folders there are.
const leastShare = 20

// behind lists the files that would be in the set if an entry were not ignored, or not a link.
func (s fileSet) behind(ctx context.Context, entry walk.Entry, most int) (paths []string) {
	path := filepath.Join(s.root, entry.Path)
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && s.has(entry.Path) {
		return []string{path}
	}
	for inner := range firstOf(most, walk.Tree(ctx, path, 0)) {
		if inner.Type().IsRegular() && s.has(filepath.Join(entry.Path, inner.Path)) {
			paths = append(paths, filepath.Join(path, inner.Path))
		}
	}
	return paths
}

// hint words a reason with a few of its paths. It is empty if there are none that may be read unasked.
func (in *Invocation) hint(format string, paths []string) string {
	guard := in.Guard()
	var shown []string
	for _, path := range paths {
		if len(shown) <= maxHints && guard.MayRead(path) {
			shown = append(shown, path)
		}
	}
	if len(shown) == 0 {
		return ""
	}
	return fmt.Sprintf(format, in.someOf(shown))
}

const (
	ignoredHint = ".gitignore excludes %s: name what is ignored in path to search it."
	linkedHint  = "Links are not followed, and one leads to %s: name the link in path to search it."
)

// explainNoFiles says why a glob has no files.
func (in *Invocation) explainNoFiles(s survey) string {
	return cmp.Or(
		in.hint("The glob matches only folders, which read_file lists: %s.", s.folders),
		in.hint("In another folder or case there is %s: a glob minds case, and only **/ reaches any depth.", s.deeper),
		in.hint(ignoredHint, s.ignored), in.hint(linkedHint, s.linked),
		in.hint("With another extension there is %s.", s.others),
		"No file there has such a name: read_file lists a folder.")
}

// explainNoLines says why a pattern has no matches, by trying what the model may have meant.
func (in *Invocation) explainNoLines(ctx context.Context, a grepArgs, set fileSet, searched int) string {
	s := survey{files: []string{set.root}}
	if info, err := os.Stat(set.root); err == nil && info.IsDir() {
		s = in.survey(ctx, set)
	}
	if searched == 0 && len(s.linked) == 0 {
		return "No file was searched. " + in.explainNoFiles(s)
	}
	for _, retry := range a.retries() {
		if hint := in.hint(retry.hint, matching(ctx, retry.grepArgs, s.files)); hint != "" {
			return hint
		}
	}
	return cmp.Or(
		in.hint("There are some where "+ignoredHint, matching(ctx, a, s.ignored)),
		in.hint(linkedHint, matching(ctx, a, s.linked)),
		fmt.Sprintf("Files searched: %d. Try a shorter pattern, or a wider path or glob.", searched))
}

// grepRetry is a search that the model may have meant.
type grepRetry struct {
	grepArgs
	hint string
}

var basicEscape = regexp.MustCompile(`\\([|(){}+?])`)

func (a grepArgs) retries() (all []grepRetry) {
	add := func(differs bool, hint string, change func(*grepArgs)) {
		if retry := (grepRetry{grepArgs: a, hint: hint}); differs {
			change(&retry.grepArgs)
			all = append(all, retry)
		}
	}
	spansLines := strings.Contains(a.Pattern, "\n") || slices.ContainsFunc([]string{`\n`, `\s`, `(?s`},
		func(sign string) bool { return strings.Contains(a.Pattern, sign) })
	add(!a.Multiline && spansLines, "With multiline it matches in %s.", func(r *grepArgs) { r.Multiline = true })
	add(strings.Contains(a.Pattern, `\|`), `Here | means "or", with no \ before it. So written, it matches in %s.`,
		func(r *grepArgs) { r.Pattern = basicEscape.ReplaceAllString(a.Pattern, "$1") })
	add(regexp.QuoteMeta(a.Pattern) != a.Pattern, `As plain text it is in %s: put a \ before each special character.`,
		func(r *grepArgs) { r.Pattern = regexp.QuoteMeta(a.Pattern) })
	add(!a.IgnoreCase, "With ignore_case it matches in %s.", func(r *grepArgs) { r.IgnoreCase = true })
	return all
}

// maxHintBytes bounds what one try reads.
const maxHintBytes = 16 << 20

// matching lists the first few files that have a match.
func matching(ctx context.Context, a grepArgs, paths []string) (found []string) {
	pattern, err := a.regexp()
	if err != nil {
		return nil
	}
	small := func(yield func(string) bool) {
		room := int64(maxHintBytes)
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil && info.Size() <= room {
				if room -= info.Size(); !yield(path) {
					return
				}
			}
		}
	}
	query := search.Query{Pattern: pattern, Multiline: a.Multiline, Skip: 1, Most: 1}
	for file := range firstOf(4*maxHints, query.Run(ctx, small)) {
		if file.Err == nil {
			found = append(found, file.Path)
		}
	}
	return found
}
