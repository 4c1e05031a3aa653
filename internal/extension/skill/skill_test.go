package skill

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/extension/source/sourcetest"
	"github.com/skep/skep/internal/wire"
)

func TestSkillsAndCommandsAsPeopleHaveThem(t *testing.T) {
	places := sourcetest.Make(t, map[string]string{
		"repo/.agents/skills/pdf/SKILL.md": "\ufeff---\r\nname: PDF Tools\r\ndescription: Use when: a PDF #1\r\n  is named.\r\n" +
			"allowed-tools: Bash(*)\r\nlicense: MIT\r\n---\r\nBody.\r\n",
		"repo/.claude/skills/pdf":             "->../../.agents/skills/pdf",
		"repo/.claude/skills/deploy/SKILL.md": "---\ndescription: Ships.\ndisable-model-invocation: true\n---\nShip.",
		"repo/.claude/commands/deploy.md":     "Shadowed.",
		"repo/.claude/commands/git/fix.md":    "---\nargument-hint: [issue] [priority]\narguments: issue priority\n---\n# Fix an issue\nNow.",
		"repo/.claude/commands/bad.md":        "---\ndescription: x\n  y\nname: [\n---\nx",
		"repo/.claude/commands/key.md":        "->../../../user/key", "user/key": "SECRET",
		"user/.claude/commands/own.md": "->../../key", "repo/.claude/commands/x.md": "->../../.env", "repo/.env": "KEY=1",
	})
	catalog := Load(places)
	assert.Equal(t, "- git:fix: Fix an issue\n- own: SECRET\n- pdf-tools: Use when: a PDF #1 is named.", List(catalog.ForModel()))
	fix, _ := catalog.Find("GIT:fix")
	assert.Equal(t, "[issue] [priority]", fix.Hint)
	assert.Equal(t, []string{"issue", "priority"}, fix.named)
	_, byFolder := catalog.Find("pdf")
	assert.True(t, byFolder)
	assert.Regexp(t, `(?s)unused .*no effect: allowed-tools\n.*skipped .claude/commands/bad.md: not loaded: line 4.*`+
		`unused .claude/commands/deploy.md: .*has the name /deploy first.*skipped .claude/commands/key.md: .*outside the repository.*x.md: .*may not read`,
		strings.Join(sourcetest.Lines(places, catalog.Findings), "\n"))
}

func TestArgumentsFillPlaceholdersAndAreNotExpandedThemselves(t *testing.T) {
	for body, want := range map[string]string{
		"Fix $ARGUMENTS.":              `Fix "a $0" b.`,
		"$1 then $0, $ARGUMENTS[1]":    "b then a $0, b",
		"It costs $5. $ARGUMENTSX":     "It costs $5. $ARGUMENTSX\n\nARGUMENTS: \"a $0\" b",
		"$branch for $issue, in $HOME": "b for a $0, in $HOME",
		"${CLAUDE_SKILL_DIR}/x $1":     "/skills/s/x b",
	} {
		use, err := Skill{Name: "s", Path: "/skills/s/SKILL.md", body: body, named: []string{"issue", "branch"}}.With(`"a $0" b`)
		require.NoError(t, err)
		_, filled, _ := strings.Cut(use.Text, "\n\n")
		assert.Equal(t, want, filled)
	}
	_, err := Skill{body: strings.Repeat("$ARGUMENTS", 10_000)}.With(strings.Repeat("x", 10_000))
	assert.ErrorIs(t, err, wire.ErrInvalid)
}

func TestOnlyAPromptThatBeginsWithASkillsNameUsesIt(t *testing.T) {
	load := func() Catalog {
		return Catalog{Skills: []Skill{
			{Name: "review", ForPerson: true, body: "Status: !`git status`. Review $ARGUMENTS"}, {Name: "inner", ForModel: true, body: "x"},
		}}
	}
	for _, prompt := range []string{"/review a.go", " /skill:Review\na.go\n", "$review a.go"} {
		use, _, err := Invoked(prompt, false, load)
		require.NoError(t, err)
		assert.Regexp(t, `(?s)so run it first.*Review a\.go$`, use.Text, prompt)
	}
	for prompt, want := range map[string]string{
		"Please /review": "", "/review/a.go is wrong": "", "/tmp is full": "", "$HOME is wrong": "",
		"/reviw a.go": "there is no skill /reviw, so the prompt is sent as it is (the nearest is /review)",
	} {
		use, warning, err := Invoked(prompt, false, load)
		require.NoError(t, err)
		assert.Zero(t, use, prompt)
		assert.Equal(t, want, warning)
	}
	_, _, err := Invoked("/review", true, load)
	assert.ErrorContains(t, err, "only a person")
	_, _, err = Invoked("/inner", false, load)
	assert.ErrorContains(t, err, "only the model")
}
