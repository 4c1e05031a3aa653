// Package rule reads permission rules, such as bash(go test *), and matches commands and paths against them.
package rule

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/skep/skep/skeptype"
)

// Tool is what a rule is about.
type Tool string

// These are the tools that rules can name, beside those of MCP servers.
const (
	Bash        Tool = "bash"
	Unsandboxed Tool = "unsandboxed" // a command that asks to leave the sandbox
	Read        Tool = "read_file"   // also glob and grep
	Write       Tool = "write_file"  // also edit_file and apply_patch
	Agent       Tool = "agent"
	Swarm       Tool = "agent_swarm"
	CronCreate  Tool = "cron_create"
	CronDelete  Tool = "cron_delete"
	Fetch       Tool = "fetch_url"
)

var (
	tools    = []Tool{Bash, Unsandboxed, Read, Write, Agent, Swarm, CronCreate, CronDelete, Fetch}
	synonyms = map[Tool]Tool{"edit_file": Write, "apply_patch": Write, "glob": Read, "grep": Read}
	form     = regexp.MustCompile(`^\s*([\w*-]+)\s*(?:\((.+)\))?\s*$`)
)

func parse(r skeptype.Rule) (tool Tool, pattern string) {
	match := form.FindStringSubmatch(string(r))
	if match == nil {
		return "", ""
	}
	tool = Tool(strings.ToLower(match[1]))
	return cmp.Or(synonyms[tool], tool), strings.TrimSpace(match[2])
}

// Check refuses a rule that could never match, since as a deny rule it would protect nothing.
func Check(rules ...skeptype.Rule) error {
	for _, r := range rules {
		switch tool, pattern := parse(r); {
		case tool == "":
			return fmt.Errorf(
				"%q is not a rule: write a tool and a pattern, such as bash(go test *) or read_file(**/.env)", r)
		case strings.HasPrefix(string(tool), MCPPrefix):
			if pattern != "" {
				return fmt.Errorf("the rule %q has a pattern, and an MCP tool takes none: "+
					"write mcp__SERVER__TOOL, or mcp__SERVER for all", r)
			}
		case tool == Fetch && strings.Contains(pattern, "/"):
			return fmt.Errorf("the rule %q must name only a host, such as fetch_url(*.example.com)", r)
		case !slices.Contains(tools, tool):
			return fmt.Errorf("the rule %q names no tool that rules apply to: use one of %v", r, tools)
		case (tool == Read || tool == Write) && !doublestar.ValidatePattern(pattern):
			return fmt.Errorf("the rule %q has no valid glob: check its brackets and braces", r)
		case (tool == Bash || tool == Unsandboxed) && strings.HasSuffix(pattern, ":*"):
			return fmt.Errorf(`the rule %q ends in ":*": write " *" for any arguments`, r)
		}
	}
	return nil
}

// MCPPrefix starts the name of each tool of an MCP server.
const MCPPrefix = "mcp__"

// MatchesTool reports whether a name in lower case stands for a tool.
func MatchesTool(name, tool string) bool {
	tool = strings.ToLower(tool)
	return wildcard(name, tool) || strings.HasPrefix(name, MCPPrefix) && strings.Count(name, "__") == 1 &&
		strings.HasPrefix(tool, name+"__")
}

// Set is a list of rules that all allow, or all deny.
type Set []skeptype.Rule

// find returns the first rule for a tool that has no pattern, or one that matches.
func (s Set) find(tool Tool, matches func(pattern string) bool) (skeptype.Rule, bool) {
	for _, r := range s {
		if name, pattern := parse(r); MatchesTool(string(name), string(tool)) && (pattern == "" || matches(pattern)) {
			return r, true
		}
	}
	return "", false
}

// Has reports whether any rule is about a tool.
func (s Set) Has(tool Tool) bool {
	_, found := s.find(tool, func(string) bool { return true })
	return found
}

// CoversAll reports whether a rule covers every use of a tool.
func (s Set) CoversAll(tool Tool) bool {
	_, found := s.find(tool, func(pattern string) bool { return pattern == "*" })
	return found
}

// MatchName finds a rule that matches a name, in any letter case.
func (s Set) MatchName(tool Tool, name string) (skeptype.Rule, bool) {
	return s.find(tool, func(pattern string) bool { return wildcard(strings.ToLower(pattern), strings.ToLower(name)) })
}

// NamesExactly reports whether a rule has one of these very names as its pattern, with no wildcard.
func (s Set) NamesExactly(tool Tool, names ...string) bool {
	return slices.ContainsFunc(s, func(r skeptype.Rule) bool {
		name, pattern := parse(r)
		return name == tool && slices.Contains(names, strings.ToLower(pattern))
	})
}

// MatchWords finds a rule that matches a simple command. A last " *" also matches no arguments.
func (s Set) MatchWords(tool Tool, words []string) (skeptype.Rule, bool) {
	line := strings.Join(words, " ")
	return s.find(tool, func(pattern string) bool {
		pattern = strings.Join(strings.Fields(pattern), " ")
		return wildcard(pattern, line) || wildcard(strings.TrimSuffix(pattern, " *"), line)
	})
}

// Roots has the folders that path patterns are relative to.
type Roots struct {
	Workspace, Home string
	// Resolve follows links, as it has in the paths that are matched.
	Resolve func(string) string
	// ForDeny is for deny rules: a pattern that starts with ** then reaches outside the workspace, and a bare name to
	// any depth.
	ForDeny bool
}

// MatchPath finds a rule that matches an absolute path, or a folder above it.
func (s Set) MatchPath(tool Tool, path string, at Roots) (skeptype.Rule, bool) {
	return s.find(tool, func(pattern string) bool { return at.compile(pattern)(path) })
}

// PathMatcher is MatchPath for many paths. It reads each rule only once.
func (s Set) PathMatcher(tool Tool, at Roots) func(path string) bool {
	var matchers []func(string) bool
	_, coversAll := s.find(tool, func(pattern string) bool {
		matchers = append(matchers, at.compile(pattern))
		return false
	})
	return func(path string) bool {
		return coversAll || slices.ContainsFunc(matchers, func(matches func(string) bool) bool { return matches(path) })
	}
}

func (at Roots) compile(pattern string) func(path string) bool {
	base, glob := at.split(strings.TrimSuffix(pattern, "/"))
	bases := slices.Compact([]string{base, at.Resolve(base)})
	return func(path string) bool {
		return slices.ContainsFunc(bases, func(base string) bool {
			relative, _ := filepath.Rel(base, path)
			return filepath.IsLocal(relative) && (glob == "" || doublestar.MatchUnvalidated(glob, relative) ||
				(at.ForDeny || !strings.Contains(glob, "*")) && doublestar.MatchUnvalidated(glob+"/**", relative))
		})
	}
}

// split divides a pattern into a folder and a glob under it.
func (at Roots) split(pattern string) (base, glob string) {
	switch rest, inHome := strings.CutPrefix(pattern, "~/"); {
	case inHome:
		base, pattern = at.Home, rest
	case at.ForDeny && strings.HasPrefix(pattern, "**"), filepath.IsAbs(pattern):
		base = "/"
	case at.ForDeny && !strings.Contains(pattern, "/"):
		return at.Workspace, "**/" + pattern
	default:
		base = at.Workspace
	}
	fixed, glob := doublestar.SplitPattern(pattern)
	if at.ForDeny && !strings.ContainsAny(glob, `*?[{\`) {
		fixed, glob = pattern, "" // The whole path is then resolved, in case it is a link itself.
	}
	return filepath.Join(base, fixed), glob
}

// wildcard matches a text against a pattern in which * stands for anything.
func wildcard(pattern, s string) bool {
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(s, parts[0])
	if len(parts) == 1 {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, part)
		}
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}
