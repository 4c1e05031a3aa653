package session

import (
	"fmt"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// CheckBudget fails once the agent id, whose replies have cost used, or its session has reached its budget.
func (s Scope) CheckBudget(id skeptype.ID, used wire.Usage) error {
	budget := s.Policy.Budget
	if budget.Agent > 0 && s.Type != skeptype.TypeLead {
		lost, _ := LostTokensFile(s.Home, id).Read()
		if spent := lost.Plus(Spending{Usage: used}); spent.Total() >= budget.Agent {
			return runs.Fault(wire.FaultRequest, overBudget("the agent", spent, budget.Agent, "--agent-budget-tokens"))
		}
	}
	if budget.Session == 0 {
		return nil
	}
	if spent := Spent(s.Home, id); spent.Total() >= budget.Session {
		return runs.Fault(wire.FaultBudget, overBudget(string(wire.Root(id)), spent, budget.Session, "--budget-tokens"))
	}
	return nil
}

func overBudget(who string, spent Spending, budget int, flag string) string {
	estimate := ""
	if spent.CutOff > 0 {
		estimate = fmt.Sprintf(", about %d of them in calls that were cut off", spent.CutOff)
	}
	return fmt.Sprintf("%s has used %d tokens of its budget of %d%s: resume it with a larger %s", who, spent.Total(),
		budget, estimate, flag)
}
