package tools

import (
	"context"
	"fmt"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/edit"
)

type editArgs struct {
	Path string `json:"path" jsonschema:"Absolute, or relative to the working directory."`
	Old  string `json:"old_string" jsonschema:"The exact text to replace."`
	New  string `json:"new_string" jsonschema:"What to put in its place, taken literally."`

	All bool `json:"replace_all,omitempty" jsonschema:"Replace every match, where otherwise there must be only one."`
}

var editFile = tool[editArgs]{
	definition: definition{name: "edit_file", audience: writers, parameters: schemaOf[editArgs](nil)},
	traits:     func(a editArgs) callTraits { return callTraits{summary: a.Path, quick: true} },
	needs: func(_ context.Context, in *Invocation, a editArgs) (need, error) {
		return in.changeNeeds(a.Path, a.apply)
	},
	run: func(_ context.Context, in *Invocation, a editArgs) (Result, error) {
		return in.change(a.Path, in.noteEdit, a.apply)
	},
	conclude: func(_ context.Context, in *Invocation, a editArgs) (Result, error) {
		return in.concludeChange(a.Path, in.noteEdit)
	},
}

func (a editArgs) apply(old []byte, exists bool) (content []byte, result string, err error) {
	if !exists {
		return nil, "", wire.Invalidf("%s does not exist: glob finds files, and write_file makes one", a.Path)
	}
	content, count, err := edit.Replace(old, a.Old, a.New, a.All)
	return content, fmt.Sprintf("Made %s in %s.", text.Plural(count, "replacement"), a.Path), err
}
