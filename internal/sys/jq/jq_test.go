package jq

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func run(ctx context.Context, expression string) ([]json.RawMessage, error) {
	query, err := Parse(expression)
	if err != nil {
		return nil, err
	}
	return Run(ctx, query, map[string]int{"n": 1})
}

func TestAnExpressionReachesNothingButItsValue(t *testing.T) {
	t.Setenv("SOME_KEY", "secret")
	outputs, err := run(t.Context(), ".n, env, $ENV")
	require.NoError(t, err)
	assert.Equal(t, []json.RawMessage{[]byte("1"), []byte("{}"), []byte("{}")}, outputs)
	for _, expression := range []string{"input", `import "a" as a; .`} {
		_, err := run(t.Context(), expression)
		assert.Error(t, err, expression)
	}
}

func TestAnExpressionThatNeverEndsIsEnded(t *testing.T) {
	_, err := run(t.Context(), "until(false; .)")
	assert.ErrorIs(t, err, errTooLong)
}

func TestAnExpressionThatFillsTheMemoryIsEnded(t *testing.T) {
	defer func(usual uint64) { maxMemoryBytes = usual }(maxMemoryBytes)
	maxMemoryBytes = 16 << 20
	query, err := Parse(`[repeat("x" * 1e6)]`)
	require.NoError(t, err)
	_, err = Run(t.Context(), query, 1)
	assert.ErrorIs(t, err, errTooLarge)
}
