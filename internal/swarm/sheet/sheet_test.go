package sheet

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/skeptype"
)

func withData(data string) skeptype.SwarmAgent {
	return skeptype.SwarmAgent{Agent: skeptype.Agent{Status: skeptype.Completed, Data: json.RawMessage(data)}}
}

func TestACellThatCameAfterTheHeadingIsNotDropped(t *testing.T) {
	ended := []skeptype.SwarmAgent{withData(`{"a":1}`)}
	err := Write(io.Discard, "out.csv", nil, func(yield func(skeptype.SwarmAgent) bool) {
		slices.Values(ended)(yield)
		ended = append(ended, withData(`{"b":2}`))
	})
	assert.ErrorIs(t, err, ErrNewColumn)
}

func TestFieldsPastTheLimitOfColumnsStayInTheDataColumn(t *testing.T) {
	var agents []skeptype.SwarmAgent
	for i := range maxOwnColumns {
		agents = append(agents, withData(fmt.Sprintf(`{"field%d":1}`, i)))
	}
	var written strings.Builder
	require.NoError(t, Write(&written, "out.csv", nil, slices.Values(agents)))
	rows, err := csv.NewReader(strings.NewReader(written.String())).ReadAll()
	require.NoError(t, err)
	assert.Len(t, rows[0], maxOwnColumns)
	assert.Equal(t, `{"field199":1}`, rows[maxOwnColumns][slices.Index(rows[0], "data")])
}
