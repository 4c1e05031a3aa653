package tools

import (
	"bytes"
	"io"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/edit"
)

// A whole-file write replaces what the model has not seen, so skep keeps track of what it has.

// fileSeen is what an agent has seen of a file.
type fileSeen struct {
	Content wire.Hash `json:"content"`
	Lines   int       `json:"lines"` // from the start, with no gap
	Whole   bool      `json:"whole"`
}

func (in *Invocation) seenFile(path string) store.BestEffort[fileSeen] {
	name := "sight-" + string(wire.HashOf(sandbox.Resolve(in.abs(path))))
	return store.BestEffortAt[fileSeen](store.Work(in.Home, in.Agent).At(name))
}

// noteRead adds a page to what the agent has seen of a file that had some content.
func (in *Invocation) noteRead(a readArgs, content wire.Hash, shown page) {
	seen, _ := in.seenFile(a.Path).Read()
	if seen.Content != content {
		seen = fileSeen{Content: content}
	}
	if a.Offset <= seen.Lines {
		seen.Lines = max(seen.Lines, shown.through)
		seen.Whole = seen.Whole || shown.last
	}
	in.seenFile(a.Path).Write(seen)
}

// noteEdit keeps what the agent has seen current, if nobody else had changed the file.
func (in *Invocation) noteEdit(intent edit.Intent) {
	if seen, _ := in.seenFile(intent.Path).Read(); seen.Content == intent.Before && intent.Before != "" {
		seen.Content = intent.After
		in.seenFile(intent.Path).Write(seen)
	}
}

func (in *Invocation) noteWrite(intent edit.Intent) {
	if intent.After != "" {
		in.seenFile(intent.Path).Write(fileSeen{Content: intent.After, Whole: true})
	}
}

// checkReplacing refuses to replace content that the model believes it knows, and does not. It reports whether the
// model has never read the file.
func (in *Invocation) checkReplacing(path string, old []byte) (unread bool, err error) {
	decoded, _ := io.ReadAll(text.Reader(bytes.NewReader(old)))
	seen, read := in.seenFile(path).Read()
	switch {
	case in.Caller.Redact(string(decoded)) != string(decoded):
		return false, wire.Invalidf("%s holds a secret that is shown to you as [redacted], "+
			"and replacing the file would destroy it: use edit_file on the other lines", path)
	case !read:
		return true, nil
	case seen.Content != wire.HashOf(old):
		return false, wire.Invalidf("%s has changed since you read it, by a command or by someone else, "+
			"and replacing it would undo that: read it again, or use edit_file", path)
	case !seen.Whole:
		return false, wire.Invalidf("you have read only a part of %s, and replacing it would lose the rest: "+
			"read on with offset %d, or use edit_file", path, seen.Lines)
	}
	return false, nil
}
