package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/edit"
	"github.com/skep/skep/internal/workspace/snapshot"
)

type patchArgs struct {
	Input string `json:"input"`
	Cwd   string `json:"cwd,omitempty" jsonschema:"-"`
}

const maxPatchFiles = 200

// trainedOnPatches matches the models that are offered apply_patch. Any other may call it all the same.
var trainedOnPatches = regexp.MustCompile(`(?i)codex|gpt-?(4\.1|[5-9]|oss)`)

var applyPatch = tool[patchArgs]{
	definition: definition{
		name: "apply_patch", audience: writers, standsFor: "edit_file", onlyFor: trainedOnPatches,
		parameters: schemaOf[patchArgs](nil),
	},
	traits: func(a patchArgs) callTraits {
		sections, _ := edit.ParsePatch(a.Input)
		var paths []string
		for _, section := range sections {
			paths = append(paths, section.Path)
		}
		return callTraits{summary: strings.Join(paths, ", "), quick: len(paths) == 1}
	},
	needs: func(ctx context.Context, in *Invocation, a patchArgs) (need, error) {
		if _, done, err := in.batch().FindEarlier(); done || err != nil {
			return need{}, err
		}
		p, err := newPatch(in, a)
		diff := func() (string, error) { return edit.PreviewPlan(p.plan(ctx), in.realName) }
		return need{action: permission.WritePaths(p.paths()), detail: diff, footprint: snapshot.Footprint{Paths: p.paths()}}, err
	},
	run: func(ctx context.Context, in *Invocation, a patchArgs) (Result, error) {
		p, _ := newPatch(in, a)
		record, done, err := in.batch().FindEarlier()
		if err == nil && !done {
			record, err = in.batch().Apply(p.paths(), p.plan(ctx))
		}
		if err != nil {
			return Result{}, err
		}
		return p.result(record), nil
	},
	conclude: func(_ context.Context, in *Invocation, a patchArgs) (Result, error) {
		p, _ := newPatch(in, a)
		record, done, err := in.batch().Conclude(p.paths())
		if done || err != nil {
			return p.result(record), err
		}
		return Result{}, fmt.Errorf("%w, and no file was changed", errInterrupted)
	},
}

func (in *Invocation) batch() edit.Batch { return edit.BatchOf(in.Home, in.Agent, in.Key) }

// patch is one call of apply_patch.
type patch struct {
	in       *Invocation
	sections []edit.Section // with absolute paths
	warnings []string       // for the person
}

func newPatch(in *Invocation, a patchArgs) (*patch, error) {
	sections, err := edit.ParsePatch(a.Input)
	if len(sections) > maxPatchFiles {
		err = wire.Invalidf("a patch may change %d files: make several", maxPatchFiles)
	}
	abs := func(path string) string {
		if filepath.IsAbs(path) || strings.HasPrefix(path, "~/") {
			return in.abs(path)
		}
		return filepath.Join(in.abs(a.Cwd), path)
	}
	for i, section := range sections {
		sections[i].Path = abs(section.Path)
		if section.MoveTo != "" && abs(section.MoveTo) != sections[i].Path {
			sections[i].MoveTo = abs(section.MoveTo)
		} else {
			sections[i].MoveTo = ""
		}
		if (section.Operation != edit.Update || sections[i].MoveTo != "") && !in.Tools.Has("write_file") {
			err = wire.Invalidf("you may only edit files, so a patch may not add, move or delete %s", section.Path)
		}
	}
	return &patch{in: in, sections: withoutRewrites(sections)}, err
}

// withoutRewrites drops the deletion of a file that is next added again. That is a write of the whole file, and must
// keep and refuse all that such a write does.
func withoutRewrites(sections []edit.Section) (kept []edit.Section) {
	for i, section := range sections {
		later := sections[i+1:]
		next := slices.IndexFunc(later, func(s edit.Section) bool { return s.Path == section.Path || s.MoveTo == section.Path })
		if section.Operation != edit.Delete || next < 0 || later[next].Operation != edit.Add {
			kept = append(kept, section)
		}
	}
	return kept
}

func (p *patch) paths() (paths []string) {
	for _, section := range p.sections {
		paths = append(paths, section.Path, cmp.Or(section.MoveTo, section.Path))
	}
	return slices.Compact(paths)
}

func (p *patch) plan(ctx context.Context) edit.Plan {
	return func(draft *edit.Draft) (string, error) {
		p.warnings = nil
		var results []string
		for _, section := range p.sections {
			result, err := p.apply(draft, section)
			if errors.Is(err, fs.ErrNotExist) {
				return "", fmt.Errorf("no file was changed: %w", p.in.explainPathError(ctx, section.Path, err))
			} else if err != nil {
				return "", fmt.Errorf("no file was changed: %s: %w", p.in.displayPath(section.Path), err)
			}
			results = append(results, result)
		}
		return strings.Join(results, "\n"), nil
	}
}

func (p *patch) apply(draft *edit.Draft, section edit.Section) (result string, err error) {
	name := p.in.displayPath(section.Path)
	whole := &replacement{in: p.in, writeArgs: writeArgs{Path: name, Content: section.Content}}
	switch section.Operation {
	case edit.Add:
		result, err = draft.Change(section.Path, whole.apply)
	case edit.Delete:
		result, err = deleteFile(draft, whole)
	default:
		result, err = p.update(draft, section)
	}
	if whole.warning != "" {
		p.warnings = append(p.warnings, whole.warning)
	}
	return result, err
}

func deleteFile(draft *edit.Draft, file *replacement) (string, error) {
	old, err := draft.Delete(file.in.abs(file.Path))
	if err != nil || len(old) == 0 {
		return "Deleted " + file.Path + ".", err
	}
	held, err := file.keep(old, !file.in.hasSeenWhole(file.Path, old), "deleted")
	return "Deleted " + file.Path + ". It had " + held, err
}

func (p *patch) update(draft *edit.Draft, section edit.Section) (string, error) {
	name := p.in.displayPath(section.Path)
	result, err := draft.Change(section.Path, func(old []byte, exists bool) ([]byte, string, error) {
		if !exists {
			return nil, "", fs.ErrNotExist
		} else if len(section.Hunks) == 0 {
			return old, "", nil
		}
		content, matches, err := edit.Patch(old, section.Hunks)
		return content, fmt.Sprintf("Made %s in %s%s ", text.Plural(len(matches), "change"), name,
			describeMatches(matches)), err
	})
	if err != nil || section.MoveTo == "" {
		return strings.TrimSpace(result), err
	}
	result += fmt.Sprintf("Moved %s to %s.", name, p.in.displayPath(section.MoveTo))
	moved, err := draft.Move(section.Path, section.MoveTo)
	if err == nil { // A patch that stops half way may have put another file in the old place, and none in the new.
		_, err = (&replacement{in: p.in, writeArgs: writeArgs{Path: name}}).keep(moved, false, "moved")
	}
	return result, err
}

// result also notes what the agent now knows of each file.
func (p *patch) result(record edit.BatchRecord) Result {
	result := Result{Text: record.Result}
	var skipped []string
	for _, step := range record.Steps {
		isAdded := func(s edit.Section) bool { return s.Operation == edit.Add && s.Path == step.Path }
		switch {
		case slices.Contains(record.Skipped, step.Path):
			skipped = append(skipped, p.in.displayPath(step.Path))
			continue
		case slices.ContainsFunc(p.sections, isAdded):
			p.in.noteWrite(step.Intent)
		default:
			p.in.noteEdit(step.Intent)
		}
		result.Changed = append(result.Changed, p.in.displayPath(step.Path))
	}
	if len(skipped) > 0 {
		result.IsError = true
		result.Text = failure(fmt.Sprintf("%s, so these files were left as they were: %s. The patch changed only: %s.",
			record.Cause, strings.Join(skipped, ", "), cmp.Or(strings.Join(result.Changed, ", "), "none"))).Text
		if kept := p.in.Home.Results(p.in.Agent); disk.Exists(kept) {
			result.Text += " What it moved, replaced or deleted is kept in " + kept + "."
		}
	}
	result.Warning = strings.Join(p.warnings, "; ")
	return result
}
