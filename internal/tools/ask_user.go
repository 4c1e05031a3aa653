package tools

import (
	"context"
	"strings"

	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

type askArgs struct {
	Question string   `json:"question"`
	Options  []string `json:"options"`
}

const maxOptions = 9

var askUser = tool[askArgs]{
	definition: definition{name: "ask_user", audience: leadOnly, parameters: object(fields{
		"question": str("One question, with what the person needs in order to answer it."),
		"options":  list("The likely answers, the best first. The person may give another.", str("")),
	}, "question")},
	traits: func(a askArgs) callTraits { return callTraits{summary: a.Question, quick: true} },
	run: func(_ context.Context, in *Invocation, a askArgs) (Result, error) {
		switch {
		case strings.TrimSpace(a.Question) == "" || len(a.Options) > maxOptions:
			return Result{}, wire.Invalidf("give a question, and up to %d options", maxOptions)
		case in.Answer != nil:
			return Result{Text: "The person answered: " + in.Answer.Text}, nil
		}
		return Result{}, &question{Question: permission.Question{Reason: "this is a question for the person"}, kind: skeptype.AskQuestion, detail: a.Question, options: a.Options}
	},
}
