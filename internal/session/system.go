package session

import (
	"context"
	"time"

	"github.com/skep/skep/internal/extension/prompt"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// Surroundings is what a new agent of the session is told of where it works. One in a worktree of its own is told
// nothing of git, since the person's changes are not there.
func (s Scope) Surroundings(inWorktree bool) prompt.Surroundings {
	around := prompt.Surroundings{Dir: s.Session.Dir, Now: time.Now().In(s.Caller.Env.Zone()), InWorktree: inWorktree}
	around.Instructions = s.Instructions().Sections
	if inWorktree {
		return around
	}
	s.Dir = s.Session.Dir
	git := worktree.Git{Env: s.Caller.CommandEnv(), Sandbox: s.Guard().ReadOnlySandbox()}
	branch, inRepository := git.Branch(s.Dir)
	if !inRepository {
		return around
	}
	around.Branch = branch
	// The status can run programs that a repository's config names, and nobody has approved those.
	if git.Sandbox != nil || s.Policy.Mode == skeptype.ModeYolo {
		changes, err := git.ShortStatus(s.Dir)
		around.Changes, around.ChangesKnown = changes, err == nil
	}
	return around
}

func (s Scope) leadPrompt(ctx context.Context) string {
	return s.Caller.Redact(prompt.System(ctx, skeptype.TypeLead, "", s.Surroundings(false)))
}
