package worktree

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/skep/skep/internal/wire"
)

// ErrGone is the error of a branch that has been merged before, or deleted.
var ErrGone = errors.New("the branch is gone")

// Work is what an agent has changed: the difference between two commits. A diff shows it, and a merge applies it.
type Work struct {
	From string `json:"from"`
	Tip  string `json:"tip"`
}

// Landing says which commit of the person's took a branch's work. It is noted before their checkout moves, so it counts
// only if their HEAD has that commit.
type Landing struct {
	Work
	Commit string `json:"commit"`
}

// WorkOn finds the work on a branch that the repository's HEAD lacks. From and Tip are equal if there is none.
func (g Git) WorkOn(repository string, planned wire.Worktree, last Landing) (work Work, err error) {
	work.Tip, err = g.commitAt(repository, "refs/heads/"+planned.Branch)
	if err != nil || work.Tip == "" {
		return work, cmp.Or(err, ErrGone)
	}
	work.From, err = g.run(repository, "merge-base", planned.Base, work.Tip)
	if err != nil {
		work.From = planned.Base // The agent has begun a history of its own.
	}
	shared, _ := g.run(repository, "merge-base", "HEAD", work.Tip)
	later := []string{shared}
	if last.Commit != "" && g.isAncestor(repository, last.Commit, "HEAD") && g.isAncestor(repository, last.Tip, work.Tip) {
		later = append(later, last.Tip)
	}
	for _, commit := range later {
		if commit != "" && commit != work.From && g.isAncestor(repository, work.From, commit) {
			work.From = commit
		}
	}
	return work, nil
}

// Diff gives some work as a unified diff, and as git's table of the files. No setting or attribute can hide a line of it
// behind a program.
func (g Git) Diff(repository string, work Work) (patch, stat string, err error) {
	diff := func(form ...string) (string, error) {
		return g.output(repository, nil, slices.Concat([]string{"-c", "core.quotePath=false", "diff-tree", "-r",
			"--find-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"}, form, []string{work.From, work.Tip, "--"})...)
	}
	patch, err = diff("--patch")
	stat, statErr := diff("--stat=100")
	return patch, stat, cmp.Or(err, statErr)
}

// subjectsOf lists those of the agent's own commits, oldest first.
func (g Git) subjectsOf(repository string, work Work) ([]string, error) {
	printed, err := g.run(repository, "rev-list", "--reverse", "--first-parent", "--no-merges", "--no-commit-header",
		"--format=%s", work.From+".."+work.Tip, "--")
	return strings.FieldsFunc(printed, func(r rune) bool { return r == '\n' }), err
}
