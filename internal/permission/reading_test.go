package permission_test

import (
	"errors"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

var manual = wire.Policy{Mode: skeptype.ModeManual}

// judge checks a command as the bash tool does.
func judge(guard permission.Guard, command permission.RunCommand) string {
	command.ReadOnly = guard.OnlyReads(command)
	return verdict(guard.Check(command))
}

func TestCommandsThatOnlyReadTheWorkspaceRunUnasked(t *testing.T) {
	p := newPlace(t)
	guard := p.guard(manual)
	for _, line := range []string{
		"git status", "git status --porcelain=v1 -uall", "git diff", "git --no-pager diff --stat HEAD~1 -- sub", "ls",
		"git log --oneline -5", "git show HEAD:sub/a", "git branch --show-current", "ls -la sub/", "wc -l sub/*", "pwd",
		"cd sub && ls", "git status -s && echo --- && git diff 2>&1 | head -n 20", "sed -n '1,20p' a", "wc -l < a",
		`grep -rn "a b" . --include=*.go`, "find . -name '*.go' -type f | sort | uniq -c", "cat " + p.dir + "/a",
		`grep -n "/api/users" a`, "git grep -n a", "nl -ba a | sed -n '1,5p;7,8p'",
	} {
		require.Equal(t, "run", judge(guard, permission.RunCommand{Line: line, Dir: p.dir}), line)
		profile, temp := guard.Sandbox(permission.RunCommand{Line: line, Dir: p.dir, ReadOnly: true})
		assert.Equal(t, []string{temp}, profile.Write, line)
		assert.False(t, profile.Network, line)
	}
	for _, line := range []string{
		"git -c core.pager=x status", "git diff --no-index a b", "git diff --output=x", "git -C .. status", "git branch x",
		"git branch -D x", "git stash", "git diff --ext-diff", "git show HEAD:../x", "git diff :/", "git log ../x",
		"ls ..", "ls /etc", "ls ~", "ls ~root", "cat away/x", "cat key", "wc -l *", "cat .*/x", "cat {a,../b}", "ls sub/../..",
		"cat $HOME/x", "cat $(echo /etc/passwd)", "cat < /etc/passwd", "ls > out", "ls; touch m", "cd .. && ls", "./ls",
		"X=1 ls", "tail -f a", "grep -R a .", "grep -f/etc/passwd a", "grep -e -- -f/etc/passwd a", "find . -delete",
		"find . -exec rm {} +", "find -L .", "sed -i s/a/b/ a", "sed -n '1e id' a", "sort -o a a", "uniq a b", "rg --pre=x a",
		"wc --files0-from=a", "echo a", "ls && echo /*", "'git status'", "",
		"grep -ee /etc/passwd", "grep -e a /etc/passwd", "grep a /etc/passwd", "rg --files /etc", "grep -A 1 a /etc/passwd",
	} {
		assert.Equal(t, "ask", judge(guard, permission.RunCommand{Line: line, Dir: p.dir}), line)
	}
	assert.Equal(t, "ask", judge(guard, permission.RunCommand{Line: "ls", Dir: p.outside}))
	assert.Equal(t, "ask", judge(guard, permission.RunCommand{Line: "ls", Dir: p.dir, Unsandboxed: true}))
	p.dir = p.user
	assert.Equal(t, "ask", judge(p.guard(manual), permission.RunCommand{Line: "ls", Dir: p.dir}), "no sandbox")
}

func TestACommandThatOnlyReadsIsUnderTheDenyRules(t *testing.T) {
	p := newPlace(t)
	git := func(arguments ...string) {
		said, err := exec.Command("git", append([]string{"-C", p.dir}, arguments...)...).CombinedOutput()
		require.NoError(t, err, "%s", said)
	}
	git("init")
	guard := p.guard(manual, "read_file(**/.env)", "bash(wc *)")
	for line, want := range map[string]string{
		"cat sub/.env": "refuse", "wc -l a": "refuse", "grep -r a .": "ask", "rg a": "ask", "git show HEAD:sub/.env": "ask",
		"git log -p -- gone/.env": "ask", "git diff": "run", "git status": "run", "git diff | grep a": "run",
	} {
		assert.Equal(t, want, judge(guard, permission.RunCommand{Line: line, Dir: p.dir}), line)
	}
	git("add", "sub/.env")
	assert.Equal(t, "ask", judge(guard, permission.RunCommand{Line: "git diff", Dir: p.dir}), "git could now show the file")
}

func TestAlwaysOffersANarrowRule(t *testing.T) {
	p := newPlace(t)
	for line, want := range map[string]skeptype.Rule{
		"npm test": "bash(npm test *)", "npm test -- a 2>&1 | tail -5": "bash(npm test *)", "pytest -x": "bash(pytest *)",
		"cd sub && go test ./...": "bash(go test *)", "npm run build": "bash(npm run build *)",
		"python3.12 -m pytest a": "bash(python3.12 -m pytest *)", "CI=1 ./check.sh a": "bash(CI=1 ./check.sh *)",
		"uv run pytest a": "bash(uv run pytest *)", "uv run python a.py b": "bash(uv run python a.py *)",

		"rm -rf x": "", "bash -c x": "", "python -c x": "", "git -c a=b status": "", "npm run": "", "sudo make x": "",
		"make a && make b": "", "npm test > out": "", "cat /etc/passwd": "", "git diff --no-index a b": "", "'a*' b": "",
		"uv run python -c x": "", "npx node": "", "dash x": "", "docker run ubuntu ls": "", "git clean -n": "", "aws s3 ls": "",
		".venv/bin/python -c x": "", "deno eval x": "", "make -C x": "", "truncate a": "",
	} {
		question, asks := errors.AsType[*permission.Question](p.guard(manual).Check(permission.RunCommand{Line: line, Dir: p.dir}))
		require.True(t, asks, line)
		assert.Equal(t, want, question.Rule, line)
	}
}

func TestAutoAsksBeforeItWritesADotfileOfTheHome(t *testing.T) {
	p := newPlace(t)
	auto := wire.Policy{Mode: skeptype.ModeAuto}
	assert.Equal(t, "run", verdict(p.guard(auto).Check(permission.WritePath(p.dir+"/.gitignore"))))
	p.dir = p.user
	require.NoError(t, errors.Join(os.Symlink("kept/zshrc", p.user+"/.zshrc"), os.Symlink(".profile", p.user+"/plain")))
	for path, want := range map[string]string{
		".bashrc": "ask", ".config/git/config": "ask", ".zshrc": "ask", "plain": "ask", "notes": "run", "app/.gitignore": "run",
	} {
		assert.Equal(t, want, verdict(p.guard(auto).Check(permission.WritePath(p.user+"/"+path))), path)
	}
}

func TestAFailureThatTheSandboxMayHaveCausedSaysSo(t *testing.T) {
	profile := &sandbox.Profile{Hidden: []string{"/h/.ssh"}, Write: []string{"/tmp", "/work"}, Network: true}
	for output, want := range map[string]string{
		"error: gpg failed to sign the data":          "it hides keys",
		"Couldn't load public key /h/.ssh/id.pub":     "it hides keys",
		"cat: /h/.ssh/config: Permission denied":      "it hides keys",
		"java.nio.file.AccessDeniedException: /tmp/1": "write only to the workspace",
		"npm error code EACCES":                       "write only to the workspace",
		"sudo: The \"no new privileges\" flag is set": "the sandbox may be the cause",
	} {
		assert.Contains(t, profile.Blame(output), want, output)
	}
	const offline = "curl: (7) Failed to connect to localhost"
	assert.Empty(t, profile.Blame("undefined: rsa.PublicKey; failed to read key")+profile.Blame(offline)+(*sandbox.Profile)(nil).Blame("Permission denied"))
	profile.Network = false
	assert.Contains(t, profile.Blame(offline), "has no network")
}
