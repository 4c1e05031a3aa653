package permission

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/skeptype"
)

// RunCommand is a command line that is about to start.
type RunCommand struct {
	Line, Dir   string
	Unsandboxed bool
	// ReadOnly has it run unasked, in the read-only sandbox. It is decided once, by OnlyReads, since a second look at the
	// disk could give another answer.
	ReadOnly bool
}

// checkCommand is the one check of every way in which a model starts a command.
func (g Guard) checkCommand(c RunCommand) error {
	if err := g.deniesCommand(c); err != nil || g.inMode(skeptype.ModeYolo) && !g.readOnly {
		return err
	}
	noSandbox, exactly := g.bounds().unenforceable(), []string{c.Line}
	if !g.inWorkspace(c.Dir) {
		exactly = append(exactly, c.Dir)
	}
	switch {
	case g.readOnly && noSandbox != nil:
		return refusef("you may only read, and %v: use read_file, glob and grep", noSandbox)
	case g.readOnly, c.ReadOnly:
		return nil
	case g.inMode(skeptype.ModePlan):
		return errPlanning
	case g.allowedByRule(c):
		return nil
	case noSandbox != nil:
		return g.ask(fmt.Sprintf("it would run with no sandbox, since %v", noSandbox), "this command, with no sandbox",
			exactly...)
	case c.Unsandboxed:
		return g.ask("it is to run outside the sandbox", "this command, with no sandbox", exactly...)
	case g.inMode(skeptype.ModeAuto):
		return nil
	}
	err := g.askByMode("running a command", "this command", exactly...)
	if question, asks := errors.AsType[*Question](err); asks {
		question.Rule = g.prefixRule(c)
	}
	return err
}

func (g Guard) inWorkspace(dir string) bool {
	return sandbox.Within(sandbox.Resolve(dir), g.bounds().places.Workspace)
}

func (g Guard) allowedByRule(c RunCommand) bool {
	script, err := rule.Parse(c.Line)
	return g.allow.CoversAll(c.tool()) || err == nil && g.inWorkspace(c.Dir) && g.allowsScript(c, script)
}

// tool is what the rules that can allow the command are about.
func (c RunCommand) tool() rule.Tool {
	if c.Unsandboxed {
		return rule.Unsandboxed
	}
	return rule.Bash
}

// ReadOnlySandbox confines skep's own look at a repository. It is nil where that cannot be had.
func (g Guard) ReadOnlySandbox() *sandbox.Profile {
	profile := g.bounds().readOnly()
	if profile.Check() != nil || profile.Hides(g.bounds().places.Workspace) {
		return nil
	}
	return profile
}

// Sandbox returns the profile that confines a command which has been allowed, and the folder for its TMPDIR.
// The profile is nil if the command runs with no sandbox.
func (g Guard) Sandbox(c RunCommand) (profile *sandbox.Profile, temp string) {
	if c.ReadOnly {
		return g.bounds().readOnly(), g.bounds().temp
	}
	if !g.readOnly && (c.Unsandboxed || g.inMode(skeptype.ModeYolo)) {
		return nil, ""
	}
	// Where the sandbox would get in a command's way, only a person's word takes it off. A rule does not.
	if b := g.bounds(); g.readOnly || b.unenforceable() == nil || b.Check() == nil && g.allowedByRule(c) {
		return &b.Profile, b.temp
	}
	return nil, ""
}

// namingCommands name a file without reading it.
var namingCommands = []string{"echo", "printf", "find", "ls", "stat", "test", "["}

func (g Guard) deniesCommand(c RunCommand) error {
	if len(g.deny) == 0 {
		return nil
	}
	script, unparsed := rule.Parse(c.Line)
	whole, unclear := script.Unwrapped()
	tools := []rule.Tool{rule.Bash}
	if c.Unsandboxed {
		tools = append(tools, rule.Unsandboxed)
	}
	if err := cmp.Or(unparsed, unclear); err != nil && slices.ContainsFunc(tools, g.deny.Has) {
		return refusef("the deny rules cannot be checked against this command (%v): write it more plainly", err)
	}
	for _, command := range whole.Commands {
		for _, tool := range tools {
			if by, found := g.deny.MatchWords(tool, command.Words); found {
				return denied(by)
			}
		}
	}
	return g.deniesFiles(whole, c.Dir)
}

// deniesFiles looks at the files that a script names, from each folder that it may be in.
func (g Guard) deniesFiles(script rule.Script, dir string) (err error) {
	dirs := []string{dir}
	paths := func(word string) (all []string) {
		if rest, inHome := strings.CutPrefix(word, "~/"); inHome {
			word = g.bounds().places.Home + "/" + rest
		}
		for _, dir := range dirs {
			matches, _ := filepath.Glob(joinUnclean(dir, strings.TrimSuffix(word, rule.Unknown)))
			all = append(append(all, joinUnclean(dir, word)), slices.DeleteFunc(matches, func(match string) bool {
				// The shell's globs skip hidden files too.
				return filepath.Base(match)[0] == '.' && filepath.Base(word)[0] != '.'
			})...)
		}
		return all
	}
	for _, command := range script.Commands {
		for _, word := range command.Words[1:] {
			if command.Words[0] == "cd" && len(dirs) < maxFolders {
				dirs = append(dirs, paths(word)...)
			} else if g.deny.Has(rule.Read) && !slices.Contains(namingCommands, command.Words[0]) {
				existing := slices.DeleteFunc(paths(word), func(path string) bool { return !disk.Exists(path) })
				for _, path := range existing {
					err = cmp.Or(err, g.denies(path, rule.Read))
				}
			}
		}
	}
	for _, redirect := range script.Redirects {
		for _, path := range paths(redirect.Path) {
			err = cmp.Or(err, g.denies(path, rule.Read))
			if redirect.Write {
				err = cmp.Or(err, g.denies(path, rule.Write))
			}
		}
	}
	return err
}

// joinUnclean leaves ".." in place, since the kernel follows a link before it goes up.
func joinUnclean(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}

func isLiteral(path string) bool {
	return !strings.Contains(path, rule.Unknown) && !strings.HasPrefix(path, "~")
}

const maxFolders = 64
