package edit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skep/skep/internal/wire"
)

// Replacement changes Old to New, once or everywhere.
type Replacement struct {
	Old, New string
	All      bool
}

// Match is a place that was changed.
type Match struct {
	Line int
	// Loose is set if the file's text differed from what was asked for, in trailing space or look-alike characters.
	Loose bool
}

// Replace makes replacements in a file's content, each in the result of the one before. It makes all or none.
func Replace(content []byte, replacements ...Replacement) (edited []byte, matches []Match, err error) {
	d, err := decode(content)
	if err != nil {
		return nil, nil, err
	}
	for i, replacement := range replacements {
		var found []Match
		d, found, err = d.replace(replacement)
		if err != nil && len(replacements) > 1 {
			return nil, nil, fmt.Errorf("edit %d of %d failed, so none was made: %w", i+1, len(replacements), err)
		} else if err != nil {
			return nil, nil, err
		}
		matches = append(matches, found...)
	}
	edited, err = d.encode()
	return edited, matches, err
}

func (d document) replace(r Replacement) (_ document, matches []Match, err error) {
	if r.Old == "" {
		return d, nil, wire.Invalidf("old_string is empty: quote the text to replace, or use write_file for a new file")
	}
	if r.Old == r.New {
		return d, nil, wire.Invalidf("old_string and new_string are the same, so nothing would change")
	}
	if strings.Contains(r.Old, "\r") && strings.Contains(d.raw, r.Old) {
		d = d.verbatim()
	} else if strings.Contains(r.Old, "\r") {
		r.Old, r.New = withLF(r.Old), withLF(r.New)
	}
	splices := findExactly(d.text, r)
	loose := len(splices) == 0
	if loose {
		splices = findLoosely(d.text, r)
	}
	for _, s := range splices {
		matches = append(matches, Match{Line: d.lineAt(s.at), Loose: loose})
	}
	switch {
	case len(splices) == 0:
		return d, nil, wire.Invalidf("old_string is not in the file%s", d.explainMiss(r))
	case len(splices) > 1 && loose:
		return d, nil, wire.Invalidf("old_string is not in the file, and several places differ from it only in "+
			"trailing space or look-alike characters: copy one exactly, with lines around it.%s", d.showEach(matches))
	case len(splices) > 1 && !r.All:
		return d, nil, wire.Invalidf(
			"old_string is in the file %d times: add lines around it to pick one, or set replace_all.%s",
			len(splices), d.showEach(matches))
	case !slices.ContainsFunc(splices, func(s splice) bool { return s.before != s.after }):
		return d, nil, wire.Invalidf("the file has new_string there already.%s", d.showEach(matches))
	}
	d, err = d.apply(splices)
	return d, matches, err
}

func findExactly(text string, r Replacement) (splices []splice) {
	for at := 0; ; at += len(r.Old) {
		found := strings.Index(text[at:], r.Old)
		if found < 0 {
			return splices
		}
		at += found
		splices = append(splices, splice{at: at, before: r.Old, after: r.New})
	}
}
