// Package forecast projects what the rest of a swarm will use.
package forecast

import (
	"math"
	"time"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Rest is the work that is left.
type Rest struct {
	Unstarted, Running int
	Concurrency        int
}

func (r Rest) count() int { return r.Unstarted + r.Running }

// amount takes a running agent to be half way.
func (r Rest) amount() float64 { return float64(r.Unstarted) + float64(r.Running)/2 }

// rounds is how many agents run one after another.
func (r Rest) rounds() float64 {
	return max(r.amount()/float64(max(r.Concurrency, 1)), min(r.amount(), 1))
}

func whole(r skeptype.Range) skeptype.Range {
	return skeptype.Range{Low: math.Round(r.Low), Likely: math.Round(r.Likely), High: math.Round(r.High)}
}

// These describe an agent of which nothing is known but its prompt.
const (
	fewSteps, usualSteps, manySteps = 1, 5, 20

	firstRequestTokens = 3000 // the system prompt and the tools
	tokensAddedByStep  = 2000
	outputTokensOfStep = 300
	timeOfStep         = 10 * time.Second
	bytesInToken       = 4
)

// Guess goes by the average size of the prompts alone. price is nil if it is not known.
func Guess(promptBytes int, price *config.Price, rest Rest) *skeptype.Projection {
	if rest.count() == 0 {
		return nil
	}
	over := func(ofAgent func(steps int) float64, times float64) skeptype.Range {
		return skeptype.Range{
			Low: ofAgent(fewSteps) * times, Likely: ofAgent(usualSteps) * times, High: ofAgent(manySteps) * times,
		}
	}
	sumCalls := func(ofCall func(wire.Usage) float64) func(int) float64 {
		return func(steps int) (sum float64) {
			call := wire.Usage{Input: firstRequestTokens + promptBytes/bytesInToken, Output: outputTokensOfStep}
			for range steps {
				sum += ofCall(call)
				call.Cached, call.Input = call.Input, call.Input+tokensAddedByStep
			}
			return sum
		}
	}
	projection := &skeptype.Projection{
		Agents: rest.count(),
		Tokens: whole(over(sumCalls(func(call wire.Usage) float64 { return float64(call.Total()) }), rest.amount())),
		DurationMS: whole(over(func(steps int) float64 {
			return float64(steps) * float64(timeOfStep.Milliseconds())
		}, rest.rounds())),
	}
	if price != nil {
		projection.Cost, projection.Currency = over(sumCalls(price.Of), rest.amount()), price.Currency
	}
	return projection
}

// IsLarge reports whether a person would want to be told before they spend so much.
func IsLarge(projection *skeptype.Projection) bool {
	const muchMoney, manyTokens = 10, 10_000_000
	return projection != nil && (projection.Cost.Likely >= muchMoney || projection.Tokens.Likely >= manyTokens)
}
