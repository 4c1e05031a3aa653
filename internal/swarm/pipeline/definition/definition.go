// Package definition reads and checks a pipeline's file, with the files that it names.
// Each fault is wire.ErrInvalid, and names its line.
package definition

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/skep/skep/internal/swarm/items"
	"github.com/skep/skep/internal/sys/input"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// These are the limits of a file.
const (
	maxFileBytes = 4 << 20
	maxStages    = 32
	maxVotes     = 25
)

// ItemsName is the placeholder at which a gathering agent is given its items.
const ItemsName = "items"

// Pipeline is all that a file says. Nothing in it refers to another file.
type Pipeline struct {
	// File is the file's name, for errors.
	File        string     `json:"file"`
	Description string     `json:"description"`
	Items       items.List `json:"items,omitzero"`
	// Command takes the place of Items.
	Command     string  `json:"command,omitempty"`
	CommandLine int     `json:"command_line,omitempty"`
	Stages      []Stage `json:"stages"`
}

// Stage is one stage. Its zero values are the defaults.
type Stage struct {
	Name     string `json:"name"`
	Type     string `json:"type,omitempty"`
	Template string `json:"template"`
	Schema   string `json:"schema,omitempty"`
	Select   string `json:"select,omitempty"`
	Votes    int    `json:"votes,omitempty"`
	VoteOn   string `json:"vote_on,omitempty"`
	Gather   bool   `json:"gather,omitempty"`
	GroupBy  string `json:"group_by,omitempty"` // the column, if it gathers for each value of one
	MaxItems int    `json:"max_items,omitempty"`

	Verify      string        `json:"verify,omitempty"`
	Setup       string        `json:"setup,omitempty"`
	Copy        []string      `json:"copy,omitempty"`
	Worktree    bool          `json:"worktree,omitempty"`
	Model       string        `json:"model,omitempty"`
	Timeout     time.Duration `json:"timeout,omitempty"`
	Concurrency int           `json:"concurrency,omitempty"`

	// Lines has that of each key in the file.
	Lines map[Key]int `json:"lines,omitempty"`
}

// Key is one of a stage's keys in the file.
type Key string

// These are the keys that faults are found in after the file has been read.
const (
	KeyName     Key = "name"
	KeyType     Key = "type"
	KeyTemplate Key = "template"
	KeyModel    Key = "model"
	KeyVerify   Key = "verify"
	KeySetup    Key = "setup"
	KeyCopy     Key = "copy"
	KeyWorktree Key = "worktree"
)

// Line is that of a key, or else that of the stage's name.
func (s Stage) Line(key Key) int {
	if line, isGiven := s.Lines[key]; isGiven {
		return line
	}
	return s.Lines[KeyName]
}

// Outline says in a few words how the stage works.
func (s Stage) Outline() string {
	agents := "an agent"
	if s.Votes > 1 {
		agents = fmt.Sprint(s.Votes, " agents that vote")
	}
	parts := []string{agents + " for each item"}
	if s.GroupBy != "" {
		parts[0] = agents + " for each " + s.GroupBy
	} else if s.Gather {
		parts[0] = agents + " for all the items"
	}
	for _, setting := range [][2]string{{"type", s.Type}, {"model", s.Model}} {
		if setting[1] != "" {
			parts = append(parts, setting[0]+" "+text.OneLine(setting[1], 200))
		}
	}
	if s.Worktree {
		parts = append(parts, "in worktrees")
	}
	if s.MaxItems > 0 {
		parts = append(parts, "up to "+text.Plural(s.MaxItems, "item"))
	}
	return strings.Join(parts, ", ")
}

// ErrorAt puts the file's name and a line before a fault.
func (p Pipeline) ErrorAt(line int, fault error) error {
	return wire.Invalidf("%s, line %d: %w", p.File, line, fault)
}

// ParseItems reads a source of items for the first stage. The source's name picks the format, as for a swarm.
func (p Pipeline) ParseItems(name, content string) (items.List, error) {
	template := items.Template(p.Stages[0].Template)
	if first := p.Stages[0]; first.GroupBy != "" && first.Select == "" {
		template = items.Template("{{" + first.GroupBy + "}}" + items.Placeholder)
	} else if first.Gather || first.Select != "" { // Its template says nothing of the source's columns.
		template = items.Placeholder
	}
	return items.Parse(name, content, template)
}

// Load reads the file at a path. mayRead is asked before each file is opened, and its error ends the reading.
func Load(path string, mayRead func(path string) error) (Pipeline, error) {
	l := loader{Pipeline: Pipeline{File: filepath.Base(path)}, dir: filepath.Dir(path), mayRead: mayRead}
	source, err := l.open(path)
	if err != nil {
		return Pipeline{}, err
	}
	content, err := source.Text(maxFileBytes)
	if err != nil {
		return Pipeline{}, err
	}
	err = l.parse(content)
	return l.Pipeline, err
}

// loader fills a Pipeline in.
type loader struct {
	Pipeline
	dir     string
	mayRead func(path string) error
}

// open refuses all but a plain file, since reading a pipe or a device may never end.
func (l *loader) open(path string) (input.Source, error) {
	if err := l.mayRead(path); err != nil {
		return input.Source{}, err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return input.Source{}, wire.Invalidf("%s is no plain file: name one", path)
	}
	return input.File(path), nil
}

// openNamed opens a path that the file has, which is relative to that file.
func (l *loader) openNamed(path string) (input.Source, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(l.dir, path)
	}
	return l.open(filepath.Clean(path))
}
