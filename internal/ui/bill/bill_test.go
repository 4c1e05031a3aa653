package bill

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/internal/wire"
)

func TestCostsInTwoCurrenciesAreNeverAdded(t *testing.T) {
	listed := wire.ReportUsage(wire.Usage{Input: 10, Priced: 10, Dollars: 0.00123})
	own := wire.ReportUsage(wire.Usage{Input: 10, Priced: 10, Cost: 7})
	unknown := wire.ReportUsage(wire.Usage{Input: 10, Cached: 9})
	assert.Equal(t, "cost $0.0025", Cost(listed.Plus(listed)))
	assert.Equal(t, "cost 14.00 and $0.0025", Cost(listed.Plus(own).Plus(listed.Plus(own))))
	assert.Equal(t, "cost unknown", Cost(unknown))
	assert.Equal(t, "cost 7.00, and unknown for 10 tokens", Cost(own.Plus(unknown)))
	assert.Equal(t, "cost 0.00", Cost(wire.ReportUsage(wire.Usage{Input: 10, Priced: 10})), "a free model")
	assert.Equal(t, "cost 7.00", Cost(wire.ReportUsage(wire.Usage{Input: 10, Cost: 7})), "as format 1 stored it")
	assert.Equal(t, "90% cached", HitRate(unknown))
}
