package permission_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/skeptype"
)

type place struct{ dir, user, outside string }

func newPlace(t *testing.T) place {
	p := place{
		dir: sandbox.Resolve(t.TempDir()), user: sandbox.Resolve(t.TempDir()), outside: sandbox.Resolve(t.TempDir()),
	}
	for _, file := range []string{p.dir + "/sub/.env", p.dir + "/.git/config", p.user + "/.ssh/id"} {
		require.NoError(t, disk.Write(file, nil))
	}
	for link, target := range map[string]string{
		"away": p.outside, "key": p.user + "/.ssh/id", "settings": "sub/.env", "dangling": p.outside + "/new",
		"conf": ".git/config",
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(p.dir, link)))
	}
	return p
}

func (p place) guard(policy wire.Policy, deny ...skeptype.Rule) permission.Guard {
	settings := config.Config{Permissions: config.Permissions{Deny: deny}}
	return permission.New(permission.Agent{Home: home.Home{Dir: p.user + "/state"}, Session: "s", Dir: p.dir}, policy,
		settings, config.Env{"HOME=" + p.user})
}

func verdict(err error) string {
	if _, asks := errors.AsType[*permission.Question](err); asks {
		return "ask"
	} else if err != nil {
		return "refuse"
	}
	return "run"
}

func TestEveryPartOfACommandMustPass(t *testing.T) {
	p := newPlace(t)
	guard := p.guard(wire.Policy{
		Mode: skeptype.ModeManual, Allow: []skeptype.Rule{"bash(git *)", "bash(make test)", "write_file(logs/*)"},
	})
	for want, lines := range map[string][]string{
		"run": {"git", "git status", `"git"  'status'`, "cd sub && git status 2>/dev/null",
			"git log 2>&1 | git cat-file", "git log > logs/a", "git add *.go $X",
			"git commit -F - <<EOF\ntouch m\nEOF", "git log '$(touch m)' # ; touch m", "make test",
			"git apply < sub/patch"},
		"ask": {"git status && touch m", "git status; touch m", "git status | touch m", "git status\ntouch m",
			"git status $(touch m)", "git status `touch m`",
			"git status; (touch m)", "git status & touch m", "git diff <(touch m)", "git status <<EOF\n$(touch m)\nEOF",
			"git status > out", "git status >& out",
			"git status > $X", "cd sub; git log > logs/a", "git log > logs/../out", "git apply < away/x", "gitk",
			"./git status", "PATH=. git status", "PATH=.; git status",
			"for PATH in .; do git status; done", "git() { git; }", "git ${x:=1}", "$X status", "cd away && git status",
			"cd $X; git status", "(cd sub); cd .. && git status", "make test install",
			"make test$X", "git status '", "export GIT_DIR=x; git status"},
	} {
		for _, line := range lines {
			assert.Equal(t, want, verdict(guard.Check(permission.RunCommand{Line: line, Dir: p.dir})), line)
		}
	}
	assert.Equal(t, "ask", verdict(guard.Check(permission.RunCommand{Line: "git push", Dir: p.dir, Unsandboxed: true})))
	assert.Equal(t, "ask", verdict(guard.Check(permission.RunCommand{Line: "git push", Dir: p.outside})))
}

func TestDenyRulesHoldInYolo(t *testing.T) {
	p := newPlace(t)
	guard := p.guard(wire.Policy{Mode: skeptype.ModeYolo, Allow: []skeptype.Rule{"bash"}}, "bash(rm *)",
		"read_file(**/.env)", "edit_file(vendor)")
	for _, line := range []string{
		"rm x", `\rm x`, "r''m x", "/bin/rm x", "true && rm x", "echo $(rm x)", "X=1 env -i nohup rm x",
		`bash -ec "sh -c 'rm x'"`, "eval rm x", "$X x",
		"{rm,x}", `find . -exec rm {} \;`, "f() { rm x; }", "cat sub/.env", "cat < settings", `bash -c -- "rm x"`,
		"cd sub && cat .env", "cat sub/.en*", "cd vendor && echo > a", "echo > vendor/a/b", "rm x\n'",
	} {
		assert.Equal(t, "refuse", verdict(guard.Check(permission.RunCommand{Line: line, Dir: p.dir})), line)
	}
	for _, line := range []string{
		"echo rm x", "rmdir x", "[ -e x ]", "X=1", "echo sub/.env >> .gitignore", `for f in *; do ls "$f"; done`,
	} {
		assert.Equal(t, "run", verdict(guard.Check(permission.RunCommand{Line: line, Dir: p.dir})), line)
	}
	assert.False(t, guard.MayShow(p.dir+"/settings") || guard.MayShow(p.outside+"/.env"))
	assert.Equal(t, "refuse", verdict(guard.Check(permission.WritePath(p.dir+"/sub/.env"))))
}

func TestTheModes(t *testing.T) {
	p := newPlace(t)
	read := func(path string) func(permission.Guard) error {
		return func(g permission.Guard) error { return g.Check(permission.ReadPath(path)) }
	}
	write := func(path string) func(permission.Guard) error {
		return func(g permission.Guard) error { return g.Check(permission.WritePath(path)) }
	}
	for i, row := range []struct {
		want  string // in plan, manual, auto and yolo
		check func(permission.Guard) error
	}{
		{"run run run run", read(p.dir + "/a")},
		{"run run run run", read(p.user + "/state/files/s/result")},
		{"run ask run run", read(p.dir + "/away/a")},
		{"refuse refuse refuse run", read(p.dir + "/key")},
		{"refuse refuse refuse run", read(p.user + "/state/files/other/result")},
		{"refuse ask run run", write(p.dir + "/new/a")},
		{"refuse ask ask run", write(p.dir + "/dangling")},
		{"refuse ask ask run", write(p.dir + "/.git/hooks/pre-commit")},
		{"refuse ask ask run", write(p.dir + "/conf")},
		{"refuse refuse refuse run", write(p.user + "/state/config.toml")},
		{
			"refuse ask run run", func(g permission.Guard) error {
				return g.Check(permission.RunCommand{Line: "make", Dir: p.dir})
			},
		},
		{"refuse ask ask run", func(g permission.Guard) error {
			return g.Check(permission.RunCommand{Line: "make", Dir: p.dir, Unsandboxed: true})
		}},
		{"run run run run", func(g permission.Guard) error {
			return g.Check(permission.StartAgent{Type: skeptype.TypeExplore, ReadOnly: true})
		}},
		{"refuse ask run run", func(g permission.Guard) error {
			return g.Check(permission.StartAgent{Type: skeptype.TypeCoder, ReadOnly: false})
		}},
		{
			"refuse ask run run", func(g permission.Guard) error {
				return g.Check(permission.StartSwarm{skeptype.TypeExplore})
			},
		},
		{"refuse ask ask run", func(g permission.Guard) error { return g.Check(permission.CreateCron{}) }},
	} {
		var got []string
		for _, mode := range wire.Modes {
			got = append(got, verdict(row.check(p.guard(wire.Policy{Mode: mode, Swarm: skeptype.SwarmOff}))))
		}
		assert.Equal(t, row.want, strings.Join(got, " "), "row %d", i)
	}
}

func TestAutoAsksWhereTheSandboxCannotHide(t *testing.T) {
	p := newPlace(t)
	p.dir = p.user
	assert.ErrorContains(t, p.guard(wire.Policy{Mode: skeptype.ModeAuto}).Check(
		permission.RunCommand{Line: "ls", Dir: p.dir}), "the workspace contains "+p.user)
	ruled, command := p.guard(wire.Policy{Mode: skeptype.ModeAuto, Allow: []skeptype.Rule{"bash(cat *)"}}),
		permission.RunCommand{Line: "cat .ssh/id", Dir: p.dir}
	require.NoError(t, ruled.Check(command))
	profile, _ := ruled.Sandbox(command)
	cat := exec.Command("cat", p.user+"/.ssh/id")
	require.NoError(t, profile.Start(cat))
	assert.Error(t, cat.Wait(), "a rule does not take the sandbox off")
}

func TestAForgedGitFileWidensNothing(t *testing.T) {
	p := newPlace(t)
	p.dir = t.TempDir()
	require.NoError(t, disk.Write(p.outside+"/HEAD", nil))
	require.NoError(t, disk.Write(p.dir+"/.git", []byte("gitdir: "+p.outside+"/worktrees/w")))
	writable := func() []string {
		profile, _ := p.guard(wire.Policy{Mode: skeptype.ModeAuto}).Sandbox(permission.RunCommand{})
		return profile.Write
	}
	assert.NotContains(t, writable(), p.outside)
	require.NoError(t, disk.Write(p.outside+"/worktrees/w/gitdir", []byte(p.dir+"/.git\n")))
	assert.Contains(t, writable(), p.outside, "git itself has made the worktree")
}

func TestRulesThatCouldNeverMatchAreRefused(t *testing.T) {
	for _, written := range []skeptype.Rule{"", "bash(", "shell(ls)", "read_file([)", "bash(npm run:*)", "bash()"} {
		assert.Error(t, rule.Check(written), written)
	}
	assert.NoError(t, rule.Check("Bash(echo (a))", "edit_file", " grep( **/.env ) "))
}
