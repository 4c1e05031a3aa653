package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// MCPServer is a [mcp.NAME] table of the config.
type MCPServer struct {
	Command []string          `toml:"command"`
	URL     string            `toml:"url"`
	Env     map[string]string `toml:"env"`     // may use ${VARIABLES}
	Headers map[string]string `toml:"headers"` // may use them too
	Timeout string            `toml:"timeout"` // of one call
	SSE     bool              `toml:"sse"`     // The URL speaks the older transport.

	// These two are for a repository's server: the folder that it runs in, and a hash of what was trusted.
	Dir   string    `toml:"-"`
	Stamp wire.Hash `toml:"-"`
}

var mcpServerName = regexp.MustCompile(`^[A-Za-z0-9]+([-_][A-Za-z0-9]+)*$`)

// maxServerName leaves room for a tool's own name.
const maxServerName = 30

var notInAServerName = regexp.MustCompile(`[^A-Za-z0-9]{2,}|[^A-Za-z0-9-]`)

// MCPServerName turns the name that another program has for a server into one that a tool's name can hold.
func MCPServerName(written string) string {
	return strings.Trim(text.Head(notInAServerName.ReplaceAllString(written, "_"), maxServerName), "-_")
}

// Check refuses a server that could not work.
func (s MCPServer) Check(name string) error {
	switch limit, err := time.ParseDuration(cmp.Or(s.Timeout, "1s")); {
	case !mcpServerName.MatchString(name) || len(name) > maxServerName:
		return fmt.Errorf("its name must be up to %d letters and digits, with single - or _ between them", maxServerName)
	case (len(s.Command) == 0) == (s.URL == ""):
		return errors.New("give it either a command or a url")
	case err != nil || limit <= 0:
		return errors.New(`its timeout must be a length of time, such as "90s"`)
	}
	return nil
}

// CallTimeout is how long one call may take.
func (s MCPServer) CallTimeout() time.Duration {
	limit, _ := time.ParseDuration(s.Timeout)
	return cmp.Or(limit, 5*time.Minute)
}

var variableReference = regexp.MustCompile(`\$\{(\w+)(:-[^}]*)?\}`)

// expand fills in the ${VARIABLES} and the ${VARIABLES:-defaults} of a value.
func expand(value string, lookup func(string) string) string {
	return variableReference.ReplaceAllStringFunc(value, func(used string) string {
		parts := variableReference.FindStringSubmatch(used)
		return cmp.Or(lookup(parts[1]), strings.TrimPrefix(parts[2], ":-"))
	})
}

// Expanded fills in the variables of the environment and the headers, and lists those that have no value and no
// default. A repository's server may also have them in its command and URL.
func (s MCPServer) Expanded(lookup func(string) string) (_ MCPServer, unset []string) {
	fill := func(value string) string {
		for _, parts := range variableReference.FindAllStringSubmatch(value, -1) {
			if parts[2] == "" && lookup(parts[1]) == "" {
				unset = append(unset, parts[1])
			}
		}
		return expand(value, lookup)
	}
	s.Env, s.Headers, s.Command = maps.Clone(s.Env), maps.Clone(s.Headers), slices.Clone(s.Command)
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for name, value := range values {
			values[name] = fill(value)
		}
	}
	if s.Dir != "" {
		s.URL = fill(s.URL)
		for i, word := range s.Command {
			s.Command[i] = fill(word)
		}
	}
	slices.Sort(unset)
	return s, unset
}
