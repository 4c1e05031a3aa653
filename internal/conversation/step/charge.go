package step

import (
	"cmp"
	"context"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/conversation/compact"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
)

// estimate is the usage of a call, going by its size.
func estimate(request model.Request, reply model.Reply) wire.Usage {
	output := model.Request{History: []model.Exchange{{Message: reply.Message}}}
	return wire.Usage{Input: compact.Estimate(request), Output: compact.Estimate(output)}
}

func (a *attempt) lostTokens() store.BestEffort[session.LostTokens] {
	return session.LostTokensFile(a.run.Home, a.run.ID)
}

// meteredCall is the one place where tokens are spent. Whatever becomes of the call, they are charged to the session.
func (a *attempt) meteredCall(
	ctx context.Context, endpoint config.Endpoint, request model.Request, observer model.Observer,
) (model.Reply, error) {
	earlier, _ := a.lostTokens().Read()
	earlier.InFlight = compact.Estimate(request)
	a.lostTokens().Write(earlier)
	var lost session.Spending
	observer.OnLost = func(partial model.Reply) {
		a.Metrics.Abandoned()
		lost.Usage = lost.Usage.Plus(endpoint.WithCost(partial.Usage, partial.Tier))
		if partial.Usage.Total() == 0 {
			lost.CutOff += estimate(request, partial).Total()
		}
	}
	reply, err := a.Models.Complete(ctx, endpoint, request, observer)
	if err == nil {
		err = compact.CheckWhole(request, reply, endpoint)
		if reply.Usage == (wire.Usage{}) { // An endpoint that reports no usage cannot dodge a budget.
			reply.Usage = estimate(request, reply)
			observer.Warn(endpoint.Name() + " reports no usage, so its tokens and cost are estimates, with nothing cached")
		}
		reply.Usage = endpoint.WithCost(reply.Usage, reply.Tier)
		if err != nil {
			lost.Usage, reply = lost.Usage.Plus(reply.Usage), model.Reply{}
		}
	}
	spent := lost.Plus(session.Spending{Usage: reply.Usage})
	a.Metrics.Spent(endpoint.Name(), spent.Usage)
	return reply, cmp.Or(a.charge(spent, earlier.AfterCall(lost, a.turn())), err)
}

// chargeOrphanedCall accounts for a call that was in flight when its worker died.
func (a *attempt) chargeOrphanedCall() error {
	earlier, _ := a.lostTokens().Read()
	if earlier.InFlight == 0 {
		return nil
	}
	a.Metrics.Abandoned()
	lost := session.Spending{CutOff: earlier.InFlight}
	return a.charge(lost, earlier.AfterCall(lost, a.turn()))
}

// charge adds to the session's meter, and only then records that no call is in flight.
func (a *attempt) charge(spent session.Spending, lost session.LostTokens) error {
	return a.persist(func() error {
		if spent.Total() > 0 {
			if err := session.Charge(a.run.Home, a.run.ID, a.Worker, spent); err != nil {
				return err
			}
		}
		a.lostTokens().Write(lost)
		return nil
	})
}
