package trust

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/skep/skep/internal/sys/text"
)

// inWorktree fits a hook's command to the copy of its folder that an agent works in. That copy lacks what has not been
// committed, and the agent can change it. So a trusted script that the copy lacks or has changed is taken from the
// checkout. Any other named file may be the work that is to be checked, and stays as it is.
// It also lists the files that the command would still find in the copy, and that are not as they were trusted.
func (i Item) inWorktree(cwd, root string, trusted fileHashes) (command string, differing []string) {
	up, _ := filepath.Rel(i.Folder, root)
	var rewritten strings.Builder
	done := uint(0)
	for _, word := range scriptWords(i.script) {
		start, end := word.Pos().Offset(), word.End().Offset()
		relative := pathOfScript(i.script[start:end], spell(word.Parts), up)
		if start >= done && trusted[relative] != "" && hashOfCode(filepath.Join(cwd, relative)) != trusted[relative] {
			rewritten.WriteString(i.script[done:start] + text.ShellWord(filepath.Join(i.Folder, relative)))
			done = end
		}
	}
	command = rewritten.String() + i.script[done:]
	for _, word := range namesIn(command) {
		if filepath.IsAbs(word.path) && !word.followsVariable {
			continue
		}
		for _, relative := range []string{filepath.Join(".", word.path), filepath.Join(up, word.path)} {
			if hash := hashOfCode(filepath.Join(cwd, relative)); hash != "" && hash != trusted[relative] {
				differing = append(differing, relative)
			}
		}
	}
	slices.Sort(differing)
	return command, slices.Compact(differing)
}

var (
	interpreter = regexp.MustCompile(`^(\.|source|(ba|da|z)?sh|python[\d.]*|uv|node|deno|bun|tsx|ruby|perl|php)$`)
	fromFolder  = regexp.MustCompile(`^"?\$(\{(CLAUDE_PROJECT_DIR|PWD)(:-[^}]*)?\}|CLAUDE_PROJECT_DIR\b|PWD\b)`)
	fromRoot    = regexp.MustCompile(`^"?\$\(git rev-parse --show-toplevel\)`)
)

// scriptWords lists the words that name what a command line runs: a program by its path, or an interpreter's script.
// It ends at a cd to another folder, after which a relative path means something else.
func scriptWords(line string) (words []*syntax.Word) {
	hasMoved := false
	walkWords(line, func(word *syntax.Word, call *syntax.CallExpr) {
		at := slices.Index(call.Args, word)
		if at < 0 || hasMoved {
			return
		}
		program := spell(call.Args[0].Parts)
		isOption := func(earlier *syntax.Word) bool {
			option := spell(earlier.Parts)
			return strings.HasPrefix(option, "-") && option != "-c" || option == "run"
		}
		switch {
		case program == "cd" && at == 1:
			hasMoved = spell(word.Parts) != variable || !fromFolder.MatchString(line[word.Pos().Offset():])
		case at == 0 && strings.Contains(program, "/"),
			at > 0 && interpreter.MatchString(filepath.Base(program)) &&
				!slices.ContainsFunc(call.Args[1:at], func(earlier *syntax.Word) bool { return !isOption(earlier) }):
			words = append(words, word)
		}
	})
	return words
}

// pathOfScript is where a word leads from the hook's folder. It is empty if that cannot be known for sure.
// up is the way from that folder to the repository's root.
func pathOfScript(written, spelled, up string) string {
	rest := strings.TrimPrefix(spelled, variable)
	switch {
	case strings.Contains(rest, variable):
		return ""
	case fromRoot.MatchString(written):
		return filepath.Join(up, rest)
	case fromFolder.MatchString(written), rest == spelled && !filepath.IsAbs(rest):
		return filepath.Join(".", rest)
	}
	return ""
}
