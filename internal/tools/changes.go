package tools

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/skep/skep/internal/workspace/edit"
	"github.com/skep/skep/skeptype"
)

// FileChange is one part of what a call asks to be done to a file.
type FileChange struct {
	// Path is as the model wrote it.
	Path     string
	Old, New string
	// IsWhole says that New is to be all of the file. It is empty for a file that is deleted or moved away.
	IsWhole bool
	// IsEverywhere says that Old is replaced wherever it is found.
	IsEverywhere bool
}

// ChangesOf lists what a call of a file tool asks for. Any other call, and one that is not valid, has none.
func ChangesOf(call skeptype.ToolCall) (changes []FileChange) {
	arguments := RealArguments(call)
	switch call.Name {
	case writeFile.name:
		var a writeArgs
		if json.Unmarshal(arguments, &a) == nil {
			changes = append(changes, FileChange{Path: a.Path, New: a.Content, IsWhole: true})
		}
	case editFile.name:
		var a editArgs
		_ = json.Unmarshal(arguments, &a)
		replacements, _ := a.replacements()
		for _, each := range replacements {
			changes = append(changes, FileChange{Path: a.Path, Old: each.Old, New: each.New, IsEverywhere: each.All})
		}
	case applyPatch.name:
		var a patchArgs
		_ = json.Unmarshal(arguments, &a)
		sections, _ := edit.ParsePatch(a.Input)
		for _, section := range sections {
			changes = append(changes, changesOfSection(section, a.Cwd)...)
		}
	}
	return changes
}

func changesOfSection(section edit.Section, cwd string) (changes []FileChange) {
	locate := func(path string) string {
		if filepath.IsAbs(path) || strings.HasPrefix(path, "~/") {
			return path
		}
		return filepath.Join(cwd, path)
	}
	if section.Operation != edit.Update || section.MoveTo != "" {
		changes = append(changes, FileChange{Path: locate(section.Path), New: section.Content, IsWhole: true})
	}
	path := locate(cmp.Or(section.MoveTo, section.Path))
	if section.MoveTo != "" && len(section.Hunks) == 0 {
		changes = append(changes, FileChange{Path: path})
	}
	for _, hunk := range section.Hunks {
		var before, after strings.Builder
		for _, line := range hunk.Lines {
			if !strings.HasPrefix(line, "+") {
				before.WriteString(line[min(1, len(line)):] + "\n")
			}
			if !strings.HasPrefix(line, "-") {
				after.WriteString(line[min(1, len(line)):] + "\n")
			}
		}
		changes = append(changes, FileChange{Path: path, Old: before.String(), New: after.String()})
	}
	return changes
}
