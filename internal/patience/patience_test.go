package patience_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/internal/llm"
	"github.com/skep/skep/internal/patience"
	"github.com/skep/skep/internal/wire"
)

func TestHowLongEachFailureIsBorne(t *testing.T) {
	const untilMaxWait = 0
	for name, c := range map[string]struct {
		kind                 llm.Kind
		answered, othersPass bool
		tries                int
		fault                wire.Fault
	}{
		"a bad key":                   {llm.Misconfigured, true, false, 1, wire.FaultEndpoint},
		"a bad request":               {llm.Rejected, true, true, 1, wire.FaultRequest},
		"a wrong address":             {llm.Unreachable, false, false, 3, wire.FaultEndpoint},
		"an account with no money":    {llm.OutOfQuota, false, false, 1, wire.FaultEndpoint},
		"empty replies":               {llm.Empty, true, true, 3, wire.FaultRequest},
		"a 5xx while others pass":     {llm.Transient, true, true, 10, wire.FaultRequest},
		"a 5xx from the very first":   {llm.Transient, false, false, 10, wire.FaultEndpoint},
		"a 5xx for all":               {llm.Transient, true, false, untilMaxWait, wire.FaultEndpoint},
		"an outage":                   {llm.Unreachable, true, false, untilMaxWait, wire.FaultEndpoint},
		"a rate limit":                {llm.RateLimited, false, false, untilMaxWait, wire.FaultEndpoint},
		"a quota that has been spent": {llm.OutOfQuota, true, false, untilMaxWait, wire.FaultEndpoint},
	} {
		t.Run(name, func(t *testing.T) {
			facts := patience.Facts{Answered: c.answered, MaxWait: time.Hour, OthersPass: func() bool { return c.othersPass }}
			var state patience.State
			var verdict patience.Verdict
			tries := 0
			for ; verdict.Fault == ""; tries++ {
				verdict = state.Judge(&llm.Failure{Kind: c.kind}, facts)
			}
			assert.Equal(t, c.fault, verdict.Fault)
			if c.tries == untilMaxWait {
				assert.Equal(t, time.Hour, state.Waited)
			} else {
				assert.Equal(t, c.tries, tries)
			}
		})
	}
}

// An outage of any length may end just before a probe, and the endpoint may stumble a few times as it comes back.
func TestTheFailuresOfAnOutageAreNotHeldAgainstARequest(t *testing.T) {
	const stumbles = 4
	for outage := range 30 {
		var state patience.State
		for try := range outage + stumbles {
			facts := patience.Facts{Answered: true, MaxWait: time.Hour, OthersPass: func() bool { return try >= outage }}
			assert.Empty(t, state.Judge(&llm.Failure{Kind: llm.Transient}, facts).Fault, "after an outage of %d tries", outage)
		}
	}
}

func TestRetryAfterWins(t *testing.T) {
	verdict := new(patience.State).Judge(&llm.Failure{Kind: llm.RateLimited, RetryAfter: 7 * time.Minute}, patience.Facts{MaxWait: time.Hour})
	assert.Equal(t, 7*time.Minute, verdict.Delay)
}
