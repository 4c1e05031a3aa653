package server

import (
	"go.opentelemetry.io/otel/sdk/resource"
	"go.temporal.io/server/temporal"
	"go.uber.org/fx"
)

// Temporal describes its process for traces, which are off, and refuses to start if the user has no entry in
// /etc/passwd, as under "docker run --user". No option turns that off, so this gives it an empty description.
func init() {
	undescribed := fx.Replace(resource.Empty())
	temporal.TopLevelModule = fx.Options(temporal.TopLevelModule, undescribed)
	temporal.ServiceTracingModule = fx.Options(temporal.ServiceTracingModule, undescribed)
}
