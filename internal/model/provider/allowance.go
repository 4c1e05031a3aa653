package provider

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/skep/skep/internal/model"
)

// allowancesIn reads the rate-limit headers, in OpenAI's form and in Anthropic's.
func allowancesIn(header http.Header, now time.Time) (all []model.Allowance) {
	for _, unit := range []model.Unit{
		model.Requests, model.Tokens, model.ProjectTokens, model.InputTokens, model.OutputTokens,
	} {
		get := func(field string) string {
			return cmp.Or(header.Get("x-ratelimit-"+field+"-"+string(unit)),
				header.Get("anthropic-ratelimit-"+string(unit)+"-"+field))
		}
		limit, _ := strconv.Atoi(get("limit"))
		remaining, err := strconv.Atoi(get("remaining"))
		if limit <= 0 || remaining < 0 || err != nil { // Some gateways send -1 for a limit that they do not know.
			continue
		}
		reset, _ := time.ParseDuration(get("reset"))
		if moment, err := time.Parse(time.RFC3339, get("reset")); err == nil {
			reset = moment.Sub(now)
		}
		all = append(all, model.Allowance{Unit: unit, Limit: limit, Remaining: remaining, Reset: max(reset, 0)})
	}
	return all
}
