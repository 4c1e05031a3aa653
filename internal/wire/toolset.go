package wire

import (
	"slices"

	"github.com/skep/skep/internal/wire/rule"
)

// Toolset narrows the tools of an agent's type. Its zero value takes none away.
type Toolset struct {
	Limited bool     `json:"limited,omitempty"` // Only those in Only are left.
	Only    []string `json:"only,omitempty"`
	Except  []string `json:"except,omitempty"`
}

// Has reports whether a tool is left. A name may have a *, or stand for all the tools of an MCP server.
func (t Toolset) Has(tool string) bool {
	names := func(name string) bool { return rule.MatchesTool(name, tool) }
	return (!t.Limited || slices.ContainsFunc(t.Only, names)) && !slices.ContainsFunc(t.Except, names)
}
