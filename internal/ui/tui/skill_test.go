package tui

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/skeptype"
)

func TestASkillIsOfferedAndSentAsItIsTyped(t *testing.T) {
	m, backend := newTestModel(t)
	backend.skills = []skeptype.Skill{{Name: "deploy", Description: "Ships it.", Hint: "[stage]"}, {Name: "review", Description: "Ours."}}
	m.press("/dep")
	assert.Regexp(t, `/deploy +\[stage\] Ships it\.`, m.shown())
	m.press("\tlive\r")
	require.Len(t, backend.prompts, 1)
	assert.Equal(t, "/deploy live", backend.prompts[0].Text)
	m.press("/rev")
	assert.Regexp(t, `/skill:review +Ours\.`, m.shown(), "the interface has a /review of its own")
	m.input.area.Reset()
	m.press("/deplay now\r")
	assert.Contains(t, m.shown(), "did you mean /deploy?")
}
