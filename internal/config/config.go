// Package config reads the user's settings: config.toml, and the variables of the shell that ran skep.
package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/skeptype"
)

// These are the most that a swarm can be asked for.
const (
	MaxConcurrency = 512
	MaxItems       = 100_000
)

// MaxPromptBytes is the longest that a prompt may be.
const MaxPromptBytes = 8 << 20

// MaxImageBytes is the largest that an image file may be.
const MaxImageBytes = 32 << 20

// MaxTasks is how many tasks an agent may have that have not ended.
const MaxTasks = 256

// Config is config.toml, with defaults for what it leaves out.
type Config struct {
	Model        string               `toml:"model"`
	StallTimeout Duration             `toml:"stall_timeout"`
	Providers    map[string]Provider  `toml:"providers"`
	Prices       map[string]Price     `toml:"prices"` // by model
	Permissions  Permissions          `toml:"permissions"`
	Sandbox      Sandbox              `toml:"sandbox"`
	Swarm        Swarm                `toml:"swarm"`
	Tasks        Tasks                `toml:"tasks"`
	Channels     map[string]Channel   `toml:"channels"`
	MCP          map[string]MCPServer `toml:"mcp"`
	Metrics      Metrics              `toml:"metrics"`
	Snapshots    bool                 `toml:"snapshots"` // of the files, for undo and diff
	Hooks        bool                 `toml:"hooks"`

	path  string
	saved Env // The set-up form saved these variables.
}

// Permissions is the mode of a new session, and the rules of all.
type Permissions struct {
	Mode  skeptype.Mode   `toml:"mode"`
	Allow []skeptype.Rule `toml:"allow"`
	Deny  []skeptype.Rule `toml:"deny"`

	Directories []DirectoryRules `toml:"directory"`
}

// Sandbox changes the bounds of commands.
type Sandbox struct {
	Network bool     `toml:"network"`
	Write   []string `toml:"write"`
	Hide    []string `toml:"hide"`
}

// Metrics says where Prometheus can read them. With no address they are off.
type Metrics struct {
	Listen string `toml:"listen"`
}

// Swarm holds the defaults and limits of swarms.
type Swarm struct {
	Concurrency int `toml:"concurrency"`
	MaxItems    int `toml:"max_items"` // for the model's tool
}

// Tasks holds the limits of background commands.
type Tasks struct {
	Concurrency int      `toml:"concurrency"` // for each agent
	Timeout     Duration `toml:"timeout"`
	OutputBytes int      `toml:"output_bytes"` // kept of each stream
}

// Duration is written as "10m".
type Duration struct{ time.Duration }

// UnmarshalText reads a duration, which must be above zero.
func (d *Duration) UnmarshalText(written []byte) (err error) {
	d.Duration, err = ParseDuration(string(written))
	if err == nil && d.Duration == 0 {
		err = errors.New("a length of time must be above zero")
	}
	return err
}

// ParseDuration reads Go's durations, and whole days.
func ParseDuration(written string) (time.Duration, error) {
	if days, err := strconv.ParseUint(strings.TrimSuffix(written, "d"), 10, 16); err == nil &&
		strings.HasSuffix(written, "d") {
		return time.Duration(days) * 24 * time.Hour, nil
	}
	length, err := time.ParseDuration(written)
	if err != nil || length < 0 {
		return 0, fmt.Errorf(`%q is not a length of time: write it as "90s", "10m", "48h" or "7d"`, written)
	}
	return length, nil
}

// Load reads the file at path, which need not exist.
func Load(path string) (Config, error) {
	config := Config{
		StallTimeout: Duration{3 * time.Minute},
		Permissions:  Permissions{Mode: skeptype.ModeManual},
		Sandbox:      Sandbox{Network: true},
		Swarm:        Swarm{Concurrency: 16, MaxItems: 128},
		Tasks:        Tasks{Concurrency: 5, Timeout: Duration{10 * time.Minute}, OutputBytes: 1 << 20},
		Snapshots:    true,
		Hooks:        true,
		path:         path,
		saved:        readSaved(path),
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return config, nil
	}
	if err != nil {
		return config, err
	}
	defer file.Close()
	if err := decode(file, &config); err != nil {
		return config, wire.Invalidf("%s: %s", path, explain(err))
	}
	if err := config.check(); err != nil {
		return config, wire.Invalidf("%s: %w", path, err)
	}
	return config, nil
}

func decode(file io.Reader, into *Config) error {
	return toml.NewDecoder(text.Reader(file)).DisallowUnknownFields().Decode(into)
}

// explain names the line, and never quotes it: it may hold a secret.
func explain(err error) string {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		key, advice := unknown.Errors[0].Key(), "docs/settings.md lists the keys"
		if key[0] == "prices" {
			advice = "a model's name needs quotes if it has a dot, and " + advice
		}
		return fmt.Sprintf("line %d: unknown key %q; %s", line, strings.Join(key, "."), advice)
	}
	if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := malformed.Position()
		return fmt.Sprintf("line %d: %s", line, strings.TrimPrefix(malformed.Error(), "toml: "))
	}
	return err.Error()
}

func (c Config) check() error {
	for name, channel := range c.Channels {
		if err := channel.Check(); err != nil {
			return fmt.Errorf("channels.%s: %w", name, err)
		}
	}
	for name, server := range c.MCP {
		if err := server.Check(name); err != nil {
			return fmt.Errorf("mcp.%s: %w", name, err)
		}
	}
	for name, provider := range c.Providers {
		if err := provider.check(); err != nil {
			return fmt.Errorf("providers.%s: %w", name, err)
		}
	}
	for _, rules := range c.Permissions.Directories {
		if err := rules.check(); err != nil {
			return err
		}
	}
	for model, price := range c.Prices {
		if !price.IsValid() {
			return fmt.Errorf("the prices of %s must be numbers from 0 up", model)
		}
	}
	for _, path := range slices.Concat(c.Sandbox.Write, c.Sandbox.Hide) {
		if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
			return fmt.Errorf("the sandbox's path %q must start with / or ~/", path)
		}
	}
	return errors.Join(
		wire.CheckMode(c.Permissions.Mode),
		rule.Check(slices.Concat(c.Permissions.Allow, c.Permissions.Deny)...),
		between("swarm.concurrency", c.Swarm.Concurrency, 1, MaxConcurrency),
		between("swarm.max_items", c.Swarm.MaxItems, 2, MaxItems),
		between("tasks.concurrency", c.Tasks.Concurrency, 1, MaxTasks),
		between("tasks.output_bytes", c.Tasks.OutputBytes, 2, 256<<20),
	)
}

func between(key string, value, least, most int) error {
	if value < least || value > most {
		return fmt.Errorf("%s is %d: it must be from %d to %d", key, value, least, most)
	}
	return nil
}
