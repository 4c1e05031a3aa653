package activities

import (
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
)

const refusedBefore = "Some of your calls were refused, with nobody to ask. You have been resumed, and may have more rights now: " +
	"make those calls again, finish your task, and answer again."

func (a *activities) noteRefusal(id wire.ID, policy wire.Policy) {
	stored := a.ledger.Store(id)
	record, _, _ := stored.Record(id).Read()
	if earlier, _ := stored.Refused(id).Read(); earlier.Launch != record.Launches {
		stored.Refused(id).Write(store.Refusal{Rights: policy.RightsHash(), Launch: record.Launches})
	}
}

// mayPassNow reports whether an agent that completed had calls refused that might not be again.
// Running it under the same rights, with nobody to ask, would only pay for the same refusals.
func (a *activities) mayPassNow(id wire.ID, record store.Record) bool {
	if record.Outcome.Tally.Refused == 0 {
		return false
	}
	policy, _, _ := a.ledger.Store(id).Policy().Read()
	refusal, _ := a.ledger.Store(id).Refused(id).Read()
	return policy.Attendance != wire.Unattended || policy.RightsHash() != refusal.Rights
}
