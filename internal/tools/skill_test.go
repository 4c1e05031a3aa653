package tools

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func TestASkillsOwnFilesAreReadUnaskedAndItGrantsNothing(t *testing.T) {
	user := projectOf(t, map[string]string{
		".claude/skills/pdf/SKILL.md": "---\ndescription: PDFs.\nallowed-tools: Write, Read\n---\nFill $ARGUMENTS.",
		".claude/skills/pdf/forms.md": "forms", ".claude/skills/pdf/link": "->../../../private", "private": "x",
		".claude/commands/ship.md": "---\ndisable-model-invocation: true\n---\nShip.",
		".claude/commands/long.md": strings.Repeat("A line.\n", 10_000),
	})
	r := newRig(t, t.TempDir(), skeptype.ModeManual)
	r.scope.Caller.Env = append(r.scope.Caller.Env, "HOME="+user)
	r.scope = r.scope.ForAgent(skeptype.TypeLead, wire.Toolset{}, "")
	loaded := r.call(`Skill {"skill": "pdf", "args": "a.pdf"}`)
	assert.Contains(t, loaded.Text, "Fill a.pdf.")
	assert.Equal(t, "pdf", loaded.Skill.Name)
	assert.Contains(t, r.call(`read_file {"path": "~/.claude/skills/pdf/forms.md"}`).Text, "forms")
	assert.NotNil(t, r.call(`read_file {"path": "~/.claude/skills/pdf/link"}`).Approval)
	assert.NotNil(t, r.call(`write_file {"path": "a", "content": "x"}`).Approval)
	assert.Contains(t, r.call(`skill {"name": "ship"}`).Text, "only a person")
	assert.Contains(t, r.call(`skill {"name": "none"}`).Text, "the skills are [long, pdf]")
	assert.Regexp(t, `A line.\n\[The skill goes on`, r.call(`skill {"name": "long"}`).Text)
}
