package forecast

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/skeptype"
)

func completed(tokens int) skeptype.Agent {
	return skeptype.Agent{
		Status: skeptype.Completed, TokensUsed: tokens, DurationMS: 60_000,
		Usage: skeptype.Usage{Cost: float64(tokens) / 1e4, PricedTokens: tokens, Currency: skeptype.USD},
	}
}

func pilotOf(agents ...skeptype.Agent) (samples Samples) {
	for _, agent := range agents {
		samples = samples.Plus(SampleOf(agent))
	}
	return samples
}

func TestAPilotIsScaledToTheRest(t *testing.T) {
	failed := skeptype.Agent{Status: skeptype.Failed, TokensUsed: 5}
	projection := pilotOf(completed(10_000), completed(30_000), failed).Project(Rest{Unstarted: 40, Concurrency: 8})
	assert.Equal(t, "40 agents: about 800k tokens (343k to 1.9M), cost $80.00 ($34.32 to $186.49), 5 min (3 min to 9 min), "+
		"going by 2 that completed", projection.String())
	assert.Nil(t, pilotOf(failed).Project(Rest{Unstarted: 1}))
	assert.Nil(t, pilotOf(completed(1)).Project(Rest{}))
}

// The agents here vary as a log-normal does, with one in twenty over 2.7 times the median.
func TestTheRangeOfAPilotOfThreeUsuallyHoldsTheRest(t *testing.T) {
	const swarms = 1000
	random, held := rand.New(rand.NewPCG(1, 2)), 0
	draw := func() float64 { return 20_000 * math.Exp(0.6*random.NormFloat64()) }
	for range swarms {
		pilot := pilotOf(completed(int(draw())), completed(int(draw())), completed(int(draw())))
		rest := 0.0
		for range 57 {
			rest += draw()
		}
		if tokens := pilot.Project(Rest{Unstarted: 57}).Tokens; tokens.Low <= rest && rest <= tokens.High {
			held++
		}
	}
	assert.Greater(t, held, swarms*8/10)
}

func TestAGuessIsPricedWhereThePriceIsKnown(t *testing.T) {
	rest := Rest{Unstarted: 100, Concurrency: 10}
	assert.Zero(t, Guess(4000, nil, rest).Cost)
	priced := Guess(4000, &config.Price{Input: 3, Output: 15}, rest)
	assert.InDelta(t, 100*(4000*3+300*15)/1e6, priced.Cost.Low, 1e-9)
	assert.True(t, IsLarge(priced))
	assert.False(t, IsLarge(Guess(4000, &config.Price{Input: 0.1, Output: 0.4}, rest)))
}
