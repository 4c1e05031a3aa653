//go:build slow && live

package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
)

func TestLive(t *testing.T) {
	endpoint, err := config.Config{}.Endpoint(os.Environ())
	require.NoError(t, err)
	t.Logf("calling %s at %s, over %s", endpoint.Name(), endpoint.Address(), endpoint.Protocol)
	own := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"HOME", "TMPDIR", "SKEP_HOME", "SKEP_TEMPORAL", "SKEP_STORE"}, name)
	})
	// A small window keeps the overflow cheap.
	runRealSuite(t, func(*testing.T) []string {
		return append(slices.Clip(own), "SKEP_CONTEXT_TOKENS=12000", "SKEP_MAX_CALLS=1")
	})
}
