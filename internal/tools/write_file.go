package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/edit"
)

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

var writeFile = tool[writeArgs]{
	definition: definition{name: "write_file", audience: writers, parameters: schemaOf[writeArgs](nil)},
	traits:     func(a writeArgs) callTraits { return callTraits{summary: a.Path, quick: true} },
	needs: func(_ context.Context, in *Invocation, a writeArgs) (need, error) {
		return in.changeNeeds(a.Path, (&replacement{in: in, writeArgs: a}).apply)
	},
	run: func(_ context.Context, in *Invocation, a writeArgs) (Result, error) {
		r := &replacement{in: in, writeArgs: a}
		result, err := in.change(a.Path, in.noteWrite, r.apply)
		result.Warning = r.warning
		return result, err
	},
	conclude: func(_ context.Context, in *Invocation, a writeArgs) (Result, error) {
		return in.concludeChange(a.Path, in.noteWrite)
	},
}

// replacement is one write of a whole file.
type replacement struct {
	writeArgs
	in      *Invocation
	warning string // for the person, once a file that was never read has been replaced
}

func (r *replacement) apply(old []byte, _ bool) (content []byte, result string, err error) {
	unread := false
	if len(old) > 0 {
		unread, err = r.in.checkReplacing(r.Path, old)
		if err != nil {
			return nil, "", err
		}
	}
	content, err = edit.Rewrite(old, r.Content)
	if err != nil {
		return nil, "", err
	}
	result = fmt.Sprintf("Wrote %d bytes to %s.", len(content), r.Path)
	if len(old) == 0 || bytes.Equal(old, content) {
		return content, result, nil
	}
	replaced, err := r.keep(old, unread, "replaced")
	return content, result + " That replaced " + replaced, err
}

// keep copies what a file held, and says what that was. It does so even for a file that was read, since a compaction
// may have taken that out of the model's view.
func (r *replacement) keep(old []byte, unread bool, deed string) (what string, err error) {
	in, path := r.in, r.in.abs(r.Path)
	what = text.Plural(edit.CountLines([]byte(edit.AsText(old))), "line")
	// One call may replace several files that have the same name.
	name := text.Head(string(wire.HashOf(string(in.Key), path)), 12) + "-" + text.Tail(filepath.Base(path), 50)
	kept := filepath.Join(in.Home.Results(in.Agent), name)
	if !unread {
		return what + ".", disk.Write(kept, old)
	}
	if in.Home.IsScratch() {
		return "", wire.Invalidf("you have not read %s, and no copy of it would outlive this run: read it first", r.Path)
	}
	// The model cannot reach the lasting copy, and the session's goes with "skep rm".
	lasting := filepath.Join(in.Home.Backups(), "replaced", name)
	r.warning = fmt.Sprintf("%s %s %s without having read it. What it held is kept in %s", in.Agent, deed,
		in.displayPath(path), lasting)
	return what + " that you had not read, which are kept in " + kept,
		errors.Join(disk.Write(kept, old), disk.Write(lasting, old))
}
