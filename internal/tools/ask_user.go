package tools

import (
	"context"
	"strings"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

type askArgs struct {
	Question string   `json:"question" jsonschema:"One question, with what the person needs in order to answer it."`
	Options  []string `json:"options,omitempty" jsonschema:"The likely answers, the best first. The person may give another."`
}

const maxOptions = 9

var askUser = tool[askArgs]{
	definition: definition{name: "ask_user", audience: leadOnly, parameters: schemaOf[askArgs](nil)},
	traits:     func(a askArgs) callTraits { return callTraits{summary: a.Question, quick: true} },
	needs: func(_ context.Context, in *Invocation, a askArgs) (need, error) {
		if strings.TrimSpace(a.Question) == "" || len(a.Options) > maxOptions {
			return need{}, wire.Invalidf("give a question, and up to %d options", maxOptions)
		}
		if in.Decision != nil {
			return need{}, nil
		}
		const reason = "this is a question for the person"
		return need{
			question: &question{kind: skeptype.AskQuestion, reason: reason, detail: a.Question, options: a.Options},
		}, nil
	},
	run:      tellAnswer,
	conclude: tellAnswer,
}

func tellAnswer(_ context.Context, in *Invocation, _ askArgs) (Result, error) {
	if in.Decision == nil {
		return Result{}, errInterrupted
	}
	return Result{Text: "The person answered: " + in.Decision.Text}, nil
}
