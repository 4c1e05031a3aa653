package engine

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
)

var reconnect = grpc.ConnectParams{
	Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 2, MaxDelay: time.Second},
	MinConnectTimeout: 20 * time.Second,
}

// Dial connects to a home's Temporal. locate is asked for its address at every connection, so a
// client follows the engine through restarts, and may cause them.
func Dial(
	h home.Home, logger *slog.Logger, locate func() (address string, err error), intercept ...grpc.UnaryClientInterceptor,
) (client.Client, error) {
	always := []grpc.DialOption{
		grpc.WithConnectParams(reconnect), grpc.WithChainUnaryInterceptor(append(intercept, replayWholeForQueries)...),
	}
	if h.External() {
		options, err := envconfig.LoadDefaultClientOptions()
		if err != nil {
			return nil, wire.Invalidf("reading the TEMPORAL_* settings: %w", err)
		}
		options.Logger = newSDKLogger(logger)
		options.ConnectionOptions.DialOptions = always
		return client.NewLazyClient(options)
	}
	identity, err := clientTLS(h)
	if err != nil {
		return nil, err
	}
	dialer := func(ctx context.Context, _ string) (net.Conn, error) {
		address, err := locate()
		if err != nil {
			return nil, err
		}
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}

	return client.NewLazyClient(client.Options{
		HostPort: "passthrough:///engine", Namespace: h.Namespace(), Logger: newSDKLogger(logger),
		ConnectionOptions: client.ConnectionOptions{
			TLS: identity, GrpcCompression: &client.GrpcCompressionNone{},
			DialOptions: append(always, grpc.WithContextDialer(dialer)),
		},
	})
}

// DialPlain is a connection with none of the SDK's retries and errors, for the UI.
func DialPlain(h home.Home, address string, intercept grpc.UnaryClientInterceptor) (*grpc.ClientConn, error) {
	first := grpc.WithChainUnaryInterceptor(intercept)
	if !h.External() {
		identity, err := clientTLS(h)
		if err != nil {
			return nil, err
		}
		return grpc.NewClient(address, first, grpc.WithTransportCredentials(credentials.NewTLS(identity)))
	}
	profile, err := envconfig.LoadClientConfigProfile(envconfig.LoadClientConfigProfileOptions{})
	options, optionsErr := profile.ToClientOptions(envconfig.ToClientOptionsRequest{})
	err = cmp.Or(err, optionsErr)
	if err != nil {
		return nil, err
	}
	transport := insecure.NewCredentials()
	headers := metadata.New(profile.GRPCMeta)
	if options.ConnectionOptions.TLS != nil {
		transport = credentials.NewTLS(options.ConnectionOptions.TLS)
	}
	headers.Set("temporal-namespace", h.Namespace())
	if profile.APIKey != "" {
		headers.Set("authorization", "Bearer "+profile.APIKey)
	}
	return grpc.NewClient(address, first, grpc.WithTransportCredentials(transport), grpc.WithChainUnaryInterceptor(
		func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker,
			options ...grpc.CallOption) error {
			return invoke(metadata.NewOutgoingContext(ctx, headers), method, request, reply, conn, options...)
		}))
}
