package permission

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/skep/skep/internal/wire/rule"
)

// allowsScript reports whether rules allow every simple command and every redirect. What only reads needs no rule
// beside a command that has one, like the tail in "npm test | tail".
func (g Guard) allowsScript(c RunCommand, script rule.Script) bool {
	if script.Dynamic || !g.allow.Has(c.tool()) {
		return false
	}
	dirs := g.foldersOf(script, c.Dir)
	if dirs == nil {
		return false
	}
	oneHasRule := slices.ContainsFunc(script.Commands, func(each rule.SimpleCommand) bool { return g.hasRule(c, each) })
	for _, command := range script.Commands {
		if allowed := isCd(command) || oneHasRule && g.allowsPart(c, script, command, dirs); !allowed {
			return false
		}
	}
	for _, redirect := range script.Redirects {
		for _, dir := range dirs {
			if path := joinUnclean(dir, redirect.Path); !isLiteral(redirect.Path) || g.checkRead(path) != nil ||
				redirect.Write && g.checkWrite(path) != nil {
				return false
			}
		}
	}
	return true
}

func (g Guard) hasRule(c RunCommand, command rule.SimpleCommand) bool {
	_, allowed := g.allow.MatchWords(c.tool(), slices.Concat(command.Assignments, command.Words))
	return allowed
}

// allowsPart reports whether a simple command needs no further rule. Git does, even to read: beside another command it
// is not held to the read-only sandbox, and its config can start programs.
func (g Guard) allowsPart(c RunCommand, script rule.Script, command rule.SimpleCommand, dirs []string) bool {
	isGit := len(command.Words) > 0 && command.Words[0] == "git"
	return isCd(command) || g.hasRule(c, command) || !isGit && g.mayReadUnasked(c) && g.isReader(script, command, dirs)
}

func isCd(command rule.SimpleCommand) bool {
	return len(command.Assignments) == 0 && len(command.Words) == 2 && command.Words[0] == "cd"
}

// foldersOf lists all the folders that a script's shell may be in, or is nil if one may be outside the workspace.
func (g Guard) foldersOf(script rule.Script, dir string) []string {
	dirs := []string{dir}
	for _, command := range script.Commands {
		if isCd(command) && dirs != nil {
			dirs = g.followCd(dirs, command.Words[1])
		}
	}
	return dirs
}

// followCd adds where a cd may lead, or returns nil if that may be outside the workspace.
func (g Guard) followCd(dirs []string, target string) []string {
	for _, dir := range dirs {
		dirs = append(dirs, filepath.Clean(joinUnclean(dir, target)))
		if !isLiteral(target) || strings.HasPrefix(target, "-") || len(dirs) > maxFolders ||
			!g.inWorkspace(dirs[len(dirs)-1]) {
			return nil
		}
	}
	return dirs
}
