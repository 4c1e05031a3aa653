package prompt

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheLastLineClaimsAGoal(t *testing.T) {
	for answer, want := range map[string]string{
		"Done.\n\nGOAL MET\n": "met ", "**GOAL MET.**": "met ", "x\r\nGOAL MET\r\n": "met ", "GOAL BLOCKED: no key": "blocked no key",
		"GOAL BLOCKED": "blocked the model gave no reason", "GOAL MET\nBut wait": "active ", "I will say GOAL MET later": "active ",
		"GOAL MET? Not yet": "active ", "": "active ",
	} {
		status, reason := ReadClaim(answer)
		assert.Equal(t, want, string(status)+" "+reason, answer)
	}
}
