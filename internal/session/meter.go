package session

import (
	"context"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/keylock"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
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
	return Spending{Usage: s.Minus(less.Usage), CutOff: s.CutOff - less.CutOff}
}

// Total is all the tokens.
func (s Spending) Total() int { return s.Usage.Total() + s.CutOff }

// Each worker has a meter of its own, so that no two write one file.
func meterFolder(h home.Home, id skeptype.ID) store.Blob { return store.Of(h, id).At("usage") }

// readMeters adds up the meters that can be read, and reports whether those are all that there should be.
func readMeters(h home.Home, id skeptype.ID) (total Spending, complete bool) {
	workers, err := meterFolder(h, id).List()
	complete = err == nil && len(workers) > 0
	for _, worker := range workers {
		spent, found, _ := store.FileAt[Spending](meterFolder(h, id).At(worker)).Read()
		if found {
			total = total.Plus(spent)
		} else {
			complete = false
		}
	}
	return total, complete
}

// Spent is the spending of the whole session that id belongs to. Meters are not flushed, so what a lost one held
// is counted again from the conversations.
func Spent(h home.Home, id skeptype.ID) Spending {
	metered, complete := readMeters(h, id)
	if complete {
		return metered
	}
	return recount(h, id, metered)
}

// recount adds up the conversations, and gives no less than what has been metered.
func recount(h home.Home, id skeptype.ID, metered Spending) Spending {
	var counted Spending
	owners, _ := store.Of(h, id).Owners()
	for _, owner := range owners {
		lost, _ := LostTokensFile(h, owner).Read()
		counted = counted.Plus(lost.Spending).Plus(Spending{Usage: conversation.Open(h, owner).CountUsage()})
	}
	if counted.Total() < metered.Total() {
		return metered
	}
	return counted
}

// meterLocks lets a process make one charge at a time to each session.
var meterLocks keylock.Set[skeptype.ID]

// Charge adds to a worker's meter of the session that id belongs to.
func Charge(h home.Home, id skeptype.ID, worker string, more Spending) error {
	unlock, _ := meterLocks.Lock(context.Background(), wire.Root(id))
	defer unlock()
	meter := store.FileAt[Spending](meterFolder(h, id).At(worker))
	own, found, err := meter.Read()
	if err != nil && !disk.IsDamage(err) {
		return err
	}
	if !found {
		// A new or lost meter begins with whatever the others do not account for. They are read only once, since their
		// workers go on charging.
		own = Spending{}
		if others, complete := readMeters(h, id); !complete {
			own = recount(h, id, others).minus(others)
		}
	}
	return meter.WriteInPlace(own.Plus(more))
}

// LostTokens is what one conversation has paid for with no reply to show.
type LostTokens struct {
	Spending
	// Turn is the latest turn that lost any, and TurnUsage is its part of the usage.
	Turn      wire.TurnID `json:"turn,omitempty"`
	TurnUsage wire.Usage  `json:"turn_usage,omitzero"`
	// InFlight estimates a request that has been sent. If its worker dies, the next call charges for it.
	InFlight int `json:"in_flight,omitempty"`
}

// LostTokensFile is written before and after each model call.
func LostTokensFile(h home.Home, id skeptype.ID) store.BestEffort[LostTokens] {
	return store.BestEffortAt[LostTokens](store.Work(h, id).At("waste.json"))
}

// AfterCall adds what a call of a turn has lost, which may be nothing. No call is in flight any more.
func (l LostTokens) AfterCall(lost Spending, turn wire.TurnID) LostTokens {
	return LostTokens{Spending: l.Plus(lost), Turn: turn, TurnUsage: l.InTurn(turn).Plus(lost.Usage)}
}

// InTurn is the usage that one turn has lost.
func (l LostTokens) InTurn(turn wire.TurnID) wire.Usage {
	if l.Turn != turn {
		return wire.Usage{}
	}
	return l.TurnUsage
}
