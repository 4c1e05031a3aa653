package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

func TestANarrowBarKeepsTheStagesThatAreAtWork(t *testing.T) {
	stages := map[client.ID]skeptype.SwarmProgress{
		"p.find":    {Stage: 1, Total: 3, Summary: skeptype.Summary{Completed: 2, Failed: 1}},
		"p.confirm": {Stage: 2, Total: 2, Running: 2},
		"p.report":  {Stage: 3},
	}
	assert.Equal(t, "  find 3/3 ✗1 → confirm 0/2 (2 running) → report 0/0", stagesBar(stages, 80))
	assert.Equal(t, "  … → confirm 0/2 (2 running) → report 0/0", stagesBar(stages, 20))
}

func TestItemsThatFailAlikeShareALineAndNeedAnAmendment(t *testing.T) {
	stage := skeptype.Stage{ItemFailures: 2, Summary: skeptype.Summary{Failed: 2}, Failures: []skeptype.ItemFailure{
		{Item: "lib", Error: "cannot iterate over lib"}, {Item: "cmd", Error: "cannot iterate over cmd"},
	}}
	assert.Equal(t, []string{"✗ cannot iterate over lib", "  2 items: lib, cmd"}, itemFailureLines("p", stage))

	p := &client.Pipeline{PipelineID: "p", Status: client.PartialFailure, Limit: 2, Stages: []skeptype.Stage{stage}}
	assert.Contains(t, wayOnFor(p), "--id p --amend --limit 2")
	p.Stages[0].Summary.Failed++
	assert.Equal(t, "skep resume p", wayOnFor(p))
}
