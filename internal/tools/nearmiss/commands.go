package nearmiss

import (
	"cmp"
	"encoding/json"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/edit"
)

func reshapeBash(c *translation) (err error) {
	// These only say how Codex is to show the output, or what it may offer the person.
	c.drop("yield_time_ms", "max_output_tokens", "prefix_rule", "login")
	if filepath.Base(c.text("shell")) == "bash" {
		c.drop("shell")
	}
	if c.takeBoolean("tty") {
		return wire.Invalidf("a command has no terminal: leave tty out, and use flags that ask no questions")
	}
	switch c.text("sandbox_permissions") {
	case "use_default":
		c.drop("sandbox_permissions")
	case "require_escalated":
		err = c.set("unsandboxed", encode(true), "sandbox_permissions")
	}
	if c.takeBoolean("disable_timeout") {
		err = cmp.Or(err, c.set("timeout_ms", encode(math.MaxInt64), "disable_timeout"))
	}
	if seconds, given := Integer(c.Arguments["timeout_seconds"]); given {
		err = cmp.Or(err, c.set("timeout_ms", millis(seconds), "timeout_seconds"))
	}
	c.takePatchFrom("command")
	return err
}

// takePatchFrom makes an argument that is a list of words one line. If that line only applies a patch, the call
// becomes one of apply_patch.
func (c *translation) takePatchFrom(name string) {
	var words []string
	if json.Unmarshal(c.Arguments[name], &words) == nil && len(words) > 0 {
		c.Arguments[name] = encode(commandLine(words))
	}
	if patch, dir, isPatch := patchIn(c.text(name)); isPatch {
		if !filepath.IsAbs(dir) && !strings.HasPrefix(dir, "~") {
			dir = filepath.Join(c.text("cwd"), dir)
		}
		c.tool, c.Arguments = "apply_patch", Arguments{"input": encode(patch), "cwd": encode(dir)}
	}
}

func millis(seconds int64) json.RawMessage {
	return encode(max(min(seconds, math.MaxInt32), -1) * 1000)
}

// commandLine is a command that Codex would pass to exec, as a line for bash.
func commandLine(words []string) string {
	if len(words) == 3 && slices.Contains([]string{"bash", "sh"}, filepath.Base(words[0])) &&
		(words[1] == "-c" || words[1] == "-lc") {
		return words[2]
	}
	if len(words) == 2 && words[0] == "apply_patch" {
		return "apply_patch <<'EOF'\n" + words[1] + "\nEOF"
	}
	for i, word := range words {
		if quoted, err := syntax.Quote(word, syntax.LangBash); err == nil {
			words[i] = quoted
		}
	}
	return strings.Join(words, " ")
}

var patchCommand = regexp.MustCompile(
	`^\s*(?:cd +([\w./~@+-]+|'[^']+'|"[^"$]+") *&& *)?apply_?patch *<< *['"]?(\w+)['"]? *\n`)

// patchIn finds a patch in a command that does nothing else. Codex has a program for that, so models call one.
func patchIn(line string) (patch, dir string, found bool) {
	start := patchCommand.FindStringSubmatch(line)
	if start == nil {
		return "", "", false
	}
	patch, rest, _ := strings.Cut(line[len(start[0]):]+"\n", "\n"+start[2]+"\n")
	found = strings.HasPrefix(strings.TrimSpace(patch), edit.PatchStart) && strings.TrimSpace(rest) == ""
	return patch, strings.Trim(start[1], `'"`), found
}

func reshapeTaskList(c *translation) error {
	if c.takeBoolean("active_only") {
		return wire.Invalidf(`there is no active_only: give the status "running" or "pending", or none for all tasks`)
	}
	return nil
}

// reshapeTaskOutput follows Kimi Code's WaitFor, which blocks, and counts in seconds.
func reshapeTaskOutput(c *translation) error {
	if c.written != "waitfor" {
		return nil
	}
	if seconds, given := Integer(c.Arguments["timeout"]); given {
		c.Arguments["timeout"] = millis(seconds)
	}
	return c.set("block", encode(true), "WaitFor")
}
