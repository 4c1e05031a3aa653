package permission

import (
	"path/filepath"
	"strings"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/skeptype"
)

func (g Guard) denies(path string, tools ...rule.Tool) error {
	for _, tool := range tools {
		if !g.deny.Has(tool) {
			continue
		}
		places := g.bounds().places
		places.ForDeny = true
		for _, name := range []string{filepath.Clean(path), sandbox.Resolve(path)} {
			if by, found := g.deny.MatchPath(tool, name, places); found {
				return denied(by)
			}
		}
	}
	return nil
}

// refusePath fails for a path that a rule denies, or that is hidden from agents.
func (g Guard) refusePath(path string, tools ...rule.Tool) error {
	if err := g.denies(path, tools...); err != nil || g.inMode(skeptype.ModeYolo) {
		return err
	}
	if g.bounds().Hides(sandbox.Resolve(path)) {
		return refusef("%s is in a folder that is hidden from agents", path)
	}
	return nil
}

// MayShow reports whether a search that was allowed may show a file.
func (g Guard) MayShow(path string) bool { return g.refusePath(path, rule.Read) == nil }

// MayRead reports whether a path may be read without asking, and so may be named in a hint.
func (g Guard) MayRead(path string) bool { return g.checkRead(path) == nil }

// checkRead checks the reading of a file, or the search of a folder.
func (g Guard) checkRead(path string) error {
	if err := g.refusePath(path, rule.Read); err != nil || !g.inMode(skeptype.ModeManual) {
		return err
	}
	b, real := g.bounds(), sandbox.Resolve(path)
	if _, allowed := g.allow.MatchPath(rule.Read, real, b.places); allowed ||
		sandbox.Within(real, b.places.Workspace) || sandbox.Within(real, b.Visible...) {
		return nil
	}
	if g.skillFolders != nil && sandbox.Within(real, g.skillFolders()...) {
		return nil
	}
	return g.askByMode("reading outside the workspace", "reading "+real)
}

// checkWrite checks a change to a file. What may not be read may not be changed, since an edit tells of the content.
func (g Guard) checkWrite(path string) error {
	if err := g.refusePath(path, rule.Read, rule.Write); err != nil || g.inMode(skeptype.ModeYolo) {
		return err
	}
	b, real := g.bounds(), sandbox.Resolve(path)
	_, allowed := g.allow.MatchPath(rule.Write, real, b.places)
	switch {
	case g.inMode(skeptype.ModePlan):
		return errPlanning
	case inGit(path) || inGit(real):
		return g.ask("git's own files can make it run commands", "changing "+real)
	case allowed:
		return nil
	case b.isOwnDotfile(path) || b.isOwnDotfile(real):
		return g.ask("a dotfile in your home can make your shell and other programs run commands", "changing "+real)
	case g.inMode(skeptype.ModeAuto) && sandbox.Within(real, b.Write...):
		return nil
	case sandbox.Within(real, b.places.Workspace):
		return g.askByMode("changing a file", "changing files in the workspace")
	}
	return g.ask(real+" is outside the workspace", "changing "+real)
}

func inGit(path string) bool { return strings.Contains(strings.ToLower(path)+"/", "/.git/") }

// isOwnDotfile reports whether a path is among the person's own settings, which a workspace as wide as their home has.
func (b bounds) isOwnDotfile(path string) bool {
	home := sandbox.Resolve(b.places.Home)
	isUnder := func(home string) bool { return strings.HasPrefix(filepath.Clean(path), filepath.Clean(home)+"/.") }
	return sandbox.Within(home, b.places.Workspace) && (isUnder(home) || isUnder(b.places.Home))
}
