package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"time"
)

// MCPServer is a [mcp.NAME] table of the config.
type MCPServer struct {
	Command []string          `toml:"command"`
	URL     string            `toml:"url"`
	Env     map[string]string `toml:"env"`     // may use ${VARIABLES}
	Headers map[string]string `toml:"headers"` // may use them too
	Timeout string            `toml:"timeout"` // of one call
}

var mcpServerName = regexp.MustCompile(`^[A-Za-z0-9]+([-_][A-Za-z0-9]+)*$`)

// check refuses a table that could not work.
func (s MCPServer) check(name string) error {
	const longest = 30 // This leaves room for a tool's own name.
	switch limit, err := time.ParseDuration(cmp.Or(s.Timeout, "1s")); {
	case !mcpServerName.MatchString(name) || len(name) > longest:
		return fmt.Errorf("its name must be up to %d letters and digits, with single - or _ between them", longest)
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

var variableReference = regexp.MustCompile(`\$\{(\w+)\}`)

// expand fills in the ${VARIABLES} of a value.
func expand(value string, lookup func(string) string) string {
	return variableReference.ReplaceAllStringFunc(value, func(used string) string {
		return lookup(used[2 : len(used)-1])
	})
}

// Expanded fills in the ${VARIABLES} of the environment and the headers.
func (s MCPServer) Expanded(lookup func(string) string) MCPServer {
	expandAll := func(values map[string]string) map[string]string {
		values = maps.Clone(values)
		for name, value := range values {
			values[name] = expand(value, lookup)
		}
		return values
	}
	s.Env, s.Headers = expandAll(s.Env), expandAll(s.Headers)
	return s
}
