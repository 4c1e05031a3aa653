package forecast

import (
	"cmp"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func plus(a, b skeptype.Range) skeptype.Range {
	return skeptype.Range{Low: a.Low + b.Low, Likely: a.Likely + b.Likely, High: a.High + b.High}
}

// Then adds a pipeline's next stage to its earlier ones. Either may be nil. Unless the stage waits for those, it runs
// beside them.
func Then(earlier, next *skeptype.Projection, waits bool) *skeptype.Projection {
	if earlier == nil || next == nil {
		return cmp.Or(earlier, next)
	}
	both := skeptype.Projection{
		Agents: earlier.Agents + next.Agents, Samples: earlier.Samples + next.Samples,
		Tokens: plus(earlier.Tokens, next.Tokens), DurationMS: earlier.DurationMS,
	}
	if earlier.Currency == next.Currency { // A part of the cost would mislead.
		both.Cost, both.Currency = plus(earlier.Cost, next.Cost), next.Currency
	}
	if waits {
		both.DurationMS = plus(earlier.DurationMS, next.DurationMS)
	} else if next.DurationMS.Likely > earlier.DurationMS.Likely {
		both.DurationMS = next.DurationMS
	}
	return &both
}

// WithInput adds the reading of so many bytes to a projection, which may be nil. So may the price.
func WithInput(projection *skeptype.Projection, bytes int, price *config.Price) *skeptype.Projection {
	if projection == nil {
		return nil
	}
	exactly := func(amount float64) skeptype.Range { return skeptype.Range{Low: amount, Likely: amount, High: amount} }
	more, tokens := *projection, bytes/bytesInToken
	more.Tokens = plus(more.Tokens, exactly(float64(tokens)))
	if price != nil && price.Currency == more.Currency {
		more.Cost = plus(more.Cost, exactly(price.Of(wire.Usage{Input: 1})*float64(tokens)))
	}
	return &more
}
