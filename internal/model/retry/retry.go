// Package retry decides whether a failed model call is tried again, and when. Temporal does the waiting.
package retry

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/wire"
)

// DefaultMaxWait is how long work waits for an endpoint that is down.
const DefaultMaxWait = 24 * time.Hour

const (
	maxTries         = 10 // for a request that fails while others pass
	fewTries         = 3  // where more would cost money, or hide a typing mistake
	triesBeforeProbe = 5  // Each later try counts only if a probe passes beside it.
	firstDelay       = 250 * time.Millisecond
	quotaDelay       = time.Minute
)

// State is one call's history of real failures. It travels in heartbeat details, since
// Temporal's own count of attempts includes crashes.
type State struct {
	Tries  int           `json:"tries,omitempty"` // failures that may be this request's own fault
	Waits  int           `json:"waits,omitempty"` // failures that are the endpoint's
	Waited time.Duration `json:"waited,omitempty"`
	// WasEmpty reports whether a reply has come with nothing in it. The same request would get the same again.
	WasEmpty bool      `json:"was_empty,omitempty"`
	Since    time.Time `json:"since,omitzero"`
}

// Facts is what is known of the endpoint.
type Facts struct {
	Endpoint    config.Endpoint
	HasAnswered bool // The endpoint has given this home a reply before.
	MaxWait     time.Duration
	Probe       func() bool // It makes a small call, and reports whether that passed.
}

// Decision is a fault that ends the work, or else a delay before the next try.
type Decision struct {
	Fault  wire.Fault
	Delay  time.Duration
	Reason string
}

// Decide counts a failure, and says what to do about it.
func (s *State) Decide(failure *model.Failure, facts Facts) Decision {
	if s.Since.IsZero() {
		s.Since = time.Now()
	}
	switch failure.Kind {
	case model.Misconfigured:
		return endpointFault(failure, facts)
	case model.Overflow:
		return Decision{Fault: wire.FaultRequest, Reason: fmt.Sprintf(
			"the request is longer than the model's context window, and compacting cannot shorten it enough (%v): "+
				"%s, or give a shorter prompt", failure, facts.Endpoint.WindowAdvice())}
	case model.RateLimited:
		return s.wait("a rate limit", failure, facts, 0)
	case model.Crowded:
		return s.wait("a shortage of the server's memory", failure, facts, 0)
	case model.NoCapacity:
		return s.wait("a shortage in the flex tier", failure, facts, 0)
	case model.OutOfQuota:
		if !facts.HasAnswered {
			return endpointFault(failure, facts)
		}
		return s.wait("a spent quota", failure, facts, quotaDelay)
	case model.Unreachable:
		if facts.HasAnswered {
			return s.wait("an outage", failure, facts, 0)
		}
		s.Tries++
		if s.Tries >= fewTries {
			return endpointFault(failure, facts)
		}
		return s.retry(failure, facts)
	case model.Empty:
		s.WasEmpty = true
		s.Tries++
		if s.Tries < fewTries {
			return s.retry(failure, facts)
		}
	case model.Transient:
		return s.decideTransient(failure, facts)
	}
	return Decision{Fault: wire.FaultRequest, Reason: failure.Error()}
}

func (s *State) decideTransient(failure *model.Failure, facts Facts) Decision {
	s.Tries++
	switch {
	case facts.HasAnswered && s.Tries > triesBeforeProbe && !facts.Probe():
		s.Tries = triesBeforeProbe // A failure just as the outage ends must not be the last try.
		return s.wait("an outage", failure, facts, 0)
	case s.Tries < maxTries:
		return s.retry(failure, facts)
	case !facts.HasAnswered:
		return endpointFault(failure, facts)
	}
	return Decision{
		Fault: wire.FaultRequest, Reason: fmt.Sprintf("the request failed %d times while others passed: %v",
			maxTries, failure),
	}
}

func endpointFault(failure *model.Failure, facts Facts) Decision {
	check := facts.Endpoint.KeyAdvice()
	switch {
	case failure.Kind == model.OutOfQuota:
		check = "the account's balance"
	case failure.Status == http.StatusNotFound:
		check = fmt.Sprintf("that the address ends in /v1, that the server speaks %s (SKEP_PROTOCOL), and that it has "+
			"the model (\"skep models\" lists them, and --model changes it)", facts.Endpoint.Protocol)
	case failure.Status == 0:
		check = "the address and the network"
	case failure.Status == http.StatusBadRequest && facts.Endpoint.ExtraBody != nil:
		check = "the provider's extra_body, " + check
	}
	return Decision{Fault: wire.FaultEndpoint,
		Reason: fmt.Sprintf(`cannot use %s at %s: %s. Check %s; "skep doctor" tests them`,
			facts.Endpoint.Model, facts.Endpoint.Address(), strings.TrimSuffix(failure.Error(), "."), check)}
}

func (s *State) retry(failure *model.Failure, facts Facts) Decision {
	longest := 8 * time.Second
	if !facts.HasAnswered {
		longest = time.Second
	}
	return s.pause("another try", failure, facts, backoff(s.Tries, longest))
}

func (s *State) wait(cause string, failure *model.Failure, facts Facts, delay time.Duration) Decision {
	s.Waits++
	return s.pause("the end of "+cause, failure, facts, cmp.Or(delay, backoff(s.Waits, 30*time.Second)))
}

func (s *State) pause(until string, failure *model.Failure, facts Facts, delay time.Duration) Decision {
	left := facts.MaxWait - s.Waited
	if left <= 0 {
		return Decision{
			Fault: wire.FaultEndpoint, Reason: fmt.Sprintf("gave up after waiting %v (--max-wait) for %s: %v",
				facts.MaxWait, until, failure),
		}
	}
	delay = min(cmp.Or(failure.RetryAfter, delay), left)
	s.Waited += delay
	return Decision{Delay: delay, Reason: fmt.Sprintf("%s (%v)", until, failure)}
}

// backoff doubles, and is spread so that a swarm does not come back all at once.
func backoff(failures int, longest time.Duration) time.Duration {
	delay := min(firstDelay<<min(failures-1, 10), longest)
	return delay - rand.N(delay/4)
}
