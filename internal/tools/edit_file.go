package tools

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/edit"
)

type editArgs struct {
	Path  string    `json:"path"`
	Old   *string   `json:"old_string,omitempty"`
	New   *string   `json:"new_string,omitempty"`
	All   bool      `json:"replace_all,omitempty"`
	Edits []oneEdit `json:"edits,omitempty" jsonschema:"Several in place of one, made in turn: all or none."`
}

type oneEdit struct {
	Old string `json:"old_string"`
	New string `json:"new_string"`
	All bool   `json:"replace_all,omitempty"`
}

const maxEdits = 200

var editFile = tool[editArgs]{
	definition: definition{name: "edit_file", audience: writers, parameters: schemaOf[editArgs](nil)},
	traits:     func(a editArgs) callTraits { return callTraits{summary: a.Path, quick: true} },
	needs: func(ctx context.Context, in *Invocation, a editArgs) (need, error) {
		if _, err := a.replacements(); err != nil {
			return need{}, err
		}
		return in.changeNeeds(a.Path, a.transform(ctx, in))
	},
	run: func(ctx context.Context, in *Invocation, a editArgs) (Result, error) {
		return in.change(a.Path, in.noteEdit, a.transform(ctx, in))
	},
	conclude: func(_ context.Context, in *Invocation, a editArgs) (Result, error) {
		return in.concludeChange(a.Path, in.noteEdit)
	},
}

func (a editArgs) replacements() (all []edit.Replacement, _ error) {
	// Some models fill in every argument, those that they do not use with nothing.
	hasOne := a.Old != nil && *a.Old != "" || a.New != nil && *a.New != ""
	switch {
	case len(a.Edits) > maxEdits:
		return nil, wire.Invalidf("a call may have %d edits: make several calls", maxEdits)
	case len(a.Edits) > 0 && (hasOne || a.All):
		return nil, wire.Invalidf("give either old_string, new_string and replace_all, or edits that each have their own")
	case len(a.Edits) > 0:
		for _, one := range a.Edits {
			all = append(all, edit.Replacement(one))
		}
		return all, nil
	case a.Old == nil:
		return nil, wire.Invalidf(`the argument "old_string" is missing: give it and new_string, or else edits`)
	case a.New == nil:
		return nil, wire.Invalidf(`the argument "new_string" is missing: an empty one deletes the text`)
	}
	return []edit.Replacement{{Old: *a.Old, New: *a.New, All: a.All}}, nil
}

func (a editArgs) transform(ctx context.Context, in *Invocation) edit.Transform {
	return func(old []byte, exists bool) (content []byte, result string, err error) {
		replacements, _ := a.replacements()
		if !exists && replacements[0].Old == "" {
			return nil, "", wire.Invalidf("%s does not exist: write_file makes a file", a.Path)
		} else if !exists {
			return nil, "", in.explainPathError(ctx, in.abs(a.Path), fs.ErrNotExist)
		}
		content, matches, err := edit.Replace(old, replacements...)
		return content, fmt.Sprintf("Made %s in %s%s", text.Plural(len(matches), "replacement"), a.Path,
			describeMatches(matches)), err
	}
}

// describeMatches ends a sentence with where a file was changed, and says where the match was not exact.
func describeMatches(matches []edit.Match) string {
	said := ", at " + linesOf(matches) + "."
	loose := slices.DeleteFunc(slices.Clone(matches), func(match edit.Match) bool { return !match.Loose })
	if len(loose) > 0 {
		said += fmt.Sprintf(" At %s the file differed from your text in trailing space or look-alike characters, "+
			"and keeps its own where you changed nothing.", linesOf(loose))
	}
	return said
}

func linesOf(matches []edit.Match) string {
	const most = 20
	var numbers []string
	for _, match := range matches {
		numbers = append(numbers, strconv.Itoa(match.Line))
	}
	numbers = slices.Compact(numbers)
	switch {
	case len(numbers) == 1:
		return "line " + numbers[0]
	case len(numbers) > most:
		return "lines " + strings.Join(numbers[:most], ", ") + " and more"
	}
	return "lines " + strings.Join(numbers, ", ")
}
