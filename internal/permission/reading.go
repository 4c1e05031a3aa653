package permission

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// A command that only reads the workspace runs unasked. The list of such commands is not what keeps it from doing
// harm, since a repository's config can make even "git status" start a program. The read-only sandbox does that.

// mayReadUnasked reports whether the mode would otherwise ask, and the read-only sandbox can be had.
func (g Guard) mayReadUnasked(c RunCommand) bool {
	return g.inMode(skeptype.ModeManual, skeptype.ModePlan) && !c.Unsandboxed && g.inWorkspace(c.Dir) &&
		g.bounds().unenforceable() == nil && g.bounds().readOnly().Check() == nil
}

// OnlyReads reports whether all of a command is on the list of readers, and names nothing outside the workspace.
// It is false for one that may run in any case.
func (g Guard) OnlyReads(c RunCommand) bool {
	if g.readOnly || !g.mayReadUnasked(c) {
		return false
	}
	return (!g.inMode(skeptype.ModeManual) || !g.allowedByRule(c)) && g.IsListedReader(c)
}

// IsListedReader is OnlyReads in any mode. It says what a command is for, and is no bound on what it can do.
func (g Guard) IsListedReader(c RunCommand) bool {
	script, err := rule.Parse(c.Line)
	if err != nil || script.Dynamic {
		return false
	}
	dirs, reads := g.foldersOf(script, c.Dir), false
	for _, command := range script.Commands {
		if !isCd(command) && !g.isReader(script, command, dirs) {
			return false
		}
		_, _, isListed := findReader(command.Words)
		reads = reads || isListed
	}
	return reads && dirs != nil && !slices.ContainsFunc(script.Redirects, func(redirect rule.Redirect) bool {
		return redirect.Write || !g.namesOnlyWorkspace(redirect.Path, dirs)
	})
}

// isReader checks one simple command, which may run in any of dirs. An echo is let through, to separate outputs.
func (g Guard) isReader(script rule.Script, command rule.SimpleCommand, dirs []string) bool {
	if script.Substitutes || len(command.Assignments) > 0 || len(command.Words) == 0 {
		return false
	}
	if command.Words[0] == "echo" {
		return !strings.Contains(strings.Join(command.Words, " "), rule.Unknown)
	}
	r, arguments, found := findReader(command.Words)
	if !found {
		return false
	}
	var operands []string
	for _, word := range arguments {
		// A word is a flag even after a --, which may be another flag's value. Whatever the value of a listed flag
		// expands to, as in --include=*.go, it stays that flag.
		if !strings.HasPrefix(word, "-") {
			operands = append(operands, word)
		} else if !r.lists(word) {
			return false
		}
	}
	for i, word := range operands {
		if i == 0 && r.startsWithPattern(arguments) && !strings.Contains(word, rule.Unknown) {
			continue
		}
		if !g.namesOnlyWorkspace(word, dirs) || command.Words[0] == "git" && !g.isPlainGitName(word, dirs) {
			return false
		}
	}
	return (r.operands == nil || r.operands(operands)) && !g.mayPrintDenied(r, arguments, dirs)
}

// namesOnlyWorkspace takes any word for a path, and looks where it leads from each of dirs.
func (g Guard) namesOnlyWorkspace(word string, dirs []string) bool {
	pattern, expands := strings.CutSuffix(word, rule.Unknown)
	// Of all that the shell expands, only * and ? are followed here, and only where they cannot stand for "..".
	if strings.HasPrefix(word, "~") || strings.Contains(pattern, rule.Unknown) ||
		expands && (strings.ContainsAny(pattern, `[{\`) || hasDottedName(pattern)) {
		return false
	}
	for _, dir := range dirs {
		paths := []string{joinUnclean(dir, pattern)}
		if expands {
			if strings.ContainsAny(dir, `*?[\`) {
				return false
			}
			matches, _ := filepath.Glob(paths[0])
			paths = append(paths, matches...)
		}
		for _, path := range paths {
			if !g.inWorkspace(path) || expands && strings.HasPrefix(filepath.Base(path), "-") {
				return false
			}
		}
	}
	return true
}

func hasDottedName(pattern string) bool {
	return slices.ContainsFunc(strings.Split(pattern, "/"), func(name string) bool {
		return name == ".." || strings.HasPrefix(name, ".") && strings.ContainsAny(name, "*?")
	})
}

// isPlainGitName checks the path in a name such as HEAD:a.go. Git can show a file that no longer exists.
func (g Guard) isPlainGitName(word string, dirs []string) bool {
	revision, path, hasRevision := strings.Cut(word, ":")
	if !hasRevision {
		path = word
	} else if revision == "" || !filepath.IsLocal(path) {
		return false
	}
	return !slices.ContainsFunc(dirs, func(dir string) bool { return g.denies(joinUnclean(dir, path), rule.Read) != nil })
}

// mayPrintDenied reports whether a reader could show a file that a rule denies, without naming it.
func (g Guard) mayPrintDenied(r reader, arguments, dirs []string) bool {
	switch {
	case !g.deny.Has(rule.Read) || r.prints == namedFiles:
		return false
	case r.prints == anyFiles:
		return r.descends == nil || r.descends(arguments)
	}
	places := g.bounds().places
	places.ForDeny = true
	isDenied := g.deny.PathMatcher(rule.Read, places)
	git := worktree.Git{Env: g.env, Sandbox: g.bounds().readOnly()}
	return slices.ContainsFunc(dirs, func(dir string) bool {
		tracked, err := git.Tracked(sandbox.Resolve(dir))
		return err != nil || slices.ContainsFunc(tracked, isDenied)
	})
}
