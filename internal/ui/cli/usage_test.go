package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAMistypedCommandIsFoundAndAPromptIsLeftAlone(t *testing.T) {
	root := (&app{}).root()
	for typed, meant := range map[string]string{
		"stauts": "status", "stauts|abc": "status", "rnu|fix the test": "run", "resuem|abc|go|on": "resume", "udno|s": "undo",
		"sl": "ls", "list": "ls", "Status|s": "status", "aprove|s.q1": "approve", "stat|s": "status", "pipline|p.yaml": "pipeline",
		"fix|the|test": "", "is|this|right": "", "for|each|file|say|why": "", "stauts of the build?": "", "hello": "", "hi": "", "list|files": "", "keepr": "",
	} {
		assert.Equal(t, meant, meantCommand(root, strings.Split(typed, "|"), true), typed)
	}
}

func TestJSONIsAskedForWhereverTheFlagStands(t *testing.T) {
	for line, asks := range map[string]bool{
		"--nope --json": true, "--json=true x": true, "--json --json=false": false, "run -- --json": false, "--jsonl": false, "ls": false,
	} {
		assert.Equal(t, asks, asksForJSON(strings.Fields(line)), line)
	}
}
