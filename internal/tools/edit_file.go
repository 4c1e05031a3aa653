package tools

import (
	"context"
	"fmt"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/edit"
)

type editArgs struct {
	Path       string `json:"path"`
	Old        string `json:"old_string"`
	New        string `json:"new_string"`
	ReplaceAll bool   `json:"replace_all"`
}

var editFile = tool[editArgs]{
	definition: definition{name: "edit_file", audience: writers, parameters: object(fields{
		"path":        str("Absolute, or relative to the working directory."),
		"old_string":  str("The exact text to replace."),
		"new_string":  str("What to put in its place, taken literally."),
		"replace_all": boolean("Replace every match, where otherwise there must be only one."),
	}, "path", "old_string", "new_string")},
	traits: func(a editArgs) callTraits { return callTraits{summary: a.Path, quick: true} },
	run: func(_ context.Context, in *Invocation, a editArgs) (Result, error) {
		return in.change(a.Path, in.noteEdit, func(old []byte, exists bool) ([]byte, string, error) {
			if !exists {
				return nil, "", wire.Invalidf("%s does not exist: glob finds files, and write_file makes one", a.Path)
			}
			edited, count, err := edit.Replace(old, a.Old, a.New, a.ReplaceAll)
			return edited, fmt.Sprintf("Made %s in %s.", text.Plural(count, "replacement"), a.Path), err
		})
	},
	conclude: func(_ context.Context, in *Invocation, a editArgs) (Result, error) {
		return in.concludeChange(a.Path, in.noteEdit)
	},
}
