package trust

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/skep/skep/internal/sys/text"
)

// inWorktree fits an item's script to the copy of its folder that an agent works in. That copy lacks what has not been
// committed, and the agent can change it. So a word that names a trusted file which the copy lacks or has changed is
// pointed at the checkout. A changed file under a relative path is not, since it may be the work that is to be checked.
// It also says why each file that the script would still find in the copy is not the one that was trusted.
func (i Item) inWorktree(cwd, root string, trusted fileHashes) (script string, faults []string) {
	up, _ := filepath.Rel(i.Folder, root)
	script = replaceWords(i.script, func(word name) (path string) {
		for _, relative := range word.within(up) {
			hash := hashOfCode(filepath.Join(cwd, relative))
			if trusted[relative] != "" && hash != trusted[relative] && (hash == "" || word.followsVariable) {
				return filepath.Join(i.Folder, relative)
			}
		}
		return ""
	})
	for _, word := range namesIn(script) {
		for _, relative := range word.within(up) {
			if hashOfCode(filepath.Join(cwd, relative)) != trusted[relative] {
				faults = append(faults, relative)
			}
		}
	}
	slices.Sort(faults)
	return script, slices.Compact(faults)
}

// within lists where a name may lead, from an item's folder. up is the way from there to the repository's root.
func (n name) within(up string) []string {
	switch {
	case n.followsVariable: // That most likely holds one of these two folders.
		return []string{filepath.Join(".", n.path), filepath.Join(up, n.path)}
	case filepath.IsAbs(n.path):
		return nil
	}
	return []string{filepath.Join(".", n.path)}
}

// replaceWords puts a path in the place of each word of a script for which one is given.
func replaceWords(script string, pathFor func(name) string) string {
	var replaced strings.Builder
	done := uint(0)
	walkWords(script, func(word *syntax.Word, _ *syntax.CallExpr) {
		spelled := spell(word.Parts)
		// A word that holds a script is more than its last path.
		if before, _, _ := strings.Cut(spelled, variable); word.Pos().Offset() < done || before != "" && before != spelled {
			return
		}
		if path := pathFor(nameOf(spelled)); path != "" {
			replaced.WriteString(script[done:word.Pos().Offset()] + text.ShellWord(path))
			done = word.End().Offset()
		}
	})
	return replaced.String() + script[done:]
}
