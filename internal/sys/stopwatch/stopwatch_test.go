package stopwatch_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/internal/sys/stopwatch"
)

func TestAPauseUsesUpNoLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, expired := time.Now(), errors.New("expired")
		ctx, watch := stopwatch.Start(t.Context(), stopwatch.Options{
			From: time.Second, Limit: time.Minute, Expired: expired, Paused: func() bool {
				return time.Since(began) <= time.Hour
			},
		})
		<-ctx.Done()
		assert.Equal(t, expired, context.Cause(ctx))
		assert.Equal(t, time.Hour+59*time.Second, time.Since(began))
		assert.Equal(t, time.Minute, watch.Stop())
	})
}
