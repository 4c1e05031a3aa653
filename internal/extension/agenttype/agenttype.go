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

	"github.com/skep/skep/internal/sys/home"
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
	FromProject  bool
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
}

const maxTypes = 200

// Load reads the project's types and then the person's. Of two with one name, the first counts.
func Load(h home.Home, dir string) (c Catalog) {
	for _, folder := range slices.Backward(walk.FoldersFromRoot(dir)) {
		c.read(filepath.Join(folder, ".skep", "agents"), h)
		c.read(filepath.Join(folder, ".claude", "agents"), h)
	}
	c.read(h.Agents(), h)
	return c
}

func (c *Catalog) read(folder string, h home.Home) {
	names, _ := doublestar.Glob(os.DirFS(folder), "{*,*/*}.{md,MD}")
	slices.Sort(names)
	for _, name := range names {
		path := filepath.Join(folder, name)
		parsed, err := parseFile(path)
		parsed.FromProject = folder != h.Agents()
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
