package permission

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/walk"
	"github.com/skep/skep/internal/wire/rule"
)

// bounds says where an agent may read and write, by a command or by a file tool.
type bounds struct {
	sandbox.Profile
	places rule.Roots
	temp   string
}

func boundsOf(agent Agent, settings config.Config, env config.Env) bounds {
	own, _ := os.UserHomeDir()
	user := cmp.Or(env.Get("HOME"), own, "/nonexistent")
	resolve := func(paths ...string) (resolved []string) {
		for _, path := range paths {
			if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
				path = filepath.Join(user, rest)
			}
			if filepath.IsAbs(path) {
				resolved = append(resolved, sandbox.Resolve(path))
			}
		}
		return resolved
	}
	b := bounds{
		places: rule.Roots{Workspace: sandbox.Resolve(agent.Dir), Home: user, Resolve: sandbox.Resolve},
		temp:   sandbox.Resolve(agent.Home.Temp(agent.Session)),
	}
	b.Hidden = resolve(append([]string{agent.Home.Dir, env.Get("SKEP_HOME"), "~/.skep", "~/.ssh", "~/.aws", "~/.gnupg"},
		settings.Sandbox.Hide...)...)
	if cluster := agent.Home; cluster.External() {
		b.Hidden = append(b.Hidden, resolve(cluster.Store(), os.Getenv("TEMPORAL_TLS_CLIENT_KEY_PATH"),
			os.Getenv("TEMPORAL_CONFIG_FILE"), envconfig.DefaultConfigFilePath())...)
	}
	b.Visible = resolve(agent.Home.Files(agent.Session))
	b.Write = []string{b.temp}
	if agent.ReadOnly {
		return b
	}
	b.Network = settings.Sandbox.Network
	b.Write = append(b.Write, b.places.Workspace)
	for _, path := range slices.Concat(gitFolders(b.places.Workspace), caches(env, user, agent.Dir),
		settings.Sandbox.Write) {
		// What lies in a folder that is writable already, an agent could have replaced with a link to anywhere.
		if real := resolve(path); len(real) > 0 && !sandbox.Within(path, append(b.Write, agent.Dir)...) &&
			b.HiddenIn(real[0]) == "" && !b.Hides(real[0]) {
			b.Write = append(b.Write, real[0])
		}
	}
	return b
}

// readOnly is the profile of a command that may write only temporary files, and has no network.
func (b bounds) readOnly() *sandbox.Profile {
	return &sandbox.Profile{Hidden: b.Hidden, Visible: b.Visible, Write: []string{b.temp}}
}

// gitFolders lists the folders that a commit writes to, where dir is deep in a repository, a worktree or a submodule.
// An agent can write a .git file, so one counts only if it names what git itself would have made.
func gitFolders(dir string) []string {
	root := walk.FoldersFromRoot(dir)[0]
	dotGit := filepath.Join(root, ".git")
	if info, err := os.Lstat(dotGit); err == nil && info.IsDir() {
		return []string{dotGit}
	}
	named := pathIn(dotGit)
	if common := filepath.Dir(filepath.Dir(named)); pathIn(filepath.Join(named, "gitdir")) == dotGit &&
		!sandbox.Within(named, root) && filepath.Base(filepath.Dir(named)) == "worktrees" &&
		disk.Exists(filepath.Join(common, "HEAD")) {
		return []string{common}
	}
	if above, _, submodule := strings.Cut(named, "/.git/modules/"); submodule && sandbox.Within(root, above) {
		return []string{named}
	}
	return nil
}

// pathIn reads the path that one of git's small files holds.
func pathIn(file string) string {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<16 {
		return ""
	}
	content, _ := os.ReadFile(file)
	path := strings.TrimPrefix(strings.TrimSpace(string(content)), "gitdir: ")
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	return sandbox.Resolve(path)
}

// unenforceable says why commands cannot be confined. It is nil if they can.
func (b bounds) unenforceable() error {
	for _, writable := range b.Write {
		if hidden := b.HiddenIn(writable); hidden != "" {
			return fmt.Errorf("the workspace contains %s, which the sandbox could then not hide", hidden)
		}
		if b.Hides(writable) {
			return errors.New("the workspace is inside a folder that the sandbox hides")
		}
	}
	return b.Check()
}
