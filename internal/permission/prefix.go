package permission

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/skeptype"
)

// A rule is offered only for what is known to build, test or check a project. With any arguments, too many other
// programs can do anything.
var (
	// checkers do one job, whatever follows their name.
	checkers = strings.Fields("pytest unittest tox nox mypy ruff black flake8 pylint pyright jest vitest mocha tsc " +
		"eslint prettier biome playwright vite next gofmt golangci-lint staticcheck rustc javac rspec rubocop phpunit " +
		"ctest ninja shellcheck")
	// builders take the name of a target that the project defines.
	builders = strings.Fields("make just rake mvn mvnw gradle gradlew")
	// subcommands has those of each program that a rule may cover.
	subcommands = map[string]string{
		"go": "build test vet fmt generate list", "cargo": "build test check clippy fmt run doc bench nextest",
		"npm": nodeCommands, "pnpm": nodeCommands, "yarn": nodeCommands, "bun": nodeCommands, "git": "add commit",
		"deno": "test lint fmt check", "dotnet": "build test format", "swift": "build test", "mix": "test compile format",
	}
	// scriptRunners take the name of one of the project's scripts.
	scriptRunners = []string{"npm run", "pnpm run", "yarn run", "bun run", "deno task", "go run"}
	// interpreters take the path of a script.
	interpreters = strings.Fields("python node ruby perl php bash sh")
	// launchers start another command, which must have a prefix of its own.
	launchers = []string{"npx", "bunx", "uvx", "uv run", "poetry run", "pipenv run", "bundle exec", "pnpm exec", "python -m"}

	plainWord = regexp.MustCompile(`^[\w./@][\w./@:+=-]*$`)
)

const nodeCommands = "test start install ci build lint dev typecheck"

// prefixRule is a rule that would allow a command and its like, such as bash(npm test *). It is empty unless one
// rule is enough, and can be narrow.
func (g Guard) prefixRule(c RunCommand) skeptype.Rule {
	script, err := rule.Parse(c.Line)
	if err != nil {
		return ""
	}
	dirs := g.foldersOf(script, c.Dir)
	i := slices.IndexFunc(script.Commands, func(command rule.SimpleCommand) bool {
		return !g.allowsPart(c, script, command, dirs)
	})
	if i < 0 {
		return ""
	}
	command := script.Commands[i]
	length := prefixLength(command.Words)
	words := slices.Concat(command.Assignments, command.Words[:length])
	isOdd := func(word string) bool { return word != "-m" && !plainWord.MatchString(word) }
	if length == 0 || slices.ContainsFunc(words, isOdd) {
		return ""
	}
	offered := skeptype.Rule("bash(" + strings.Join(words, " ") + " *)")
	g.allow = append(slices.Clip(g.allow), offered)
	if !g.allowedByRule(c) {
		return ""
	}
	return offered
}

// prefixLength counts the first words that say what a command does. It is zero if no rule is to be offered.
func prefixLength(words []string) int {
	if len(words) == 0 {
		return 0
	}
	program, second := strings.TrimRight(filepath.Base(words[0]), "0123456789."), ""
	if len(words) > 1 {
		second = words[1]
	}
	for length, launcher := range []string{program, program + " " + second} {
		if slices.Contains(launchers, launcher) {
			if inner := prefixLength(words[length+1:]); inner > 0 {
				return length + 1 + inner
			}
			return 0
		}
	}
	switch {
	case slices.Contains(scriptRunners, program+" "+second) && len(words) > 2:
		return 3
	case slices.Contains(builders, program) && second != "",
		slices.Contains(interpreters, program) && filepath.IsLocal(second) && filepath.Ext(second) != "",
		slices.Contains(strings.Fields(subcommands[program]), second):
		return 2
	case slices.Contains(checkers, program), isOwnScript(words[0]):
		return 1
	}
	return 0
}

// isOwnScript tells one of the project's scripts from a program that was installed in it, such as a virtualenv's python.
func isOwnScript(path string) bool {
	return strings.Contains(path, "/") && filepath.IsLocal(path) &&
		slices.Contains([]string{".sh", ".py", ".js", ".rb"}, filepath.Ext(path))
}
