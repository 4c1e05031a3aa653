package mcphub

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/extension/source"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
)

// ProjectServer is a server that a repository's file defines, with its variables not yet filled in.
type ProjectServer struct {
	config.MCPServer
	Name, File string
}

var projectFiles = []string{".mcp.json", ".kimi-code/mcp.json"}

type projectFile struct {
	Servers map[string]projectEntry `json:"mcpServers"`
}

type projectEntry struct {
	Type      string            `json:"type"`
	Transport string            `json:"transport"` // Kimi Code's name for the type
	Command   string            `json:"command"`
	Args      []string          `json:"args"`
	Env       map[string]string `json:"env"`
	URL       string            `json:"url"`
	Headers   map[string]string `json:"headers"`
	Disabled  bool              `json:"disabled"`
	Enabled   *bool             `json:"enabled"`
}

// LoadProject reads a repository's servers, nearest first, whether they are trusted or not.
func LoadProject(places source.Places) (servers []ProjectServer, findings source.Findings) {
	for _, folder := range slices.Backward(places.ProjectFolders()) {
		for _, name := range projectFiles {
			path := filepath.Join(folder, name)
			if !disk.Exists(path) {
				continue
			}
			file, err := source.ReadJSON[projectFile](places.Root(), path)
			if err != nil || file.Servers == nil {
				findings.Addf(source.Skipped, path, "no server is loaded: %v", cmp.Or(err, errNoServers))
				continue
			}
			servers = append(servers, file.define(path, folder, turnedOff(places, folder), &findings)...)
		}
	}
	return servers, findings
}

// turnedOff lists the servers of a folder that have been declined in Claude Code.
func turnedOff(places source.Places, folder string) (names []string) {
	type settings struct {
		Disabled []string `json:"disabledMcpjsonServers"`
	}
	for _, name := range []string{".claude/settings.json", ".claude/settings.local.json"} {
		file, _ := source.ReadJSON[settings](places.Root(), filepath.Join(folder, name)) // The hooks report a broken one.
		names = append(names, file.Disabled...)
	}
	return names
}

var errNoServers = fmt.Errorf("it has no %q", "mcpServers")

func (f projectFile) define(path, folder string, turnedOff []string, findings *source.Findings) (servers []ProjectServer) {
	for _, written := range slices.Sorted(maps.Keys(f.Servers)) {
		entry := f.Servers[written]
		server := ProjectServer{Name: config.MCPServerName(written), File: path, MCPServer: config.MCPServer{
			URL: entry.URL, Env: entry.Env, Headers: entry.Headers, Dir: folder, SSE: cmp.Or(entry.Type, entry.Transport) == "sse",
		}}
		if entry.Command != "" {
			server.Command = append([]string{entry.Command}, entry.Args...)
		}
		switch err := server.Check(server.Name); {
		case entry.Disabled || entry.Enabled != nil && !*entry.Enabled || slices.Contains(turnedOff, written):
			findings.Addf(source.Unused, path, "the server %s is turned off", server.Name)
		case err != nil:
			findings.Addf(source.Skipped, path, "the server %q is skipped: %v", text.OneLine(written, 64), err)
		default:
			servers = append(servers, server)
		}
	}
	return servers
}

// CommandLine is the server's command as a shell would take it.
func (s ProjectServer) CommandLine() string {
	var words []string
	for _, word := range s.Command {
		words = append(words, text.ShellWord(word))
	}
	return strings.Join(words, " ")
}

// Definition is all that decides what the server is, and what it is given.
func (s ProjectServer) Definition() string {
	lines := []string{cmp.Or(s.CommandLine(), s.URL)}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		lines = append(lines, fmt.Sprintf("with the variable %q = %q", name, s.Env[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		lines = append(lines, fmt.Sprintf("with the header %q: %q", name, s.Headers[name]))
	}
	return strings.Join(lines, "\n")
}
