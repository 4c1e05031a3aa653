package tools

import (
	"context"
	"fmt"
	"strings"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

type planArgs struct {
	Plan string `json:"plan" jsonschema:"The plan, in Markdown."`
}

// exitPlanMode is offered in every mode, since a change in the list of tools would empty the provider's cache.
var exitPlanMode = tool[planArgs]{
	definition: definition{
		name: "exit_plan_mode", audience: leadOnly, parameters: schemaOf[planArgs](nil),
	},
	traits: func(a planArgs) callTraits { return callTraits{summary: a.Plan, quick: true} },
	needs: func(_ context.Context, in *Invocation, a planArgs) (need, error) {
		if in.Policy.Mode != skeptype.ModePlan {
			return need{}, nil // A plan is approved by a change of mode.
		}
		if strings.TrimSpace(a.Plan) == "" {
			return need{}, wire.Invalidf("the plan is empty")
		}
		const reason = "plan mode ends when the person approves the plan"
		return need{question: &question{kind: skeptype.AskPlan, reason: reason, detail: a.Plan}}, nil
	},
	run: func(_ context.Context, in *Invocation, _ planArgs) (Result, error) {
		if !in.WasAsked {
			return Result{Text: "Plan mode is off, so no plan needs approval. Go on with the work."}, nil
		}
		const approved = "The plan is approved, and the permission mode is now %s. Carry it out."
		return Result{Text: fmt.Sprintf(approved, in.Policy.Mode)}, nil
	},
}
