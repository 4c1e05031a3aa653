package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/skep/skep/internal/caller"
	"github.com/skep/skep/internal/notify"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func (a *activities) deliver(ctx context.Context, id wire.ID, _ wire.None) (wire.None, error) {
	file := a.ledger.Store(id).Notification(id)
	sent, err := file.Require()
	if err != nil {
		return wire.None{}, err
	}
	settings, err := caller.Load(a.ledger.Home, id)
	if err != nil {
		sent.Error = err.Error()
		return wire.None{}, cmp.Or(file.Write(sent), expected(err))
	}
	channel, err := settings.Channel(sent.Channel)
	if err == nil {
		err = channel.Send(ctx, sent.Message)
	}
	if err == nil {
		return wire.None{}, nil
	}
	sent.Error = settings.Redact(err.Error())
	if errors.Is(err, notify.ErrRefused) {
		return wire.None{}, fault(wire.FaultRequest, sent.Error)
	}
	return wire.None{}, cmp.Or(file.Write(sent), expected(errors.New(sent.Error)))
}

func (a *activities) endDelivery(_ context.Context, id wire.ID, outcome wire.Outcome) (wire.None, error) {
	file := a.ledger.Store(id).Notification(id)
	sent, found, err := file.Read()
	if found {
		sent.Status, sent.Error = outcome.Status, outcome.Error
		err = file.Write(sent)
	}
	return wire.None{}, err
}

// announce sends word of a swarm or an agent that a person started.
func (a *activities) announce(ctx context.Context, _ wire.ID, child wire.Child) (wire.None, error) {
	if swarm, _, member := wire.Member(child.ID); member { // that was resumed alone
		_ = a.exportSwarm(ctx, swarm, true)
	}
	stored := a.ledger.Store(child.ID)
	if policy, _, err := stored.Policy().Read(); len(policy.Notify) == 0 {
		return wire.None{}, err
	}
	record, _, err := stored.Record(child.ID).Read()
	if err != nil {
		return wire.None{}, err
	}
	message := notify.Message{Type: notify.AgentEnded, Subject: child.ID}
	if child.Kind == wire.KindSwarm {
		var swarm skeptype.Swarm
		swarm, err = a.ledger.Swarm(ctx, child.ID)
		message.Type, message.Status, message.Error, message.Output = notify.SwarmEnded, swarm.Status, swarm.Error, digest(swarm)
	} else {
		var agent skeptype.Agent
		agent, err = a.ledger.Agent(ctx, child.ID)
		message.Status, message.Error, message.Output = agent.Status, agent.Error, agent.Output
	}
	if err != nil {
		return wire.None{}, err
	}
	return wire.None{}, a.ledger.Notify(ctx, fmt.Sprint("launch ", record.Launches), message)
}

// digest puts what went wrong first, where no channel's limit cuts it.
func digest(swarm skeptype.Swarm) string {
	lines := []string{fmt.Sprintf("%d completed, %d failed, %d aborted.", swarm.Summary.Completed, swarm.Summary.Failed, swarm.Summary.Aborted)}
	var answers []string
	for _, agent := range swarm.Agents {
		if item := text.OneLine(agent.Item, 80); agent.Status == wire.Completed {
			answers = append(answers, item+": "+text.OneLine(agent.Output, 300))
		} else {
			lines = append(lines, fmt.Sprintf("%s (%s): %s", item, agent.Status, text.OneLine(agent.Error, 300)))
		}
	}
	return strings.Join(append(lines, answers...), "\n")
}
