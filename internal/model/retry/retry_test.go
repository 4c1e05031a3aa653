package retry_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/model/retry"
	"github.com/skep/skep/internal/wire"
)

func TestHowLongEachFailureIsBorne(t *testing.T) {
	const untilMaxWait = 0
	for name, c := range map[string]struct {
		kind                 model.FailureKind
		answered, othersPass bool
		tries                int
		fault                wire.Fault
	}{
		"a bad key":                   {model.Misconfigured, true, false, 1, wire.FaultEndpoint},
		"a bad request":               {model.Rejected, true, true, 1, wire.FaultRequest},
		"a wrong address":             {model.Unreachable, false, false, 3, wire.FaultEndpoint},
		"an account with no money":    {model.OutOfQuota, false, false, 1, wire.FaultEndpoint},
		"empty replies":               {model.Empty, true, true, 3, wire.FaultRequest},
		"a 5xx while others pass":     {model.Transient, true, true, 10, wire.FaultRequest},
		"a 5xx from the very first":   {model.Transient, false, false, 10, wire.FaultEndpoint},
		"a 5xx for all":               {model.Transient, true, false, untilMaxWait, wire.FaultEndpoint},
		"an outage":                   {model.Unreachable, true, false, untilMaxWait, wire.FaultEndpoint},
		"a rate limit":                {model.RateLimited, false, false, untilMaxWait, wire.FaultEndpoint},
		"a quota that has been spent": {model.OutOfQuota, true, false, untilMaxWait, wire.FaultEndpoint},
	} {
		t.Run(name, func(t *testing.T) {
			facts := retry.Facts{
				HasAnswered: c.answered, MaxWait: time.Hour, Probe: func() bool { return c.othersPass },
			}
			var state retry.State
			var verdict retry.Decision
			tries := 0
			for ; verdict.Fault == ""; tries++ {
				verdict = state.Decide(&model.Failure{Kind: c.kind}, facts)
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
		var state retry.State
		for try := range outage + stumbles {
			facts := retry.Facts{HasAnswered: true, MaxWait: time.Hour, Probe: func() bool { return try >= outage }}
			assert.Empty(t, state.Decide(&model.Failure{Kind: model.Transient}, facts).Fault,
				"after an outage of %d tries", outage)
		}
	}
}

func TestRetryAfterWins(t *testing.T) {
	verdict := new(retry.State).Decide(&model.Failure{Kind: model.RateLimited, RetryAfter: 7 * time.Minute},
		retry.Facts{MaxWait: time.Hour})
	assert.Equal(t, 7*time.Minute, verdict.Delay)
}
