package undo

import (
	"strings"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/skeptype"
)

// report describes an entry for people and programs.
func (e *entry) report(repository snapshot.Repository) skeptype.Undo {
	report := e.Report
	report.Files, report.Skipped = []skeptype.UndoFile{}, []skeptype.UndoFile{}
	for _, swap := range e.Swaps {
		file := skeptype.UndoFile{Path: repository.Name(swap.Path), Action: skeptype.FileRestore, Reason: swap.Skipped}
		if !swap.To.Exists() {
			file.Action = skeptype.FileDelete
		} else if !swap.From.Exists() {
			file.Action = skeptype.FileRecreate
		}
		if file.Reason == "" {
			report.Files = append(report.Files, file)
		} else {
			report.Skipped = append(report.Skipped, file)
		}
	}
	report.Incomplete = report.Incomplete || len(report.Skipped) > 0
	return report
}

const mostNamed = 20

// note tells the model where the files and its conversation no longer agree. It is empty if they do.
func (e *entry) note(repository snapshot.Repository) string {
	report := e.report(repository)
	moved, skipped := pathsOf(report.Files), pathsOf(report.Skipped)
	for _, path := range e.Kept {
		skipped = append(skipped, repository.Name(path))
	}
	var parts []string
	add := func(sentence string, names []string) {
		if len(names) > 0 {
			parts = append(parts, sentence+text.Some(names, mostNamed)+".")
		}
	}
	switch isRedo := e.Redoes != ""; {
	case isRedo && report.Messages:
		add("This work was undone and then brought back, but these files were left as they were: ", skipped)
	case isRedo:
		add("Changes that had been undone were brought back in these files: ", moved)
	case report.Messages:
		add("Later work was taken out of this conversation, but its changes may still be in these files: ", skipped)
		add("Work that was taken out of this conversation had effects that remain: ", report.NotUndone)
		if len(report.Warnings) > 0 {
			parts = append(parts, "Later work was taken out of this conversation, and some files may still have its changes.")
		}
	default:
		add("The latest changes to these files were undone: ", moved)
	}
	return strings.Join(parts, "\n")
}

func pathsOf(files []skeptype.UndoFile) (paths []string) {
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	return paths
}
