//go:build slow

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/api/enums/v1"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

func TestALongGoalOutlastsItsRunAndPausesAtItsLimit(t *testing.T) {
	w := newWorld(t, counter)
	ended := result[client.Turn](w, w.pursue("--verify", "[ $(wc -l < lines) -gt 200 ]", "--timeout", "1h"), 1)
	assert.Equal(t, skeptype.GoalPaused, ended.GoalStatus)
	assert.Contains(t, ended.Error, "200 turns")
	w.having(w.runs("WorkflowId = 's'", 2), "continued as new", ofType(enums.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW))

	w.ok("resume", "s")
	assert.Equal(t, []int{201, 201}, []int{w.goal().Turns, strings.Count(w.read("lines"), "\n")})
}
