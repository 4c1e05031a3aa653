package forecast

import (
	"math"

	"github.com/skep/skep/skeptype"
)

// Samples sums up the agents that have completed. It is as small for many as for one, and can be stored.
type Samples struct {
	Tokens    moments           `json:"tokens"`
	Durations moments           `json:"durations"`
	Costs     moments           `json:"costs,omitzero"`
	Currency  skeptype.Currency `json:"currency,omitempty"`
}

// moments is all that an estimate needs of some values.
type moments struct {
	Count   float64 `json:"count"`
	Sum     float64 `json:"sum"`
	Squares float64 `json:"squares"`
}

func momentsOf(value float64) moments { return moments{Count: 1, Sum: value, Squares: value * value} }

func (m moments) plus(more moments) moments {
	return moments{Count: m.Count + more.Count, Sum: m.Sum + more.Sum, Squares: m.Squares + more.Squares}
}

// SampleOf is empty for an agent that has not completed.
func SampleOf(agent skeptype.Agent) (sample Samples) {
	if agent.Status != skeptype.Completed || agent.TokensUsed == 0 {
		return sample
	}
	sample.Tokens, sample.Durations = momentsOf(float64(agent.TokensUsed)), momentsOf(float64(agent.DurationMS))
	if agent.Usage.PricedTokens == agent.TokensUsed {
		sample.Costs, sample.Currency = momentsOf(agent.Usage.Cost), agent.Usage.Currency
	}
	return sample
}

// Plus joins two sets of samples. Costs in two currencies cannot be averaged, so those in the first one count.
func (s Samples) Plus(more Samples) Samples {
	s.Tokens, s.Durations = s.Tokens.plus(more.Tokens), s.Durations.plus(more.Durations)
	if s.Costs.Count == 0 || more.Currency == s.Currency {
		s.Costs, s.Currency = s.Costs.plus(more.Costs), more.Currency
	}
	return s
}

// Project returns nil if there are no samples, or if nothing is left.
func (s Samples) Project(rest Rest) *skeptype.Projection {
	if s.Tokens.Count == 0 || rest.count() == 0 {
		return nil
	}
	return &skeptype.Projection{
		Agents: rest.count(), Samples: int(s.Tokens.Count), Currency: s.Currency, Cost: s.Costs.sumOf(rest.amount()),
		Tokens: whole(s.Tokens.sumOf(rest.amount())), DurationMS: whole(s.Durations.sumOf(rest.rounds())),
	}
}

// sumOf estimates the sum of so many more values like these. What agents use is skewed, and the first items are
// no random draw, so the range is a factor each way, and is never as narrow as a few equal samples would make it.
func (m moments) sumOf(count float64) skeptype.Range {
	if m.Sum == 0 {
		return skeptype.Range{}
	}
	mean := m.Sum / m.Count
	squaredDeviations := m.Squares/(mean*mean) - m.Count // Each is a share of the mean.
	// One imagined sample, as far from the mean as agents usually are, stands for what a small pilot has not seen.
	const usualSpread, standardErrors = 0.5, 3
	variance := (squaredDeviations + usualSpread*usualSpread) / m.Count
	factor := 1 + standardErrors*math.Sqrt(variance*(1/m.Count+1/count))
	likely := mean * count
	return skeptype.Range{Low: likely / factor, Likely: likely, High: likely * factor}
}
