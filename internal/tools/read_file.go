package tools

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"mime"
	"os"
	"path/filepath"
	"strings"

	"github.com/skep/skep/internal/extension/instructions"
	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/edit"
)

type readArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty" jsonschema:"The first line's number. -20 reads the last 20."`
	Limit  int    `json:"limit,omitempty" jsonschema:"Lines to read."`
	Column int    `json:"column,omitempty" jsonschema:"Characters to skip in the first line."`
}

var readFile = tool[readArgs]{
	definition: definition{name: "read_file", parameters: schemaOf[readArgs](nil)},
	traits: func(a readArgs) callTraits {
		isSlow := strings.HasPrefix(mime.TypeByExtension(filepath.Ext(a.Path)), "image/") // It may need shrinking.
		return callTraits{summary: a.Path, quick: !isSlow, readOnly: true}
	},
	needs: func(_ context.Context, in *Invocation, a readArgs) (need, error) {
		return permissionToRead(in.abs(a.Path)), cmp.Or(notNegative("limit", a.Limit), notNegative("column", a.Column))
	},
	run: runRead,
}

func permissionToRead(path string) need {
	return permissionTo(permission.ReadPath(path), sandbox.Resolve(path))
}

func runRead(ctx context.Context, in *Invocation, a readArgs) (Result, error) {
	path := in.abs(a.Path)
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return Result{}, in.explainPathError(ctx, path, err)
	case info.IsDir():
		return in.listFolder(path, a)
	case isImage(path):
		return in.readImage(path)
	}
	var content wire.Hash
	if !session.IsReadOnly(in.Type) {
		content = edit.Fingerprint(path) // This is first, so that a change meanwhile counts as unseen.
	}
	note := in.nearerInstructions(path)
	shown, err := readPage(path, a, in.pageRoom()-len(note), in.Caller.Redact)
	if err == nil && content != "" {
		in.noteRead(a.Path, content, shown)
	}
	return Result{Text: note + shown.text, IsPage: true}, err
}

// nearerInstructions points to those of a file's own folders, which the system prompt does not have.
func (in *Invocation) nearerInstructions(path string) string {
	var names []string
	for _, nearer := range instructions.Nearer(in.Dir, path) {
		names = append(names, text.OneLine(in.displayPath(nearer), 200))
	}
	if len(names) == 0 {
		return ""
	}
	return "[This folder has instructions of its own. Read them, unless you have: " + text.Some(names, 4) + "]\n"
}

// listFolder pages a folder's entries as if each were a line. Unlike a search, it shows what git ignores.
func (in *Invocation) listFolder(path string, a readArgs) (Result, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return Result{}, wire.Invalidf("%w", err)
	}
	if len(entries) == 0 {
		return Result{Text: "(The folder is empty.)"}, nil
	}
	first := a.firstLine(len(entries))
	if first > len(entries) {
		return Result{}, wire.Invalidf("the folder has only %d entries: use a smaller offset", len(entries))
	}
	guard := in.Guard()
	var shown strings.Builder
	for i, entry := range entries[first-1:] {
		line := describeEntry(path, entry) + "\n"
		if i == cmp.Or(a.Limit, defaultReadLines) || i > 0 && shown.Len()+len(line) > in.pageRoom() {
			fmt.Fprintf(&shown, "[The folder has %d entries: read on with offset %d.]", len(entries), first+i)
			break
		}
		if guard.MayShow(filepath.Join(path, entry.Name())) {
			shown.WriteString(line)
		}
	}
	return Result{Text: cmp.Or(shown.String(), "(The folder has nothing that you may read.)"), IsPage: true}, nil
}

func describeEntry(dir string, entry fs.DirEntry) string {
	name := entry.Name()
	if entry.IsDir() {
		name += "/"
	} else if entry.Type()&fs.ModeSymlink != 0 {
		target, _ := os.Readlink(filepath.Join(dir, name))
		name += " -> " + target
	}
	return strings.ReplaceAll(text.Printable(name), "\n", `\n`)
}
