package tools

import (
	"context"
	"fmt"
	"strings"

	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

type planArgs struct {
	Plan string `json:"plan"`
}

var exitPlanMode = tool[planArgs]{
	definition: definition{
		name: "exit_plan_mode", audience: leadOnly, parameters: object(fields{"plan": str("The plan, in Markdown.")}, "plan"),
		customize: func(_ fields, setting Setting) bool { return setting.Policy.Mode == wire.ModePlan },
	},
	traits: func(a planArgs) callTraits { return callTraits{summary: a.Plan, quick: true} },
	run: func(_ context.Context, in *Invocation, a planArgs) (Result, error) {
		// Approving a plan is a change of mode.
		if in.Policy.Mode != wire.ModePlan {
			return Result{Text: fmt.Sprintf("The plan is approved, and the permission mode is now %s. Carry it out.", in.Policy.Mode)}, nil
		}
		if strings.TrimSpace(a.Plan) == "" {
			return Result{}, wire.Invalidf("the plan is empty")
		}
		return Result{}, &question{Question: permission.Question{Reason: "plan mode ends when the person approves the plan"}, kind: skeptype.AskPlan, detail: a.Plan}
	},
}
