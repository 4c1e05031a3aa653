// Package prompt writes what skep itself says to the model.
package prompt

import (
	"context"
	"embed"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/sys/walk"
	"github.com/skep/skep/skeptype"
)

//go:embed *.md
var pages embed.FS

func page(name string) string {
	content, _ := pages.ReadFile(name + ".md")
	return strings.TrimSpace(string(content))
}

// SwarmMode is added to a prompt that was sent in swarm mode.
func SwarmMode() string { return page("swarm-mode") }

// PlanMode is added to a prompt that was sent in plan mode.
func PlanMode() string { return page("plan-mode") }

// Checks ends the system prompt of an agent whose answer has a schema or a command to pass.
func Checks(schema, verify string) (section string) {
	if schema != "" {
		section += "\n\n# Your answer\n\nYour last message must be one JSON value, and nothing else, that fits this " +
			"JSON Schema:\n" + schema
	}
	if verify != "" {
		section += "\n\n# The check\n\nWhen you answer, this command is run in your working directory, with your " +
			"item as $SKEP_ITEM. You are done only if it passes:\n" + verify
	}
	return section
}

// Fire is added to the prompt of a cron.
func Fire(now time.Time) string { return fmt.Sprintf(page("fire"), now.Format("15:04 MST")) }

// Today is the line that gives the date.
func Today(now time.Time) string { return "Today is " + now.Format("Monday, 2006-01-02") + "." }

// System is a conversation's system prompt. It is written once and then never changes, and what varies
// most comes last, so that providers can cache its start across steps, agents and days.
func System(ctx context.Context, agent skeptype.AgentType, role, dir string, now time.Time) string {
	parts := []string{page("lead"), page("conduct")}
	if role != "" { // A file defines this type.
		parts = []string{page("subagent"), page("conduct"), "# Your role\n\n" + role}
	} else if agent != skeptype.TypeLead {
		parts = []string{page("subagent"), page("conduct"), page(string(agent))}
	}
	parts = append(parts, instructions(dir)...)
	parts = append(parts,
		fmt.Sprintf("# Environment\n\nWorking directory: %s\nPlatform: %s/%s\n\nOutline of the directory:\n%s\n%s",
			dir, runtime.GOOS, runtime.GOARCH, outline(ctx, dir), Today(now)))
	return strings.Join(parts, "\n\n")
}

const maxInstructionChars = 32_000

// instructions has each AGENTS.md from the repository's root down to dir.
func instructions(dir string) (sections []string) {
	lineage := walk.FoldersFromRoot(dir)
	for _, folder := range lineage {
		path := filepath.Join(folder, "AGENTS.md")
		content := readWithin(lineage[0], path)
		if kept := text.Head(content, maxInstructionChars); kept != content {
			content = kept + "\n[The file goes on. Read the rest with read_file.]"
		}
		if content != "" {
			sections = append(sections, fmt.Sprintf("# The project's instructions, from %s\n\n%s", path, content))
		}
	}
	return sections
}

// readWithin follows no link out of root: a repository must not be able to send the model a private file.
func readWithin(root, path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	relative, _ := filepath.Rel(root, path)
	file, err := os.OpenInRoot(root, relative)
	if err != nil {
		return ""
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(text.Reader(file), 5*maxInstructionChars))
	return strings.TrimSpace(strings.ReplaceAll(string(content), "\r\n", "\n"))
}

const (
	maxOutlineTop   = 40
	maxOutlineInner = 12
)

// outline has a line for each top-level entry, with a folder's first entries beside it.
func outline(ctx context.Context, dir string) string {
	var lines []string
	inner := 0
	for entry := range walk.Tree(ctx, dir, 2) {
		name := text.OneLine(entry.Name(), 60)
		if entry.IsDir() {
			name += "/"
		}
		if entry.Path == entry.Name() {
			if len(lines) == maxOutlineTop {
				return strings.Join(lines, "\n") + "\n…\n"
			}
			lines, inner = append(lines, name), 0
		} else {
			inner++
			if inner <= maxOutlineInner {
				lines[len(lines)-1] += " " + name
			} else if inner == maxOutlineInner+1 {
				lines[len(lines)-1] += " …"
			}
		}
	}
	if len(lines) == 0 {
		return "(empty)\n"
	}
	return strings.Join(lines, "\n") + "\n"
}

// Moved is a stored system prompt, for a session that has followed its project from other directories to dir.
func Moved(system string, former []string, dir string) string {
	if len(former) == 0 {
		return system
	}
	return fmt.Sprintf("%s\n\nThe project has been moved to %s. Read any path under %s as under that.", system, dir,
		strings.Join(former, " or "))
}
