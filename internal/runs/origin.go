package runs

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.temporal.io/sdk/converter"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// origin says which run and which turn started a run. It never changes.
type origin struct {
	firstRun  string // of the chain that continue-as-new has made
	parent    skeptype.ID
	parentRun string
	turn      wire.TurnID // of the parent, if one waits for this run
}

// origins caches them by run id. It is needed only while a stop is on record.
var origins, _ = lru.New[string, origin](4 * config.MaxConcurrency)

// originOf reads a run's origin. That is empty for a run that Temporal no longer has.
func (c Client) originOf(ctx context.Context, id skeptype.ID, run string) (origin, error) {
	if known, cached := origins.Get(run); cached {
		return known, nil
	}
	description, err := c.Temporal.DescribeWorkflowExecution(ctx, string(id), run)
	if err != nil {
		return origin{}, IgnoreNotFound(err)
	}
	info := description.GetWorkflowExecutionInfo()
	parent := info.GetParentExecution()
	found := origin{
		firstRun: info.GetFirstRunId(), parent: skeptype.ID(parent.GetWorkflowId()), parentRun: parent.GetRunId(),
	}
	if turn := info.GetMemo().GetFields()[wire.MemoTurn]; turn != nil {
		_ = converter.GetDefaultDataConverter().FromPayload(turn, &found.turn)
	}
	origins.Add(run, found)
	return found, nil
}

// StoppedBy finds the outermost stop on record that covers a run of id, or its turn, and returns the id that it names.
// With no stop on record it costs one look at a folder.
func (c Client) StoppedBy(
	ctx context.Context, id skeptype.ID, run string, turn wire.TurnID,
) (by skeptype.ID, err error) {
	stops, err := StopRecords(c.Home, id)
	for len(stops) > 0 && id != "" {
		own, err := c.originOf(ctx, id, run)
		if err != nil {
			return "", err
		}
		for _, stop := range stops {
			if covers, err := c.covers(ctx, stop, id, own, turn); err != nil {
				return "", err
			} else if covers {
				by = id
			}
		}
		id = own.parent
		run = own.parentRun
		turn = own.turn
	}
	return by, err
}

func (c Client) covers(
	ctx context.Context, stop StopRecord, id skeptype.ID, own origin, turn wire.TurnID,
) (bool, error) {
	if stop.ID != id || stop.Turn != "" {
		return stop.ID == id && stop.Turn == turn, nil
	}
	named, err := c.originOf(ctx, id, stop.Run)
	return named.firstRun != "" && named.firstRun == own.firstRun, err
}
