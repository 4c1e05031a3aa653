package limiter

import (
	"time"

	"github.com/skep/skep/internal/model"
)

// buckets follows a provider's limits a minute. The provider's own buckets fill steadily, and each response says how
// full they were. Between two responses, skep keeps count itself.
type buckets struct {
	byUnit   map[model.Unit]*bucket
	sent     receipt // the totals so far
	reported int     // the number of the newest call whose response has been read
}

// receipt has the totals of a lane just after one call was admitted.
type receipt struct {
	calls, tokens int
	time          time.Time
}

type bucket struct {
	limit     int
	level     float64
	perSecond float64
	at        time.Time
}

func (b *bucket) fill(now time.Time) {
	b.level = min(b.level+b.perSecond*now.Sub(b.at).Seconds(), float64(b.limit))
	b.at = now
}

// cost is what some calls take from a bucket. Their output is not known beforehand.
func cost(unit model.Unit, calls, tokens int) float64 {
	if unit == model.Requests || unit == model.OutputTokens {
		return float64(calls)
	}
	return float64(tokens)
}

// need is how full a bucket must be for a call. Its tokens are only an estimate, and room to spare costs no speed.
func need(unit model.Unit, tokens, limit int) float64 {
	return min(cost(unit, 1, tokens*5/4), float64(limit))
}

// waitFor is how long it will be until every bucket has room for a call.
func (b *buckets) waitFor(tokens int, now time.Time) (wait time.Duration) {
	for unit, bucket := range b.byUnit {
		bucket.fill(now)
		if missing := need(unit, tokens, bucket.limit) - bucket.level; missing > 0 {
			wait = max(wait, time.Duration(missing/bucket.perSecond*float64(time.Second))+time.Millisecond)
		}
	}
	return wait
}

func (b *buckets) take(tokens int, now time.Time) receipt {
	for unit, bucket := range b.byUnit {
		bucket.level -= min(cost(unit, 1, tokens), float64(bucket.limit))
	}
	b.sent = receipt{calls: b.sent.calls + 1, tokens: b.sent.tokens + tokens, time: now}
	return b.sent
}

// refund gives back what was taken for a call that was not sent.
func (b *buckets) refund(tokens int) {
	for unit, bucket := range b.byUnit {
		bucket.level += cost(unit, 1, tokens)
	}
}

// correct goes by the provider's count as of one call, less what has been sent since.
func (b *buckets) correct(allowances []model.Allowance, call receipt, now time.Time) {
	if call.calls < b.reported {
		return
	}
	b.reported, b.byUnit = call.calls, map[model.Unit]*bucket{}
	for _, allowance := range allowances {
		since := cost(allowance.Unit, b.sent.calls-call.calls, b.sent.tokens-call.tokens)
		bucket := &bucket{
			limit: allowance.Limit, perSecond: float64(allowance.Limit) / time.Minute.Seconds(), at: call.time,
		}
		if allowance.Reset >= time.Second { // The limit may be that of a shorter time than a minute.
			bucket.perSecond = max(bucket.perSecond, float64(allowance.Limit-allowance.Remaining)/allowance.Reset.Seconds())
		}
		bucket.level = float64(allowance.Remaining) - since
		bucket.fill(now)
		bucket.level = max(bucket.level, 0) // Calls for which there was no room have taken nothing.
		b.byUnit[allowance.Unit] = bucket
	}
}
