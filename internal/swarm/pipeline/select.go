package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/sys/jq"
	"github.com/skep/skep/skeptype"
)

// selection is what the next stage has made of an item's result.
type selection struct {
	isMade  bool
	count   int // the item's at that time, which the expression is given too
	items   []*item
	nulls   int
	failure *skeptype.ItemFailure
}

// take gives the stage what it selects of the results before it, in their order. results is nil for the first stage.
func (s *stage) take(ctx context.Context, from []*item, results *stage) error {
	for _, it := range s.known {
		it.count = 0
	}
	isInOrder := true
	for i, result := range from {
		isInOrder = isInOrder && result.decision.state != pending
		if result.decision.state != decided {
			continue
		}
		if made := result.selection; (!made.isMade || made.count != result.count) && !s.load.isBlocked() {
			if err := s.selectFrom(ctx, result, i, results); err != nil {
				return err
			}
		}
		s.receive(result.selection)
		if s.hasAllItems || isInOrder && i < results.firmAsked {
			s.firmGiven = len(s.given)
		}
	}
	return nil
}

func (s *stage) receive(selected selection) {
	s.nulls += selected.nulls
	if selected.failure != nil {
		s.fail(*selected.failure)
	}
	for _, it := range selected.items {
		it.count++
		switch {
		case it.count > 1:
			s.merged++
		case it.problem != nil:
			s.fail(it.failure(it.problem))
		default:
			s.given = append(s.given, it)
		}
	}
}

func (s *stage) selectFrom(ctx context.Context, result *item, index int, results *stage) (err error) {
	result.selection = selection{isMade: true, count: result.count}
	if results == nil && s.Select == "" {
		result.selection.items = []*item{s.intern(result.value, "")}
		return nil
	}
	agent := skeptype.SwarmAgent{Index: index, Item: result.label, Fields: swarm.FieldsOf(result.columns, result.row)}
	if results != nil {
		if agent, err = results.report(result); err != nil {
			return err
		}
	}
	values, err := s.run(ctx, s.selector, selectable{agent, result.value})
	if err != nil {
		failure := result.failure(fmt.Errorf("select fails on it: %w", err))
		failure.AgentID, result.selection.failure = agent.AgentID, &failure
	}
	for _, value := range values {
		if s.load.isBlocked() {
			break
		} else if string(value) == "null" {
			result.selection.nulls++
		} else {
			result.selection.items = append(result.selection.items, s.intern(value, agent.AgentID))
		}
	}
	const bytesOfPointer = 8
	s.load.bytes += len(values) * bytesOfPointer
	return ctx.Err()
}

// selectable is what an expression is given.
type selectable struct {
	skeptype.SwarmAgent
	// Value is the item as it was selected. Its fields are all text, as in any swarm.
	Value json.RawMessage `json:"value,omitempty"`
}

// run runs one of the stage's expressions.
func (s *stage) run(ctx context.Context, query jq.Query, input selectable) ([]json.RawMessage, error) {
	values, err := jq.Run(ctx, query, input)
	if err == nil && len(values) > config.MaxItems {
		values, err = nil, fmt.Errorf("it gives over %d values: select less, or %w", config.MaxItems, jq.ErrRunaway)
	}
	if errors.Is(err, jq.ErrRunaway) {
		s.load.runaways, s.load.lastRunaway = s.load.runaways+1, err
	}
	return values, err
}
