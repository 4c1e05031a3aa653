package subagent

import (
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// refusal is the rights under which an agent's latest launch first had a call refused, with nobody to ask.
type refusal struct {
	Rights wire.Hash `json:"rights"`
	Launch int       `json:"launch"`
}

func refusalFile(h home.Home, id skeptype.ID) store.BestEffort[refusal] {
	return store.BestEffortAt[refusal](store.Work(h, id).At("refused.json"))
}

// NoteRefusal records that a call was refused under a policy, unless one of this launch has been already.
func NoteRefusal(h home.Home, id skeptype.ID, policy wire.Policy) {
	record, _, _ := runs.RecordFile(h, id).Read()
	if earlier, _ := refusalFile(h, id).Read(); earlier.Launch != record.Launches {
		refusalFile(h, id).Write(refusal{Rights: policy.RightsHash(), Launch: record.Launches})
	}
}

// RefusalsMayPass reports whether an agent that completed had calls refused that might be allowed now.
// Running it under the same rights, with nobody to ask, would only pay for the same refusals.
func RefusalsMayPass(h home.Home, id skeptype.ID, outcome wire.Outcome) bool {
	if outcome.Tally.Refused == 0 {
		return false
	}
	policy, _, _ := session.PolicyFile(h, id).Read()
	return RefusalsMayPassUnder(h, id, policy)
}

// RefusalsMayPassUnder is RefusalsMayPass for an agent that had calls refused, and a policy that has yet to be stored.
func RefusalsMayPassUnder(h home.Home, id skeptype.ID, policy wire.Policy) bool {
	refused, _ := refusalFile(h, id).Read()
	return policy.Attendance != wire.Unattended || policy.RightsHash() != refused.Rights
}
