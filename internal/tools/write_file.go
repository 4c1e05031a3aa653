package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/skep/skep/internal/store"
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
	definition: definition{name: "write_file", audience: writers, parameters: object(fields{
		"path":    str("Absolute, or relative to the working directory."),
		"content": str("The file's whole content."),
	}, "path", "content")},
	traits: func(a writeArgs) callTraits { return callTraits{summary: a.Path, quick: true} },
	run: func(_ context.Context, in *Invocation, a writeArgs) (Result, error) {
		warning := ""
		replace := func(old []byte, _ bool) ([]byte, string, error) { return in.replace(old, a, &warning) }
		result, err := in.change(a.Path, in.noteWrite, replace)
		result.Warning = warning
		return result, err
	},
	conclude: func(_ context.Context, in *Invocation, a writeArgs) (Result, error) {
		return in.concludeChange(a.Path, in.noteWrite)
	},
}

// replace keeps a copy even of a file that was read, since a compaction may have taken that out of the model's view.
func (in *Invocation) replace(old []byte, a writeArgs, warning *string) (content []byte, result string, err error) {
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
	kept := filepath.Join(in.Ledger.Home.Results(in.Agent), name)
	if !unread {
		return content, result, disk.Write(kept, old)
	}
	if in.Ledger.Home.IsScratch() {
		return nil, "", wire.Invalidf("you have not read %s, and no copy of it would outlive this run: read it first", a.Path)
	}
	// The model cannot reach the lasting copy, and the session's goes with "skep rm".
	lasting := filepath.Join(in.Ledger.Home.Backups(), "replaced", name)
	*warning = fmt.Sprintf("%s replaced %s without having read it. What it held is kept in %s", in.Agent, in.displayPath(in.abs(a.Path)), lasting)
	result += fmt.Sprintf(" That replaced %s that you had not read, which are kept in %s", text.Plural(len(old), "byte"), kept)
	return content, result, errors.Join(disk.Write(kept, old), disk.Write(lasting, old))
}

func (in *Invocation) edit() edit.Effect {
	return edit.Effect{Key: in.Key, Intent: in.store().Intent(in.Agent, in.Key)}
}

// change makes an edit, unless an earlier attempt did, and notes what the agent then knows of the file.
func (in *Invocation) change(path string, note func(store.Intent), change edit.Change) (Result, error) {
	intent, done, err := in.edit().FindEarlier()
	if err == nil && !done {
		err = in.permit(in.guard().Write(in.abs(path)), func() (string, error) { return edit.Preview(in.abs(path), in.displayPath(in.abs(path)), change) })
		if err == nil {
			intent, err = in.edit().Apply(in.abs(path), change)
		}
	}
	if err == nil {
		note(intent)
	}
	return Result{Text: intent.Result, Changed: in.displayPath(intent.Path)}, err
}

func (in *Invocation) concludeChange(path string, note func(store.Intent)) (Result, error) {
	intent, done, err := in.edit().FindEarlier()
	if done {
		note(intent)
	} else if err == nil {
		in.edit().Abandon(in.abs(path))
		err = fmt.Errorf("%w, and the file was not changed", errInterrupted)
	}
	return Result{Text: intent.Result, Changed: in.displayPath(intent.Path)}, err
}
