package skill

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// Use is a skill as a model is given it.
type Use struct{ Name, Text string }

var (
	placeholder = regexp.MustCompile(`\$ARGUMENTS\[(\d+)\]|\$(\w+)|\$\{(?:(?:CLAUDE|KIMI)_SKILL|CLAUDE_PROJECT)_DIR\}`)
	argument    = regexp.MustCompile(`"([^"]*)"|'([^']*)'|(\S+)`)
	commandMark = regexp.MustCompile("(?m)(^|\\s)!`[^`\n]+`|^```!")
)

// With fills the skill's placeholders in. The arguments' own text is never expanded.
func (s Skill) With(arguments string) (Use, error) {
	if len(arguments)*strings.Count(s.body, "$") > config.MaxPromptBytes {
		return Use{}, wire.Invalidf("the arguments of /%s are too long: put the bulk in a file, and name the file", s.Name)
	}
	words, tookArguments := argument.FindAllStringSubmatch(arguments, -1), false
	body := placeholder.ReplaceAllStringFunc(s.body, func(written string) string {
		parts := placeholder.FindStringSubmatch(written)
		position, err := strconv.Atoi(parts[1] + parts[2])
		if named := slices.Index(s.named, parts[2]); named >= 0 {
			position, err = named, nil
		}
		switch {
		case strings.HasSuffix(written, "SKILL_DIR}"):
			return filepath.Dir(s.Path)
		case strings.HasSuffix(written, "PROJECT_DIR}"):
			return s.project
		case written == "$ARGUMENTS":
			tookArguments = true
			return arguments
		case err != nil || position >= len(words): // It may be a price, or a part of a script.
			return written
		}
		tookArguments = true
		return strings.Join(words[position][1:], "")
	})
	if arguments != "" && !tookArguments {
		body += "\n\nARGUMENTS: " + arguments
	}
	return Use{Name: s.Name, Text: s.heading() + "\n\n" + body}, nil
}

func (s Skill) heading() string {
	heading := fmt.Sprintf("[Follow the skill %s, from %s.", s.Name, s.Path)
	if s.Folder != "" {
		heading += " Its own files are in that folder."
	}
	// The model's own call has the permissions, the hooks and the sandbox that any command must have.
	if commandMark.MatchString(s.body) {
		heading += " A command with a ! before it stands for its output, so run it first."
	}
	return heading + "]"
}

// Claude Code writes /name, Kimi Code /skill:name, and Codex $name.
var invocation = regexp.MustCompile(`^\s*(/skill:|/|\$)([\pL\pN_][\pL\pN_:.-]*)(?:\s+|$)`)

// Invoked finds the skill that a prompt begins by naming. The Use is zero for any other prompt, and there is a warning
// if that only looks like one. load is called only if the prompt may name one.
func Invoked(prompt string, byModel bool, load func() Catalog) (_ Use, warning string, _ error) {
	parts := invocation.FindStringSubmatch(prompt)
	if parts == nil {
		return Use{}, "", nil
	}
	catalog, name := load(), parts[2]
	found, exists := catalog.Find(name)
	switch {
	case exists && (byModel && found.ForModel || !byModel && found.ForPerson):
		use, err := found.With(strings.TrimSpace(prompt[len(parts[0]):]))
		return use, "", err
	case exists && byModel:
		return Use{}, "", wire.Invalidf("only a person may use the skill %s", found.Name)
	case exists:
		return Use{}, "", wire.Invalidf("the skill %s has user-invocable: false, so only the model loads it", found.Name)
	case parts[1] == "$" || disk.Exists("/"+name):
		return Use{}, "", nil
	}
	warning = fmt.Sprintf("there is no skill /%s, so the prompt is sent as it is", text.OneLine(name, 64))
	if nearest := text.Nearest(name, Names(catalog.Skills)); nearest != "" {
		warning += " (the nearest is /" + nearest + ")"
	}
	return Use{}, warning, nil
}

// Names lists those of some skills.
func Names(skills []Skill) (names []string) {
	for _, each := range skills {
		names = append(names, each.Name)
	}
	return names
}

// List has a line for each skill. Every request pays for it, so among many skills each description is shortened.
func List(skills []Skill) string {
	const room, least = 16_000, 40
	var lines []string
	for _, each := range skills {
		lines = append(lines, "- "+each.Name+": "+text.Clip(each.Description, max(room/len(skills), least)))
	}
	return strings.Join(lines, "\n")
}
