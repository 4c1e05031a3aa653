package session

import (
	"os"
	"slices"

	"github.com/skep/skep/internal/extension/skill"
	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// IsReadOnly reports whether an agent of a built-in type can change nothing.
func IsReadOnly(agent skeptype.AgentType) bool {
	return agent != skeptype.TypeLead && agent != skeptype.TypeCoder
}

// Guard holds the scope's agent to its permissions.
func (s Scope) Guard() permission.Guard {
	agent := permission.Agent{Home: s.Home, Session: s.Session.ID, Dir: s.Dir, ReadOnly: IsReadOnly(s.Type)}
	agent.SkillFolders = func() []string { return skill.Load(s.Places()).Folders() }
	return permission.New(agent, s.Policy, s.Caller.Config, s.Caller.Env)
}

// CommandSpec says how the keeper is to run a command that has been allowed: with no keys, and in any sandbox.
func (s Scope) CommandSpec(command permission.RunCommand) keeper.Spec {
	spec := keeper.Spec{Script: command.Line, Dir: command.Dir, Env: s.Caller.CommandEnv()}
	guard := s.Guard()
	if profile, temp := guard.Sandbox(command); profile != nil {
		_ = os.MkdirAll(temp, 0o700) // Without the folder, only a command that needs it fails.
		spec.Sandbox, spec.Env = profile, append(spec.Env, guard.SandboxEnv(temp)...)
	}
	return spec
}

// Git runs skep's own git commands on the session's behalf, confined as the agent's commands are.
func (s Scope) Git() worktree.Git {
	spec := s.CommandSpec(permission.RunCommand{Dir: s.Dir})
	if spec.Sandbox != nil {
		spec.Sandbox.Write = append(slices.Clip(spec.Sandbox.Write), sandbox.Resolve(s.Home.Worktrees(s.Session.ID)))
		// The session's directory may be deep in its repository.
		if shared, isUsable := s.Session.FindSharedWorktrees(); isUsable {
			spec.Sandbox.Write = append(spec.Sandbox.Write, sandbox.Resolve(shared))
		}
	}
	return worktree.Git{Env: spec.Env, Sandbox: spec.Sandbox}
}
