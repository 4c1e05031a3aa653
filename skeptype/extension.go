package skeptype

// Skill is a skill or a slash command that a person can use, by beginning a prompt with a slash and its name.
type Skill struct {
	// Name has no slash.
	Name string `json:"name"`
	// Description says what it is for.
	Description string `json:"description"`
	// Hint says what arguments it takes, if its file does.
	Hint string `json:"hint,omitempty"`
}

// MCPServer is a server that a caller gives a session. It has either a Command or a URL.
type MCPServer struct {
	// Command is the program and its arguments.
	Command []string
	// Env has more variables for that program.
	Env map[string]string
	// URL is that of a server which speaks streamable HTTP.
	URL string
	// SSE says that the URL speaks the older transport, by server-sent events.
	SSE bool
	// Headers are sent with each request to the URL.
	Headers map[string]string
}

// Trust is all that a repository wants to run unasked.
type Trust struct {
	// Cwd is the directory that it is for.
	Cwd string `json:"cwd"`
	// Items lists the hooks, and then the MCP servers.
	Items []TrustItem `json:"items"`
	// Removed names the hooks that were trusted, and have since been deleted or turned off.
	Removed []string `json:"removed,omitempty"`
	// Warnings says what cannot be used, trusted or not.
	Warnings []string `json:"warnings,omitempty"`
}

// TrustItem is one hook or MCP server of a repository.
type TrustItem struct {
	// Kind says which of the two it is.
	Kind TrustKind `json:"kind"`
	// Title has a hook's event and matcher, or a server's name.
	Title string `json:"title"`
	// File is the one that defines it.
	File string `json:"file"`
	// Definition is its command or URL, with any variables and headers.
	Definition string `json:"definition"`
	// Files lists the repository's files that it names. A change to one of them is a change to it.
	Files []string `json:"files,omitempty"`
	// Hash covers the definition and those files.
	Hash string `json:"hash"`
	// Status says whether it runs.
	Status TrustStatus `json:"status"`
	// Reason says why it is skipped, if it is.
	Reason string `json:"reason,omitempty"`
}

// TrustKind says what a [TrustItem] is.
type TrustKind string

// These are the kinds.
const (
	// TrustHook is a command that runs at an event, in the session's sandbox.
	TrustHook TrustKind = "hook"
	// TrustServer is an MCP server, which no sandbox holds in.
	TrustServer TrustKind = "mcp_server"
)

// TrustStatus says whether a [TrustItem] runs.
type TrustStatus string

// These are the states of an item.
const (
	// Trusted runs.
	Trusted TrustStatus = "trusted"
	// Untrusted is skipped, since nothing in its folder has been trusted.
	Untrusted TrustStatus = "untrusted"
	// TrustChanged is skipped, since it is not as it was when its folder was trusted.
	TrustChanged TrustStatus = "changed"
)
