// Package skill finds skills and slash commands, which are one thing: a prompt in a file, with a name.
package skill

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/skep/skep/internal/extension/source"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
)

// Skill is one skill or command.
type Skill struct {
	Name, Description string
	// Hint says what arguments it takes.
	Hint string
	Path string
	// Folder has the files that come with it. A command has none.
	Folder string
	// ForModel and ForPerson say who may load it.
	ForModel, ForPerson bool

	body string
	// named has the names that its body gives to its arguments, in order.
	named   []string
	project string
}

// Catalog is the skills of a directory, and what became of each file.
type Catalog struct {
	Skills   []Skill
	Findings source.Findings
}

const (
	maxSkills           = 500
	maxDescriptionChars = 1024
	skillFile           = "SKILL.md"
	commandsFolder      = ".claude/commands"
)

var skillsFolders = []string{".agents/skills", ".claude/skills", ".kimi-code/skills"}

// Load reads the project's skills, nearest first, and then the person's. Of two with one name, the first counts.
func Load(places source.Places) (c Catalog) {
	root := places.Root()
	for _, folder := range slices.Backward(places.ProjectFolders()) {
		c.readFolder(places, folder, root)
	}
	if places.User != "" {
		c.readFolder(places, places.User, source.Anywhere)
	}
	for i := range c.Skills {
		c.Skills[i].project = root
	}
	slices.SortFunc(c.Skills, func(a, b Skill) int { return strings.Compare(a.Name, b.Name) })
	return c
}

func (c *Catalog) readFolder(places source.Places, folder, bound string) {
	for _, name := range skillsFolders {
		entries, _ := os.ReadDir(filepath.Join(folder, name))
		for _, entry := range entries {
			own := filepath.Join(folder, name, entry.Name())
			if path := filepath.Join(own, skillFile); disk.Exists(path) {
				c.add(places, bound, Skill{Name: entry.Name(), Path: path, Folder: own})
			} else if !strings.HasPrefix(entry.Name(), ".") {
				c.Findings.Addf(source.Unused, own, "it is no folder with a %s", skillFile)
			}
		}
	}
	commands := filepath.Join(folder, commandsFolder)
	names, _ := doublestar.Glob(os.DirFS(commands), "{*,*/*,*/*/*}.md")
	slices.Sort(names)
	for _, name := range names {
		called := strings.ReplaceAll(strings.TrimSuffix(name, ".md"), "/", ":")
		c.add(places, bound, Skill{Name: called, Path: filepath.Join(commands, name)})
	}
}

func (c *Catalog) add(places source.Places, bound string, found Skill) {
	if len(c.Skills) == maxSkills {
		c.Findings.Addf(source.Skipped, found.Path, "not loaded, since there may be %d skills", maxSkills)
		return
	}
	unusedKeys, err := found.read(places, bound)
	first, isTaken := c.Find(found.Name)
	switch {
	case err != nil:
		c.Findings.Addf(source.Skipped, found.Path, "not loaded: %v", err)
	case isTaken && sandbox.Resolve(first.Path) == sandbox.Resolve(found.Path): // One is a link to the other.
	case isTaken:
		c.Findings.Addf(source.Unused, found.Path, "%s has the name /%s first", places.Show(first.Path), found.Name)
	default:
		c.Skills = append(c.Skills, found)
		c.Findings.Addf(source.Loaded, found.Path, "/%s", found.Name)
		if len(unusedKeys) > 0 {
			c.Findings.Addf(source.Unused, found.Path, "a skill grants and sets nothing here, so these have no effect: %s",
				strings.Join(unusedKeys, ", "))
		}
	}
}

type frontMatter struct {
	Name        string               `yaml:"name"`
	Description string               `yaml:"description"`
	Hint        string               `yaml:"argument-hint"`
	Arguments   yaml.Node            `yaml:"arguments"`
	NotForModel bool                 `yaml:"disable-model-invocation"`
	ForPerson   *bool                `yaml:"user-invocable"`
	Others      map[string]yaml.Node `yaml:",inline"`
}

// These keys change what another agent may do, or how it runs a skill.
var keysWithNoEffect = []string{"allowed-tools", "disallowed-tools", "model", "effort", "context", "agent", "hooks"}

var notInAName = regexp.MustCompile(`[^\pL\pN_:.-]+`)

// read fills a skill in from its file, and lists the keys there that have no effect.
func (s *Skill) read(places source.Places, bound string) (unusedKeys []string, _ error) {
	content, err := places.ReadForModel(bound, s.Path, false)
	if err != nil {
		return nil, err
	}
	front, body, err := source.ParseFrontMatter[frontMatter](content)
	if err != nil && !errors.Is(err, source.ErrNoFrontMatter) {
		return nil, err
	}
	if err != nil && strings.HasPrefix(body, "---\n") {
		return nil, errors.New("its front matter needs a second line of --- to end it")
	}
	if front.Arguments.Decode(&s.named) != nil { // It may be one line, and not a list.
		s.named = strings.Fields(front.Arguments.Value)
	}
	if s.Folder != "" {
		s.Name = cmp.Or(strings.TrimSpace(front.Name), s.Name)
	}
	firstLine, _, _ := strings.Cut(body, "\n")
	s.Name = text.Head(notInAName.ReplaceAllString(strings.ToLower(s.Name), "-"), 64)
	s.Description = text.OneLine(cmp.Or(front.Description, strings.TrimLeft(firstLine, "# ")), maxDescriptionChars)
	s.Hint, s.body = text.OneLine(front.Hint, 100), cmp.Or(body, front.Description)
	s.ForModel, s.ForPerson = !front.NotForModel, front.ForPerson == nil || *front.ForPerson
	if s.body == "" {
		return nil, errors.New("it is empty")
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(front.Others)), func(key string) bool {
		return !slices.Contains(keysWithNoEffect, key)
	}), nil
}

// Find looks a skill up, in any letter case, by its name or else by that of its folder.
func (c Catalog) Find(name string) (Skill, bool) {
	name = strings.ToLower(name)
	i := slices.IndexFunc(c.Skills, func(s Skill) bool { return s.Name == name })
	if i < 0 {
		i = slices.IndexFunc(c.Skills, func(s Skill) bool { return s.Folder != "" && strings.EqualFold(filepath.Base(s.Folder), name) })
	}
	if i < 0 {
		return Skill{}, false
	}
	return c.Skills[i], true
}

// ForModel lists the skills that a model may load.
func (c Catalog) ForModel() []Skill {
	return slices.DeleteFunc(slices.Clone(c.Skills), func(s Skill) bool { return !s.ForModel })
}

// Folders lists the real folders of the skills, whose files belong to them.
func (c Catalog) Folders() (folders []string) {
	for _, each := range c.Skills {
		if each.Folder != "" {
			folders = append(folders, sandbox.Resolve(each.Folder))
		}
	}
	return folders
}
