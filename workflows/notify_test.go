package workflows

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func TestADeliveryIsRetriedUntilItArrives(t *testing.T) {
	r := newRig(t, nil)
	tries := 0
	on(r, wire.Deliver, func(context.Context, wire.None) (wire.None, error) {
		tries++
		if tries < 4 {
			return wire.None{}, errors.New("the channel is down")
		}
		return wire.None{}, nil
	})
	returns(r, wire.EndDelivery, wire.None{})
	assert.Equal(t, skeptype.Completed, r.run(wire.KindNotify, wire.NotifyInput{}).Outcome.Status)
	assert.Equal(t, 4, tries)
}

func TestADeliveryThatIsRefusedFailsWithTheReason(t *testing.T) {
	r := newRig(t, nil)
	on(r, wire.Deliver, func(context.Context, wire.None) (wire.None, error) {
		return wire.None{}, fault(wire.FaultRequest, "HTTP 404")
	})
	returns(r, wire.EndDelivery, wire.None{})
	assert.Equal(t, "HTTP 404", r.run(wire.KindNotify, wire.NotifyInput{}).Outcome.Error)
}
