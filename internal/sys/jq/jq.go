// Package jq runs jq expressions on skep's reports. An expression can reach no file and no variable.
package jq

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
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

var errTooLong = fmt.Errorf("it ran for over %v: make it simpler, and see that it ends", timeLimit)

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
		outputs, size = append(outputs, encoded), size+len(encoded)
	}
	return nil, fmt.Errorf("it gives over %d MB: select less", maxOutputBytes>>20)
}

// IsTrue reports whether a query makes anything of a value but false and null.
func IsTrue[T any](ctx context.Context, query Query, value T) (bool, error) {
	outputs, err := Run(ctx, query, value)
	return slices.ContainsFunc(outputs, func(output json.RawMessage) bool {
		return string(output) != "false" && string(output) != "null"
	}), err
}
