// Package prompt writes what skep itself says to the model.
package prompt

import (
	"context"
	"embed"
	"fmt"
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

// askForJSON comes before a schema.
const askForJSON = "Your last message must be one JSON value, and nothing else, that fits this JSON Schema:\n"

// SwarmMode is added to a prompt that was sent in swarm mode.
func SwarmMode() string { return page("swarm-mode") }

// PlanMode is added to a prompt that was sent in plan mode.
func PlanMode() string { return page("plan-mode") }

var modeMeanings = map[skeptype.Mode]string{
	skeptype.ModePlan:   "you can only read, so plan any further changes, and do not try them",
	skeptype.ModeManual: "you may make changes, and the person is asked first",
	skeptype.ModeAuto:   "edits in the workspace, and commands in the sandbox, run unasked",
	skeptype.ModeYolo:   "everything runs unasked, with no sandbox",
}

// ModeChange tells the model that the permission mode is not what it was at the last step.
func ModeChange(from, to skeptype.Mode) string {
	return fmt.Sprintf("[The permission mode has changed from %s to %s: %s.]", from, to, modeMeanings[to])
}

// Checks ends the system prompt of an agent whose answer has a schema or a command to pass.
func Checks(schema, verify string) (section string) {
	if schema != "" {
		section += "\n\n# Your answer\n\n" + askForJSON + schema
	}
	if verify != "" {
		section += "\n\n# The check\n\nWhen you answer, this command is run in your working directory, with your " +
			"item as $SKEP_ITEM. You are done only if it passes:\n" + verify
	}
	return section
}

// GatherPart asks for notes on a share of the items of a task, in so many characters.
func GatherPart(task, share string, mostChars int) string {
	return fmt.Sprintf(page("gather-part"), mostChars, task, share)
}

// GatheredNotes is added to the prompt of a gathering agent that is given notes in place of so many items.
func GatheredNotes(items int) string { return fmt.Sprintf(page("gathered-notes"), items) }

// Missing is added to the prompt of a gathering agent, with what it has not been given.
func Missing(lacks string) string { return fmt.Sprintf(page("missing"), lacks) }

// Today is the line that gives the date.
func Today(now time.Time) string { return "Today is " + now.Format("Monday, 2006-01-02") + "." }

// Surroundings is where and when an agent starts.
type Surroundings struct {
	Dir string
	Now time.Time
	// Instructions has the sections that the person and the project have written.
	Instructions []string
	// InWorktree is set for agents that each work in a copy of Dir.
	InWorktree bool
	// Branch is empty outside a git repository.
	Branch string
	// Changes has the lines of git's short status, if ChangesKnown is set.
	Changes      []string
	ChangesKnown bool
}

const maxChanges = 10

func (s Surroundings) describeGit() string {
	if s.Branch == "" {
		return ""
	}
	said := "Git branch: " + text.OneLine(s.Branch, 100) + "\n"
	switch {
	case !s.ChangesKnown:
		return said
	case len(s.Changes) == 0:
		return said + "Git status at the start: clean\n"
	}
	said += "Git status at the start:\n"
	for _, change := range s.Changes[:min(len(s.Changes), maxChanges)] {
		said += text.Clip(text.Printable(change), 80) + "\n"
	}
	if more := len(s.Changes) - maxChanges; more > 0 {
		said += fmt.Sprintf("… and %d more\n", more)
	}
	return said
}

// System is a conversation's system prompt. It is written once and then never changes, and what varies
// most comes last, so that providers can cache its start across steps, agents and days.
func System(ctx context.Context, agent skeptype.AgentType, role string, around Surroundings) string {
	parts := []string{page("lead"), page("conduct")}
	if role != "" { // A file defines this type.
		parts = []string{page("subagent"), page("conduct"), "# Your role\n\n" + role}
	} else if agent != skeptype.TypeLead {
		parts = []string{page("subagent"), page("conduct"), page(string(agent))}
	}
	place := around.Dir
	if around.InWorktree {
		place = "your own copy of the project, which your first message names"
	}
	parts = append(parts, around.Instructions...)
	parts = append(parts,
		fmt.Sprintf("# Environment\n\nWorking directory: %s\nPlatform: %s/%s\n\nOutline of the directory:\n%s\n%s%s",
			place, runtime.GOOS, runtime.GOARCH, outline(ctx, around.Dir), around.describeGit(), Today(around.Now)))
	return strings.Join(parts, "\n\n")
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
