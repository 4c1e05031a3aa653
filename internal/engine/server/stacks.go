package server

import (
	"go.temporal.io/server/service/frontend"
	"go.temporal.io/server/temporal"
	"go.uber.org/fx"
	"google.golang.org/grpc"
)

// requestWorkers is for each service. It is more than the long polls, which hold one each, and the requests in hand.
const requestWorkers = 64

// gRPC gives each request a new goroutine, whose stack must then be grown several times for Temporal's long chain of
// interceptors. Goroutines that are kept have grown already. Temporal has no option for that, so this adds one to a
// module that each service has.
func init() {
	keep := func(options []grpc.ServerOption) []grpc.ServerOption {
		return append(options, grpc.NumStreamWorkers(requestWorkers))
	}
	temporal.ServiceTracingModule = fx.Options(temporal.ServiceTracingModule, fx.Decorate(keep),
		fx.Decorate(func(given frontend.GrpcServerOptions) frontend.GrpcServerOptions {
			given.Options = keep(given.Options)
			return given
		}))
}
