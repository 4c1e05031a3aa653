package tools

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"

	"github.com/skep/skep/internal/disk"
	"github.com/skep/skep/internal/edit"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/text"
)

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

var writeFile = tool[writeArgs]{
	header: header{name: "write_file", audience: writers, parameters: object(fields{
		"path":    str("Absolute, or relative to the working directory."),
		"content": str("The file's whole content."),
	}, "path", "content")},
	traits: func(a writeArgs) traits { return traits{summary: a.Path, quick: true} },
	run: func(_ context.Context, in *Invocation, a writeArgs) (Result, error) {
		return in.change(a.Path, in.noteWrite, func(old []byte, _ bool) ([]byte, string, error) { return in.replace(old, a) })
	},
	conclude: func(_ context.Context, in *Invocation, a writeArgs) (Result, error) {
		return in.concludeChange(a.Path, in.noteWrite)
	},
}

// replace keeps a copy of a file that the model has never read.
func (in *Invocation) replace(old []byte, a writeArgs) (content []byte, result string, err error) {
	unread := false
	if len(old) > 0 {
		if unread, err = in.checkReplacing(a.Path, old); err != nil {
			return nil, "", err
		}
	}
	if content, err = edit.Rewrite(old, a.Content); err != nil {
		return nil, "", err
	}
	result = fmt.Sprintf("Wrote %d bytes to %s.", len(content), a.Path)
	if unread && !bytes.Equal(old, content) {
		kept := filepath.Join(in.Ledger.Home.Results(in.Agent), string(in.Key)+"-"+text.Tail(filepath.Base(a.Path), 50))
		result += fmt.Sprintf(" That replaced %s that you had not read, which are kept in %s", text.Count(len(old), "byte"), kept)
		err = disk.Write(kept, old)
	}
	return content, result, err
}

func (in *Invocation) edit() edit.Effect {
	return edit.Effect{Key: in.Key, Intent: in.store().Intent(in.Agent, in.Key)}
}

// change makes an edit, unless an earlier attempt did, and notes what the agent then knows of the file.
func (in *Invocation) change(path string, note func(store.Intent), change edit.Change) (Result, error) {
	intent, done, err := in.edit().Settle()
	if err == nil && !done {
		if err = in.permit(in.guard().Write(in.abs(path)), func() (string, error) { return edit.Preview(in.abs(path), in.shown(in.abs(path)), change) }); err == nil {
			intent, err = in.edit().Apply(in.abs(path), change)
		}
	}
	if err == nil {
		note(intent)
	}
	return Result{Text: intent.Result, Changed: in.shown(intent.Path)}, err
}

func (in *Invocation) concludeChange(path string, note func(store.Intent)) (Result, error) {
	intent, done, err := in.edit().Settle()
	if done {
		note(intent)
	} else if err == nil {
		in.edit().Abandon(in.abs(path))
		err = fmt.Errorf("%w, and the file was not changed", errInterrupted)
	}
	return Result{Text: intent.Result, Changed: in.shown(intent.Path)}, err
}
