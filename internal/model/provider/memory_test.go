package provider

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
)

// learn remembers a quirk as a reply would teach it. The guess is nil if the refusal named its cause.
func learn(memory Memory, endpoint config.Endpoint, quirk model.Quirk, guessed *guess) {
	known := memory.Recall(endpoint)
	memory.remember(known, try{Target: model.Target{Dialect: known.With(quirk)}, asked: endpoint, guess: guessed})
}

func TestEachLessonLastsItsOwnTime(t *testing.T) {
	memory, endpoint := Memory(t.TempDir()), config.Endpoint{Model: "m"}
	synctest.Test(t, func(t *testing.T) {
		learn(memory, endpoint, model.NoCacheMarks, &guess{})
		learn(memory, endpoint, model.NoUsageOption, nil)
		learn(memory, endpoint, model.StrictTurns, &guess{})
		time.Sleep(14 * time.Minute)
		assert.Len(t, memory.Recall(endpoint), 3)
		time.Sleep(23 * time.Hour)
		assert.Equal(t, model.Dialect{model.NoUsageOption}, memory.Recall(endpoint))
		time.Sleep(time.Hour)
		assert.Empty(t, memory.Recall(endpoint))
	})
}

func TestForgettingOneModelSparesAnother(t *testing.T) {
	memory, one, other := Memory(t.TempDir()), config.Endpoint{Model: "one"}, config.Endpoint{Model: "other"}
	learn(memory, one, model.NoCacheKey, nil)
	learn(memory, other, model.NoCacheKey, nil)
	require.NoError(t, memory.Forget(one))
	assert.Empty(t, memory.Recall(one))
	assert.Equal(t, model.Dialect{model.NoCacheKey}, memory.Recall(other))
}
