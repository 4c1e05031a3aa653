package tools

import (
	"context"
	"strings"

	"github.com/skep/skep/internal/extension/skill"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

type skillArgs struct {
	Name      string `json:"name"`
	Arguments string `json:"args,omitempty" jsonschema:"Its arguments, if it takes any."`
}

var skillTool = tool[skillArgs]{
	definition: definition{name: "skill", parameters: schemaOf[skillArgs](nil), customize: listSkills},
	traits: func(a skillArgs) callTraits {
		return callTraits{summary: a.Name + " " + a.Arguments, quick: true, readOnly: true}
	},
	run: runSkill,
}

// listSkills offers the tool only where there is a skill to load.
func listSkills(parameters fields, scope session.Scope) (offered bool) {
	skills := scope.Skills().ForModel()
	parameters["name"] = schema{Type: "string", Description: "One of these:\n" + scope.Caller.Redact(skill.List(skills))}
	return len(skills) > 0
}

func runSkill(_ context.Context, in *Invocation, a skillArgs) (Result, error) {
	catalog := in.Skills()
	found, exists := catalog.Find(strings.TrimPrefix(strings.TrimSpace(a.Name), "/"))
	switch {
	case !exists:
		return Result{}, wire.Invalidf("there is no skill %q: the skills are [%s]", text.OneLine(a.Name, 64),
			text.Some(skill.Names(catalog.ForModel()), 50))
	case !found.ForModel:
		return Result{}, wire.Invalidf("only a person may use the skill %s, by typing /%[1]s", found.Name)
	}
	use, err := found.With(strings.TrimSpace(a.Arguments))
	if err != nil {
		return Result{}, err
	}
	if !in.fits(use.Text) {
		use.Text = text.WholeLines(use.Text, in.pageRoom()) + "[The skill goes on. Read the rest of its file with read_file.]"
	}
	loaded, err := in.SaveSkill(use)
	return Result{Text: use.Text, IsPage: true, Skill: loaded}, err
}
