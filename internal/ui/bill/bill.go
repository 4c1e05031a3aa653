// Package bill puts a usage into words, in the same way for every front end.
package bill

import (
	"fmt"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

// Cost says what a usage has cost, and what of that is not known. It is empty if nothing has been used.
func Cost(usage skeptype.Usage) string {
	tokens := usage.InputTokens + usage.OutputTokens
	if tokens == 0 {
		return ""
	}
	if usage.PricedTokens == 0 {
		return "cost unknown"
	}
	said := "cost " + text.Money(usage.Cost, string(usage.Currency))
	if usage.Currency != skeptype.USD && usage.CostUSD > 0 {
		said += " and " + text.Money(usage.CostUSD, string(skeptype.USD))
	}
	if unpriced := tokens - usage.PricedTokens; unpriced > 0 {
		said += ", and unknown for " + text.Plural(unpriced, "token")
	}
	return said
}

// HitRate says how much of the input the provider's cache served. It is empty if there was no input.
func HitRate(usage skeptype.Usage) string {
	if usage.InputTokens == 0 {
		return ""
	}
	return fmt.Sprintf("%d%% cached", 100*usage.CachedTokens/usage.InputTokens)
}

// Rates has the prices of input, cached input and output, each a question mark if the model has none.
func Rates(price *skeptype.Price) []string {
	if price == nil {
		return []string{"?", "?", "?"}
	}
	currency := string(price.Currency)
	return []string{text.Money(price.Input, currency), text.Money(price.Cached, currency), text.Money(price.Output, currency)}
}
