package rule_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/skeptype"
)

func FuzzRule(f *testing.F) {
	for _, written := range []string{
		"bash(go test *)", "write(docs/**)", "read(~/{a,b}/*.env)", "agent(explore)", "bash(", "bash('a b' *)",
		"mcp__a__*", "",
	} {
		f.Add(written, "docs/a b")
	}
	f.Fuzz(func(t *testing.T, written, subject string) {
		set := rule.Set{skeptype.Rule(written)}
		if rule.Check(set...) != nil {
			return
		}
		for _, tool := range []rule.Tool{rule.Bash, rule.Read, rule.Write, rule.Agent} {
			_, byName := set.MatchName(tool, subject)
			_, byWords := set.MatchWords(tool, strings.Fields(subject))
			_, byPath := set.MatchPath(tool, "/work/"+subject, rule.Roots{
				Workspace: "/work", Home: "/home", Resolve: filepath.Clean,
			})
			if byName || byWords || byPath {
				require.True(t, set.Has(tool), "a rule matched a tool that it is not for")
			}
		}
	})
}

func FuzzScript(f *testing.F) {
	for _, line := range []string{
		"go test ./... | tee log", `sh -c "env A=1 rm -r $(pwd)" > out`, "for a in *; do (x & y); done",
		"cat <<E\n`id`\nE", "a 'b", "$'\\x41'",
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		script, err := rule.Parse(line)
		if err != nil {
			return
		}
		again, _ := rule.Parse(line)
		_, _ = script.Unwrapped()
		require.Equal(t, again, script, "unwrapping changed the script that it was given")
	})
}
