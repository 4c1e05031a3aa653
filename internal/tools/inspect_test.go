package tools

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/skeptype"
)

func TestNothingRunsOfAReplyThatWasCutOff(t *testing.T) {
	reply := model.Reply{CutOff: true}
	reply.Parts = []model.Part{{Call: &model.ToolCall{Name: "bash", Arguments: `{"command":"rm x"}`}}}
	calls := Dispatcher{}.Inspect(newRig(t, t.TempDir(), skeptype.ModeYolo).scope, reply, 0, 0)
	assert.Contains(t, calls[0].Refusal, "none of its calls ran")
}
