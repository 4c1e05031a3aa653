package permission

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/skeptype"
)

var (
	// tooBroad has the programs for which no rule is offered, since any arguments would let them do anything.
	tooBroad = strings.Fields("env sudo doas su nohup nice time timeout xargs command builtin exec eval source . " +
		"setsid stdbuf watch find sed awk rm rmdir mv cp ln dd tee chmod chown kill pkill curl wget ssh scp rsync cat")
	// needsSecondWord has the programs that do very different things by what follows their name.
	needsSecondWord = strings.Fields("git npm npx pnpm yarn bun bunx deno node go cargo make just mvn mvnw gradle " +
		"gradlew dotnet swift uv uvx pip pip3 poetry pipenv bundle rake composer mix docker kubectl gh aws gcloud " +
		"terraform bash sh zsh python python3 ruby perl php java")
	// needsThirdWord has the second words that only say to run something else.
	needsThirdWord = strings.Fields("run run-script exec x dlx tool -m")

	plainWord = regexp.MustCompile(`^[\w./@][\w./@:+=-]*$`)
)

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
	prefix := prefixOf(script.Commands[i].Words)
	words := slices.Concat(script.Commands[i].Assignments, prefix)
	isOdd := func(word string) bool { return word != "-m" && !plainWord.MatchString(word) }
	if len(prefix) == 0 || slices.ContainsFunc(words, isOdd) {
		return ""
	}
	offered := skeptype.Rule("bash(" + strings.Join(words, " ") + " *)")
	g.allow = append(slices.Clip(g.allow), offered)
	if !g.allowedByRule(c) {
		return ""
	}
	return offered
}

func prefixOf(words []string) []string {
	if len(words) == 0 {
		return nil
	}
	// A reader that asks does so for a flag or a path that a rule for it would let through.
	if _, _, isReader := findReader(words); isReader {
		return nil
	}
	program, length := strings.TrimRight(filepath.Base(words[0]), "0123456789."), 1
	switch {
	case slices.Contains(tooBroad, program) || program == "":
		return nil
	case slices.Contains(needsSecondWord, program) && len(words) > 1 && slices.Contains(needsThirdWord, words[1]):
		length = 3
	case slices.Contains(needsSecondWord, program):
		length = 2
	}
	if len(words) < length {
		return nil
	}
	return words[:length]
}
