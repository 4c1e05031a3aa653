package engine

import (
	"log/slog"
	"slices"

	"go.temporal.io/sdk/log"
)

// sdkLogger writes the log of Temporal's SDK, in which a warning must mean that something went wrong.
type sdkLogger struct{ log.Logger }

func newSDKLogger(logger *slog.Logger) log.Logger { return sdkLogger{log.NewStructuredLogger(logger)} }

// With adds fields to every line. Without it, the SDK would add them to a slice that its goroutines share.
func (l sdkLogger) With(fields ...any) log.Logger { return sdkLogger{log.With(l.Logger, fields...)} }

// Warn lowers one false alarm to information. The SDK tells its pollers of a stop just before it tells their log, so
// a clean stop sometimes reports a failed poll.
func (l sdkLogger) Warn(message string, fields ...any) {
	if slices.ContainsFunc(fields, isWorkerStopping) {
		l.Info(message, fields...)
		return
	}
	l.Logger.Warn(message, fields...)
}

// isWorkerStopping knows the error by its text, since the SDK does not export it.
func isWorkerStopping(field any) bool {
	err, ok := field.(error)
	return ok && err.Error() == "worker stopping"
}
