// Package worktree gives an agent a git worktree of its own, commits what it leaves there, and merges that later.
// Each step can be interrupted at any point, and repeated.
package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// Git runs git with no hooks.
type Git struct {
	Env []string
	// Sandbox, if set, confines it: a repository's config can name programs, and agents can write that config.
	Sandbox *sandbox.Profile

	guarded bool   // It runs no program that the repository's config names.
	marker  string // a variable by which a git that has outlived its skep is found
	input   string
	timeout time.Duration // only for a git that changes nothing; zero for none
}

var safeOptions = []string{
	"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "commit.gpgSign=false", "-c", "gc.auto=0",
	"-c", "maintenance.auto=false",
	"-c", "merge.autoStash=false", "-c", "submodule.recurse=false", "-c", "core.ignoreStat=false",
	"--literal-pathspecs",
}

// hookVariables are set when a git hook runs skep, and would point git at another repository.
var hookVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}

// output runs git, with further variables, and returns all that it printed.
func (g Git) output(dir string, variables []string, args ...string) (string, error) {
	if g.guarded {
		guards, err := g.guardVariables(dir, args[0])
		if err != nil {
			return "", err
		}
		variables = append(guards, variables...)
	}
	var stdout, stderr strings.Builder
	command := exec.Command("git", slices.Concat(safeOptions, args)...)
	command.Dir = dir
	command.Stdin = strings.NewReader(g.input)
	command.Stdout = &stdout
	command.Stderr = &stderr
	env := slices.DeleteFunc(slices.Clone(g.Env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(hookVariables, name)
	})
	always := []string{"GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C", cmp.Or(g.marker, "SKEP_GIT=")}
	command.Env = slices.Concat(env, variables, always)
	// Ctrl-C cannot reach it, so it finishes what it has begun.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	start := (*exec.Cmd).Start
	if g.Sandbox != nil {
		start = g.Sandbox.Start
	}
	err := start(command)
	if err == nil && g.timeout > 0 {
		kill := func() { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
		defer time.AfterFunc(g.timeout, kill).Stop()
	}
	if err == nil {
		err = command.Wait()
	}
	if err != nil {
		return "", fmt.Errorf("git %s: %s", args[0],
			text.OneLine(cmp.Or(stderr.String(), stdout.String(), err.Error()), 400))
	}
	return stdout.String(), nil
}

func (g Git) run(dir string, args ...string) (string, error) {
	printed, err := g.output(dir, nil, args...)
	return strings.TrimSpace(printed), err
}

func (g Git) do(dir string, args ...string) error {
	_, err := g.run(dir, args...)
	return err
}

// list runs a command that ends each of its entries with a zero byte.
func (g Git) list(dir string, args ...string) ([]string, error) {
	printed, err := g.output(dir, nil, args...)
	return splitAtZeros(printed), err
}

func splitAtZeros(printed string) []string {
	return slices.DeleteFunc(strings.Split(printed, "\x00"), func(entry string) bool { return entry == "" })
}

func (g Git) withInput(input string) Git {
	g.input = input
	return g
}

// paths finds some of git's own files, for the worktree at dir.
func (g Git) paths(dir string, names ...string) ([]string, error) {
	args := []string{"rev-parse"}
	for _, name := range names {
		args = append(args, "--git-path", name)
	}
	printed, err := g.run(dir, args...)
	if err != nil {
		return nil, err
	}
	paths := strings.Split(printed, "\n")
	for i, path := range paths {
		if !filepath.IsAbs(path) {
			paths[i] = filepath.Join(sandbox.Resolve(dir), path)
		}
	}
	return paths, nil
}

// commitAt resolves a name to a commit. That is empty if the name has none.
func (g Git) commitAt(dir, name string) (string, error) {
	return g.run(dir, "rev-list", "--max-count=1", "--ignore-missing", name, "--")
}

func (g Git) isAncestor(dir, older, newer string) bool {
	return g.do(dir, "merge-base", "--is-ancestor", older, newer) == nil
}

// withIdentity has commits made as skep where git has no user configured.
func (g Git) withIdentity(dir string) Git {
	if g.do(dir, "var", "GIT_COMMITTER_IDENT") != nil {
		g.Env = append(slices.Clip(g.Env), "GIT_AUTHOR_NAME=skep", "GIT_AUTHOR_EMAIL=skep@localhost",
			"GIT_COMMITTER_NAME=skep", "GIT_COMMITTER_EMAIL=skep@localhost")
	}
	return g
}

// withMarker marks the git processes that work on one thing, so that they can be told from all others.
func (g Git) withMarker(subject string) Git {
	g.marker = "SKEP_GIT=" + string(wire.HashOf(subject))
	return g
}

// awaitEarlier returns once no git with this one's mark runs. After that, a lock of theirs is stale.
func (g Git) awaitEarlier(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute,
		errors.New("a git that skep started earlier is still at work there"))
	defer cancel()
	return proc.Poll(ctx, func() (bool, error) { return len(proc.Tree{Marker: g.marker}.Members()) == 0, nil })
}

// staged maps each path of the index to its mode and object.
func (g Git) staged(dir string) (map[string]string, error) {
	entries, err := g.list(dir, "ls-files", "-z", "--stage")
	staged := map[string]string{}
	for _, entry := range entries {
		about, path, _ := strings.Cut(entry, "\t")
		staged[path] = about[:strings.LastIndexByte(about, ' ')]
	}
	return staged, err
}

// changedPaths lists the files that differ from HEAD, or that git neither tracks nor ignores.
func (g Git) changedPaths(dir, submodules string) ([]string, error) {
	entries, err := g.list(dir, "status", "-z", "--porcelain", "--no-renames", "--untracked-files=all", submodules)
	for i, entry := range entries {
		entries[i] = entry[len("XY "):]
	}
	return entries, err
}
