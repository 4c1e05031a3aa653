package store

import (
	"encoding/json"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
)

// Spending is what counts towards a budget.
type Spending struct {
	wire.Usage     // as the provider reported it
	CutOff     int `json:"cut_off,omitempty"` // an estimate of the tokens of calls that did not end
}

// Plus adds two spendings.
func (s Spending) Plus(more Spending) Spending {
	return Spending{Usage: s.Usage.Plus(more.Usage), CutOff: s.CutOff + more.CutOff}
}

func (s Spending) minus(less Spending) Spending {
	usage := wire.Usage{Input: s.Input - less.Input, Cached: s.Cached - less.Cached, Output: s.Output - less.Output, Cost: s.Cost - less.Cost}
	return Spending{Usage: usage, CutOff: s.CutOff - less.CutOff}
}

// Total is all the tokens.
func (s Spending) Total() int { return s.Usage.Total() + s.CutOff }

// Each worker has a meter of its own, so that no two write one file.
func (s Store) meter(worker string) File[Spending] { return File[Spending]{s.dir.at("usage", worker)} }

// metered adds up the meters that can be read, and reports whether those are all that there should be.
func (s Store) metered() (total Spending, whole bool) {
	workers, err := s.list("usage")
	whole = err == nil && len(workers) > 0
	for _, worker := range workers {
		spent, found, _ := s.meter(string(worker)).Read()
		whole = whole && found
		if found {
			total = total.Plus(spent)
		}
	}
	return total, whole
}

// Spent is the spending of the whole session. Meters are not flushed, so what a lost one held is counted again
// from the conversations.
func (s Store) Spent() Spending {
	metered, whole := s.metered()
	if whole {
		return metered
	}
	var counted Spending
	ids, _ := s.IDs()
	for _, id := range ids {
		nodes, _ := s.Conversation(id).stored()
		for _, node := range nodes {
			counted.Usage = counted.Usage.Plus(node.usage())
		}
		waste, _ := s.LostTokens(id).Read()
		counted = counted.Plus(waste.Spending)
	}
	if counted.Total() < metered.Total() {
		return metered
	}
	return counted
}

// Charge adds to a worker's meter. That worker must make one charge at a time.
func (s Store) Charge(worker string, more Spending) error {
	meter := s.meter(worker)
	own, found, err := meter.Read()
	if err != nil && !disk.IsDamage(err) {
		return err
	}
	if !found {
		// A new or lost meter begins with whatever the other meters do not account for.
		all := s.Spent()
		others, _ := s.metered()
		own = all.minus(others)
	}
	encoded, err := json.Marshal(own.Plus(more))
	if err != nil {
		return err
	}
	return meter.writeInPlace(meter.key, encoded)
}

// LostTokens is the tokens that one conversation has paid for with no reply to show.
type LostTokens struct {
	Spending
	// TurnUsage is the part of the usage that belongs to the latest turn that had any.
	Turn      wire.TurnID `json:"turn,omitempty"`
	TurnUsage wire.Usage  `json:"turn_usage,omitzero"`
	InFlight  int         `json:"in_flight,omitempty"` // of a request that has been sent; if its worker dies, the next call charges them
}

// With adds what a call of a turn has lost, and has no call in flight.
func (w LostTokens) With(lost Spending, turn wire.TurnID) LostTokens {
	return LostTokens{Spending: w.Plus(lost), Turn: turn, TurnUsage: w.In(turn).Plus(lost.Usage)}
}

// In is the usage that a turn has wasted.
func (w LostTokens) In(turn wire.TurnID) wire.Usage {
	if w.Turn != turn {
		return wire.Usage{}
	}
	return w.TurnUsage
}

// LostTokens is written before and after each model call.
func (s Store) LostTokens(id wire.ID) BestEffort[LostTokens] {
	return BestEffort[LostTokens]{s.owned(id, "waste.json")}
}
