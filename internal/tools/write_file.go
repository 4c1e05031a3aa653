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
	Path    string `json:"path" jsonschema:"Absolute, or relative to the working directory."`
	Content string `json:"content" jsonschema:"The file's whole content."`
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
	warning string // for the person, once apply has replaced a file that was never read
}

// apply keeps a copy even of a file that was read, since a compaction may have taken that out of the model's view.
func (r *replacement) apply(old []byte, _ bool) (content []byte, result string, err error) {
	in, a := r.in, r.writeArgs
	unread := false
	if len(old) > 0 {
		unread, err = in.checkReplacing(a.Path, old)
		if err != nil {
			return nil, "", err
		}
	}
	content, err = edit.Rewrite(old, a.Content)
	if err != nil {
		return nil, "", err
	}
	result = fmt.Sprintf("Wrote %d bytes to %s.", len(content), a.Path)
	if len(old) == 0 || bytes.Equal(old, content) {
		return content, result, nil
	}
	name := text.Head(string(in.Key), 12) + "-" + text.Tail(filepath.Base(a.Path), 50)
	kept := filepath.Join(in.Home.Results(in.Agent), name)
	if !unread {
		return content, result, disk.Write(kept, old)
	}
	if in.Home.IsScratch() {
		return nil, "", wire.Invalidf("you have not read %s, and no copy of it would outlive this run: read it first",
			a.Path)
	}
	// The model cannot reach the lasting copy, and the session's goes with "skep rm".
	lasting := filepath.Join(in.Home.Backups(), "replaced", name)
	r.warning = fmt.Sprintf("%s replaced %s without having read it. What it held is kept in %s", in.Agent,
		in.displayPath(in.abs(a.Path)), lasting)
	result += fmt.Sprintf(" That replaced %s that you had not read, which are kept in %s",
		text.Plural(len(old), "byte"), kept)
	return content, result, errors.Join(disk.Write(kept, old), disk.Write(lasting, old))
}
