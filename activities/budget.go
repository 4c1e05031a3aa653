package activities

import (
	"cmp"
	"context"
	"fmt"

	"github.com/skep/skep/internal/conversation/compact"
	"github.com/skep/skep/internal/model/chat"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
)

func (c *modelCall) checkBudget() error {
	budget := c.scope.policy.Budget
	if budget.Agent > 0 && c.Type != wire.TypeLead {
		waste, _ := c.conversation.LostTokens(c.id).Read()
		if spent := waste.Plus(store.Spending{Usage: c.Checkpoint.Usage}); spent.Total() >= budget.Agent {
			return fault(wire.FaultRequest, overBudget("the agent", spent, budget.Agent, "--agent-budget-tokens"))
		}
	}
	if budget.Session == 0 {
		return nil
	}
	if spent := c.conversation.Spent(); spent.Total() >= budget.Session {
		return fault(wire.FaultBudget, overBudget(string(wire.Root(c.id)), spent, budget.Session, "--budget-tokens"))
	}
	return nil
}

func overBudget(who string, spent store.Spending, budget int, flag string) string {
	estimate := ""
	if spent.CutOff > 0 {
		estimate = fmt.Sprintf(", about %d of them in calls that were cut off", spent.CutOff)
	}
	return fmt.Sprintf("%s has used %d tokens of its budget of %d%s: resume it with a larger %s", who, spent.Total(), budget, estimate, flag)
}

// estimate is the usage of a call by its size.
func estimate(request chat.Request, reply chat.Reply) wire.Usage {
	return wire.Usage{Input: compact.Estimate(request), Output: compact.Estimate(chat.Request{History: []chat.Exchange{{Reply: &reply}}})}
}

// meteredCall is the one place where tokens are spent. Whatever becomes of the call, they are charged to the session.
func (c *modelCall) meteredCall(ctx context.Context, endpoint chat.Endpoint, request chat.Request, observer chat.Observer) (chat.Reply, error) {
	file := c.conversation.LostTokens(c.id)
	waste, _ := file.Read()
	waste.InFlight = compact.Estimate(request)
	file.Write(waste)

	var lost store.Spending
	observer.OnLost = func(partial chat.Reply) {
		lost.Usage = partial.Usage
		if lost.Total() == 0 {
			lost.CutOff = estimate(request, partial).Total()
		}
		lost.Cost = endpoint.Price.Of(lost.Usage)
	}
	reply, err := c.models.Complete(ctx, endpoint, request, observer)
	if err == nil {
		// An endpoint that reports no usage cannot dodge a budget.
		reply.Usage = cmp.Or(reply.Usage, estimate(request, reply))
		reply.Usage.Cost = endpoint.Price.Of(reply.Usage)
	}
	spent := lost.Plus(store.Spending{Usage: reply.Usage})
	return reply, cmp.Or(c.charge(spent, waste.With(lost, c.Checkpoint.Turn.ID())), err)
}

// chargeOrphanedCall accounts for a call that was in flight when its worker died.
func (c *modelCall) chargeOrphanedCall() error {
	waste, _ := c.conversation.LostTokens(c.id).Read()
	if waste.InFlight == 0 {
		return nil
	}
	lost := store.Spending{CutOff: waste.InFlight}
	return c.charge(lost, waste.With(lost, c.Checkpoint.Turn.ID()))
}

// charge adds to the session's meter, and then settles the conversation's waste.
func (c *modelCall) charge(spent store.Spending, waste store.LostTokens) error {
	return c.persist(func() error {
		unlock, _ := c.meters.Lock(context.Background(), wire.Root(c.id))
		defer unlock()
		if spent.Total() > 0 {
			if err := c.conversation.Charge(c.on.Name, spent); err != nil {
				return err
			}
		}
		c.conversation.LostTokens(c.id).Write(waste)
		return nil
	})
}
