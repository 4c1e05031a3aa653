// Package undos puts an undo or a redo into words, in the same way for every front end.
package undos

import (
	"fmt"
	"strconv"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

// Prompts has a line for each prompt.
func Prompts(undo skeptype.Undo) (lines []string) {
	for _, prompt := range undo.Prompts {
		lines = append(lines, "> "+text.OneLine(prompt, 70))
	}
	return lines
}

// Files has a line for each file that is changed.
func Files(undo skeptype.Undo) (lines []string) {
	for _, file := range undo.Files {
		lines = append(lines, fmt.Sprintf("%-8s  %s", file.Action, name(file)))
	}
	return lines
}

// Caveats has a line for each thing that is not taken back.
func Caveats(undo skeptype.Undo) (lines []string) {
	for _, file := range undo.Skipped {
		lines = append(lines, fmt.Sprintf("%-8s  %s: %s", "skip", name(file), file.Reason))
	}
	for _, lasting := range undo.NotUndone {
		lines = append(lines, "Not undone: "+lasting+".")
	}
	for _, warning := range undo.Warnings {
		lines = append(lines, "Warning: "+warning+".")
	}
	return lines
}

// name quotes a path that would not show as it is.
func name(file skeptype.UndoFile) string {
	if quoted := strconv.Quote(file.Path); quoted != `"`+file.Path+`"` {
		return quoted
	}
	return file.Path
}

// Count says how much is changed, as in "1 prompt and 3 files (2 skipped)".
func Count(undo skeptype.Undo) string {
	count := text.Plural(len(undo.Files), "file")
	if undo.Messages {
		count = text.Plural(len(undo.Prompts), "prompt") + " and " + count
	}
	if len(undo.Skipped) > 0 {
		count += fmt.Sprintf(" (%d skipped)", len(undo.Skipped))
	}
	return count
}
