package edit

import (
	"regexp"
	"strings"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// PatchStart is the first line of a patch in the form of Codex's apply_patch.
const PatchStart = "*** Begin Patch"

const (
	patchEnd   = "*** End Patch"
	endOfFile  = "*** End of File"
	movePrefix = "*** Move to: "
)

// Operation is what a patch does to a file.
type Operation string

// These are the operations, as a patch spells them.
const (
	Add    Operation = "Add"
	Update Operation = "Update"
	Delete Operation = "Delete"
)

// Section is the part of a patch that is about one file.
type Section struct {
	Operation Operation
	Path      string
	Content   string // of a file that is added
	MoveTo    string
	Hunks     []Hunk

	added []string // the lines of Content, as the patch has them
}

// Hunk is one change to a file.
type Hunk struct {
	// Anchors are lines that come before it, such as the heading of its function.
	Anchors []string
	// Lines each start with a space, a - or a +.
	Lines []string
	AtEnd bool
}

var (
	sectionHeading = regexp.MustCompile(`^\*\*\* (Add|Update|Delete) File: *(\S.*?)\s*$`)
	// Models that also know unified diffs put line numbers after the @@, which are often wrong.
	hunkHeading = regexp.MustCompile(`^@@(?: -\d+(?:,\d+)? \+\d+(?:,\d+)? @@)?\s*(.*?)\s*(?:@@)?\s*$`)
)

const patchForm = `A patch is "` + PatchStart + `"; then for each file "*** Add File: PATH" and lines that start ` +
	`with +, "*** Delete File: PATH", or "*** Update File: PATH" and hunks, each "@@" and lines that start with a ` +
	`space, - or +; and then "` + patchEnd + `"`

// ParsePatch reads a patch.
func ParsePatch(patch string) (sections []Section, err error) {
	body, begins := strings.CutPrefix(strings.TrimSpace(withLF(patch)), PatchStart)
	body, ends := strings.CutSuffix(body, "\n"+patchEnd)
	if !begins || !ends {
		return nil, wire.Invalidf("the patch lacks its first or its last line. %s", patchForm)
	}
	for i, line := range strings.Split(body, "\n")[1:] {
		if heading := sectionHeading.FindStringSubmatch(line); heading != nil {
			sections = append(sections, Section{Operation: Operation(heading[1]), Path: heading[2]})
		} else if taken := len(sections) > 0 && sections[len(sections)-1].take(line); !taken && line != "" {
			return nil, wire.Invalidf("line %d of the patch, %q, is out of place. %s", i+2, text.Clip(line, 80), patchForm)
		}
	}
	for i := range sections {
		if err := sections[i].finish(); err != nil {
			return nil, err
		}
	}
	if len(sections) == 0 {
		return nil, wire.Invalidf("the patch names no file. %s", patchForm)
	}
	return sections, nil
}

// take adds a line to the section, and reports whether it belongs there.
func (s *Section) take(line string) bool {
	switch {
	case s.Operation == Add && (line == "" || line[0] == '+'):
		s.added = append(s.added, line)
	case s.Operation != Update:
		return line == endOfFile
	case strings.HasPrefix(line, movePrefix) && s.MoveTo == "":
		s.MoveTo = strings.TrimSpace(strings.TrimPrefix(line, movePrefix))
	case strings.HasPrefix(line, "@@"):
		if len(s.Hunks) == 0 || len(s.lastHunk().Lines) > 0 {
			s.Hunks = append(s.Hunks, Hunk{})
		}
		if anchor := hunkHeading.FindStringSubmatch(line)[1]; anchor != "" {
			s.lastHunk().Anchors = append(s.lastHunk().Anchors, anchor)
		}
	case line == endOfFile:
		s.lastHunk().AtEnd = true
	case line == "" || strings.ContainsAny(line[:1], " -+"):
		s.lastHunk().Lines = append(s.lastHunk().Lines, line)
	default:
		return false
	}
	return true
}

// lastHunk starts one if need be, since the first may come without its @@.
func (s *Section) lastHunk() *Hunk {
	if len(s.Hunks) == 0 {
		s.Hunks = []Hunk{{}}
	}
	return &s.Hunks[len(s.Hunks)-1]
}

var addedMark = regexp.MustCompile(`(?m)^\+`)

// finish reads an empty line as one that has lost its mark, unless it only stands between two parts of the patch.
func (s *Section) finish() error {
	if added := strings.TrimRight(strings.Join(s.added, "\n"), "\n"); added != "" {
		s.Content = addedMark.ReplaceAllString(added, "") + "\n"
	}
	var hunks []Hunk
	for _, hunk := range s.Hunks {
		for len(hunk.Lines) > 0 && hunk.Lines[len(hunk.Lines)-1] == "" {
			hunk.Lines = hunk.Lines[:len(hunk.Lines)-1]
		}
		for i, line := range hunk.Lines {
			if line == "" {
				hunk.Lines[i] = " "
			}
		}
		if len(hunk.Lines) > 0 {
			hunks = append(hunks, hunk)
		}
	}
	s.Hunks = hunks
	if s.Operation == Update && len(hunks) == 0 && s.MoveTo == "" {
		return wire.Invalidf("the patch has no hunk for %s. %s", s.Path, patchForm)
	}
	return nil
}
