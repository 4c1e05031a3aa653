package edit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// Patch applies hunks to a file's content, each after the one before. It applies all or none.
func Patch(content []byte, hunks []Hunk) (edited []byte, matches []Match, err error) {
	d, err := decode(content)
	if err != nil {
		return nil, nil, err
	}
	// Hunks are whole lines, so a last line with no end is given one for as long as they are applied.
	unended := d.text != "" && !strings.HasSuffix(d.text, "\n")
	addedCR := "\r"
	if strings.HasSuffix(d.text, "\r") {
		addedCR = ""
	}
	if unended {
		d, _ = d.apply([]splice{{at: len(d.text), after: "\n"}})
	}
	p := newPatcher(d)
	for i, hunk := range hunks {
		match, err := p.place(hunk, hunks[i+1:])
		if err != nil {
			return nil, nil, fmt.Errorf("hunk %d of %d: %w", i+1, len(hunks), err)
		}
		matches = append(matches, match)
	}
	d, err = d.apply(p.splices)
	if err != nil {
		return nil, nil, err
	}
	if unended {
		d = d.with(strings.TrimSuffix(strings.TrimSuffix(d.raw, "\n"), addedCR))
	}
	edited, err = d.encode()
	return edited, matches, err
}

// side is the hunk's lines as they are before the change, if mark is '-', or after it, if mark is '+'.
func (h Hunk) side(mark byte) (lines []string) {
	for _, line := range h.Lines {
		if line[0] == ' ' || line[0] == mark {
			lines = append(lines, line[1:])
		}
	}
	return lines
}

// patcher finds the places of a file's hunks.
type patcher struct {
	document
	exact, folded []string // the lines
	offsets       []int    // of each line, and of the end

	previous int // the index at which the last hunk starts
	next     int // the index after the last line that it changes
	splices  []splice
}

func newPatcher(d document) *patcher {
	p := &patcher{document: d, exact: d.lines(), offsets: []int{0}}
	p.folded = foldLines(p.exact)
	for i, line := range p.exact {
		p.offsets = append(p.offsets, p.offsets[i]+len(line)+1)
	}
	return p
}

// place finds where a hunk goes, and notes its changes.
func (p *patcher) place(hunk Hunk, later []Hunk) (Match, error) {
	anchor, err := p.findAnchor(hunk.Anchors)
	if err != nil {
		return Match{}, err
	}
	old := hunk.side('-')
	if len(old) == 0 {
		at := len(p.exact)
		if anchor >= 0 && !hunk.AtEnd {
			at = max(anchor+1, p.next)
		}
		return p.change(hunk, at, false), nil
	}
	from := max(anchor, p.next)
	if hunk.AtEnd {
		from = max(from, len(p.exact)-len(old))
	}
	// After an anchor the nearest place wins, however loose. With none, an exact match does.
	places := findRuns(p.exact, old, from)
	if len(places) == 0 || anchor >= 0 {
		places = findRuns(p.folded, foldLines(old), from)
	}
	// Hunks that are alike take the places in turn.
	alike := 1
	for _, other := range later {
		if slices.Equal(other.side('-'), old) {
			alike++
		}
	}
	switch {
	case len(places) == 0:
		return Match{}, p.errMiss(hunk, from)
	case len(places) > alike && !p.picksFirst(hunk, anchor, places):
		return Match{}, wire.Invalidf("its lines are in the file %d times: add lines around them, "+
			"or after the @@ a line that comes before only one.%s", len(places), p.showEach(matchesAt(places)))
	}
	return p.change(hunk, places[0], !slices.Equal(p.exact[places[0]:][:len(old)], old)), nil
}

// picksFirst reports whether a hunk's anchors tell the first of its places from the others. One anchor does not if
// there is a line like it before a later place too.
func (p *patcher) picksFirst(hunk Hunk, anchor int, places []int) bool {
	if len(hunk.Anchors) != 1 {
		return len(hunk.Anchors) > 1
	}
	between := p.exact[places[0]+1 : places[len(places)-1]+1]
	return !slices.ContainsFunc(between, func(line string) bool { return squeeze(line) == squeeze(p.exact[anchor]) })
}

// findAnchor returns the index of the last anchor, or -1 if there is none. Two hunks may share one.
func (p *patcher) findAnchor(anchors []string) (index int, err error) {
	index = -1
	for _, anchor := range anchors {
		wanted := squeeze(anchor)
		equals := func(line string) bool { return strings.TrimSpace(line) == anchor }
		contains := func(line string) bool { return strings.Contains(squeeze(line), wanted) }
		index = p.firstLine(index+1, equals, contains)
		if index < 0 {
			return index, wire.Invalidf("the line after its @@, %q, is not in the file%s", text.Clip(anchor, 80),
				p.explainMiss(Replacement{Old: anchor}))
		}
	}
	return index, nil
}

// firstLine finds a line from an index on that passes a test, trying each test in turn.
// It prefers one that is not before the last hunk.
func (p *patcher) firstLine(from int, tests ...func(string) bool) int {
	for _, test := range tests {
		for _, start := range []int{max(from, p.previous), from} {
			if found := slices.IndexFunc(p.exact[start:], test); found >= 0 {
				return start + found
			}
		}
	}
	return -1
}

func findRuns(lines, wanted []string, from int) (places []int) {
	for at := from; at+len(wanted) <= len(lines); at++ {
		if slices.Equal(lines[at:at+len(wanted)], wanted) {
			places = append(places, at)
			at += len(wanted) - 1
		}
	}
	return places
}

func matchesAt(indexes []int) (matches []Match) {
	for _, index := range indexes {
		matches = append(matches, Match{Line: index + 1})
	}
	return matches
}

func (p *patcher) errMiss(hunk Hunk, from int) error {
	old := hunk.side('-')
	if places := findRuns(p.folded, foldLines(old), 0); len(places) > 0 {
		return wire.Invalidf("its lines are in the file, but not from line %d on: put the hunks in the file's order, "+
			"and check each @@ line and %q.%s", from+1, endOfFile, p.showEach(matchesAt(places)))
	}
	return wire.Invalidf("its lines are not in the file%s",
		p.explainMiss(Replacement{Old: strings.Join(old, "\n"), New: strings.Join(hunk.side('+'), "\n")}))
}

// change notes a splice for each run of changed lines, so that the lines of context keep their own bytes.
func (p *patcher) change(hunk Hunk, at int, loose bool) Match {
	p.previous, p.next = at, at+len(hunk.side('-'))
	match, changedBefore := Match{Line: at + 1, Loose: loose}, len(p.splices)
	var removed, added []string
	for _, line := range append(slices.Clip(hunk.Lines), " ") {
		switch {
		case line[0] == '-':
			removed = append(removed, line[1:]+"\n")
		case line[0] == '+':
			added = append(added, line[1:]+"\n")
		case len(removed)+len(added) == 0:
			at++
		default:
			if len(p.splices) == changedBefore {
				match.Line = at + 1
			}
			p.next = at + len(removed)
			actual := p.text[p.offsets[at]:p.offsets[p.next]]
			after := keepSharedEnds(actual, strings.Join(removed, ""), strings.Join(added, ""))
			p.splices = append(p.splices, splice{at: p.offsets[at], before: actual, after: after})
			at, removed, added = p.next+1, nil, nil
		}
	}
	return match
}
