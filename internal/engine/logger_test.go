package engine

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/sdk/log"
)

func TestAPollThatEndsWithItsWorkerIsNoWarning(t *testing.T) {
	for cause, level := range map[string]string{"worker stopping": "INFO", "connection refused": "WARN"} {
		var written strings.Builder
		logger := log.With(newSDKLogger(slog.New(slog.NewTextHandler(&written, nil))), "TaskQueue", "skep")

		logger.Warn("Failed to poll for task.", "Error", errors.New(cause))

		assert.Contains(t, written.String(),
			"level="+level+` msg="Failed to poll for task." TaskQueue=skep Error="`+cause+`"`)
	}
}
