//go:build slow

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/standin"
)

func BenchmarkBill(b *testing.B) {
	for _, protocol := range protocols {
		b.Run(protocol, func(b *testing.B) {
			w := newCachingWorld(b, protocol, 64, 5, time.Second)
			swarm := result[client.Swarm](w, w.swarm(64, "--concurrency", "64"), 0)
			bill := w.model.Bill()
			uncached := listPrice
			uncached.Cached, uncached.CacheWrite = uncached.Input, uncached.Input
			publish(b, map[string]float64{
				"x-perfect":       bill.Cost(listPrice) / w.model.PerfectBill().Cost(listPrice),
				"x-uncached":      bill.Cost(listPrice) / bill.Cost(uncached),
				"reported/billed": swarm.Usage.Cost / bill.Cost(listPrice),
			})
		})
	}
}

func BenchmarkTokenLimit(b *testing.B) {
	const perMinute, replyTime = 400_000, 2 * time.Second
	for name, hidden := range map[string]bool{"headers": false, "no-headers": true} {
		b.Run(name, func(b *testing.B) {
			w := newCachingWorld(b, "responses", 64, 5, 0)
			w.model.Behave(standin.Provider{TokensPerMinute: perMinute, HidesLimits: hidden, ReplyTime: replyTime})
			swarm := result[client.Swarm](w, w.swarm(64, "--concurrency", "64"), 0)
			require.Equal(b, 64, swarm.Summary.Completed)
			// The provider's bucket starts full, and the last call takes its time once its tokens are there.
			ideal := time.Minute*time.Duration(w.model.Bill().Total().Input-perMinute)/perMinute + replyTime
			publish(b, map[string]float64{
				"x-ideal": float64(swarm.DurationMS) / float64(ideal.Milliseconds()), "ideal-s": ideal.Seconds(),
				"refused": float64(len(w.model.Bill().Of(standin.Refused))),
			})
		})
	}
}
