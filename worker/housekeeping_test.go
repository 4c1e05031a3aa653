package worker

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestCronsAreMaintainedAgainSoonAfterAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		failure := errors.New("the Schedule does not answer")
		outcomes := []error{failure, failure, failure, nil, failure, nil}
		began := time.Now() // on the test's own clock
		var seconds []float64
		maintainCrons(ctx, func(context.Context) error {
			seconds = append(seconds, time.Since(began).Seconds())
			if len(seconds) == len(outcomes) {
				stop()
			}
			return outcomes[len(seconds)-1]
		}, slog.New(slog.DiscardHandler))
		assert.Equal(t, []float64{0, 1, 3, 7, 67, 68}, seconds)
	})
}
