// Package webui serves the Temporal UI from the binary, on loopback, to the holder of a token.
package webui

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	uiapi "github.com/temporalio/ui-server/v2/server/api"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/route"
	uiassets "github.com/temporalio/ui-server/v2/ui"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"

	"github.com/skep/skep/skeptype"
)

// Options says what to serve.
type Options struct {
	Address, Namespace string // of Temporal
	// Origin and Token are those of an earlier link, which goes on working if its port is free. They may be empty.
	Origin, Token string
	// OnUse is called at each request that gets in.
	OnUse func()
	// Expand puts into a JSON payload of a workflow's history the long texts that it points to.
	Expand func(workflow skeptype.ID, payload []byte) []byte
}

// maxRequestHead is what Chromium allows a URL. The UI sends Markdown to itself in one.
const maxRequestHead = 2 << 20

// Serve starts the UI for a Temporal, until ctx ends, and returns where it is.
func Serve(ctx context.Context, conn *grpc.ClientConn, options Options) (origin, token string, err error) {
	listener, token, err := listen(options)
	if err != nil {
		return "", "", err
	}
	origin = "http://" + listener.Addr().String()
	routes, err := routesFor(conn, origin, options)
	if err != nil {
		return "", "", errors.Join(err, listener.Close())
	}
	guard := gate{host: listener.Addr().String(), token: token, inner: routes, used: options.OnUse}
	server := &http.Server{Handler: guard, ReadHeaderTimeout: time.Minute, MaxHeaderBytes: maxRequestHead}
	go func() { _ = server.Serve(listener) }()
	context.AfterFunc(ctx, func() { _, _ = server.Close(), conn.Close() })
	return origin, token, nil
}

// listen makes a new token with a new port, since whoever has the old port may have been sent the old token.
func listen(options Options) (_ net.Listener, token string, _ error) {
	if port, isLoopback := strings.CutPrefix(options.Origin, "http://127.0.0.1:"); isLoopback && options.Token != "" {
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			return listener, options.Token, nil
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	return listener, rand.Text(), err
}

func routesFor(conn *grpc.ClientConn, origin string, options Options) (*echo.Echo, error) {
	settings, err := uiconfig.NewConfigProviderWithRefresh(&uiconfig.Config{
		TemporalGRPCAddress: options.Address, EnableUI: true, DefaultNamespace: options.Namespace, DisableNewsFetch: true,
		Codec: uiconfig.Codec{Endpoint: origin + codecPath},
		// A workflow that is started by hand has no session.
		StartWorkflowDisabled: true,
	})
	if err != nil {
		return nil, err
	}
	assets, err := uiassets.Assets()
	if err == nil {
		assets, err = fs.Sub(assets, "local")
	}
	if err != nil {
		return nil, err
	}
	routes := echo.New()
	routes.GET("/api/v1/settings", uiapi.GetSettings(settings))
	routes.GET("/api/v1/ui-extensions", uiapi.GetUIExtensions(settings, uiapi.TemporalAccessCheck(conn, nil)))
	routes.GET("/api/v1"+uiapi.WorkflowRawHistoryUrl,
		uiapi.WorkflowRawHistoryHandler(workflowservice.NewWorkflowServiceClient(conn)))
	routes.Any("/api/v1/*", uiapi.TemporalAPIHandler(settings, nil, conn))
	routes.POST(codecPath+"/*", echo.WrapHandler(codec(options.Expand)))
	routes.GET("/render", echo.WrapHandler(renderer()))
	return routes, route.SetUIRoutes(routes, "", assets, settings)
}
