// Package jq runs jq expressions on skep's reports. An expression can reach no file and no variable.
package jq

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/metrics"
	"slices"
	"strings"
	"time"

	"github.com/itchyny/gojq"

	"github.com/skep/skep/internal/sys/text"
)

// These bound what one expression may do with one value.
const (
	timeLimit      = 5 * time.Second
	maxOutputBytes = 256 << 20
)

// maxMemoryBytes is such a bound too. A test lowers it.
var maxMemoryBytes uint64 = 1 << 30

// leastOutputBytes is about what it takes to hold an output, however short.
const leastOutputBytes = 64

// Query is an expression that has been checked.
type Query struct{ code *gojq.Code }

// Parse checks an expression.
func Parse(expression string) (Query, error) {
	parsed, err := gojq.Parse(expression)
	var code *gojq.Code
	if err == nil {
		code, err = gojq.Compile(parsed)
	}
	if err != nil {
		return Query{}, fmt.Errorf("%q is no jq expression (%w)", text.OneLine(expression, 200), err)
	}
	return Query{code}, nil
}

// ParseSteady is Parse for an expression that must give the same each time that it is given the same.
func ParseSteady(expression string) (Query, error) {
	if _, err := Parse(expression); err != nil {
		return Query{}, err
	}
	return Parse(`def now: error("now changes, so finished work would run again: leave it out"); ` + expression)
}

// ErrRunaway matches the error of an expression that has passed a limit, and so may never end.
var ErrRunaway = errors.New("make it simpler, and see that it ends")

var (
	errTooLong  = fmt.Errorf("it ran for over %v: %w", timeLimit, ErrRunaway)
	errTooLarge = fmt.Errorf("it took over %d MB of memory: %w", maxMemoryBytes>>20, ErrRunaway)
)

// watchMemory ends an expression under which the heap grows past the limit, since it may share the engine's process.
func watchMemory(ctx context.Context, limit uint64) (_ context.Context, stop func()) {
	const lookEvery = 20 * time.Millisecond // Most have ended before the first look.
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(lookEvery, func() {
		for most := heapBytes() + limit; ctx.Err() == nil; time.Sleep(lookEvery) {
			if heapBytes() > most {
				cancel(errTooLarge)
			}
		}
	})
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

func heapBytes() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

// Run returns all that a query makes of a value's JSON.
func Run[T any](ctx context.Context, query Query, value T) (outputs []json.RawMessage, err error) {
	var input any
	decoder := json.NewDecoder(strings.NewReader(text.JSON(value, "")))
	decoder.UseNumber() // A long id keeps all its digits.
	if err := decoder.Decode(&input); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, errTooLong)
	defer cancel()
	ctx, stopWatching := watchMemory(ctx, maxMemoryBytes)
	defer stopWatching()
	for results, size := query.code.RunWithContext(ctx, input), 0; size <= maxOutputBytes; {
		result, more := results.Next()
		if !more {
			return outputs, nil
		}
		if failure, failed := result.(error); failed && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if failed {
			return nil, errors.New(text.OneLine(failure.Error(), 300))
		}
		encoded, err := gojq.Marshal(result)
		if err != nil {
			return nil, err
		}
		outputs, size = append(outputs, encoded), size+max(len(encoded), leastOutputBytes)
	}
	return nil, fmt.Errorf("it gives over %d MB: select less, or %w", maxOutputBytes>>20, ErrRunaway)
}

// IsTrue reports whether a query makes anything of a value but false and null.
func IsTrue[T any](ctx context.Context, query Query, value T) (bool, error) {
	outputs, err := Run(ctx, query, value)
	return slices.ContainsFunc(outputs, func(output json.RawMessage) bool {
		return string(output) != "false" && string(output) != "null"
	}), err
}
