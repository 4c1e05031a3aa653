package tools

import (
	"maps"
	"slices"

	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/edit"
)

// A whole-file write replaces what the model has not seen, so skep keeps track of what it has.

// fileSeen is what an agent has seen of a file.
type fileSeen struct {
	Content wire.Hash `json:"content"`
	Lines   int       `json:"lines"` // from the start, with no gap
	Whole   bool      `json:"whole"` // Those lines are all that the file has.
	// Clipped has those of the lines whose end it has not seen, with the column that it has read to.
	Clipped map[int]int `json:"clipped,omitempty"`
}

func (in *Invocation) seenFile(path string) store.BestEffort[fileSeen] {
	return store.BestEffortAt[fileSeen](session.Sight(in.Home, in.Agent, in.abs(path)))
}

// noteRead adds a page to what the agent has seen of a file that had some content.
func (in *Invocation) noteRead(path string, content wire.Hash, shown page) {
	seen, _ := in.seenFile(path).Read()
	if seen.Content != content {
		seen = fileSeen{Content: content}
	}
	if shown.first <= seen.Lines+1 {
		seen.add(shown)
	}
	in.seenFile(path).Write(seen)
}

func (s *fileSeen) add(shown page) {
	if s.Clipped == nil {
		s.Clipped = map[int]int{}
	}
	for number := shown.first; number <= shown.through; number++ {
		readTo, isOpen := s.Clipped[number]
		switch cutAt, isCut := shown.clipped[number]; {
		case number <= s.Lines && !isOpen:
		case number == shown.first && shown.column > readTo: // That leaves a gap in the line.
			s.Clipped[number] = readTo
		case isCut:
			s.Clipped[number] = max(readTo, cutAt)
		default:
			delete(s.Clipped, number)
		}
	}
	s.Lines, s.Whole = max(s.Lines, shown.through), s.Whole || shown.last
}

// noteEdit keeps what the agent has seen current, if nobody else had changed the file.
func (in *Invocation) noteEdit(intent edit.Intent) {
	if seen, _ := in.seenFile(intent.Path).Read(); seen.Content == intent.Before && intent.Before != "" {
		if len(seen.Clipped) > 0 {
			seen = fileSeen{} // Those lines may have moved.
		}
		seen.Content = intent.After
		in.seenFile(intent.Path).Write(seen)
	}
}

func (in *Invocation) noteWrite(intent edit.Intent) {
	if intent.After != "" {
		in.seenFile(intent.Path).Write(fileSeen{Content: intent.After, Whole: true})
	}
}

func (in *Invocation) hasSeenWhole(path string, content []byte) bool {
	unread, err := in.checkReplacing(path, content)
	return !unread && err == nil
}

// checkReplacing refuses to replace content that the model believes it knows, and does not. It reports whether the
// model has never read the file.
func (in *Invocation) checkReplacing(path string, old []byte) (unread bool, err error) {
	const partOnly = "you have read only a part of %s, and replacing it would lose the rest: read on with offset %d"
	decoded := edit.AsText(old)
	seen, read := in.seenFile(path).Read()
	switch {
	case in.Caller.Redact(decoded) != decoded:
		return false, wire.Invalidf("%s holds a secret that is shown to you as [redacted], "+
			"and replacing the file would destroy it: use edit_file on the other lines", path)
	case !read:
		return true, nil
	case seen.Content != wire.HashOf(old):
		return false, wire.Invalidf("%s has changed since you read it, by a command or by someone else, "+
			"and replacing it would undo that: read it again, or use edit_file", path)
	case len(seen.Clipped) > 0:
		line := slices.Min(slices.Collect(maps.Keys(seen.Clipped)))
		return false, wire.Invalidf(partOnly+" and column %d, or use edit_file", path, line, seen.Clipped[line])
	case !seen.Whole:
		return false, wire.Invalidf(partOnly+", or use edit_file", path, seen.Lines+1)
	}
	return false, nil
}
