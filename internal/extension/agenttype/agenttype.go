// Package agenttype finds the types of subagent: the three that are built in, and those that files define.
package agenttype

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/skep/skep/internal/extension/source"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/sys/walk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Type is one type of agent.
type Type struct {
	Name         skeptype.AgentType
	Description  string
	Base         skeptype.AgentType // the built-in type whose tools it narrows
	Tools        wire.Toolset
	Model        string
	Instructions string // empty for one that is built in
	Path         string // of its file
	FromProject  bool
}

// ModelBeside is the type's model in a session that has another. A file that was written for Claude Code may name a
// Claude model, which only a session on Claude's own API has by that name. Empty means the session's model.
func (t Type) ModelBeside(own string) string {
	if strings.HasPrefix(t.Model, "claude-") && !strings.HasPrefix(own, "claude-") && strings.Contains(t.Path, "/.claude/") {
		return ""
	}
	return t.Model
}

// Normal is a type's name in the one form in which it is compared and stored.
func Normal(name string) skeptype.AgentType {
	name = strings.ToLower(strings.TrimSpace(name))
	switch name {
	case "", "generalpurpose", "general-purpose":
		return skeptype.TypeCoder
	}
	return skeptype.AgentType(name)
}

var builtIn = []skeptype.AgentType{skeptype.TypeCoder, skeptype.TypeExplore, skeptype.TypePlan}

// Catalog is the types that files define for a directory, and what is wrong with the other files.
type Catalog struct {
	Types  []Type
	Broken []error

	folders []string // that have been read
}

const maxTypes = 200

// Load reads the project's types and then the person's. Of two with one name, the first counts.
func Load(places source.Places) (c Catalog) {
	for _, folder := range slices.Backward(walk.FoldersFromRoot(places.Dir)) {
		c.read(filepath.Join(folder, ".skep", "agents"), places)
		c.read(filepath.Join(folder, ".claude", "agents"), places)
	}
	c.read(places.Home.Agents(), places)
	if own := filepath.Join(places.User, ".claude", "agents"); places.User != "" {
		c.read(own, places)
	}
	return c
}

func (c *Catalog) read(folder string, places source.Places) {
	if slices.Contains(c.folders, folder) { // A person may work in their home folder.
		return
	}
	c.folders = append(c.folders, folder)
	names, _ := doublestar.Glob(os.DirFS(folder), "{*,*/*}.{md,MD}")
	slices.Sort(names)
	for _, name := range names {
		path := filepath.Join(folder, name)
		parsed, err := parseFile(path)
		parsed.Path = path
		parsed.FromProject = folder != places.Home.Agents() && folder != filepath.Join(places.User, ".claude", "agents")
		switch {
		case err != nil:
			c.Broken = append(c.Broken, fmt.Errorf("%s: %w", path, err))
		case len(c.Types) == maxTypes:
			c.Broken = append(c.Broken, fmt.Errorf("%s, and those after it, are beyond the limit of %d agent types",
				path, maxTypes))
			return
		case !slices.ContainsFunc(c.Types, func(other Type) bool { return other.Name == parsed.Name }):
			c.Types = append(c.Types, parsed)
		}
	}
}

// Find looks a type up, in any letter case. load is called only for one that is not built in.
func Find(name string, load func() Catalog) (Type, error) {
	if slices.Contains(builtIn, Normal(name)) {
		return Type{Name: Normal(name), Base: Normal(name)}, nil
	}
	catalog, known := load(), []string{"coder", "explore", "plan"}
	for _, candidate := range catalog.Types {
		if candidate.Name == Normal(name) {
			return candidate, nil
		}
		known = append(known, string(candidate.Name))
	}
	err := wire.Invalidf("unknown agent type %q: use one of %s", text.OneLine(name, 40), strings.Join(known, ", "))
	if len(catalog.Broken) > 0 {
		err = fmt.Errorf("%w. These files define none:\n%w", err, errors.Join(catalog.Broken...))
	}
	return Type{}, err
}
