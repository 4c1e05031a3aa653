package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/skeptype"
)

// DirectoryRules are rules that hold only for the sessions that work in one directory.
type DirectoryRules struct {
	Path  string          `toml:"path"`
	Allow []skeptype.Rule `toml:"allow"`
}

func (d DirectoryRules) check() error {
	if !filepath.IsAbs(d.Path) {
		return fmt.Errorf("the path %q of permissions.directory must start with /", d.Path)
	}
	return rule.Check(d.Allow...)
}

// AllowIn lists the allow rules for a session that works in dir.
func (p Permissions) AllowIn(dir string) []skeptype.Rule {
	allow := slices.Clip(p.Allow)
	for _, rules := range p.Directories {
		own, _ := os.Stat(rules.Path)
		if info, _ := os.Stat(dir); os.SameFile(own, info) {
			allow = append(allow, rules.Allow...)
		}
	}
	return allow
}

// SaveRule adds a rule for one directory to the end of the file, and so leaves all that the person wrote as it is.
func (c Config) SaveRule(dir string, allowed skeptype.Rule) error {
	if slices.Contains(c.Permissions.AllowIn(dir), allowed) {
		return nil
	}
	old, err := os.ReadFile(c.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	table, err := toml.Marshal(DirectoryRules{Path: dir, Allow: []skeptype.Rule{allowed}})
	if err != nil {
		return err
	}
	added := "\n[[permissions.directory]]\n" + string(table)
	if err := decode(strings.NewReader(string(old)+added), new(Config)); err != nil {
		return wire.Invalidf("the rule cannot be added to %s as that is written: put this in it yourself\n%s",
			c.path, added)
	}
	file, err := os.OpenFile(c.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return wire.Invalidf("%w: put this in it yourself\n%s", err, added)
	}
	_, err = file.WriteString(added)
	return errors.Join(err, file.Sync(), file.Close())
}
