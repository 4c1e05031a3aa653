// Package hook knows the format of Claude Code's hooks: their files, their input and their answers. It runs nothing.
package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/internal/extension/source"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// Hook is one command, and when it runs.
type Hook struct {
	Event   wire.HookEvent
	Matcher string
	Command string
	Timeout time.Duration
	// IsAsync says that its answer counts for nothing.
	IsAsync bool
	File    string
	// Folder is the project's folder that it belongs to. It is empty for one of the person's own.
	Folder string
}

// Title says when the hook runs.
func (h Hook) Title() string {
	if h.Matcher == "" {
		return string(h.Event) + " hook"
	}
	return fmt.Sprintf("%s hook for %s", h.Event, text.OneLine(h.Matcher, 200))
}

// Definition is the command, and all else that decides what comes of it.
func (h Hook) Definition() string {
	definition := h.Command
	if h.Timeout != defaultTimeout {
		definition += fmt.Sprintf("\n# with a timeout of %v", h.Timeout)
	}
	if h.IsAsync {
		definition += "\n# async, so its answer is not used"
	}
	return definition
}

// Name is enough for a person to know the hook by.
func (h Hook) Name() string {
	return fmt.Sprintf("the %s hook `%s`", h.Event, text.OneLine(h.Command, 100))
}

var (
	nameList = regexp.MustCompile(`^[\w|, -]+$`)
	// People confuse a matcher with a permission rule, such as Bash(git commit:*).
	ruleLike      = regexp.MustCompile(`^(Bash|Read|Edit|Write)\([^|]*[ :/*][^|]*\)$`)
	nameSeparator = regexp.MustCompile(`[|, ]+`)
)

// Matches reports whether the hook runs at an event, for a tool, a source or a type of agent that has these names.
// With no names, the event has nothing to match.
func (h Hook) Matches(event wire.HookEvent, names ...string) bool {
	if h.Event != event || h.Matcher == "" || len(names) == 0 {
		return h.Event == event
	}
	if nameList.MatchString(h.Matcher) {
		return slices.ContainsFunc(nameSeparator.Split(h.Matcher, -1), func(listed string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, listed) })
		})
	}
	pattern, err := regexp.Compile(h.Matcher)
	return err == nil && slices.ContainsFunc(names, pattern.MatchString)
}

// Set is the hooks of a directory, and what became of each file.
type Set struct {
	Hooks    []Hook
	Findings source.Findings
	// FilesThatDeny have deny rules, which a person may think protect them here too.
	FilesThatDeny []string
}

// Matching lists the hooks that match. See Hook.Matches.
func (s Set) Matching(event wire.HookEvent, names ...string) []Hook {
	return slices.DeleteFunc(slices.Clone(s.Hooks), func(h Hook) bool { return !h.Matches(event, names...) })
}

var (
	userFiles    = []string{".claude/settings.json", ".codex/hooks.json"}
	projectFiles = []string{".claude/settings.json", ".claude/settings.local.json", ".codex/hooks.json"}
	events       = []wire.HookEvent{
		wire.PreToolUse, wire.PostToolUse, wire.UserPromptSubmit, wire.SessionStart, wire.Stop, wire.SubagentStop,
	}
)

const (
	defaultTimeout = 10 * time.Minute
	maxHooks       = 200
)

// Load reads the person's hooks, and the project's whether they are trusted or not.
func Load(places source.Places) (s Set) {
	s.read(places.Home.Hooks(), "", source.Anywhere)
	for _, name := range userFiles {
		if places.User != "" {
			s.read(filepath.Join(places.User, name), "", source.Anywhere)
		}
	}
	root := places.Root()
	for _, folder := range places.ProjectFolders() {
		for _, name := range projectFiles {
			s.read(filepath.Join(folder, name), folder, root)
		}
	}
	return s
}

type settings struct {
	Hooks map[wire.HookEvent][]struct {
		Matcher string    `json:"matcher"`
		Hooks   []handler `json:"hooks"`
	} `json:"hooks"`
	Disabled    bool                       `json:"disableAllHooks"`
	Env         map[string]json.RawMessage `json:"env"`
	Permissions *struct {
		Deny []string `json:"deny"`
	} `json:"permissions"`
}

type handler struct {
	Type      string          `json:"type"`
	Command   string          `json:"command"`
	Arguments json.RawMessage `json:"args"`
	If        string          `json:"if"`
	Timeout   float64         `json:"timeout"`
	Async     bool            `json:"async"`
}

func (s *Set) read(path, folder, bound string) {
	if !disk.Exists(path) {
		return
	}
	file, err := source.ReadJSON[settings](bound, path)
	if err != nil {
		s.Findings.Addf(source.Skipped, path, "none of its hooks runs: %v", err)
		return
	}
	if file.Permissions != nil {
		s.Findings.Addf(source.Unused, path, "its permissions have no effect: skep's rules are in config.toml")
	}
	if file.Permissions != nil && len(file.Permissions.Deny) > 0 {
		s.FilesThatDeny = append(s.FilesThatDeny, path)
	}
	if len(file.Env) > 0 {
		s.Findings.Addf(source.Unused, path, "its env has no effect: export those variables before you start skep")
	}
	if file.Disabled {
		s.Findings.Addf(source.Unused, path, "none of its hooks runs, since it has disableAllHooks")
		return
	}
	for _, event := range slices.Sorted(maps.Keys(file.Hooks)) {
		if !slices.Contains(events, event) {
			s.noteUnknown(path, event)
			continue
		}
		for _, group := range file.Hooks[event] {
			if len(group.Hooks) == 0 {
				s.Findings.Addf(source.Skipped, path, `an entry of %s has no list of "hooks", so it runs nothing`, event)
			}
			for _, each := range group.Hooks {
				s.add(Hook{Event: event, Matcher: strings.TrimSpace(group.Matcher), File: path, Folder: folder}, each)
			}
		}
	}
}

// noteUnknown warns only of a misspelt event. Claude Code has many others, for which skep has no moment.
func (s *Set) noteUnknown(path string, event wire.HookEvent) {
	for _, known := range events {
		if text.FoldName(string(known)) == text.FoldName(string(event)) {
			s.Findings.Addf(source.Skipped, path, "there is no event %s: write %s", event, known)
			return
		}
	}
	s.Findings.Addf(source.Unused, path, "its %s hooks never run, since skep has no such event", text.OneLine(string(event), 40))
}

func (s *Set) add(h Hook, written handler) {
	if h.Matcher == "*" {
		h.Matcher = ""
	}
	h.Command, h.IsAsync = written.Command, written.Async
	h.Timeout = cmp.Or(time.Duration(min(max(written.Timeout, 0), 1e7)*float64(time.Second)), defaultTimeout)
	if err := s.check(h, written); err != nil {
		s.Findings.Addf(source.Skipped, h.File, "a %s is skipped, since %v", h.Title(), err)
		return
	}
	s.Hooks = append(s.Hooks, h)
}

func (s *Set) check(h Hook, written handler) error {
	switch _, err := regexp.Compile(h.Matcher); {
	case written.Type != "command" && written.Type != "":
		return fmt.Errorf("its type is %q, and skep runs only commands", text.OneLine(written.Type, 20))
	case strings.TrimSpace(h.Command) == "":
		return errors.New("it has no command")
	case written.If != "" || written.Arguments != nil:
		return errors.New(`skep takes neither "if" nor "args": put them into its command`)
	case ruleLike.MatchString(h.Matcher) && !h.Matches(h.Event, "Bash", "Read", "Edit", "Write"):
		return errors.New("a matcher is held only to a tool's name: look at the arguments in the hook itself")
	case err != nil:
		return fmt.Errorf("its matcher is not valid: %w", err)
	case len(s.Hooks) == maxHooks:
		return fmt.Errorf("there may be %d hooks", maxHooks)
	}
	return nil
}
