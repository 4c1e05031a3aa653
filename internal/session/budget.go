package session

import (
	"fmt"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// bounds is one budget, with the words for a person who meets them.
type bounds struct {
	who, flag string
	tokens    int
	money     float64
}

// CheckBudget fails once the agent id, whose replies have cost used, or its session has reached its budget.
// next is the model that the agent is about to call.
func (s Scope) CheckBudget(id skeptype.ID, used wire.Usage, next config.Endpoint) error {
	budget := s.Policy.Budget
	if budget.BoundsMoney() && next.Price == nil {
		return runs.Fault(wire.FaultEndpoint, errNoPrice(next).Error())
	}
	if (budget.Agent > 0 || budget.AgentMoney > 0) && s.Type != skeptype.TypeLead {
		lost, _ := LostTokensFile(s.Home, id).Read()
		own := bounds{who: "the agent", flag: "--agent-budget", tokens: budget.Agent, money: budget.AgentMoney}
		if reason := own.whySpent(lost.Plus(Spending{Usage: used}), next); reason != "" {
			return runs.Fault(wire.FaultRequest, reason)
		}
	}
	if budget.Session > 0 || budget.SessionMoney > 0 {
		all := bounds{who: string(wire.Root(id)), flag: "--budget", tokens: budget.Session, money: budget.SessionMoney}
		if reason := all.whySpent(Spent(s.Home, id), next); reason != "" {
			return runs.Fault(wire.FaultBudget, reason)
		}
	}
	return nil
}

// whySpent is empty while there is something left.
func (b bounds) whySpent(spent Spending, next config.Endpoint) string {
	if b.tokens > 0 && spent.Total() >= b.tokens {
		estimate := ""
		if spent.CutOff > 0 {
			estimate = fmt.Sprintf(", about %d of them in calls that were cut off", spent.CutOff)
		}
		return fmt.Sprintf("%s has used %d tokens of its budget of %d%s: resume it with a larger %s-tokens", b.who,
			spent.Total(), b.tokens, estimate, b.flag)
	}
	if b.money == 0 {
		return ""
	}
	currency := next.Price.Currency
	if currency == skeptype.USD && spent.Cost > 0 {
		return fmt.Sprintf("%s has spent in the currency of config.toml, to which the catalogue's dollars cannot be "+
			"added: give [prices.%q] there", b.who, next.Name())
	}
	cost := spent.costIn(*next.Price)
	if cost < b.money {
		return ""
	}
	return fmt.Sprintf("%s has spent %s of its budget of %s: resume it with a larger %s", b.who,
		text.Money(cost, string(currency)), text.Money(b.money, string(currency)), b.flag)
}

// costIn is the spending in the currency of a price, at which it also counts the calls that were cut off.
func (s Spending) costIn(price config.Price) float64 {
	cost := s.Cost
	if price.Currency == skeptype.USD {
		cost = s.Dollars
	}
	return cost + float64(s.CutOff)*price.Input/1e6
}

// MoneyLeft is what the session's budget of money still has for a model that has a price.
func (s Scope) MoneyLeft(next config.Endpoint) float64 {
	return s.Policy.Budget.SessionMoney - Spent(s.Home, s.Session.ID).costIn(*next.Price)
}

// BudgetWarning tells of spending that a budget of money does not count. It is empty if there is none.
func (s Scope) BudgetWarning(next config.Endpoint) string {
	if !s.Policy.Budget.BoundsMoney() || next.Price == nil || next.Price.Currency == skeptype.USD {
		return ""
	}
	dollars := Spent(s.Home, s.Session.ID).Dollars
	if dollars == 0 {
		return ""
	}
	return fmt.Sprintf("the budget is now in the currency of config.toml, so it leaves out the %s that was spent at "+
		"the catalogue's prices", text.Money(dollars, string(skeptype.USD)))
}

func errNoPrice(endpoint config.Endpoint) error {
	return wire.Invalidf(`%s has no known price, so its cost cannot be held to a budget: give [prices.%q] in `+
		`config.toml, try "skep models --refresh", or use --budget-tokens with --budget none`,
		endpoint.Name(), endpoint.Name())
}
